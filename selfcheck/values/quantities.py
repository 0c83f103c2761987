"""Finding amounts, dates, times, phone numbers and codes in English and Chinese text."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, Literal

from selfcheck.text.citations import SOURCE_NUMBER
from selfcheck.text.words import HAN, terms
from selfcheck.values.links import LINK
from selfcheck.values.measures import CURRENCY, LONGEST, UNITS, unit_named

Hedge = Literal["about", "over", "under"]


@dataclass(frozen=True)
class Quantity:
    start: int
    end: int
    kind: Literal["amount", "date", "time", "code"]
    value: float = 0
    """An amount in its dimension's base unit, or a time in minutes after midnight."""
    dimension: str = ""
    size: float = 1
    """The written unit, in base units."""
    step: float = 0
    """What the last written digit is worth, in base units."""
    rounded: bool = False
    """Written with decimals or a scale ("1.2 million"), which admits rounding."""
    hedge: Hedge | None = None
    other_end: float | None = None
    """Set on both ends of a range."""
    parts: tuple[int | None, int | None, int | None] = (None, None, None)
    """Year, month and day."""
    label: str = ""
    """A code in lower case, or the word that an amount counts."""
    scale: float = 1
    """What a word such as "million" multiplied the digits by."""
    soft: bool = False
    """A small number in words: as often a manner of speech, or a tally, as a fact."""
    is_limit: bool = False
    """Given as the most: "within 5 days"."""


_ONES = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen""".split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
    thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth""".split()
_WORDS = (
    {word: n for n, word in enumerate(_ONES)}
    | {word: 10 * n for n, word in enumerate(_TENS, 2)}
    | {word: n for n, word in enumerate(_ORDINALS, 1)}
)
_SCALES = {"dozen": 12, "hundred": 1e2, "thousand": 1e3, "million": 1e6, "billion": 1e9}
_SCALES |= {"trillion": 1e12, "k": 1e3, "m": 1e6, "mn": 1e6, "b": 1e9, "bn": 1e9}
_SCALES |= {"百": 1e2, "千": 1e3, "万": 1e4, "萬": 1e4, "亿": 1e8, "億": 1e8}
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()

_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b\.?"
)
_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?!\d|[.,:]\d{1,3}\b)"
_TH = "(?:st|nd|rd|th)?"
_ZH = "零〇一二两兩三四五六七八九十百千万萬亿億"
_ZH_SMALL = r"(?:\d{1,2}|[一二三四五六七八九十]{1,3})"
_ZH_YEAR = r"(?:\d{4}|[零〇一二三四五六七八九]{4})"
_DATES = [
    re.compile(pattern)
    for pattern in (
        rf"(?<!\d)(?P<y>\d{{4}})[-/.](?P<m>1[0-2]|0?[1-9])[-/.](?P<d>{_DAY})T?",
        rf"(?<![\d/])(?P<d>{_DAY})[/.](?P<m>{_DAY}|\d\d?(?=\.))[/.](?P<y>\d{{4}})(?!\d)",
        rf"\b(?P<d>{_DAY}){_TH} (?:of )?(?P<m>{_MONTH})(?:,? (?P<y>\d{{4}})\b)?",
        rf"\b(?P<m>{_MONTH})(?: (?P<d>{_DAY}){_TH}\b)?(?:(?:,| of)? (?P<y>\d{{4}})\b)?",
        (
            rf"(?:(?P<y>{_ZH_YEAR}) ?年 ?)?(?<!\d)(?P<m>{_ZH_SMALL}) ?月(?: ?(?P<d>{_ZH_SMALL})"
            r" ?[日号號])?"
        ),
        r"(?<![\d.])(?P<y>(?:1\d|20)\d\d|[一二][零〇一二三四五六七八九]{3}) ?年",
    )
]
_BEFORE_A_MONTH = re.compile(r"\b(?:in|of|since|until|by|from|to|last|next) $", re.IGNORECASE)
_TIME = re.compile(
    r"(?<![\d:.])(?P<h>2[0-4]|[01]?\d)(?:(?::(?P<m>[0-5]?\d)(?::\d\d)?(?!\d))|(?= ?[ap]\.?m\b))"
    r"(?: ?(?P<half>[ap])\.?m\b)?|\b(?P<word>noon|midnight)\b"
    rf"|(?P<zh>[上下中]午|[早晚]上|凌晨)(?P<zh_h>{_ZH_SMALL})[点點时時](?:(?P<zh_m>半|{_ZH_SMALL})分?)?",
    re.IGNORECASE,
)
_CODE = re.compile(
    r"(?<![A-Za-z\d])(?!(?:USD|EUR|GBP|RMB|CNY)\d)(?:[A-Za-z]{1,12}|(?:[A-Z][A-Za-z]{0,10})?[A-Z]-)"
    r"\d[A-Za-z\d]{0,20}(?:[.-]\d{1,6}[A-Za-z]{0,3}){0,4}|(?<![\d.])\d{1,4}(?:\.\d{1,4}){2,3}"
)
_PHONE = re.compile(
    r"(?<![\d.,$])(?:\+\d{1,3}(?:[ -]?\(?\d{1,4}\)?){1,2}(?:[ -]\d{2,4}){1,4}"
    r"|(?:1-)?(?:\(\d{2,4}\) ?|\d{3,4}-|0\d{1,4} )\d{3,4}[ -]\d{3,4}"
    r"|\d{3}-\d{4}(?<!00)|0\d{2,3}[ -]\d{6,8})(?!\d)"
)
_SHARE = re.compile(
    r"\b(?:(?<!first )(?<!second )(?<! a )half"
    r"|(?P<top>a|one|two|three|four)[ -](?P<part>third|quarter|fifth|tenth)s?)(?= of\b(?! a ))"
    r"|一半|(?P<zh_part>[二三四五六七八九十])分之(?P<zh_top>[一二三四五六七八九])",
    re.IGNORECASE,
)
_WORD = "|".join(sorted(_WORDS, key=len, reverse=True))
_BIG = "hundred|thousand|million|billion|trillion|dozen"
_PERIOD = "hour|day|week|fortnight|month|year|decade|kilo|litre|liter|mile"
_AMOUNT = re.compile(
    r"(?P<digits>(?:(?<![\w%)°℃℉.:/\0-])[-−](?=\d))?"
    r"(?:(?P<comma>(?<![\d,])(?:\d{1,3}(?:\.\d{3}){1,6}|\d{1,9}),\d{1,2}(?!,?\d)|\d{1,3}(?:\.\d{3}){2,6})"
    r"|(?:\d{1,3}(?:,\d\d){0,3}(?:[,'\u00a0\u2009\u202f]\d{3}| (?=\d00\b"
    r"|\d{3} \d{3})\d{3}){1,6}(?!\d)"
    r"|\d{1,30}|(?<![\w.])(?=\.\d))(?:\.\d{1,20})?))(?:(?P<mixed> [1-7])?/(?P<under>[2348])"
    r"(?![\d/]))?(?:(?:st|nd|rd|th)\b)?"
    rf"|(?<![a-z])(?P<words>(?:half an?(?= (?:{_BIG}|{_PERIOD}))|an?(?= (?:{_BIG}|{_PERIOD})\b)"
    rf"|{_WORD})"
    rf"(?:(?:[ -](?:{_BIG}))+(?: and)?(?:[ -](?:{_WORD})\b)?|(?<=ty)[ -](?:{_WORD})){{0,6}})\b"
    rf"|(?P<percent>百分之)?(?P<han>(?:[零一二两兩三四五六七八九十]|(?<=之)百)[{_ZH}]{{0,20}}(?:[点點][零一二三四五六七八九]{{1,6}}(?![{_ZH[10:13]}]))?)",
    re.IGNORECASE,
)
_SCALE = re.compile(
    rf"[ -]?((?:{_BIG}|bn|mn)\b)|([kKMB])\b|[多余餘]?"
    r" ?([百千]?[万萬]?[万萬亿億]|[百千](?![克米瓦分]))",
    re.I,
)
_CURRENCY = re.compile(rf"({CURRENCY.pattern}) ?$")
# Chinese sets no space before a sign, but "3天-5天" is a range.
_MINUS = re.compile(
    r"(?:\b(?:minus|negative) |(?<![\w)℃℉])[-−]|零下|[负負]"
    rf"|(?<=[{HAN}])(?<![\d{_ZH}].)(?<!\d[{HAN}]{{2}})(?<!\d[{HAN}]{{3}})[-−])$",
    re.IGNORECASE,
)
_BELOW_ZERO = re.compile(r"(?: degrees?)? below (?:zero|freezing)")
_HALF = re.compile(" and a half|半")
_HEDGES: dict[Hedge, re.Pattern[str]] = {
    "about": re.compile(
        r"(?:\b(?:about|around|approximately|approx\.|roughly|nearly|almost|some|close to|an"
        r" estimated)"
        r"|~|≈|大?[约約][为為有]?|大概|[接将將]?近) ?$",
        re.IGNORECASE,
    ),
    "under": re.compile(
        r"(?:\b(?:under|less than|fewer than|below|at most|(?:no|not) more"
        r" than|(?:lower|shorter|lighter|cheaper|younger|smaller) than)|不到|不足|低于|少于"
        r"|不超[过過]) ?$",
        re.I,
    ),
    "over": re.compile(
        r"(?:\b(?:over|(?:more|\w+er) than|above|at least|exceed\w*|upwards of)|超[过過]了?|逾"
        r"|至少|高于) ?$",
        re.I,
    ),
}
_HEDGE_AFTER = re.compile(
    f"[{HAN}]{{0,2}}(?:(?P<about>左右| or so)|(?P<over>以上| or more)"
    "|(?P<under>以下| or (?:less|fewer)))"
)
_LIMIT_BEFORE = re.compile(r"(?:\b(?:within|up to|at most|maximum of) |最多|至多)$", re.IGNORECASE)
_LIMIT_AFTER = re.compile(rf"[ A-Za-z]{{0,20}} at (?:the )?most\b|[{HAN}]{{0,4}}[内內]")
_RANGE = re.compile(r" ?(?:[-–—~～至到]|to|through) ?", re.IGNORECASE)
_LIST = re.compile(r",? (?:and|or) |, |[、和或]")
_ZH_COUNTS = re.compile("[个個人名位次家种種项項条條件台座所本张張层層倍届屆岁部场場辆輛只篇份]")
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．", "0123456789.")
_UNIT_START = re.compile(r"[多余餘]?[ -]?(?=[^\s\d])")
_COUNTED = re.compile(rf"[多余餘]?(?:[ -]?[A-Za-z]+|[{HAN}]{{1,2}})")
_BLANK = "\0"
# "Two reasons: 1) cost; 2) time." Other brackets are matched so that "(rooms: 3)" keeps its number.
_MARKER = re.compile(r"((?<=[:;：；]) ?[(（]?[1-9][)）])|[(（][^()（）]*[)）]")


@lru_cache(maxsize=4096)
def find(text: str) -> tuple[Quantity, ...]:
    """Every quantity of a sentence, in order."""
    rest = _MARKER.sub(lambda m: _BLANK * len(m[0]) if m[1] else m[0], text.translate(_FULL_WIDTH))
    rest = SOURCE_NUMBER.sub(lambda m: _BLANK * len(m[0]), rest)
    rest = LINK.sub(lambda m: _BLANK * len(m[0]), rest)
    found: list[Quantity] = []
    readers: list[Callable[[str], Iterator[Quantity]]] = [partial(_dates, p) for p in _DATES]
    for reader in (*readers, _phones, _times, _codes, _shares):
        read, letters = list(reader(rest)), list(rest)
        for quantity in read:
            letters[quantity.start : quantity.end] = _BLANK * (quantity.end - quantity.start)
        found, rest = found + read, "".join(letters)
    amounts = [q for match in _AMOUNT.finditer(rest) if (q := _amount(rest, match))]
    return tuple(sorted(found + _link(rest, amounts), key=lambda quantity: quantity.start))


def _integer(text: str | None) -> int | None:
    if text is None:
        return None
    if text[:3].lower() in _MONTHS:
        return _MONTHS.index(text[:3].lower()) + 1
    value = int(text) if text.isdigit() else _chinese(text)
    return None if value is None else int(value)


def _chinese(numeral: str) -> float | None:
    import cn2an

    try:
        return float(
            cn2an.cn2an(numeral.translate(str.maketrans("兩萬億點〇", "两万亿点零")), "normal")
        )
    except (ValueError, KeyError, IndexError):
        return None


def _dates(pattern: re.Pattern[str], text: str) -> Iterator[Quantity]:
    for match in pattern.finditer(text):
        year, month, day = (_integer(match.groupdict().get(part)) for part in "ymd")
        if month and day and month > 12:
            month, day = day, month
        alone = year is None and day is None and match[0].isascii()
        # With nothing before it, "May" or "June" is as likely a verb or a person.
        if not alone or _BEFORE_A_MONTH.search(text, max(0, match.start() - 8), match.start()):
            end = match.end() - match[0].endswith(".")
            yield Quantity(match.start(), end, "date", parts=(year, month, day), soft=alone)


def _times(text: str) -> Iterator[Quantity]:
    for match in _TIME.finditer(text):
        if match["word"]:
            hour, minute, half = 12, 0, "p" if match["word"].lower() == "noon" else "a"
        elif match["zh"]:
            hour = _integer(match["zh_h"]) or 0
            minute = 30 if match["zh_m"] == "半" else _integer(match["zh_m"]) or 0
            half = "p" if match["zh"] in ("下午", "晚上", "中午") else "a"
        else:
            hour, minute, half = (
                int(match["h"]),
                int(match["m"] or 0),
                (match["half"] or "").lower(),
            )
        hour = hour % 12 + 12 * (half == "p") if half else hour % 24
        yield Quantity(*match.span(), "time", hour * 60 + minute, label=half)


def _phones(text: str) -> Iterator[Quantity]:
    """As codes. The last ten digits are the same with a country's prefix and without."""
    for match in _PHONE.finditer(text):
        yield Quantity(*match.span(), "code", label="#" + re.sub(r"\D", "", match[0])[-10:])


def _codes(text: str) -> Iterator[Quantity]:
    for match in _CODE.finditer(text):
        if not re.fullmatch(r"k?m[23]|[a-z]{3,}\d+", match[0]):
            yield Quantity(*match.span(), "code", label=match[0].lower().replace("-", ""))


def _shares(text: str) -> Iterator[Quantity]:
    """Fractions in words, as whole percentages."""
    for match in _SHARE.finditer(text):
        top = _integer(match["zh_top"]) or _WORDS.get((match["top"] or "").lower(), 1)
        word = (match["part"] or "second").lower().replace("quarter", "fourth")
        value = round(100 * top / (_integer(match["zh_part"]) or _WORDS[word]))
        hedge, start = _hedge(text, match.start(), match.end(), match.end())
        yield Quantity(
            start, match.end(), "amount", value, "percent", step=1, hedge=hedge, soft=True
        )


def _in_words(text: str) -> float:
    total = current = 0.0
    for word in re.split("[ -]", text.lower()):
        if word in _WORDS:
            current += _WORDS[word]
        elif word == "half":
            current = 0.5
        elif word in ("hundred", "dozen"):
            current = (current or 1) * _SCALES[word]
        elif word in _SCALES:
            total, current = total + (current or 1) * _SCALES[word], 0
    return total + current or float(text.lower() in ("a", "an"))


def _unit(text: str, at: int) -> tuple[str, float, int]:
    """The dimension and size of the unit at `at`, and where it ends."""
    if gap := _UNIT_START.match(text, at):
        ahead = text[gap.end() : gap.end() + LONGEST + 1] + " "
        for length in range(len(ahead) - 1, 0, -1):
            runs_on = ahead[length].isalpha() and ahead[length - 1 : length + 1].isascii()
            runs_on |= ahead[length].isdigit() and ahead[length - 1] in "$€£¥"  # "two $54 charges"
            if not runs_on and (unit := unit_named(ahead[:length])):
                return *unit, gap.end() + length
    return "", 1, at


def _amount(text: str, match: re.Match[str]) -> Quantity | None:
    start, end = match.span()
    step, rounded, times = 1.0, False, 1.0
    if digits := match["digits"]:
        digits = digits.replace(".", "").replace(",", ".") if match["comma"] else digits
        value: float | None = float(re.sub(r"[^\d.-]", "", digits.replace("−", "-")))
        decimals = len(digits.partition(".")[2])
        step, rounded = 10.0**-decimals, decimals > 0
    else:
        value = _in_words(match["words"]) if match["words"] else _chinese(match["han"] or "")
    if value is None or start == end or digits == "000":  # "$000" names a scale
        return None
    if match["under"]:
        top = float(match["mixed"] or value)
        value = (value if match["mixed"] else 0) + top / int(match["under"])
    currency = _CURRENCY.search(text, max(0, start - 4), start)
    scale = _SCALE.match(text, end) if digits else None
    if scale and not (scale[2] in ("m", "b") and not currency):
        for word in [(scale[1] or scale[2]).lower()] if scale[1] or scale[2] else scale[3]:
            times *= _SCALES[word]
        value, step, end, rounded = value * times, step * times, scale.end(), True
    if half := _HALF.match(text, end):  # "two and a half hours"
        value, end = value + 0.5, half.end()
    dimension, size, end = _unit(text, end)
    if dimension and (half := _HALF.match(text, end)):  # "an hour and a half"
        value, end = value + 0.5, half.end()
    if currency:
        (dimension, size), start = UNITS[currency[1].lower()], currency.start()
    elif match["percent"]:
        dimension = "percent"
    if minus := _MINUS.search(text, max(0, start - 9), start):
        value, start = -abs(value), minus.start()
    elif below := _BELOW_ZERO.match(text, end):
        value, end = -abs(value), below.end()
    if match["han"] and not dimension and not _ZH_COUNTS.match(text, end) and len(match["han"]) < 2:
        return None  # part of a word
    limit = _LIMIT_BEFORE.search(text, max(0, start - 12), start) or _LIMIT_AFTER.match(text, end)
    hedge, start = _hedge(text, start, match.end(), end)
    counted = _COUNTED.match(text, end)
    label = "".join(terms(counted[0])[:1]) if counted else ""
    soft = not digits and (value <= 1 or (value <= 10 and not dimension)) and not match["percent"]
    soft |= text[max(0, start - 7) : start] == "out of " and value in (5, 10, 100)  # a scale's top
    soft |= text.startswith(("seven days a week", "7 days a week", "24 hours a day"), match.start())
    soft |= bool(match["han"] and re.fullmatch("[一二两三四五六七八九]{2}", match["han"]))
    return Quantity(
        start, end, "amount", value * size, dimension, size, step * size, rounded, hedge,
        label=label, scale=times, soft=soft, is_limit=bool(limit),
    )  # fmt: skip


def _hedge(text: str, start: int, number_end: int, end: int) -> tuple[Hedge | None, int]:
    for hedge, pattern in _HEDGES.items():
        if found := pattern.search(text, max(0, start - 20), start):
            return hedge, found.start()
    if re.search("[多余餘+]", text[number_end : end + 1]):
        return "over", start
    after = _HEDGE_AFTER.match(text, end)
    return next((hedge for hedge in _HEDGES if after and after[hedge]), None), start


def _link(text: str, amounts: list[Quantity]) -> list[Quantity]:
    """In "3 to 5 kg" and "41, 44 and 47 kg", the last number's unit is every number's."""
    for i in range(len(amounts) - 2, -1, -1):
        first, second = amounts[i], amounts[i + 1]
        gap = text[first.end : second.start]
        if (
            gap in ("", " ", " and ")
            and first.dimension == second.dimension != ""
            and first.size > second.value > 0
        ):
            whole = replace(first, end=second.end, value=first.value + second.value)
            amounts[i : i + 2] = [replace(whole, step=second.step, soft=False)]  # 1 h 30 min
            continue
        between = gap == " and " and text.endswith("etween ", 0, first.start)
        is_range = between or _RANGE.fullmatch(gap)
        if is_year(first):
            if is_range and not second.dimension and second.value < 100:  # 1914-18
                second = replace(second, value=first.value // 100 * 100 + second.value)
        elif first.dimension and is_range and not second.dimension:  # $5-10
            second = replace(second, dimension=first.dimension)
        if is_range or (_LIST.fullmatch(gap) and not is_year(first)):
            first = _measured_like(first, second)
        if is_range and first.dimension == second.dimension and first.value < second.value:
            first = replace(first, other_end=second.value, soft=False)
            second = replace(second, other_end=first.value, soft=False)
        amounts[i : i + 2] = first, second
    return amounts


def _measured_like(first: Quantity, second: Quantity) -> Quantity:
    if first.dimension not in ("", second.dimension):
        return first
    scale = second.scale if first.scale == 1 and first.value * second.scale <= second.value else 1
    size = first.size if first.dimension else second.size
    factor = scale * size / first.size
    shared: dict[str, Any] = {
        "dimension": second.dimension,
        "size": size,
        "scale": scale * first.scale,
    }
    return replace(
        first,
        value=first.value * factor,
        step=first.step * factor,
        label=first.label or second.label,
        **shared,
    )


def is_year(quantity: Quantity) -> bool:
    plain = quantity.kind == "amount" and not quantity.dimension and not quantity.rounded
    return plain and 1000 <= quantity.value <= 2100 and quantity.end - quantity.start == 4


def is_count(quantity: Quantity) -> bool:
    """A number that says nothing outside a claim, as in "3 tips", "Step 2" or "in 80 words"."""
    is_bare = quantity.kind == "amount" and not quantity.dimension and not quantity.rounded
    return quantity.soft or (is_bare and (quantity.value <= 10 or quantity.label == "word"))


def is_ordinal(written: str) -> bool:
    return written.lower().replace("-", " ").split()[0] in _ORDINALS
