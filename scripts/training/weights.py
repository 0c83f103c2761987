"""Fitting the verdict model: which data, signals and aims go into the weights for each evidence."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from benchmarks import data
from benchmarks.observe import Folds, Observed, observe
from selfcheck.pipeline import weights as model
from selfcheck.pipeline.verdicts import Outcome
from selfcheck.pipeline.weights import Weights, response_signals
from training import examples
from training.heads import HELD_OUT
from training.logistic import Aim, Bag, band, logistic, shortfall

Sets = Mapping[str, Sequence[Observed]]


def _signs(raising: str, lowering: str = "", either: str = "") -> dict[str, int]:
    return {
        name: sign
        for names, sign in ((raising, 1), (lowering, -1), (either, 0))
        for name in names.split()
    }


_SAMPLES = _signs(
    "doubt least_doubt fault lean worst_lean disputed refuted contradiction second_contradiction"
    " rare_words uncovered discord number_discord refusals shortfall least_repeated other_value",
    "confirmed spread undisputed_general",
    "draws specific",
)
_ANSWER = _signs(
    "lean disputed contradiction second_contradiction refusals least_repeated other_value entropy"
    " outvoted"
)
_DOCUMENTS = _signs(
    "doubt first_doubt fault unentailed contradiction near_contradiction agreed_contradiction"
    " rare_words unseen_words uncovered scattered"
    " distant unmatched other_value misplaced_value absent_value absent_count absent_name"
    " field_wrong field_unknown swapped any_misplaced_value any_absent_name",
    "derived field_right",
    "translated",
)
_DOCUMENTS |= _signs(
    "brief_doubt brief_first_doubt brief_fault brief_unentailed brief_swapped"
    " brief_misplaced_value brief_rare_words brief_any_misplaced_value brief_absent_name"
    " brief_other_value",
    "brief_derived",
    "brief_bias",
)
_SILENCE = _signs("doubt first_doubt fault contradiction", "rare_words uncovered distant unmatched")
_CONTRADICTION = _signs(
    "contradiction other_value any_misplaced_value field_wrong swapped",
    "rare_words uncovered distant field_unknown absent_value",
)
# These have another share of faults than today's answers. Each gets a bias of its own in the
# fit, so that no signal is bent to tell the sets apart.
_OFFSETS = ("wikibio", "phd", "longform claims", "toolresults")
# Samples leave out true things, so they flag just what is about as likely false as not.
_FLAGGED = {"samples": 0.45}
# Half of the minimal pairs are false. This much weight for a false one lets one band serve them
# and the benchmarks' answers.
_TWIN = {"samples": 0.3, "answer": 1, "documents": 0.3, "silence": 0.22, "multilingual": 1.6}
_PAIRED = ("pairs", "bump")
_SURPRISAL = 0.5
_RESPONSE = _signs("any_false worst mean", either="claims")


def _offset(title: str) -> str:
    return title.partition(",")[0]


def _bags(sets: Sets, worth: Mapping[str, float], name: str) -> list[Bag]:
    found = []
    for title, items in sets.items():
        for item in items if worth.get(title) else ():
            own = [
                n for n, (_, o) in enumerate(item.claims) if o.model == name and not o.may_differ
            ]
            signals = [{**item.claims[n][1].signals, _offset(title): 1} for n in own]
            if (labels := item.labels) is not None:
                found += [
                    Bag(
                        [each],
                        labels[n],
                        worth[title] * (_TWIN[name] if labels[n] and title in _PAIRED else 1),
                    )
                    for n, each in zip(own, signals, strict=True)
                ]
            elif own:
                found.append(Bag(signals, item.example.label, worth[title]))
    return found


def _without_offsets(bags: Sequence[Bag], signs: Mapping[str, int]) -> dict[str, float]:
    found = logistic(bags, {**signs, **dict.fromkeys(_OFFSETS, 0)})
    return {name: weight for name, weight in found.items() if name not in _OFFSETS}


def _response(
    sets: Sets, titles: Sequence[str], weights: Mapping[str, Weights]
) -> dict[str, float]:
    def signals(item: Observed) -> dict[str, float]:
        return response_signals([weights[o.model].score(o.signals) for _, o in item.claims])

    return _without_offsets(
        [
            Bag([signals(item) | {title: 1}], item.example.label)
            for title in titles
            for item in sets.get(title, ())
            if item.claims
        ],
        _RESPONSE,
    )


def _aims(sets: Sets, wanted: Mapping[str, tuple[float, float]]) -> list[Aim]:
    """For each set: the least share of sound responses that should pass, and the most of others."""
    return [
        Aim(
            [
                i
                for i in sets[title]
                if i.example.label != sound
                and (sound or i.example.notes.get("false_share", 1) >= 0.25)
            ],
            shares[not sound],
            sound,
        )
        for title, shares in wanted.items()
        for sound in (True, False)
        if title in sets
    ]


def _contradiction(pairs: Sequence[Observed], name: str) -> dict[str, float]:
    def bag(item: Observed, outcome: Outcome, is_false: bool) -> Bag:
        denies = is_false and item.example.notes["fault"] == "contradicted"
        # Calling silence a contradiction is the worse mistake.
        return Bag([outcome.signals], denies, 3 if is_false and not denies else 1)

    # True claims that NLI doubts show that doubt alone is no contradiction.
    bags = [
        bag(item, o, is_false)
        for item in pairs
        for (_, o), is_false in zip(item.claims, item.labels or (), strict=True)
        if o.model == name and (is_false or o.signals["doubt"] > 0)
    ]
    # No labels show how the judge bears on this: whichever of the two it says, holds.
    return logistic(bags, _CONTRADICTION) | {"judge_rejects": -10, "judge_contradicts": 20}


def _fit(
    name: str,
    sets: Sets,
    signs: Mapping[str, int],
    worth: Mapping[str, float],
    aims: Mapping[str, tuple[float, float]],
    responses: Sequence[str],
    known: Mapping[str, Weights] = {},
) -> Weights:
    found = replace(model.fitted()[name], doubt=_without_offsets(_bags(sets, worth, name), signs))
    weights = {**model.fitted(), **known, name: found}
    return replace(
        found,
        response=_response(sets, responses, weights),
        band=band(_aims(sets, aims), weights, _FLAGGED.get(name)),
    )


def fit_samples(sets: Sets) -> dict[str, Weights]:
    # One label for a whole response says little of which claim is false.
    worth = {
        "wikibio": 0.5,
        "wikibio, 20 samples": 0.5,
        "longform claims": 1,
        "longform": 0.5,
        "phd": 0.5,
        "pairs": 0.3,
    }
    aims = {"longform": (0.7, 0.15), "phd": (0.6, 0.4)}
    found = _fit("samples", sets, _SAMPLES, worth, aims, ("longform", "phd"))
    # No labelled data has token probabilities.
    found = replace(found, doubt={**found.doubt, "surprisal": _SURPRISAL})
    sets = {**sets, "pairs": [i for i in sets["pairs"] if i.result.tags["category"] == "short"]}
    doubt = logistic(_bags(sets, {"shortform": 1, "pairs": 0.3}, "answer"), _ANSWER)
    # The labelled short answers are to hard questions, so their own rate of faults would set a
    # bias too stern for others. It is chosen by the aims, like the band.
    tries = [
        replace(found, doubt={**doubt, "surprisal": _SURPRISAL, "bias": -n / 10}, response={})
        for n in range(10, 40)
    ]
    aimed = _aims(sets, {"shortform": (0.8, 0.4)}) or _aims(sets, {"pairs": (0.8, 0.4)})
    answer = min(tries, key=lambda a: shortfall(aimed, {"samples": found, "answer": a})(a.band))
    return {"samples": found, "answer": answer}


def fit_documents(sets: Sets) -> dict[str, Weights]:
    silence = replace(
        model.fitted()["silence"],
        doubt=logistic(_bags(sets, {"pairs": 1, "ragtruth": 1}, "silence"), _SILENCE),
    )
    aims = {"ragtruth": (0.72, 0.18), "pairs": (0.75, 0.1), "toolresults": (0.5, 0.2)}
    found = _fit(
        "documents",
        sets,
        _DOCUMENTS,
        {"ragtruth": 1, "toolresults": 1, "pairs": 3, "bump": 1.5},
        aims,
        ("ragtruth", "toolresults"),
        {"silence": silence},
    )
    found = replace(found, contradiction=_contradiction(sets["pairs"], "documents"))
    return {"documents": found, "silence": replace(silence, band=found.band)}


def fit_multilingual(sets: Sets) -> dict[str, Weights]:
    aims = {"citecheck": (0.9, 0.1), "pairs": (0.75, 0.2)}
    found = _fit(
        "multilingual", sets, _DOCUMENTS, {"citecheck": 1, "pairs": 2}, aims, ("citecheck",)
    )
    return {
        "multilingual": replace(found, contradiction=_contradiction(sets["pairs"], "multilingual"))
    }


@dataclass(frozen=True)
class Recipe:
    sets: Sets
    fit: Callable[[Sets], dict[str, Weights]]

    def folds(self) -> Folds:
        """The minimal pairs are never reported on, so every fold may use them."""
        return [
            self.fit(
                {
                    title: [i for i in items if i.example.fold != fold or title in _PAIRED]
                    for title, items in self.sets.items()
                }
            )
            for fold in range(data.FOLDS)
        ]

    def without(self, name: str) -> Folds:
        """What a user gets whose data is like none that was fitted on."""
        return [
            self.fit({t: items for t, items in self.sets.items() if not t.startswith(name)})
        ] * data.FOLDS


def _unseen_pairs(own: str, *shared: str) -> list[Observed]:
    """Those that are kept for this fit, and those of `shared` that the heads left out."""
    held = [example for example in examples.pairs(*shared) if example.fold == HELD_OUT]
    return observe(examples.pairs(own) + held)


def samples(folder: Path) -> Recipe:
    sets = {title: observe(some) for title, some in data.sampled(folder).items()}
    return Recipe(sets | {"pairs": _unseen_pairs("samples")}, fit_samples)


def documents(folder: Path) -> Recipe:
    sets = {
        name: observe(read(folder / name))
        for name, read in (("ragtruth", data.ragtruth), ("toolresults", data.toolresults))
    }
    sets["pairs"] = _unseen_pairs("verdicts.en", "prose", "data")
    sets["bump"] = observe(examples.bump(folder / "training" / "bump.jsonl", rest=True))
    return Recipe(sets, fit_documents)


def multilingual(folder: Path) -> Recipe:
    return Recipe(
        {
            "citecheck": observe(data.citecheck(folder / "citecheck")),
            "pairs": _unseen_pairs("verdicts.zh", "zh"),
        },
        fit_multilingual,
    )


def save(fitted: Mapping[str, Weights]) -> None:
    stored = {name: asdict(weights) for name, weights in {**model.fitted(), **fitted}.items()}
    Path(model.__file__).with_name("weights.json").write_text(json.dumps(stored, indent=2) + "\n")


def refit(folder: Path) -> None:
    """Fit on all of the data. Weights that no labels can fit, such as the judge's, are kept."""
    recipes = (samples(folder), documents(folder), multilingual(folder))
    save({name: w for recipe in recipes for name, w in recipe.fit(recipe.sets).items()})
