import asyncio
import json
import uuid
from pathlib import Path

from selfcheck import Claim, Evidence, FakeSampler, Provenance, Result

ROOT = Path(__file__).parent.parent


def verdicts(result):
    return [claim.verdict for claim in result.claims]


def codes(result):
    return [reason.code for reason in result.reasons]


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def asked(request):
    return json.loads(request.messages[-1]["content"])


def judge_reply(data, **fields):
    return json.dumps({"claims": [{"id": claim["id"], **fields} for claim in data["claims"]]})


def judge_saying(**fields):
    """A judge that gives every claim the same entry."""
    return FakeSampler(lambda request: judge_reply(asked(request), **fields))


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


def result_of(*, flagged=False, status="checked", response="It is red.", score=None, **fields):
    """A result with one claim, for tests of what reads results."""
    score = (0.9 if flagged else 0.1) if score is None else score
    claim = Claim(
        id=0,
        text=response,
        start=0,
        end=len(response),
        statement=response,
        hallucination_score=score,
        verdict="contradicted" if flagged else "supported",
        explanation="the source decides",
        error_type="entity" if flagged else None,
        evidence=[Evidence(kind="context", index=0, text="It is blue.", stance="contradicts")],
    )
    found = {"claims": [claim], "support": 1 - flagged, "hallucination_score": score}
    usual = {
        "method": "faithfulness",
        "decision": "block" if flagged or status == "failed" else "pass",
        "provenance": Provenance(call_id=uuid.uuid4().hex),
    }
    return Result(
        status=status, response=response, **(found if status == "checked" else {}), **usual | fields
    )


def write_run(path, results):
    return write_lines(path, [result.model_dump(mode="json") for result in results])
