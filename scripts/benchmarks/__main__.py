"""scripts/benchmark: one command for each measurement."""

import io
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import (
    ablation,
    consistency,
    data,
    engine,
    faithfulness,
    judge,
    knowledge,
    load,
    ordinary,
    promise,
    scaling,
    speed,
    startup,
    streaming,
    traffic,
    wrapping,
)
from benchmarks.memo import remembered
from benchmarks.observe import Folds, held_out
from benchmarks.recorded import Recorded
from training import weights

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None)

Data = Annotated[Path, typer.Argument(metavar="DATA", exists=True, help="The data set's folder.")]
Memo = Annotated[Path | None, typer.Option(help="Keep model outputs in this file between runs.")]
Shipped = Annotated[
    bool, typer.Option("--shipped", help="Use weights.json as it is, for data it has not seen.")
]
Timing = Annotated[bool, typer.Option(help="Measure time and memory first.")]


def _folds(recipe: Callable[[Path], weights.Recipe], path: Path, *, shipped: bool = False) -> Folds:
    """Weights are fitted on several sets together, which lie beside the one at `path`."""
    print("\nWith the shipped weights." if shipped else "\nCross-validated in five folds.")
    return [{}] * data.FOLDS if shipped else recipe(_parent(path)).folds()


def _parent(path: Path) -> Path:
    return (path if path.is_dir() else path.parent).resolve().parent


@app.command()
def samples(path: Data, memo: Memo = None) -> None:
    """Five samples. DATA holds every set's folder."""
    sets = data.sampled(path)
    with remembered(memo):
        recipe = weights.samples(path)
        every = sets | {"halluqa peers": data.answered(path / "halluqa", 80, "peer_samples")}
        consistency.today(every, dict.fromkeys(every, recipe.folds()), "Cross-validated")


@app.command()
def ragtruth(
    path: Data,
    memo: Memo = None,
    shipped: Shipped = False,
    timing: Timing = True,
    preset: str = "default",
) -> None:
    """Faithfulness in English."""
    examples = data.ragtruth(path)
    if timing:
        speed.against_context([example.case for example in examples])
    with remembered(memo):
        results = held_out(
            examples, _folds(weights.documents, path, shipped=shipped), preset=preset
        )
        faithfulness.report(f"RAGTruth, preset `{preset}`", examples, results)


@app.command()
def toolresults(path: Data, memo: Memo = None, shipped: Shipped = False) -> None:
    """Faithfulness to the JSON replies of real APIs."""
    examples = data.toolresults(path)
    with remembered(memo):
        results = held_out(examples, _folds(weights.documents, path, shipped=shipped))
        faithfulness.report("Tool results", examples, results)


@app.command()
def citecheck(
    path: Data, memo: Memo = None, shipped: Shipped = False, timing: Timing = True
) -> None:
    """Faithfulness in Chinese."""
    examples = data.citecheck(path)
    if timing:
        speed.against_context([example.case for example in examples], chinese=True)
    with remembered(memo):
        results = held_out(examples, _folds(weights.multilingual, path, shipped=shipped))
        faithfulness.report("CiteCheck", examples, results)


@app.command()
def halueval(path: Data, memo: Memo = None, timing: Timing = True) -> None:
    """Faithfulness of short answers."""
    examples = data.halueval(path)
    if timing:
        speed.against_context([example.case for example in examples])
    with remembered(memo):
        faithfulness.halueval(examples)


@app.command()
def reference(path: Data, memo: Memo = None) -> None:
    """Decisions by a known right answer. DATA holds the folders evouna and halluqa."""
    with remembered(memo):
        recipe = weights.reference(path)
        sets = {
            "evouna": [item.example for item in recipe.sets["evouna"]],
            "halluqa": data.answered(path / "halluqa", 80, "reference"),
        }
        consistency.by_reference(sets, recipe.folds())


@app.command("traffic")
def like_traffic(memo: Memo = None, preset: str = "default") -> None:
    """Documents, tool calls, values in markup and reworded samples, with no judge."""
    with remembered(memo):
        traffic.run(preset)


@app.command("judge")
def judged(
    replies: Path,
    path: Annotated[Path | None, typer.Argument(metavar="[DATA]", exists=True)] = None,
    memo: Memo = None,
) -> None:
    """The judge, from the recorded replies in a folder. With DATA, on RAGTruth and longform too."""
    replies.mkdir(exist_ok=True)
    recorded = Recorded(replies)
    with remembered(memo), redirect_stdout(io.StringIO()) as tables:
        judge.like_traffic(recorded)
        if path:
            judge.ragtruth(
                data.ragtruth(path / "ragtruth"), weights.documents(path).folds(), recorded
            )
            judge.longform(data.sampled(path), weights.samples(path).folds(), recorded)
    if recorded.unanswered:
        raise SystemExit(f"{len(recorded.unanswered)} prompts in {replies} have no reply yet.")
    print(tables.getvalue())


@app.command()
def ablate(path: Data, memo: Memo = None) -> None:
    """Take out each feature and rule in turn. DATA holds every set's folder."""
    with remembered(memo):
        for make, names in weights.RECIPES.items():
            recipe = make(path)
            for name in names:
                ablation.of_features(recipe, name)
            ablation.of_rules(recipe)


@app.command("promise")
def promised(path: Data, memo: Memo = None) -> None:
    """Whether `calibrate` keeps its rate on new data. DATA holds every set's folder."""
    with remembered(memo):
        promise.run(
            {
                "RAGTruth": held_out(
                    data.ragtruth(path / "ragtruth"), weights.documents(path).folds()
                ),
                "longform": held_out(data.sampled(path)["longform"], weights.samples(path).folds()),
            }
        )


@app.command()
def stream(path: Data) -> None:
    """The wait after a stream's last token, on RAGTruth's answers."""
    streaming.run(data.ragtruth(path))


@app.command("knowledge")
def pooled(path: Data, memo: Memo = None) -> None:
    """Factuality against the pooled sources of HaluEval."""
    with remembered(memo):
        knowledge.halueval(data.halueval(path))


app.command("ordinary")(ordinary.run)
app.command("scaling")(scaling.run)
app.command("start")(startup.run)
app.command("batch")(engine.batch)
app.command("index")(knowledge.index)
app.command("server")(load.run)
app.command("wrap")(wrapping.run)

if __name__ == "__main__":
    app(prog_name="scripts/benchmark")
