"""Citation marks and lead-ins, which say where a statement comes from and are no part of it."""

import re
from dataclasses import dataclass

from selfcheck.text.english import FINITE
from selfcheck.text.markdown import plain

_NUMBERS = r"[1-9]\d{0,2}(?:\s?(?:[,，、&–-]|,? and)\s?\d{1,3}){0,20}"
_PLACE = (
    r"sources?|documents?|docs?|passages?|refs?|references?|cite|citation|id|chunk|来源|來源|出处"
    r"|出處|参见|文档|资料"
)
_FILE = r"[\w./-]{1,80}\.(?:pdf|docx?|md|txt|html?|xlsx?|csv|pptx?)\b"
_INSIDE = r"[^()（）\[\]【】]"
_PAGE = (
    r"(?:\b(?:pp?\.|pages?|sections?|chapter|clause|version)|§) ?\d[\d.–-]{0,8}"
    r"|第[\d.]{1,5}[页条章节]"
)
_TARGET = r"(?:\([^()\s]{1,500}\))?"
MARK = re.compile(
    rf"\s?(?:(?:<sup>)?\[?[\[【](?P<numbers>{_NUMBERS})[\]】]\]?{_TARGET}(?:</sup>)?"
    rf"|\[\^[\w-]{{1,20}}\^?\]|【{_INSIDE}{{0,20}}†{_INSIDE}{{0,80}}】|\ue200[^\ue201]{{1,200}}\ue201"
    r"|<sup>[\d, –-]{1,12}</sup>|(?:(?<=[.,。])|(?<=[a-z]{3}))[¹²³⁴-⁹⁰]{1,2}"
    r"|(?P<named>\(\[[^\[\]]{1,200}\]\([^()\s]{1,500}\)\)"
    rf"|[(（\[【]\[?(?:see |from |per |refer to )?(?:(?:{_PLACE})(?:\s?[:：]|[ _#-]{{0,2}}\d)"
    rf"|{_FILE}|{_PAGE}){_INSIDE}{{0,200}}\]?[)）\]】]{_TARGET}"
    r"|\((?-i:[A-Z])[\w-]+(?: et al\.,?| (?:&|and) [\w-]+,?|,) (?:19|20)\d\d[a-z]?\))"
    rf"|(?P<titled>[(\[](?-i:(?:[A-Z][\w&']* ?){{1,5}}), (?:{_PAGE})[)\]]))",
    re.IGNORECASE,
)
_LOCATOR = re.compile(
    rf"https?://[^\s)]+|{_FILE}|{_PAGE}|(?:{_PLACE})[\s:：_#-]{{0,3}}{_NUMBERS}|\b(?:19|20)\d\d\b",
    re.IGNORECASE,
)
# The page or section that closes an aside: "(the fee is $9, section 2)".
_CLOSING = re.compile(
    rf"[,，;；] ?(?:see |per |见)?(?:{_PAGE}|{_FILE})(?=\.?(?:[)）\]]|$))", re.IGNORECASE
)
ENTRY = re.compile(
    rf"[*_(（]*(?:(?:{_PLACE}|参考\w*)[*_]*\s?[:：][*_]*|{_FILE}[:：]?)\s*|\[\^?[\w-]{{1,20}}\]:?\s+"
    r"|[¹²³⁴-⁹]\s*",
    re.IGNORECASE,
)
"""The opening of a footnote, or of an entry in a list of sources."""
_INDEXED = re.compile(r"(?<![\w.])[A-Za-z_][\w.]{0,60}(?=\[\d)", re.ASCII)
_NUMBERED = rf"(?:passage|document|source|doc)s? ?#?{_NUMBERS}(?:,? (?:and )?passage \d)*"
_SOURCE = (
    rf"(?:{_NUMBERED}|{_FILE}|(?:the|these|this|both) (?:(?:given|provided|above|retrieved"
    rf"|structured"
    r"|three|news|available) ){0,2}(?:passages?|documents?|context|sources?|text|article|table"
    r"|information|data)(?: (?:provided|given|above))?(?: in the (?:\w+ )?(?:passages?|documents?"
    r"|data))?)"
)
_ZH_SOURCE = (
    r"(?:[所已]?(?:提供|给定|給定)的|上述|以上|参考|參考)?(?:资料|資料|文档|文檔|文章|上下文|材料"
    r"|段落)\d{0,2}"
)
_LEAD_IN = re.compile(
    r"^(?:sure|certainly|of course|however|additionally|furthermore|moreover|also|overall|finally"
    r"|therefore|in addition|in summary|in conclusion|for example|lastly|firstly|secondly)[,!] "
    r"|^(?:step \d{1,2}|(?:final )?answer|summary|note)[:.] "
    rf"|,? ?\(?\b(?:according to|based on|as (?:\w+ed|shown|seen) (?:in|by)"
    rf"|(?:as )?per) {_SOURCE}\b\)?[,:]?"
    rf"|^(?:in |from )?{_NUMBERED}[,:] "
    rf"|^{_SOURCE} (?:also )?(?:state|say|mention|note|explain|suggest|indicate|report"
    rf"|show)s?(?: that|,|:)? (?!no)"
    rf"|^(?:根[据據]|依[据據]|据){_ZH_SOURCE}(?:的?内容|显示|顯示)?[，,：]?"
    rf"|^{_ZH_SOURCE}中?(?:显示|顯示|指出|提到|表明)[，,：]?"
    r"|^(?:此外|另外|因此|总之|總之|首先|其次|最后|最後|同时|同時|然而|好的|当然)[，,]",
    re.IGNORECASE,
)
SOURCE_NUMBER = re.compile(rf"\b{_NUMBERED}", re.IGNORECASE)


def indexed(text: str) -> frozenset[str]:
    """The names that `text` gives an index, as in `argv[1]`."""
    return frozenset(_INDEXED.findall(text)) if "[" in text else frozenset()


def only_names_a_source(text: str) -> bool:
    """A title, a file, a page or a year, and no statement or other value."""
    rest = _LOCATOR.sub("", text)
    words = re.findall(r"[A-Za-z]+|\w{1,2}", rest)
    return len(words) <= 8 and not re.search(r"\d", rest) and not FINITE.search(rest)


def without_locators(text: str) -> str:
    return _LOCATOR.sub("", text).strip(" ,，;；:：-–—")


@dataclass(frozen=True)
class Citations:
    has_documents: bool = True
    """Without any to point to, a page or an author is one more thing that the answer claims."""
    arrays: frozenset[str] = frozenset()
    """Names after which `[1]` is an index."""

    def cited(self, text: str) -> tuple[int, ...]:
        """The document numbers that `text` cites, from 1. Other styles count in their own ways."""
        numbers: list[int] = []
        for mark in self._marks(text):
            for first, last in re.findall(r"(\d+)(?:\s?[–-]\s?(\d+))?", mark["numbers"] or ""):
                numbers += range(int(first), max(int(first), int(last or 0)) + 1)
        return tuple(dict.fromkeys(numbers))

    def unmarked(self, text: str) -> str:
        """`text` without Markdown and citation marks."""
        for mark in reversed(self._marks(text)):
            text = text[: mark.start()] + text[mark.end() :]
        return plain(_CLOSING.sub("", text) if self.has_documents else text)

    def bare(self, sentence: str) -> str:
        """`sentence` without Markdown, citation marks and lead-ins."""
        text = whole = self.unmarked(sentence) or plain(sentence)
        for _ in range(2):
            text = _LEAD_IN.sub("", text).strip()
        if not any(character.isalnum() for character in text):
            return whole
        return text[0].upper() + text[1:] if whole[0].isupper() else text

    def _marks(self, text: str) -> list[re.Match[str]]:
        return [mark for mark in MARK.finditer(text) if self._is_citation(mark, text)]

    def _is_citation(self, mark: re.Match[str], text: str) -> bool:
        if mark["named"] or mark["titled"]:
            return self.has_documents and only_names_a_source(mark[0])
        before = re.sub(r"(?:\[\w+\])+$", "", text[max(0, mark.start() - 60) : mark.start()])
        name = mark[0][0] == "[" and re.search(r"[A-Za-z_][\w.]*(?<!\.)$", before, re.ASCII)
        is_array = name and (name[0] in self.arrays or re.search(r"_|\.[a-z]|[a-z][A-Z]", name[0]))
        return not (mark["numbers"] and (is_array or text.count("`", 0, mark.start()) % 2))
