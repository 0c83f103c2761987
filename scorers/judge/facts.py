"""The judge's ruling on a sentence, as typed facts."""

import re
from typing import Any, Literal

from pydantic import BaseModel, Field, model_validator

_ERROR_TYPES = ("entity", "relation", "number", "logic", "fabrication")
# A verdict stands alone: "No detail goes beyond the documents" is no "no".
_ALONE = r"(?=\s*(?:$|[^\w\s'’-]|- )|\s*\n)"
_WORDS = {
    "no_claim": re.compile(rf"(?:no[_ ]claim|not a claim){_ALONE}"),
    "contradicted": re.compile(rf"(?:contradict\w*|refuted|相?矛盾)(?:{_ALONE}| by\b)"),
    "unsupported": re.compile(
        rf"(?:no|false|neutral|否|不是?|不对){_ALONE}"
        r"|(?:unsupported|not[ _](?:\w+ )?(?:supported|entailed|true|mentioned|stated))\b"
        r"|(?:partly|partially)\b|[不未]支持|[无無]法|部分"
        r"|(?:yes|true|supported)(?=\W+(?:and no|but|part|mostly|in part|only|except|to some))"
        r"|是的?\W*(?:但|部分|也不)"
    ),
    "supported": re.compile(
        rf"(?:yes|true|supported|entailed|是的?|支持|[对對])(?:{_ALONE}| by\b)(?!\W+(?:no|false)\b)"
    ),
}


class Fact(BaseModel):
    words: str
    quote: str
    expression: str
    reason: str
    verdict: Literal["no_claim", "supported", "unsupported", "contradicted"]
    error_type: Literal["none", "entity", "relation", "number", "logic", "fabrication"]
    is_plain: bool = Field(exclude=True)
    """Whether it came as a bare word, from a judge that writes no JSON."""

    @model_validator(mode="before")
    @classmethod
    def _lenient(cls, entry: Any) -> Any:
        if not isinstance(entry, dict):
            return entry
        keys = ("plain", "verdict", "answer", "supported")
        said = next((str(entry[key]) for key in keys if key in entry), "").lower()
        said = re.sub(r"^\W*(?:(?:verdict|answer|答案?|结论)\W+)?", "", said)
        texts = ("words", "quote", "expression", "reason")
        return {key: str(entry.get(key) or "") for key in texts} | {
            "verdict": next((name for name, words in _WORDS.items() if words.match(said)), None),
            "error_type": kind if (kind := entry.get("error_type")) in _ERROR_TYPES else "none",
            "is_plain": "plain" in entry,
        }


class Ruling(BaseModel):
    facts: list[Fact] = Field(min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _listed(cls, entry: Any) -> Any:
        """A judge that does not split a sentence gives its one fact in the entry."""
        return entry if "facts" in entry else {"facts": [entry]}
