"""From a sentence as written to the statement that is checked."""

import re

from selfcheck.text import sentences
from selfcheck.text.grammar import FINITE
from selfcheck.text.language import has_han
from selfcheck.text.markdown import cells, plain

_NUMBERS = r"\d{1,3}(?:\s?(?:[,，、&–-]|,? and)\s?\d{1,3}){0,20}"
_CITATION = re.compile(rf"\s?[\[【]\^?({_NUMBERS})[\]】](?!\()")
_NUMBERED = rf"(?:passage|document|source|doc)s? ?#?{_NUMBERS}(?:,? (?:and )?passage \d)*"
_SOURCE = (
    rf"(?:{_NUMBERED}|(?:the|these|this|both) (?:(?:given|provided|above|retrieved|structured|three"
    r"|news|available)"
    r" ){0,2}(?:passages?|documents?|context|sources?|text|article|information|data)"
    r"(?: (?:provided|given|above))?(?: in the (?:\w+ )?(?:passages?|documents?|data))?)"
)
_ZH_SOURCE = (
    r"(?:[所已]?(?:提供|给定|給定)的|上述|以上|参考|參考)?"
    r"(?:资料|資料|文档|文檔|文章|上下文|材料|段落)\d{0,2}"
)
_LEAD_IN = re.compile(
    rf"^(?:sure|certainly|of course|however|additionally|furthermore|moreover|also|overall|finally"
    rf"|therefore|in addition|in summary|in conclusion|for example|lastly|firstly|secondly)[,!] "
    rf"|^(?:step \d{{1,2}}|answer|summary|note)[:.] "
    r"|,? ?\(?\b(?:according to|based on|as (?:\w+ed|shown|seen) (?:in|by)|as per)"
    rf" {_SOURCE}\b\)?[,:]?"
    rf"|^(?:in |from )?{_NUMBERED}[,:] "
    rf"|^{_SOURCE} (?:also )?(?:state|say|mention|note|explain|suggest|indicate|report|show)s?(?:"
    r" that|,|:)? "
    rf"| ?[(\[](?:see |from |source: |refer to )?{_NUMBERED}[)\]]"
    rf"|^(?:根[据據]|依[据據]|据){_ZH_SOURCE}(?:的?内容|显示|顯示)?[，,：]?"
    rf"|^{_ZH_SOURCE}中?(?:显示|顯示|指出|提到|表明)[，,：]?"
    r"|^(?:此外|另外|因此|总之|總之|首先|其次|最后|最後|同时|同時|然而|好的|当然)[，,]",
    re.IGNORECASE,
)
_NAMED_SOURCE = re.compile(rf"\b{_NUMBERED}", re.IGNORECASE)
_QUESTION_WORD = re.compile(r"\b(?:what|which|who|whom|where|when|how (?:many|much|\w+))\b", re.I)
_ZH_QUESTION_WORD = re.compile(
    "什么时候|什麼時候|哪一?年|什么|什麼|哪里|哪裡|哪儿|哪一?个|哪個|多少|多久|[谁誰几幾]"
)
_YES_OR_NO = re.compile(r"(yes|no|是的?|不是|否|对|不)\W*", re.IGNORECASE)
# Chinese says yes or no by repeating the question's verb.
_ZH_ECHO = re.compile(r"[不没沒]?(\w{1,2}?)的?")
_AUXILIARY = re.compile(
    r"(is|are|was|were|does|do|did|can|has|have|will) ((?:the |an? )\S+|\S+)((?: (?-i:[A-Z])\S*|"
    r" and)*) (.+)",
    re.IGNORECASE,
)


def citations(text: str) -> tuple[int, ...]:
    """The document numbers that `text` cites, from 1."""
    cited: list[int] = []
    for mark in _CITATION.findall(text):
        for first, last in re.findall(r"(\d+)(?:\s?[–-]\s?(\d+))?", mark):
            cited += range(int(first), max(int(first), int(last or 0)) + 1)
    return tuple(dict.fromkeys(cited))


def bare(sentence: str) -> str:
    """`sentence` without Markdown, citation marks and lead-ins."""
    text = whole = plain(_CITATION.sub("", sentence)) or plain(sentence)
    for _ in range(2):
        text = _LEAD_IN.sub("", text).strip()
    text = _NAMED_SOURCE.sub("the text", text)
    if not any(character.isalnum() for character in text):
        return whole
    return text[0].upper() + text[1:] if whole[0].isupper() else text


def of_row(row: str, columns: tuple[str, ...]) -> str:
    """A table row as a sentence about its first cell."""
    first, *others = cells(_CITATION.sub("", row))
    link = "{}是{}" if has_han(row) else "{} is {}"
    names = [*columns[1:], *[""] * len(others)]
    facts = [link.format(n, v) if n else v for n, v in zip(names, others, strict=False) if v]
    return f"{first}: {', '.join(facts)}." if facts else first


def is_short_answer(text: str, *, alone: bool) -> bool:
    """Whether an opening sentence means nothing without its question."""
    if _YES_OR_NO.fullmatch(text):
        return True
    if has_han(text):
        return alone and len(text) <= 8 and not re.search(".[是有在了于為为].", text)
    words = text.split()
    # With a full stop, a few words in lower case are a sentence whose verb is not on our list.
    is_sentence = (
        text.endswith(".") and len(words) > 2 and words[1].islower() and words[1].endswith("s")
    )
    return alone and len(words) <= 8 and not FINITE.search(text) and not is_sentence


def with_question(answer: str, question: str) -> str:
    """A short answer set in the sentence that its question asks for."""
    question = question[-400:]
    start, end = sentences.split(question)[-1]
    answer, asked = answer.rstrip(".。! "), question[start:end].rstrip("?？。. ")
    if polar := _YES_OR_NO.fullmatch(answer):
        agrees = polar[1].lower() in ("yes", "是", "是的", "对")
        if parts := _AUXILIARY.fullmatch(asked):
            verb = parts[1].lower() + ("" if agrees else " not")
            return f"{parts[2][0].upper()}{parts[2][1:]}{parts[3]} {verb} {parts[4]}."
        if asked.endswith(("吗", "嗎")):
            return f"{'' if agrees else '并非'}{asked[:-1]}。"
    elif (echo := _ZH_ECHO.fullmatch(answer)) and asked.endswith(("吗", "嗎")) and echo[1] in asked:
        return asked[:-1].replace(echo[1], answer.removesuffix("的"), 1) + "。"
    elif found := _ZH_QUESTION_WORD.search(asked):
        rest = asked[found.end() :]
        return asked[: found.start()] + answer + rest.removeprefix(answer[-1:]) + "。"
    elif words := list(_QUESTION_WORD.finditer(asked)):
        # Past a question's opening, an earlier "who" or "which" only starts a relative clause.
        found = words[0] if asked[: words[0].start()].count(" ") <= 1 else words[-1]
        asked = asked[: found.end()] + re.sub(r"[,:] [^,]+,? or [^,]+$", "", asked[found.end() :])
        return _fill(asked[: found.start()], found[0].lower(), asked[found.end() :], answer)
    return f"{asked}? {answer}." if question.endswith(("?", "？")) else f"{answer}."


def _fill(before: str, word: str, after: str, answer: str) -> str:
    verb = FINITE.search(after)
    if verb is None or (word in ("what", "which") and before):
        return f"{before}{answer}{after[verb.start() - 1 :] if verb else ''}."
    noun, rest = after[: verb.start()].strip(), after[verb.end() :].strip()
    inverted = verb[0] in ("did", "does", "do")
    if inverted or (
        verb[0] in ("is", "was", "are", "were") and word not in ("who", "which", "what")
    ):
        link = (
            " in "
            if word in ("when", "where") and not re.match(r"(?i)(in|on|at) ", answer)
            else " "
        )
        copula = (
            " " + verb[0] if not inverted and not rest.endswith(("ed", "born", "built")) else ""
        )
        return f"{before}{rest[:1].upper()}{rest[1:]}{copula}{link}{answer}."
    if noun in ("year", "city", "country", "date", "state") and rest.endswith(
        ("ed", "born", " in")
    ):
        return f"{before}{rest.removesuffix(' in')} in {answer}."
    counted = f" {noun}" if word == "how many" and noun not in answer else ""
    return f"{before}{answer}{counted} {verb[0]} {rest}."
