"""The reasoning that a model writes before its answer."""

import re

_NAMES = "think thinking thought thoughts reasoning scratchpad seed:think".split()
_CLOSING = {f"<{name}>": f"</{name}>" for name in _NAMES} | {
    "[think]": "[/think]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|start_thinking|>": "<|end_thinking|>",
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",
}
_FLAGS = re.IGNORECASE | re.ASCII
_OPENS = re.compile("|".join(map(re.escape, _CLOSING)), _FLAGS)
_CLOSES = re.compile("|".join(map(re.escape, _CLOSING.values())), _FLAGS)
_SPACE = re.compile(r"\s*")


def reasoning_end(text: str) -> int:
    """The offset at which the answer starts: 0 without reasoning, `len(text)` without an answer.

    Chat templates leave whole blocks, a closing tag alone, or a block that never closes.
    """
    end = _lone_closing_end(text)
    while opening := _OPENS.match(text, _past_space(text, end)):
        tag = re.compile(re.escape(_CLOSING[opening[0].lower()]), _FLAGS)
        if not (closing := tag.search(text, opening.end())):
            return len(text)
        end = closing.end()
    return end and _past_space(text, end)


def _lone_closing_end(text: str) -> int:
    closing = _CLOSES.search(text)
    if not closing or _OPENS.search(text, 0, closing.start()):
        return 0
    start, end = closing.span()
    # An answer that only speaks of the tag must not lose what it said before.
    in_code = text.count("`", 0, start) % 2
    quoted = text[start - 1 : start] + text[end : end + 1] in ('""', "''", "“”")
    in_sentence = re.fullmatch(
        r"\S [ ,.;:?!)]|[^\0-\x7f]{3}", text[max(0, start - 2) : start] + text[end : end + 1]
    )
    is_word = in_sentence and text[start - 2 : start].strip()[-1] not in ".!?。！？"
    return 0 if in_code or quoted or is_word else end


def _past_space(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    return space.end() if space else at
