"""Web addresses, e-mail addresses and DOIs."""

import re
from collections.abc import Collection

_REST = r"[^\s<>\"'`*|\\()\[\]{}\x80-\U0010ffff]{0,500}"
LINK = re.compile(
    rf"(?<![A-Za-z\d@.-])(?:https?://|www\.|10\.\d{{4,9}}/|[A-Za-z\d._+-]{{1,64}}@[a-z\d-]{{1,60}}\.(?=[a-z])"
    rf"|(?:[a-z\d-]{{1,60}}\.){{1,4}}(?:com|org|net|edu|gov|example|uk|cn)(?![A-Za-z\d_])){_REST}"
)
_DRESSING = re.compile(r"^(?:https?://)?(?:www\.|(?:dx\.)?doi\.org/)?|[?&]utm_.*|[/.,;:!?_]+$")


def links(text: str) -> list[str]:
    """Each in one spelling."""
    return [_DRESSING.sub("", link.lower()) for link in LINK.findall(text)]


def is_among(link: str, known: Collection[str]) -> bool:
    """A site alone is borne by any page on it."""
    return link in known or ("/" not in link and any(k.startswith(f"{link}/") for k in known))
