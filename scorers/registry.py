"""The scorers by name."""

from collections.abc import Callable, Iterable

from selfcheck.core.errors import InputError
from selfcheck.scorers.base import Scorer
from selfcheck.scorers.bertscore import BertScorer
from selfcheck.scorers.entropy import EntropyScorer
from selfcheck.scorers.llm import LlmScorer
from selfcheck.scorers.logprob import LogprobScorer
from selfcheck.scorers.ngram import NgramScorer
from selfcheck.scorers.nli import NliScorer
from selfcheck.scorers.numbers import NumbersScorer
from selfcheck.scorers.qa import QaScorer
from selfcheck.scorers.triples import TriplesScorer

BUILT_IN: dict[str, Callable[[], Scorer]] = {
    "numbers": NumbersScorer,
    "ngram": NgramScorer,
    "bertscore": BertScorer,
    "nli": NliScorer,
    "entropy": EntropyScorer,
    "logprob": LogprobScorer,
    "llm": LlmScorer,
    "qa": QaScorer,
    "triples": TriplesScorer,
}
DEFAULT = ("numbers", "ngram", "bertscore", "nli", "entropy", "logprob")
CLOSER_LOOKS = ("qa", "triples")
"""These see only the claims that the others leave flagged or uncertain."""
JUDGED = ("llm", *CLOSER_LOOKS)
MODEL_FREE = ("numbers", "ngram", "logprob", *JUDGED)
"""With only these, no local model is loaded."""


def scorers_named(
    wanted: Iterable[str | Scorer] | None, *, judged: bool = False
) -> tuple[Scorer, ...]:
    if wanted is None:
        wanted = (*DEFAULT, *["llm"] * judged)
    found: dict[str, Scorer] = {}
    for item in [wanted] if isinstance(wanted, str) else wanted:
        scorer = BUILT_IN[item]() if isinstance(item, str) and item in BUILT_IN else item
        if not isinstance(scorer, Scorer):
            raise InputError(
                f"{item!r} is not a scorer. Choose from {', '.join(BUILT_IN)}, or pass an object "
                "with a `name` and an async `score`."
            )
        if not isinstance(item, str) and (scorer.name in BUILT_IN or scorer.name in found):
            raise InputError(f"The scorer name {scorer.name!r} is taken. Give yours another.")
        if scorer.name in JUDGED and not judged:
            raise InputError(f"The scorer {scorer.name} needs a judge. Pass one, or leave it out.")
        found[scorer.name] = scorer
    if not found:
        raise InputError("The list of scorers is empty. Name one, or leave it out for the default.")
    order = [*DEFAULT, *(name for name in found if name not in BUILT_IN), *JUDGED]
    return tuple(found[name] for name in order if name in found)
