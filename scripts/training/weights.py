"""Fitting the verdict model: which data, features and aims go into each evidence's weights."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.observe import Folds, Observed, observe
from selfcheck.verdict import weights as model
from selfcheck.verdict.weights import Weights, crossed, odds, response_features
from training import examples, features
from training.examples import HELD_OUT
from training.logistic import Aim, Bag, band, logistic, shortfall

Sets = Mapping[str, Sequence[Observed]]

# These have another share of faults than today's answers. Each gets a bias of its own in the
# fit, so that no feature is bent to tell the sets apart.
_OFFSETS = ("wikibio", "phd", "longform claims", "longform peers", "toolresults")
# Model-written or edited twins. No benchmark reports on them, so every fold may use them.
_PAIRED = ("pairs", "bump", "traffic", "long traffic")
# Far more twins are false than real claims. This much weight for one lets a band serve both.
_TWIN = {
    "samples": {"pairs": 0.3, "traffic": 0.3, "long traffic": 0.3},
    "documents": {"pairs": 0.2, "bump": 0.3, "traffic": 0.1},
    "silence": {"pairs": 0.22, "traffic": 0.22},
    "multilingual": {"pairs": 0.5, "traffic": 0.15},
}
_SURPRISAL = 0.5  # no labelled data has token probabilities
# The share of sound answers that may be contradicted. The Chinese ones are too few to allow any.
_BLOCKED = {"samples": 0.03, "documents": 0.025, "multilingual": 0}
_MOST_AIMED = 500
WORTH: dict[str, dict[str, float]] = {
    # One label for a whole response says little of which claim is false.
    "samples": {
        "wikibio": 0.5,
        "longform claims": 1,
        "longform peers": 0.5,
        "longform": 0.5,
        "phd": 0.5,
        "pairs": 0.3,
        "traffic": 3,
        # Long samples that differ this much also mark a model that is guessing.
        "long traffic": 0.15,
    },
    "answer": {"shortform": 1, "evouna peers": 0.15, "pairs": 0.1, "traffic": 0.2},
    "documents": {"ragtruth": 1, "toolresults": 1, "pairs": 1.5, "bump": 0.5, "traffic": 2.5},
    "silence": {"pairs": 1, "ragtruth": 1, "traffic": 1},
    "multilingual": {"citecheck": 1, "pairs": 2, "traffic": 3},
    "reference": {"evouna": 1},
}


def bags(sets: Sets, name: str) -> list[Bag]:
    """What the weights `name` learn from. A claim that several twins share counts once."""
    found = []
    for title, worth in WORTH[name].items():
        for item in sets.get(title, ()):
            own = [n for n, (_, basis) in enumerate(item.claims) if basis.weights == name]
            rows = [crossed(basis.features) | {title: 1} for _, basis in item.claims]
            if name == "reference" and own:  # one claim that gives the reference will do
                own = [
                    min(
                        own, key=lambda n: (rows[n].get("lacks_reference", 0), rows[n]["not_given"])
                    )
                ]
            if (labels := item.labels) is None:
                found += [Bag([rows[n] for n in own], item.example.label, worth)] * bool(own)
                continue
            is_twin = title in _PAIRED and item.example.label
            found += [
                Bag(
                    [rows[n]],
                    labels[n],
                    worth * (_TWIN.get(name, {}).get(title, 1) if is_twin else 1),
                )
                for n in own
                if labels[n] or not is_twin
            ]
    return found


def without_offsets(some: Sequence[Bag], signs: Mapping[str, int]) -> dict[str, float]:
    found = logistic(some, {**signs, **dict.fromkeys(_OFFSETS, 0)})
    return {name: weight for name, weight in found.items() if name not in _OFFSETS}


def _doubt(sets: Sets, name: str) -> Weights:
    return replace(
        model.fitted()[name], doubt=without_offsets(bags(sets, name), features.DOUBT[name])
    )


def _response(
    sets: Sets, titles: Sequence[str], weights: Mapping[str, Weights]
) -> dict[str, float]:
    def bag(item: Observed, title: str) -> Bag:
        scores = [weights[basis.weights].score(basis.features) for _, basis in item.claims]
        return Bag([response_features(scores) | {title: 1}], item.example.label)

    some = [bag(item, title) for title in titles for item in sets.get(title, ()) if item.claims]
    return without_offsets(some, features.RESPONSE)


def _contradiction(sets: Sets, name: str, blocked: float) -> dict[str, float]:
    """Its bias is set so that it speaks against the share `blocked` of the sound answers."""
    some = []
    for item in (i for title in (*_PAIRED, "ragtruth") for i in sets.get(title, ())):
        kind = item.example.notes.get("fault")
        for (_, basis), is_false in zip(item.claims, item.labels or (), strict=True):
            if basis.weights == name and (is_false or not item.example.label):
                denies = is_false and kind not in features.SILENT_FAULTS
                some.append(Bag([basis.features], denies, 1 if is_false else 2))
    found = logistic(some, features.CONTRADICTION[name])

    def cut(items: Sequence[Observed]) -> float:
        sound = (
            [b for _, b in item.claims if b.weights == name]
            for item in items
            if not item.example.label
        )
        worst = [max(odds(found, basis.features) for basis in own) for own in sound if own]
        return float(np.quantile(worst, 1 - blocked))

    brief = cut(sets["traffic"])
    if "longform" not in sets:
        return found | {"bias": round(found["bias"] - brief, 3)}
    ample = cut(sets["longform"])  # ample samples hold more that seems to say otherwise
    return found | {"bias": round(found["bias"] - ample, 3), "brevity": round(ample - brief, 3)}


def _aims(sets: Sets, wanted: Mapping[str, tuple[float, float]]) -> list[Aim]:
    """For each set: the least share of sound responses that should pass, and the most of others."""
    found = []
    for title, (least, most) in wanted.items():
        items = sets.get(title, ())
        sound = [i for i in items if not i.example.label]
        false = [
            i for i in items if i.example.label and i.example.notes.get("false_share", 1) >= 0.25
        ]
        for some, share, at_least in ((sound, least, True), (false, most, False)):
            found += [Aim(some[:: 1 + len(some) // _MOST_AIMED], share, at_least)] * bool(some)
    return found


def fit_samples(sets: Sets) -> dict[str, Weights]:
    denial = _contradiction(sets, "samples", _BLOCKED["samples"])
    found = {name: _doubt(sets, name) for name in ("samples", "answer")}
    found = {
        name: replace(each, doubt={**each.doubt, "surprisal": _SURPRISAL}, contradiction=denial)
        for name, each in found.items()
    }
    known = model.fitted() | found
    aims = _aims(sets, {"longform": (0.8, 0.3), "traffic": (0.7, 0.3), "phd": (0.6, 0.4)})
    cuts = band(aims, known, (0.5, 1, 1.5))
    long = replace(
        found["samples"], band=cuts, response=_response(sets, ("longform", "phd"), known)
    )
    # The labelled short answers are to hard questions, so their own rate of faults would set a
    # bias too stern for others. It is chosen by the aims, like the band.
    tries = [
        replace(found["answer"], doubt={**found["answer"].doubt, "bias": -n / 5}, band=cuts)
        for n in range(2, 22)
    ]
    aims = _aims(sets, {"shortform": (0.8, 0.4), "pairs": (0.8, 0.3)})
    short = min(
        tries, key=lambda each: shortfall(aims, known | {"samples": long, "answer": each})(cuts)
    )
    return {"samples": long, "answer": short}


def _against_documents(
    sets: Sets, name: str, aims: Mapping[str, tuple[float, float]], known: Mapping[str, Weights]
) -> Weights:
    found = replace(_doubt(sets, name), contradiction=_contradiction(sets, name, _BLOCKED[name]))
    weights = {**model.fitted(), **known, name: found}
    return replace(
        found,
        response=_response(sets, [title for title in sets if title not in _PAIRED], weights),
        band=band(_aims(sets, aims), weights, (0.3, 0.6, 1)),
    )


def fit_documents(sets: Sets) -> dict[str, Weights]:
    silence = _doubt(sets, "silence")
    aims = {"ragtruth": (0.75, 0.22), "traffic": (0.62, 0.2), "toolresults": (0.5, 0.35)}
    found = _against_documents(sets, "documents", aims, {"silence": silence})
    return {"documents": found, "silence": replace(silence, band=found.band)}


def fit_multilingual(sets: Sets) -> dict[str, Weights]:
    aims = {"citecheck": (0.88, 0.12), "pairs": (0.75, 0.2), "traffic": (0.55, 0.2)}
    return {"multilingual": _against_documents(sets, "multilingual", aims, {})}


def fit_reference(sets: Sets) -> dict[str, Weights]:
    """The band is kept. Most labelled answers are right, so a fitted one would pass wrong ones."""
    return {"reference": _doubt(sets, "reference")}


@dataclass(frozen=True)
class Recipe:
    sets: Sets
    fit: Callable[[Sets], dict[str, Weights]]

    def fold(self, number: int) -> Sets:
        """What may be fitted on, for the examples of one fold."""
        return {
            title: [i for i in items if i.example.fold != number or title in _PAIRED]
            for title, items in self.sets.items()
        }

    def folds(self) -> Folds:
        return [self.fit(self.fold(number)) for number in range(data.FOLDS)]


def _unseen_pairs(own: str, *shared: str) -> list[Observed]:
    """Those that are kept for this fit, and those of `shared` that training left out."""
    held = [example for example in examples.pairs(*shared) if example.fold == HELD_OUT]
    return observe(examples.pairs(own) + held + examples.mismatched(held))


def samples(folder: Path) -> Recipe:
    sets = {title: observe(some) for title, some in data.sampled(folder).items()}
    sets |= {
        "pairs": _unseen_pairs("samples"),
        "traffic": observe(examples.traffic("samples.*")),
        "long traffic": observe(examples.traffic("long.*")),
    }
    return Recipe(sets, fit_samples)


def documents(folder: Path) -> Recipe:
    sets = {
        "traffic": observe(examples.unseen_traffic("en")),
        "pairs": _unseen_pairs("verdicts.en", "prose", "data"),
        "bump": observe(examples.bump(folder / "training" / "bump.jsonl", rest=True)),
        "ragtruth": observe(data.ragtruth(folder / "ragtruth")),
        "toolresults": observe(data.toolresults(folder / "toolresults")),
    }
    return Recipe(sets, fit_documents)


def multilingual(folder: Path) -> Recipe:
    sets = {
        "traffic": observe(examples.unseen_traffic("zh")),
        "pairs": _unseen_pairs("verdicts.zh", "zh"),
        "citecheck": observe(data.citecheck(folder / "citecheck")),
    }
    return Recipe(sets, fit_multilingual)


def reference(folder: Path) -> Recipe:
    return Recipe(
        {"evouna": observe(data.answered(folder / "evouna", 300, "reference"))}, fit_reference
    )


RECIPES = {
    samples: ("samples", "answer"),
    documents: ("documents", "silence"),
    multilingual: ("multilingual",),
    reference: ("reference",),
}
"""Each with the weights that it fits."""


def save(fitted: Mapping[str, Weights]) -> None:
    stored = {name: asdict(weights) for name, weights in {**model.fitted(), **fitted}.items()}
    Path(model.__file__).with_name("weights.json").write_text(json.dumps(stored, indent=2) + "\n")
    model.fitted.cache_clear()


def refit(folder: Path) -> None:
    """Fit on all of the data. Weights that no labels can fit are kept."""
    for make in RECIPES:
        recipe = make(folder)
        save(recipe.fit(recipe.sets))
