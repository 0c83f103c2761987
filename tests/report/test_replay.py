"""A stored result, decided again, against a live check under the same policy."""

import itertools

import pytest

from selfcheck import Checker, Policy, Result
from selfcheck.report.replay import Replay
from tests.helpers import codes, judge_saying

BRIDGE = "The bridge opened in 2004. The bridge is painted red. Trams cross the bridge."
FERRY = "The ferry leaves at noon. Tickets are sold on board."
RESPONSES = [
    "The bridge opened in 2004.",
    "The bridge opened in 1990.",
    "The bridge is painted red. It cost 40 million euros.",
    "The red bridge is painted. Trams cross it daily. The ferry leaves at noon.",
    f"{BRIDGE} {FERRY} Penguins guard the harbour.",
    "The bridge is painted red [1]. The ferry leaves at noon [7].",
    "The bridge is painted red [1].",
    "The bridge is painted red [2].",  # it takes a second look, which cannot be replayed
    "The bridge is painted red. The mystery is unsolved.",
    "I cannot help with that.",
    "The documents do not mention the toll.",
    "You should check the timetable before you travel. The ferry leaves at noon.",
    "The ferry leaves at noon.\n\n```python\nferry.teleport()\n```",
]
EVIDENCE = [
    {"context": [BRIDGE, FERRY]},
    {"samples": [f"{BRIDGE} {FERRY}", BRIDGE, "The ferry leaves at noon."]},
    {
        "context": [BRIDGE, FERRY],
        "samples": [FERRY, "The bridge opened in 1990."],
        "methods": ["faithfulness", "consistency"],
    },
]


def everywhere(value):
    return {"faithfulness": value, "consistency": value}


POLICIES = [
    Policy(),
    Policy(uncertain_band=everywhere((0.03, 0.1))),
    Policy(uncertain_band=everywhere((0.2, 0.7)), thresholds={"low": 0.5, "medium": 1}),
    Policy(uncertain_band=everywhere((0.9, 0.97)), numbers="flag"),
    Policy(uncertain_band=everywhere((0.9997, 0.9998))),
    Policy(weights=everywhere({"bias": -2, "model": 0.5, "ngram": 2, "own": 1})),
]


class Own:
    name = "own"

    async def score(self, task):
        marks = {"mystery": None, "Penguins": 0.7, "daily": 0.55}
        return [next((s for w, s in marks.items() if w in p.statement), 0.1) for p in task.probes]


@pytest.mark.parametrize(
    "setup",
    [
        {"scorers": ["ngram", "numbers"]},
        {"scorers": ["ngram", "numbers", Own()]},
        {"scorers": ["ngram", "llm"], "judge": judge_saying(verdict="unsupported")},
    ],
    ids=["built-in", "own", "judge"],
)
async def test_a_stored_result_is_decided_as_a_live_check_is(setup):
    checkers = [Checker(policy=policy, **setup) for policy in POLICIES]
    decisions, reasons, moved = set(), set(), 0
    for response, evidence, risk in itertools.product(RESPONSES, EVIDENCE, ["low", "high"]):
        case = {"response": response, "risk": risk, **evidence}
        live = [result for checker in checkers async for result in checker.check_many([case])]
        for made in live:
            stored = Replay(Result.model_validate_json(made.model_dump_json()))
            for policy, result in zip(POLICIES, live, strict=True):
                if stored.decision(policy) != result.decision:
                    assert "[2]" in response, (case, policy)
                    assert made is not live[0] or stored.may_be_miscited(policy)
        decisions |= {result.decision for result in live}
        reasons |= {code for result in live for code in codes(result)}
        moved += len({result.decision for result in live}) > 1
    assert (decisions, moved > 10) == ({"pass", "warn", "review", "block"}, True)
    assert reasons >= {"number", "refusal", "key_claim"}
