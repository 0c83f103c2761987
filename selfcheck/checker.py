"""The Checker: the public way into the pipeline."""

import copy
import os
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Self, TypedDict, TypeVar, Unpack, get_args

from anyio.from_thread import BlockingPortalProvider

from selfcheck.core.case import MAX_SAMPLES, Case, Document, Message, Method, Risk
from selfcheck.core.database import StrPath
from selfcheck.core.errors import InputError, SelfCheckError
from selfcheck.core.events import log_check
from selfcheck.core.frames import cases_of, is_frame
from selfcheck.core.result import Guarded, Result, as_case, failed
from selfcheck.core.settings import Limits, Sampling
from selfcheck.core.streams import mapped
from selfcheck.core.tasks import in_thread, loop_state
from selfcheck.guard.loop import guard
from selfcheck.knowledge.base import Retriever
from selfcheck.knowledge.folder import open_knowledge
from selfcheck.pipeline.best import best
from selfcheck.pipeline.check import Outcome, check
from selfcheck.pipeline.setup import Setup
from selfcheck.policy import Policy
from selfcheck.samplers.base import Sampler
from selfcheck.samplers.cache import Cache
from selfcheck.samplers.calls import Gate, unpriced
from selfcheck.samplers.hosted import HostedSampler
from selfcheck.samplers.names import Model, resolve
from selfcheck.scorers.base import Preset, Scorer
from selfcheck.scorers.registry import scorers_named
from selfcheck.store.store import Store, unrecorded
from selfcheck.stream import Part, stream
from selfcheck.wrap.background import Background
from selfcheck.wrap.client import wrapped
from selfcheck.wrap.watch import Watch

Client = TypeVar("Client")
Foreign = object
"""Another library's message, completion or document."""
Prompt = str | Sequence[Message | Foreign] | Case | None
Source = str | Document | Mapping[str, Any] | Sequence[Any] | Foreign
Item = Case | Mapping[str, Any] | str


class Fields(TypedDict, total=False):
    """The rest of a Case."""

    response: str | Foreign | None
    sentences: Sequence[str] | None
    samples: Sequence[str] | Foreign | None
    peer_samples: Sequence[str] | Foreign | None
    context: Source | Sequence[Source] | None
    reference: str | Sequence[str] | None
    risk: Risk | None
    methods: Sequence[Method] | None
    id: str | None
    tags: Mapping[str, str] | None
    is_hallucinated: bool | None
    is_cut_off: bool


class Checker:
    """Make one and share it: its limits, connections and batches serve every check."""

    def __init__(
        self,
        model: Model | None = None,
        *,
        judge: Model | Literal[False] | None = None,
        peers: Iterable[Model] = (),
        scorers: Iterable[str | Scorer] | None = None,
        n_samples: int = 5,
        knowledge: StrPath | Retriever | None = None,
        sampling: Sampling | None = None,
        policy: Policy | StrPath | None = None,
        limits: Limits | None = None,
        preset: Preset = "default",
        nli_model: str | None = None,
        embedding_model: str | None = None,
        nlp: Any = None,
        cache: StrPath | None = None,
        store: Store | StrPath | None = None,
    ) -> None:
        if not isinstance(n_samples, int) or not 1 <= n_samples <= MAX_SAMPLES:
            raise InputError(f"n_samples must be from 1 to {MAX_SAMPLES}, not {n_samples!r}.")
        if preset not in get_args(Preset):
            raise InputError(
                f"{preset!r} is not a preset. Choose from {', '.join(get_args(Preset))}."
            )
        writer = None if model is None else resolve(model)
        is_own_judge = judge is None and isinstance(writer, HostedSampler)
        judging = (
            writer if is_own_judge else None if judge is None or judge is False else resolve(judge)
        )
        local, judged = scorers_named(scorers, judged=judging is not None)
        self._setup = setup = Setup(
            model=writer,
            peers=tuple(map(resolve, [peers] if isinstance(peers, str) else peers)),
            judge=judging if judged or not is_own_judge else None,
            is_judge_named=not is_own_judge,
            scorers=local,
            judged=judged,
            n_samples=n_samples,
            knowledge=None if knowledge is None else open_knowledge(knowledge),
            sampling=sampling or Sampling(),
            policy=Policy.load(policy)
            if isinstance(policy, str | os.PathLike)
            else policy or Policy(),
            gate=Gate(limits or Limits(), None if cache is None else Cache(cache)),
            preset=preset,
            nli_model=nli_model and str(nli_model),
            embedding_model=embedding_model and str(embedding_model),
            nlp=nlp,
        )
        for sampler in setup.samplers:
            if setup.gate.limits.max_cost is not None and not getattr(sampler, "priced", True):
                raise unpriced(sampler)
        self._store = store if store is None or isinstance(store, Store) else Store(store)
        self._portal, self._background = BlockingPortalProvider(), Background()

    async def check(self, prompt: Prompt = None, **fields: Unpack[Fields]) -> Result:
        """Check one response, drawing what is not given. Raises SelfCheckError if it cannot."""
        return await self._finish(await check(_case(prompt, fields), self._setup))

    async def check_best(self, prompt: Prompt = None, **fields: Unpack[Fields]) -> Result:
        """Draw as `check` does, and check the draw that the others support best."""
        case = _case(prompt, fields)
        if case.response is not None or case.sentences or case.samples or case.peer_samples:
            raise InputError(
                "check_best draws the response and the samples. Leave them out, or use check."
            )
        return await self._finish(await check(case, self._setup, amend=partial(best, self._setup)))

    def check_stream(
        self, chunks: AsyncIterable[str], prompt: Prompt = None, **fields: Unpack[Fields]
    ) -> AsyncGenerator[Part, None]:
        """Check a response as it arrives. The last part has the result that `check` would give."""
        if not isinstance(chunks, AsyncIterable):
            raise InputError(
                "check_stream takes an async iterable of text. For a whole text, use check."
            )
        # A last turn of the assistant's is a prefill here, and not the response.
        unanswered = fields if isinstance(prompt, Case) else {"response": None, **fields}
        return stream(self._setup, _case(prompt, unanswered), chunks, self._keep)

    def check_sync(self, prompt: Prompt = None, **fields: Unpack[Fields]) -> Result:
        """`check` for scripts and notebooks. It waits, while a loop of its own does the work.

        Threads that call it at once share that loop, and so the limits.
        """

        async def run() -> Result:
            async with self:
                return await self.check(prompt, **fields)

        with self._portal as portal:
            checking = portal.start_task_soon(run)
            try:
                return checking.result()
            finally:
                checking.cancel()  # or an interrupted notebook cell would wait for the check

    def check_many(
        self, cases: Iterable[Item] | AsyncIterable[Item], *, ordered: bool = True
    ) -> AsyncGenerator[Result, None]:
        """One result for each case, or row of a data frame.

        One that cannot be checked is `failed`, and the rest go on.
        """
        if isinstance(cases, str | Mapping | Case):
            raise InputError(
                "check_many takes several cases. Put this one in a list, or use check."
            )
        items = cases_of(cases) if is_frame(cases) else cases
        window = 2 * self._setup.gate.limits.concurrency + 2
        return mapped(self._check_item, items, window=window, ordered=ordered)

    async def guard(self, prompt: Prompt = None, **fields: Unpack[Fields]) -> Guarded:
        """Generate, check, rewrite what is flagged, and fall back if that does not mend it."""
        guarded = await guard(self._setup, _case(prompt, fields))
        last = await self._keep(guarded.attempts)
        attempts = [*guarded.attempts[:-1], last]
        return guarded.model_copy(update={"result": last, "attempts": attempts})

    def wrap(
        self,
        client: Client,
        *,
        on_result: Callable[[Result], object] | None = None,
        enforce: bool = False,
        share: float = 1,
        max_pending: int = 100,
        context: Source | Sequence[Source] | None = None,
        risk: Risk = "medium",
        tags: Mapping[str, str] | None = None,
    ) -> Client:
        """A copy of an async OpenAI or Anthropic client, whose answers are checked.

        The checks run beside the application. With `enforce`, a call waits for its check, and
        raises BlockedError in place of an answer that is blocked or could not be checked.
        """
        fields = {"context": context, "risk": risk, "tags": tags}
        _case(None, fields)
        watch = Watch(
            self._drawing_from, self._background, on_result, enforce, share, max_pending, fields
        )
        checked: Client = wrapped(client, watch)
        return checked

    @property
    def dropped(self) -> int:
        """How many answers of wrapped clients were due for a check, and got none."""
        return self._background.dropped

    def _drawing_from(self, model: Sampler | None) -> "Checker":
        return with_setup(self, replace(self._setup.with_named_judge(), model=model))

    async def warm(self, *, chinese: bool = False) -> None:
        """Load the local models now, so that the first check does not wait for them."""
        await self._setup.warm(chinese=chinese)

    async def aclose(self) -> None:
        """Wait for running checks, and close connections and files. They open again on use."""
        await self._background.wait()
        for sampler in self._setup.samplers:
            if close := getattr(sampler, "aclose", None):
                await close()
        for holder in (self._setup.gate.cache, self._setup.knowledge, self._store):
            if holder is not None:
                await in_thread(holder.close, lane="disk")

    async def __aenter__(self) -> Self:
        state = loop_state(self)
        state["users"] = state.get("users", 0) + 1
        return self

    async def __aexit__(self, *_: object) -> None:
        state = loop_state(self)
        state["users"] -= 1
        if not state["users"]:
            await self.aclose()

    async def _finish(self, outcome: Outcome) -> Result:
        result, error = outcome
        result = await self._keep([result])
        if error:
            raise error
        return result

    async def _check_item(self, item: Item) -> Result:
        try:
            result, _ = await check(as_case(item), self._setup)
        except InputError as error:
            log_check(result := failed(item, error))
        return await self._keep([result])

    async def _keep(self, attempts: Sequence[Result]) -> Result:
        """The last attempt, with a reason added if the store could not take it."""
        if self._store is not None:
            try:
                await in_thread(self._store.add, *attempts, lane="store")
            except SelfCheckError as error:
                return unrecorded(attempts[-1], error)
        return attempts[-1]


def _case(prompt: Prompt, fields: Mapping[str, Any]) -> Case:
    if not isinstance(prompt, Case):
        return Case(**{"prompt": prompt, **fields})
    if fields:
        raise InputError("Pass a Case or its fields, not both.")
    return as_case(prompt)


def setup_of(checker: Checker) -> Setup:
    """For the layers above, which plan runs. No part of the public API."""
    return checker._setup


def with_setup(checker: Checker, setup: Setup) -> Checker:
    """The same limits, store and background checks, under other settings."""
    other = copy.copy(checker)
    other._setup = setup
    return other
