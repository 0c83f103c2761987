"""What the guard says to the model and to the user, in the language of the question."""

import json
import re
from collections.abc import Sequence
from importlib.resources import files
from string import Template

from selfcheck.core.case import Case, Message, documents, messages, question, text_of
from selfcheck.core.errors import InputError
from selfcheck.core.result import Claim
from selfcheck.policy import Policy
from selfcheck.text.language import detect

_FINAL = re.compile(r"^\W*(?:FINAL ANSWER|最终答案)[*\s]*[:：][*\s]*", re.MULTILINE | re.IGNORECASE)
_NEEDS = {"answer": "sources", "rewrite": "claims", "verify": None, "fallback": None}


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


class Prompts:
    def __init__(self, case: Case, policy: Policy) -> None:
        self._case = case
        language = (
            "zh" if detect((question(case) or case.response or "")[-2000:]).code == "zh" else "en"
        )
        self._texts = {
            name: _load(f"{name}.{language}.txt", _NEEDS[name], policy) for name in _NEEDS
        }
        own = policy.fallback
        if isinstance(own, dict):
            own = own.get("zh" if language == "zh" else "en")
        self.fallback = own or self._texts["fallback"].template

    def opening(self) -> list[Message]:
        """The caller's conversation, with the documents set before the last user turn."""
        turns = messages(self._case)
        if self._case.context is None:
            return turns
        sources = "\n".join(
            f"[{n}] {_quoted(d.content)}" for n, d in enumerate(documents(self._case), 1)
        )
        preface = self._texts["answer"].safe_substitute(sources=sources)
        last = max((i for i, turn in enumerate(turns) if turn["role"] == "user"), default=None)
        if last is None:
            return [*turns, {"role": "user", "content": preface}]
        turns[last]["content"] = f"{preface}\n\n{text_of(turns[last])}"
        return turns

    def rewrite(self, draft: str, faults: Sequence[Claim]) -> list[Message]:
        listed = "\n".join(
            _quoted(
                {
                    "claim": c.text,
                    "words": [draft[span.start : span.end] for span in c.spans],
                    "fault": c.explanation,
                    "evidence": [e.text for e in c.evidence[:3]],
                }
            )
            for c in faults
        )
        return _turns(draft, self._texts["rewrite"].safe_substitute(claims=listed))

    def verify(self, draft: str) -> list[Message]:
        return _turns(draft, self._texts["verify"].template)

    @staticmethod
    def final_answer(reply: str) -> str:
        parts = _FINAL.split(reply)
        return parts[-1].strip() if len(parts) > 1 else ""


def _turns(draft: str, feedback: str) -> list[Message]:
    return [{"role": "assistant", "content": draft}, {"role": "user", "content": feedback}]


def _load(name: str, slot: str | None, policy: Policy) -> Template:
    own = policy.prompts / name if policy.prompts else None
    path = own if own and own.exists() else files("selfcheck.guard") / "templates" / name
    try:
        template = Template(path.read_text(encoding="utf-8-sig").strip())
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read the prompt {path}: {error}") from error
    if slot and slot not in template.get_identifiers():
        raise InputError(f"The prompt {path} must contain ${slot}.")
    return template
