"""Checking a response while it is still being written."""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Sequence

from selfcheck.core.case import MAX_RESPONSE, Case, question
from selfcheck.core.errors import InputError, SelfCheckError
from selfcheck.core.model import Frozen
from selfcheck.core.result import Claim, Result
from selfcheck.core.tasks import in_thread
from selfcheck.pipeline import claims
from selfcheck.pipeline.methods import METHODS
from selfcheck.pipeline.run import Run
from selfcheck.pipeline.setup import Setup
from selfcheck.samplers.failures import scrub
from selfcheck.scorers.entropy import SHORT
from selfcheck.text.citations import bare
from selfcheck.text.units import Unit, short_answer
from selfcheck.text.words import HAN

# Up to the last whole word, and short of a bracket that may be a citation not yet closed.
_WHOLE_WORDS = re.compile(rf".*(?:\s|[{HAN}])", re.DOTALL)
_UNCLOSED = re.compile(
    r"(?:[(\[（【\ue200][^()\[\]（）【】\ue201\n]{0,300}|<[^<>\n]{0,60}|<sup>[^<]{0,40}</?\w*)$"
)
_BOUNDARY = re.compile(r"[.!?。！？\n|]")
# A unit is settled if it reads the same however the text goes on.
_CONTINUATIONS = (" is so. It is so.", "\n|---|---|\n")


class Part(Frozen):
    text: str
    """The next settled slice. The slices join to exactly the response."""
    claims: list[Claim]
    """With offsets into the whole response."""
    result: Result | None = None
    """On the last part alone."""


class _Source:
    """Reads the chunks in a task of its own, so that checking never holds the model back."""

    def __init__(self, chunks: AsyncIterable[str]) -> None:
        self.pieces: list[str] = []
        self.grown = asyncio.Event()
        self.task = asyncio.create_task(self._read(chunks))

    async def _read(self, chunks: AsyncIterable[str]) -> None:
        size = 0
        try:
            async for chunk in chunks:
                if not isinstance(chunk, str | None):
                    raise InputError(f"A chunk must be text, not {type(chunk).__name__}.")
                if (size := size + len(chunk or "")) > MAX_RESPONSE:
                    raise InputError(
                        f"The response is past the limit of {MAX_RESPONSE:,} characters."
                    )
                self.pieces.append(chunk or "")
                self.grown.set()
        finally:
            self.grown.set()
            if close := getattr(chunks, "aclose", None):
                await close()


async def stream(
    setup: Setup,
    case: Case,
    chunks: AsyncIterable[str],
    keep: Callable[[Sequence[Result]], Awaitable[Result]],
) -> AsyncGenerator[Part, None]:
    if case.response is not None or case.sentences:
        raise InputError(
            "check_stream takes the response as its chunks. Leave out `response` and `sentences`."
        )
    run = Run(setup, case.model_copy(update={"response": ""}))
    run.plan()
    source, drawing = _Source(chunks), asyncio.create_task(run.draw_samples())
    sent: list[Claim] = []
    try:
        try:
            async for part in _early_parts(run, source, drawing):
                sent += part.claims
                yield part
            await source.task
            run.fill(response=Case(response="".join(source.pieces)).response)  # validated
            await drawing
        except Exception as error:
            # The caller gets its own stream's error as it is, and the record says `block`.
            cause = (
                error
                if isinstance(error, SelfCheckError)
                else SelfCheckError(f"The stream broke: {scrub(error)}", code="stream")
            )
            await keep([run.failure(cause)])
            raise
        result, failure = await run.outcome()
        result = await keep([result])
        if failure:
            raise failure
        at = sent[-1].end if sent else 0
        yield Part(
            text=(result.response or "")[at:],
            claims=[c for c in result.claims if c.end > at],
            result=result,
        )
    finally:
        for task in (source.task, drawing):
            task.cancel()
        await asyncio.gather(source.task, drawing, return_exceptions=True)


async def _early_parts(
    run: Run, source: _Source, drawing: asyncio.Task[None]
) -> AsyncGenerator[Part, None]:
    """The parts that settle before the last chunk."""
    # These verdicts rest on the whole response, so they wait for it.
    if not run.methods or run.may_block_early or (traits := METHODS[run.methods[0]]).pooled:
        return
    if (is_sampled := traits.sampled) and not run.case.samples and run.setup.sampling.adaptive:
        return
    done = at = looked = 0
    while not source.task.done():
        await source.grown.wait()
        source.grown.clear()
        whole = _WHOLE_WORDS.match("".join(source.pieces))
        text = _UNCLOSED.sub("", whole[0]) if whole else ""
        # Reading takes time in proportion to the text, so a long one is read less often.
        is_due = len(text) > looked * 1.02 and _BOUNDARY.search(text, max(at + 1, looked - 40))
        if (
            source.task.done()
            or not is_due
            or (is_sampled and (len(text) <= SHORT or not drawing.done()))
        ):
            continue
        if drawing.done():
            drawing.result()
        looked = len(text)
        run.fill(response=text)
        units = await run.read()
        units = units[: await in_thread(_settled, run, text)]
        if len(units) > done:
            found = (await run.assess(run.methods[0], units)).claims()[done:]
            yield Part(text=text[at : units[-1].end], claims=found)
            done, at = len(units), units[-1].end


def _settled(run: Run, text: str) -> int:
    """How many of the first units no further text can change."""
    if re.match(r"\s*(?:\{|\[\s*[{\"])", text):  # it may turn out to be JSON
        return 0

    def read(ending: str) -> list[Unit]:
        case = run.case.model_copy(update={"response": text + ending})
        return claims.units(case, atomic=run.is_atomic, nlp=run.setup.nlp, kind=run.kind_of)

    now, *others = map(read, ("", *_CONTINUATIONS))
    # The last sentence may go on, and so may all of its clauses.
    last = next(
        (
            n
            for n in range(len(now) - 1, 0, -1)
            if not now[n].sentence or now[n].sentence != now[n - 1].sentence
        ),
        0,
    )
    count = next(
        (n for n in range(last) if any(units[n : n + 1] != [now[n]] for units in others)), last
    )
    # A first sentence is a short answer only if no other claim follows it.
    claimed = [n for n in range(last) if now[n].checkable]
    if len(claimed) == 1 and (asked := question(run.case)):
        said = bare(text[now[claimed[0]].start : now[claimed[0]].end])
        return min(count, claimed[0]) if short_answer(said, asked, alone=True) else count
    return count
