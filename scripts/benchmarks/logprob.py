"""`logprob` on the embedded model: does it tell wrong answers to easy questions from right ones?"""

import json
from pathlib import Path

from benchmarks.observe import check_all
from benchmarks.scoring import auroc, table
from selfcheck import Case, Sampling
from selfcheck.samplers.local import EMBEDDED


def run() -> None:
    """An answer is right if it holds one of the accepted wordings."""
    accepted = json.loads(Path(__file__).with_name("questions.json").read_bytes())["questions"]
    sampling = Sampling(logprobs=True, max_tokens=24, seed=0)
    results = check_all(
        (Case(prompt=f"{q} Answer in one short sentence.") for q in accepted),
        model=EMBEDDED,
        sampling=sampling,
        n_samples=3,
    )
    rows = [
        (not any(word.lower() in (result.response or "").lower() for word in words), claims)
        for words, result in zip(accepted.values(), results, strict=True)
        if (claims := [claim for claim in result.claims if "logprob" in claim.scores])
    ]
    wrong = [is_wrong for is_wrong, _ in rows]
    figures = [
        auroc(wrong, [max(c.scores[name] for c in claims) for _, claims in rows])
        for name in ("logprob", "nli")
    ]
    figures.append(
        auroc(wrong, [max(c.hallucination_score or 0 for c in claims) for _, claims in rows])
    )
    table(
        "AUROC on the embedded model's answers",
        ["answers", "wrong", "`logprob`", "`nli`", "the claim's score"],
        [[len(rows), sum(wrong), *figures]],
    )
