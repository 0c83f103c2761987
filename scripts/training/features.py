"""The features that each set of weights may use, and which way each may move the odds."""


def _signs(raising: str, lowering: str = "", either: str = "") -> dict[str, int]:
    return {
        name: sign
        for names, sign in ((raising, 1), (lowering, -1), (either, 0))
        for name in names.split()
    }


_DOCUMENTS = _signs(
    "doubt agreed_contradiction"
    " rare_words unseen_words uncovered scattered unrelated other_value absent_value"
    " absent_count any_misplaced_value any_absent_name field_wrong field_unknown uncalled"
    " brief_doubt brief_rare_words brief_any_misplaced_value brief_swapped"
    " brief_other_value brief_unasked ample_doubt ample_other_value ample_absent_value"
    " ample_unseen_words ample_agreed_contradiction",
    "brief_derived field_right not_done",
    "translated traced brevity",
)
_SAMPLES = _signs(
    "pooled_doubt pooled_against against disputed second_contradiction"
    " both_contradict near_contradiction conflicts other_words"
    " least_repeated other_value outvoted_value unmatched",
    "confirmed spread general",
    "draws specific",
)
DOUBT = {
    "samples": {
        f"{kind}_{name}": sign for kind in ("brief", "ample") for name, sign in _SAMPLES.items()
    }
    | {"brevity": 0},
    "answer": _signs(
        "pooled_contradiction disputed second_contradiction both_contradict"
        " least_repeated other_value outvoted_value entropy against lone_contradiction pooled_doubt"
        " rare_words"
    ),
    "documents": _DOCUMENTS,
    "multilingual": _DOCUMENTS,
    "silence": _signs("doubt", "rare_words uncovered"),
    "reference": _signs(
        "not_given unentailed contradiction near_contradiction lacks_reference lacks_some lacks_all"
        " other_value unmatched"
    ),
}
_DENIAL = _signs(
    "contradiction agreed_contradiction doubt against"
    " other_value misplaced_value field_wrong swapped",
    "uncovered unrelated field_unknown not_done",
    "brevity",
)
CONTRADICTION = {
    "samples": _signs(
        "pooled_doubt disputed against second_contradiction"
        " both_contradict near_contradiction lone_contradiction other_value outvoted_value",
        "rare_words",
    ),
    "documents": _DENIAL | _signs("unasked"),
    "multilingual": _DENIAL,
}
RESPONSE = _signs("any_false worst mean", either="claims")
SILENT_FAULTS = ("unsupported", "invented", "never_called")
"""The kinds of error that the evidence does not speak against."""
