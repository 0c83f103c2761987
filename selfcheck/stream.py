"""Checking a response while it is still being written."""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Sequence

from selfcheck.claims.context import short_answer
from selfcheck.claims.kinds import Kind, kind_of
from selfcheck.claims.statement import Statement
from selfcheck.core.case import MAX_RESPONSE, Case, Method, question
from selfcheck.core.errors import InputError, SelfCheckError
from selfcheck.core.model import Frozen
from selfcheck.core.result import Claim, Reason, Result
from selfcheck.core.tasks import in_thread
from selfcheck.pipeline import claims, results
from selfcheck.pipeline.check import by_method, check, may_block_early, prepared, wanted
from selfcheck.pipeline.draw import Draws
from selfcheck.pipeline.methods import methods_for
from selfcheck.pipeline.setup import Setup
from selfcheck.samplers.failures import scrub
from selfcheck.scorers.entropy import SHORT
from selfcheck.text.citations import Citations
from selfcheck.text.words import HAN

# Up to the last whole word, and short of a bracket that may be a citation not yet closed.
_WHOLE_WORDS = re.compile(rf".*(?:\s|[{HAN}])", re.DOTALL)
_UNCLOSED = re.compile(
    r"(?:[(\[（【\ue200][^()\[\]（）【】\ue201\n]{0,300}|<[^<>\n]{0,60}|<sup>[^<]{0,40}</?\w*)$"
)
_BOUNDARY = re.compile(r"[.!?。！？\n|]")
_GROWTH, _STEP = 1.05, 8
# A statement is settled if it reads the same however the text goes on.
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
        self.task.add_done_callback(lambda _: self.grown.set())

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
    case = prepared(case.model_copy(update={"response": ""}), setup)
    setup, draws, methods = setup.for_given(case), Draws.of(case, setup), methods_for(case, setup)
    source, drawing = (
        _Source(chunks),
        asyncio.create_task(draws.draw(up_to=wanted(case, methods, setup))),
    )
    sent, notes = list[Claim](), list[Reason]()
    try:
        try:
            if methods and _may_settle_early(case, methods[0], setup):
                async for part, more in _early_parts(
                    case, methods[0], setup, draws, source, drawing
                ):
                    sent, notes = sent + part.claims, notes + more
                    yield part
            await source.task
            whole = Case(response="".join(source.pieces)).response  # validated
            case = case.model_copy(update={"response": whole})
            await drawing
        except Exception as error:
            # The caller gets its own stream's error as it is, and the record says `block`.
            cause = (
                error
                if isinstance(error, SelfCheckError)
                else SelfCheckError(f"The stream broke: {scrub(error)}", code="stream")
            )
            await keep([results.failed(case, methods, setup, draws, cause)])
            raise
        result, failure = await check(case, setup, draws, notes=notes, settled=sent)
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


def _may_settle_early(case: Case, method: Method, setup: Setup) -> bool:
    """Some verdicts rest on the whole response, so they wait for it."""
    is_adaptive = setup.sampling.adaptive and wanted(case, [method], setup)
    return not (method == "factuality" or is_adaptive or may_block_early(case, method, setup))


async def _early_parts(
    case: Case,
    method: Method,
    setup: Setup,
    draws: Draws,
    source: _Source,
    drawing: asyncio.Task[None],
) -> AsyncGenerator[tuple[Part, list[Reason]], None]:
    """The parts that settle before the last chunk."""
    sent, kinds, text = list[Claim](), dict[str, Kind](), ""
    taken = looked = 0
    is_ended = False
    while not source.task.done():
        await source.grown.wait()
        source.grown.clear()
        new, taken = "".join(source.pieces[taken:]), len(source.pieces)
        is_ended = is_ended or bool(_BOUNDARY.search(text[-40:] + new))
        text += new
        # Reading takes time in proportion to the text, so a long one is read less often.
        is_due = (
            is_ended
            and len(text) > looked * _GROWTH + _STEP * (looked > 0)
            and not source.task.done()
        )
        if not is_due or (method == "consistency" and (len(text) <= SHORT or not drawing.done())):
            continue
        if drawing.done():
            drawing.result()
        whole, looked, is_ended = _WHOLE_WORDS.match(text), len(text), False
        so_far = draws.filled(case).model_copy(
            update={"response": _UNCLOSED.sub("", whole[0]) if whole else ""}
        )
        statements = await claims.read(so_far, setup, kinds)
        statements = statements[
            : await in_thread(_settled, so_far, statements, len(sent), setup, kinds)
        ]
        if statements[len(sent) :]:
            found = await by_method(method, so_far, statements, setup, draws, sent)
            at = sent[-1].end if sent else 0
            yield (
                Part(text=text[at : statements[-1].end], claims=found.claims[len(sent) :]),
                found.notes,
            )
            sent = found.claims


def _settled(
    case: Case, now: Sequence[Statement], done: int, setup: Setup, kinds: dict[str, Kind]
) -> int:
    """How many of the first statements no further text can change."""
    text = case.response or ""
    # The last sentence may go on, and so may all of its clauses.
    last = sum(each.sentence != now[-1].sentence for each in now)
    if last <= done or re.match(r"\s*(?:\{|\[\s*[{\"])", text):  # it may turn out to be JSON
        return 0
    others = [
        claims.statements(
            case.model_copy(update={"response": text + ending}),
            setup,
            lambda s: kinds.get(s) or kind_of(s),
        )
        for ending in _CONTINUATIONS
    ]
    count = next(
        (n for n in range(last) if any(some[n : n + 1] != [now[n]] for some in others)), last
    )
    # A first sentence is a short answer only if no other claim follows it.
    claimed = [n for n in range(last) if now[n].asserts]
    if len(claimed) == 1 and (asked := question(case)):
        said = Citations().bare(text[now[claimed[0]].start : now[claimed[0]].end])
        return min(count, claimed[0]) if short_answer(said, asked, alone=True) else count
    return count
