"""Invented names in code: a function, flag or package that the response uses and no sample does."""

import builtins
import keyword
import re

from selfcheck.core.case import as_text
from selfcheck.evidence.corpus import Corpus
from selfcheck.scorers.base import Finding, Remark
from selfcheck.text.markdown import fenced

_USED = re.compile(
    r"\b([A-Za-z_]\w+)(?=\()|(?<![\w-])(--[a-z][\w-]+)|(?<=[(,])\s*([a-z_]\w+)(?==[^=])"
    r"|(?:\b(?:import|from|install|require|use)|\b(?:cargo|yarn|uv"
    r"|poetry) add) +(?:-\w+ +)*['\"]?(@?[A-Za-z][\w-]+)"
)
_DEFINED = re.compile(
    r"\b(?:def|class|function|func|fn|const|let|var|as) +(\w+)(?:\(([^)]{0,300})\))?|^\s*(\w+) += "
    r"|add_argument\(.([\w-]+)",
    re.MULTILINE,
)
_COMMENT = re.compile(r"(?:^|\s)(?:#|//) .*")


def unheard_names(block: str, response: str, samples: Corpus) -> Finding:
    """`response` is the part up to the block's end, which may define names of its own."""
    known = {*keyword.kwlist, *dir(builtins)}
    known.update(
        word
        for found in _DEFINED.findall(response)
        for word in re.findall(r"[\w-]+", " ".join(found))
    )
    for sample in samples.documents.values():
        text = as_text(sample.content)
        known.update(re.findall(r"@?[\w-]+", text), re.findall(r"\w+", text))
    used = (
        name for found in _USED.findall(_COMMENT.sub("", fenced(block))) for name in found if name
    )
    if not (unheard := list(dict.fromkeys(name for name in used if name not in known))):
        return Finding(None)
    listed = ", ".join(f"`{name}`" for name in unheard[:5])
    return Finding(None, {}, [Remark("neutral", f"no sample uses {listed}")], ["unheard_name"])
