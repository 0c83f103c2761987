"""The words that carry a text's content, and the names among them."""

import re
import unicodedata
from functools import lru_cache

import snowballstemmer

HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002fa1f"
STOP_WORDS = frozenset(
    """a an the and or but nor so yet if then than that this these those there here of in on at to
    for from by with as into onto about over under between through during after before while since
    until is are was were be been being am has have had having do does did will would shall should
    can could may might must it its he him his she her hers they them their we us our you your i
    me my who whom whose which what when where why how also too very just such some any each both
    other more most not no s t d ll re ve m however additionally overall furthermore moreover
    therefore although though well including include includes""".split()
)
CALENDAR = frozenset(
    """january february march april may june july august september october november december
    monday tuesday wednesday thursday friday saturday sunday""".split()
)
NEGATION = re.compile(
    r"\b(?:not|no|never|none|neither|nor|without|cannot|lack(?:s|ed|ing)?|unavailable|absence"
    r"|nobody|nothing|exclud(?:es|ed|ing))\b"
    r"|n['’]t\b|[不没沒无無未]",
    re.IGNORECASE,
)
_TOKEN = re.compile(rf"([{HAN}]+)|\d+(?:[.,]\d+)*|[^\W\d_{HAN}]+")
_CAPITALISED = r"[A-ZÀ-ÖØ-Þ][^\W\d_" + HAN + r"]*"
_NAME = re.compile(rf"(?<![A-Za-zÀ-ɏ]){_CAPITALISED}(?:[ -]{_CAPITALISED})*")
_NOT_NAMES = ("AM", "PM", "Fahrenheit", "Celsius")
_LABEL = re.compile(r"^[^:：]{1,50}[:：]\s")
_PARTICLES = re.compile("[的了是在和与與及也都就而]")


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    plain = "".join(c for c in unicodedata.normalize("NFKD", word) if not unicodedata.combining(c))
    # A stemmer holds state, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(plain[:40]))


def terms(text: str) -> list[str]:
    """Stems of content words, numbers, and pairs of Chinese characters, in order."""
    found: list[str] = []
    for match in _TOKEN.finditer(text.lower()):
        token = match[0]
        if match[1]:
            for run in filter(None, _PARTICLES.split(token)):
                found += [run[i : i + 2] for i in range(max(1, len(run) - 1))]
        elif token[0].isdigit():
            found.append(token.replace(",", ""))
        elif token not in STOP_WORDS:
            found.append(stem(token))
    return found


def tokens(text: str) -> list[str]:
    """Every word but the articles, and each Chinese character."""
    found = (list(match[1] or [match[0]]) for match in _TOKEN.finditer(text.lower()))
    return [token for each in found for token in each if token not in ("a", "an", "the")]


def names(sentence: str) -> list[str]:
    """Runs of capitalised words. A capital that merely opens the sentence makes no name."""
    body = _LABEL.sub("", sentence, count=1)
    found = []
    for match in _NAME.finditer(body):
        run = match[0].split(" ")
        opens = not body[max(0, match.start() - 2) : match.start()].strip(" \"'“‘(:.!?")
        if opens and len(run) == 1 and not run[0].isupper():
            continue
        kept = [w for w in run if w.lower() not in STOP_WORDS and not _is_calendar(w.lower())]
        if len(name := " ".join(kept)) > 1 and name not in _NOT_NAMES:
            found.append(name)
    return found


def _is_calendar(word: str) -> bool:
    return word.removesuffix("s") in CALENDAR
