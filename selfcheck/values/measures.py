"""Units of measure: each spelling, its dimension, and its size in that dimension's base unit."""

import re

CURRENCY = re.compile(
    r"US\$|[$€£¥￥]|(?<![A-Z])(?:USD|EUR|GBP|RMB|CNY|JPY|CHF|CAD|AUD|INR)(?![A-Z])"
)

_TABLE: dict[str, dict[float, str]] = {
    "percent": {1: "% ％ percent per·cent pct percentage·point 个百分点 個百分點"},
    "mass": {
        1e-6: "mcg µg μg microgram 微克",
        1e-3: "mg milligram 毫克",
        1: "g gram 克",
        28.3495: "oz ounce 盎司",
        453.592: "lb pound 磅",
        500: "斤",
        1e3: "kg kilogram kilo 千克 公斤",
        1e6: "tonne ton 吨 噸",
    },
    "length": {
        1e-9: "nm nanometer nanometre 纳米 納米",
        1e-3: "mm millimeter millimetre 毫米",
        1e-2: "cm centimeter centimetre 厘米 公分",
        0.0254: "inch inches 英寸",
        0.3048: "ft foot feet 英尺",
        0.9144: "yd yard",
        1: "m meter metre 米 公尺",
        1e3: "km kilometer kilometre 公里 千米",
        1609.344: "mi mile 英里",
    },
    "area": {
        0.092903: "sq·ft square·feet square·foot",
        1: "m² square·meter square·metre 平方米",
        4046.86: "acre",
        1e4: "hectare 公顷 公頃",
        1e6: "km² km2 sq·km square·kilometer square·kilometre 平方公里 平方千米",
        2.58999e6: "sq·mi square·mile",
    },
    "volume": {
        1e-3: "ml milliliter millilitre 毫升",
        0.004929: "tsp teaspoon",
        0.014787: "tbsp tablespoon",
        0.236588: "cup",
        1: "l liter litre 升",
        3.78541: "gallon",
    },
    "speed": {1: "km/h kph kmh kilometers·per·hour 公里/小时", 1.609344: "mph miles·per·hour"},
    "duration": {
        1e-3: "ms millisecond 毫秒",
        1: "sec second 秒",
        60: "min minute 分钟 分鐘",
        3600: "h hr hour 小时 小時 个小时 個小時",
        86400: "day 天",
        604800: "week 周 週 星期 个星期",
        1209600: "fortnight",
        2629800: "month 个月 個月",
        31557600: "yr year 年 岁 歲 周年",
        315576000: "decade",
    },
    "data": {1e3: "kb kilobyte", 1e6: "mb megabyte", 1e9: "gb gigabyte", 1e12: "tb terabyte"},
    "energy": {
        1: "wh",
        1e3: "kwh kilowatt-hour 千瓦时 千瓦時",
        1e6: "mwh megawatt-hour",
        1e9: "gwh",
    },
    "power": {1: "w watt 瓦", 1e3: "kw kilowatt 千瓦", 1e6: "mw megawatt 兆瓦", 1e9: "gw gigawatt"},
    "data rate": {1e3: "kbps", 1e6: "mbps mbit/s", 1e9: "gbps gbit/s"},
    "charge": {1e-3: "mah", 1: "ah"},
    "voltage": {1e-3: "mv millivolt", 1: "volt", 1e3: "kv kilovolt"},
    "frequency": {1: "hz", 1e3: "khz", 1e6: "mhz", 1e9: "ghz"},
    "celsius": {1: "°c ℃ degrees·celsius degrees·c 摄氏度 攝氏度"},
    "fahrenheit": {1: "°f ℉ degrees·fahrenheit degrees·f 华氏度"},
    "dollar": {0.01: "cent 美分", 1: "$ us$ usd cad aud dollar 美元"},
    "euro": {1: "€ eur euro 欧元 歐元"},
    "sterling": {0.01: "pence", 1: "£ gbp pound·sterling pounds·sterling quid 英镑 英鎊"},
    "yuan": {1: "¥ ￥ rmb cny yuan 元 块钱"},
    "yen": {1: "jpy yen 日元"},
    "franc": {1: "chf franc"},
    "rupee": {1: "inr rupee"},
}
# Where the case of a symbol matters.
_CASED = {
    prefix + symbol: (dimension, size * factor)
    for symbol, (dimension, size) in {
        "Wh": ("energy", 1), "J": ("energy", 1 / 3600), "W": ("power", 1), "Hz": ("frequency", 1),
        "V": ("voltage", 1), "A": ("current", 1), "Ω": ("resistance", 1), "Pa": ("pressure", 1),
        "N": ("force", 1), "g": ("mass", 1), "L": ("volume", 1), "Sv": ("dose", 1),
        "b": ("data", 1 / 8), "B": ("data", 1), "b/s": ("data rate", 1), "B/s": ("data rate", 8),
        "Bps": ("data rate", 8), "Ah": ("charge", 1),
    }.items()
    for prefix, factor in {"m": 1e-3, "k": 1e3, "M": 1e6, "G": 1e9, "": 1}.items()
    # People write "mb" for megabytes, and a lone letter is as often a label.
    if not (dimension.startswith("data") and factor < 1e6) and (prefix or symbol not in "AJNLbB")
}  # fmt: skip

UNITS: dict[str, tuple[str, float]] = {
    spelling.replace("·", " ") + plural: (dimension, size)
    for dimension, sizes in _TABLE.items()
    for size, spellings in sizes.items()
    for spelling in spellings.split()
    for plural in (("", "s") if len(spelling) > 2 or spelling in ("lb", "hr", "yr") else ("",))
}
LONGEST = max(map(len, UNITS))


def unit_named(spelling: str) -> tuple[str, float] | None:
    """Its dimension and size."""
    return _CASED.get(spelling) or UNITS.get(spelling.lower())
