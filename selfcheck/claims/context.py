"""Making statements self-contained: pronouns get a name, and a short answer its question."""

import re
from collections.abc import Sequence
from dataclasses import replace

from selfcheck.claims.statement import Statement
from selfcheck.text import sentences
from selfcheck.text.language import detect
from selfcheck.text.words import names, terms

FINAL_ANSWER = re.compile(
    r"\b(?:final answer|answer is)\b|^\W*answer\W*:|\\boxed|答案[是为為：]", re.I
)
_REFERS_BACK = re.compile(r"^(?:Yes|No)\b|\b(?:it|them|they|its)\b|^(?:[该該此这這]|是的)")


def in_context(statements: Sequence[Statement], question: str) -> list[Statement]:
    found = list(statements)
    claims = [n for n, statement in enumerate(found) if statement.asserts]
    named: list[str | None] = [None, None]
    for n in claims:
        said = found[n].text
        if final := final_answer(said, question):
            found[n] = replace(found[n], text=final)
        elif question and n == claims[0]:
            found[n], topic = _opening(found[n], _last_sentence(question), alone=len(claims) == 1)
            named[:] = topic
        else:
            found[n] = replace(found[n], text=detect(said).resolve(said, named))
    return found


def _opening(first: Statement, asked: str, *, alone: bool) -> tuple[Statement, list[str | None]]:
    """The first claim, in which a pronoun means what was asked about, and who is then named."""
    said, language = first.text, detect(asked + first.text)
    is_report = first.kind in ("action", "inaction")
    if not is_report and (short := short_answer(said, asked, alone=alone)):
        return replace(first, text=short, kind="answer"), [language.topic(asked, "")] * 2
    topic = None if is_report else language.topic(asked, said)
    named = [topic] * 2
    said = language.resolve(said, named)
    # "You can cancel it at any time" is about the plan that was asked about.
    named_by = " ".join(names(f"of {topic}")) if topic and topic.isascii() else topic
    unnamed = not names(said) and not set(terms(named_by or "")) <= set(terms(said))
    if unnamed and _REFERS_BACK.search(said):
        said = language.phrases.about.format(topic, said[0].lower() + said[1:])
    return replace(first, text=said), named


def short_answer(text: str, question: str, *, alone: bool) -> str | None:
    """An opening sentence that means nothing without its question, set in that question."""
    asked = _last_sentence(question)
    return detect(f"{asked} {text}").answer(text, asked, alone)


def final_answer(text: str, question: str) -> str | None:
    """What follows "the answer is", set in its question."""
    found = FINAL_ANSWER.search(text) if question else None
    rest = text[found.end() :].removeprefix(" is").strip(":： {}$") if found else ""
    return short_answer(rest, question, alone=True) if any(map(str.isalnum, rest)) else None


def _last_sentence(text: str) -> str:
    return text[-400:][slice(*sentences.split(text[-400:])[-1])]
