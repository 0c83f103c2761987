"""The scorers by name."""

from collections.abc import Callable, Iterable

from selfcheck.core.errors import InputError
from selfcheck.scorers.base import Scorer
from selfcheck.scorers.bertscore import BertScorer
from selfcheck.scorers.entropy import EntropyScorer
from selfcheck.scorers.logprob import LogprobScorer
from selfcheck.scorers.ngram import NgramScorer
from selfcheck.scorers.nli import NliScorer
from selfcheck.scorers.numbers import NumbersScorer

LOCAL: dict[str, Callable[[], Scorer]] = {
    "numbers": NumbersScorer,
    "ngram": NgramScorer,
    "bertscore": BertScorer,
    "nli": NliScorer,
    "entropy": EntropyScorer,
    "logprob": LogprobScorer,
}
CLOSER_LOOKS = ("qa", "triples")
"""These see only the claims that the others leave flagged or uncertain."""
JUDGED = ("llm", "opinion", *CLOSER_LOOKS)
"""What the judge can be asked for."""
BUILT_IN = (*LOCAL, *JUDGED)
MODEL_FREE = ("numbers", "ngram", "logprob")
"""With only these, no local model is loaded."""


def default_names(*, judged: bool) -> tuple[str, ...]:
    return (*LOCAL, *("llm", "opinion") * judged)


def scorers_named(
    wanted: Iterable[str | Scorer] | None, *, judged: bool = False
) -> tuple[tuple[Scorer, ...], tuple[str, ...]]:
    """The scorers that need no judge, and the names of those that do."""
    wanted = default_names(judged=judged) if wanted is None else wanted
    named, own = set(), dict[str, Scorer]()
    for item in [wanted] if isinstance(wanted, str) else wanted:
        if isinstance(item, str) and item in BUILT_IN:
            if item in JUDGED and not judged:
                raise InputError(f"The scorer {item} needs a judge. Pass one, or leave it out.")
            named.add(item)
        elif not isinstance(item, Scorer):
            raise InputError(
                f"{item!r} is not a scorer. Choose from {', '.join(BUILT_IN)}, or pass an object "
                "with a `name` and an async `score`."
            )
        elif item.name in BUILT_IN or item.name in own:
            raise InputError(f"The scorer name {item.name!r} is taken. Give yours another.")
        else:
            own[item.name] = item
    if not named and not own:
        raise InputError("The list of scorers is empty. Name one, or leave it out for the default.")
    local = (make() for name, make in LOCAL.items() if name in named)
    return (*local, *own.values()), tuple(name for name in JUDGED if name in named)
