"""Everyday answers, each sound and with one error. Nothing is fitted to them."""

from collections import defaultdict
from pathlib import Path

from benchmarks import data
from benchmarks.observe import check_all
from benchmarks.scoring import share, span_f1, table


def run(path: Path | None = None, preset: str = "default") -> None:
    """Pass rates on everyday answers, with the shipped weights."""
    examples = data.minimal_pairs(path or Path(__file__).with_name("ordinary.jsonl"))
    results = check_all((example.case for example in examples), preset=preset)
    kinds = defaultdict(list)
    for pair in zip(results[::2], results[1::2], strict=True):
        for kind in ("all", pair[0].tags["category"]):
            kinds[kind].append([result.decision == "pass" for result in pair])
    rows = [
        [kind, len(pairs), share(true for true, _ in pairs), share(not false for _, false in pairs)]
        for kind, pairs in kinds.items()
    ]
    table("Ordinary answers", ["kind", "pairs", "sound pass %", "false do not %"], rows)
    print(f"\nSpan F1: {span_f1(examples, results):.1f}")
