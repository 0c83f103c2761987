"""scripts/benchmark: one command for each measurement."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import (
    consistency,
    data,
    engine,
    faithfulness,
    fit,
    guarding,
    knowledge,
    load,
    monitoring,
    speed,
)
from benchmarks.memo import remembered
from benchmarks.observe import Folds
from selfcheck.pipeline.fusion import fitted

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None)

Data = Annotated[Path, typer.Argument(metavar="DATA", exists=True, help="The data set's folder.")]
Memo = Annotated[Path | None, typer.Option(help="Keep model outputs in this file between runs.")]
Shipped = Annotated[
    bool, typer.Option("--shipped", help="Use weights.json as it is, for data it has not seen.")
]
Timing = Annotated[bool, typer.Option(help="Measure time and memory first.")]


def _folds(recipe: Callable[[], fit.Recipe], *, shipped: bool) -> Folds:
    print("\nWith the shipped weights." if shipped else "\nCross-validated in five folds.")
    return [dict(fitted())] * data.FOLDS if shipped else recipe().folds()


def _beside(path: Path, name: str) -> Path:
    """The weights for samples are fitted on WikiBio and PHD together."""
    if not (found := (path if path.is_dir() else path.parent).resolve().parent / name).is_dir():
        raise typer.BadParameter(f"Cross-validation needs {found} too. Add it, or pass --shipped.")
    return found


@app.command()
def wikibio(
    path: Data,
    memo: Memo = None,
    shipped: Shipped = False,
    timing: Timing = True,
    plot: Annotated[Path | None, typer.Option(help="Draw accuracy against samples here.")] = None,
) -> None:
    """Sentence-level accuracy against samples, and time against SelfCheck-NLI's way of working."""
    examples = data.wikibio(path)
    if timing:
        speed.against_samples([example.case for example in examples])
    with remembered(memo):
        folds = _folds(lambda: fit.samples(path, _beside(path, "phd")), shipped=shipped)
        consistency.wikibio(examples, folds, plot)


@app.command()
def phd(path: Data, memo: Memo = None, shipped: Shipped = False) -> None:
    """False alarms on answers that are mostly true, and on advice."""
    with remembered(memo):
        folds = _folds(lambda: fit.samples(_beside(path, "wikibio"), path), shipped=shipped)
        consistency.phd(data.phd(path), folds)
        consistency.advice()


@app.command()
def ragtruth(
    path: Data, memo: Memo = None, shipped: Shipped = False, timing: Timing = True
) -> None:
    """Faithfulness in English, minimal edits, and time against the size of the context."""
    examples = data.ragtruth(path)
    if timing:
        speed.against_context([example.case for example in examples])
        speed.long_contexts([example.case for example in examples])
    with remembered(memo):
        faithfulness.ragtruth(examples, _folds(lambda: fit.documents(path), shipped=shipped))


@app.command()
def citecheck(
    path: Data, memo: Memo = None, shipped: Shipped = False, timing: Timing = True
) -> None:
    """Faithfulness in Chinese."""
    examples = data.citecheck(path)
    if timing:
        speed.against_context([example.case for example in examples], chinese=True)
    with remembered(memo):
        faithfulness.citecheck(examples, _folds(lambda: fit.chinese(path), shipped=shipped))


@app.command()
def halueval(path: Data, memo: Memo = None, timing: Timing = True) -> None:
    """Faithfulness of short answers."""
    examples = data.halueval(path)
    if timing:
        speed.against_context([example.case for example in examples])
    with remembered(memo):
        faithfulness.halueval(examples)


@app.command("knowledge")
def pooled(path: Data, memo: Memo = None) -> None:
    """Factuality against pooled sources. DATA holds the folders halueval and ragtruth."""
    with remembered(memo):
        knowledge.halueval(data.halueval(path / "halueval"))
        knowledge.ragtruth(data.ragtruth(path / "ragtruth"))


@app.command()
def guard(path: Data, questions: int = 12) -> None:
    """The embedded model on RAGTruth's questions, before and after the guard's rewrites."""
    guarding.run(data.ragtruth(path), questions)


@app.command("fit")
def refit(path: Data, memo: Memo = None) -> None:
    """Write weights.json. DATA holds the folders wikibio, phd, ragtruth and citecheck."""
    with remembered(memo):
        fit.refit(path)


app.command("draw")(engine.draw)
app.command("batch")(engine.batch)
app.command("index")(knowledge.index)
app.command("monitor")(monitoring.run)
app.command("server")(load.run)

if __name__ == "__main__":
    app(prog_name="scripts/benchmark")
