"""Sheets of rows for a person to label: a random part for the bound, and the closest calls."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from selfcheck.batch import formats
from selfcheck.batch.tables import NoHeader, Raw
from selfcheck.core.case import Case, as_text, documents, question, steps
from selfcheck.core.digest import digest
from selfcheck.core.errors import InputError
from selfcheck.core.result import Result
from selfcheck.core.rows import fields_of, key_of
from selfcheck.report.spreadsheet import inert
from selfcheck.verdict.weights import default_band, logit

_HEADER = ("key", "is_hallucinated", "prompt", "response", "evidence", "id", "picked")
_CELL = 32_000
"""About the most characters that Excel holds in one."""


@dataclass(frozen=True)
class Pick:
    is_random: bool
    label: bool | None = None


def by_key(results: Iterable[Result]) -> dict[str, Result]:
    """A key outlives a rescoring and a spreadsheet's way with ids, but not a new response."""
    latest = {result.id or f"#{n}": result for n, result in enumerate(results, 1)}
    return {f"k{digest(name, r.response, length=12)}": r for name, r in latest.items()}


def read_sheets(paths: Sequence[Path], run: Mapping[str, Result], encoding: str) -> dict[str, Pick]:
    picks: dict[str, Pick] = {}
    labelled = {key: (r.is_hallucinated, "the run") for key, r in run.items()}
    for path in paths:
        for number, row in _rows(path, encoding):
            where = f"{path}, row {number}"
            try:
                key, picked = _read(row, run)
                label, source = labelled[key]
                if {label, picked.label} == {True, False}:
                    raise InputError(f"its label is the opposite of that in {source}; mend one")
            except InputError as error:
                raise InputError(f"{where}: {error}.") from error
            if picked.label is not None:
                labelled[key] = picked.label, where
            is_random = picked.is_random or (key in picks and picks[key].is_random)
            picks[key] = Pick(is_random, labelled[key][0])
    return picks


def _rows(path: Path, encoding: str) -> Iterator[Raw]:
    try:
        yield from formats.rows(path, lambda heading: key_of(heading) in _HEADER, encoding)
    except NoHeader:
        raise InputError(f"{path} lacks the header row that `selfcheck label` wrote.") from None


def _read(row: Any, run: Mapping[str, Result]) -> tuple[str, Pick]:
    if isinstance(row, InputError):
        raise row
    cells = {key_of(name): cell for name, cell in row.items()} if isinstance(row, dict) else {}
    if lacking := [name for name in ("key", "is_hallucinated", "picked") if name not in cells]:
        raise InputError(f"it lacks the column {lacking[0]}, which `selfcheck label` wrote")
    key, how = (str(cells[name]).lower() for name in ("key", "picked"))
    if how not in ("random", "close"):
        raise InputError("`picked` must be random or close, as `selfcheck label` wrote it")
    if key not in run:
        raise InputError("the run has no such response; give the sheet's own run")
    case = Case(**fields_of({"response": key, "is_hallucinated": cells["is_hallucinated"]}))
    return key, Pick(how == "random", case.is_hallucinated)


def pick(
    run: Mapping[str, Result], earlier: Mapping[str, Pick], count: int, share: float
) -> dict[str, Pick]:
    """`count` more rows, of which `share` are random.

    Those are the next in the order of the keys, which are hashes. One that an earlier sheet had as
    a close call comes again with its label, or the random part would lack the close calls.
    """
    unlabelled = sorted(k for k, r in run.items() if r.is_hallucinated is None and r.response)
    picks, wanted = {}, round(count * share)
    for key in unlabelled:
        known = earlier.get(key, Pick(is_random=False))
        if wanted and not known.is_random:
            picks[key] = Pick(is_random=True, label=known.label)
            wanted -= known.label is None
    rest = [key for key in unlabelled if key not in picks and key not in earlier]
    margins = {key: margin for key in rest if (margin := _margin(run[key])) is not None}
    closest = sorted(margins, key=margins.__getitem__)[: count - round(count * share)]
    picks |= dict.fromkeys(closest, Pick(is_random=False))
    return dict(sorted(picks.items(), key=lambda item: digest(item[0])))


def _margin(result: Result) -> float | None:
    """How far the worst claim is from being flagged or not, in log-odds."""
    scores = [c.hallucination_score for c in result.claims if c.hallucination_score is not None]
    if result.status != "checked" or not result.method or not scores:
        return None
    return abs(logit(max(scores)) - logit(default_band(result.method)[1]))


def write_sheet(run: Mapping[str, Result], picks: Mapping[str, Pick], file: TextIO) -> None:
    """It shows no verdict, which would sway the labels."""
    writer = csv.writer(file)
    writer.writerow(_HEADER)
    for key, picked in picks.items():
        result = run[key]
        texts = [question(result), result.response or "", _evidence(result), result.id or ""]
        texts = [text if len(text) <= _CELL else f"{text[:_CELL]} [cut off]" for text in texts]
        how = "random" if picked.is_random else "close"
        writer.writerow(map(inert, [key, picked.label, *texts, how]))


def _evidence(result: Result) -> str:
    """Samples are no evidence of the truth."""
    given = [as_text(d.content) for d in documents(result)] + [
        as_text(s.result) for s in steps(result)
    ]
    found = (e.text for claim in result.claims for e in claim.evidence if e.kind == "knowledge")
    return "\n\n".join(given or dict.fromkeys(found))


def with_labels(
    run: Mapping[str, Result], picks: Mapping[str, Pick]
) -> tuple[list[Result], list[Result]]:
    """The rows that count as random, which those labelled in the run itself do, and the others."""
    random: list[Result] = []
    chosen: list[Result] = []
    for key, result in run.items():
        if (picked := picks.get(key)) and picked.label is not None:
            labelled = result.model_copy(update={"is_hallucinated": picked.label})
            (random if picked.is_random else chosen).append(labelled)
        elif result.is_hallucinated is not None:
            random.append(result)
    return random, chosen
