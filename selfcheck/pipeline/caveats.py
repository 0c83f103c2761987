"""What a result should say about the way in which it was made."""

from selfcheck.core.case import Case, Method
from selfcheck.core.result import Reason
from selfcheck.core.versions import versions
from selfcheck.pipeline.setup import Setup
from selfcheck.policy import at_least


def caveats(
    case: Case, setup: Setup, method: Method, languages: set[str], *, is_uncalibrated: bool
) -> list[Reason]:
    policy, judge = setup.policy, setup.judge_for(method)
    made_with = {
        "weights": versions()["weights"],
        "preset": setup.preset,
        "judge": judge.name if judge else "",
        "risk": case.risk,
    }
    made_with |= {"model": setup.model.name} if setup.model else {}
    # A band of the first release names nothing, and so not these weights either.
    fitted_for = {"weights": "", **policy.fitted_for}
    others = [name for name, value in fitted_for.items() if made_with.get(name, value) != value]
    notes = {
        "no_judge": (
            at_least(case.risk, "medium") and judge is None,
            "There is no judge, so only local scorers ran.",
        ),
        "no_knowledge_base": (
            at_least(case.risk, "high") and setup.knowledge is None,
            "There is no knowledge base, so facts were not cross-checked.",
        ),
        "other_language": (
            "other" in languages,
            "The language is neither English nor Chinese. Multilingual models were used, and their"
            " accuracy on it is unmeasured.",
        ),
        "uncalibrated": (
            is_uncalibrated,
            "The weights were not fitted for this set-up, so scores rank claims but are not"
            " probabilities.",
        ),
        "stale_calibration": (
            bool(others) and (method in policy.uncertain_band or method in policy.weights),
            f"The policy's calibration was for other {', '.join(others)}. Run calibrate again.",
        ),
    }
    return [Reason(code=code, message=text) for code, (holds, text) in notes.items() if holds]
