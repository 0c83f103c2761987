"""A Hugging Face chat model in this process."""

from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import Any

from selfcheck.core.batching import Batcher
from selfcheck.core.errors import ProviderError, one_line
from selfcheck.core.hub import in_transformers, loading, placement, pretrained
from selfcheck.core.progress import report
from selfcheck.core.tasks import in_thread
from selfcheck.samplers.base import Reply, Request
from selfcheck.samplers.logprobs import Logprobs, located
from selfcheck.samplers.turns import as_text_turns

EMBEDDED = "local:HuggingFaceTB/SmolLM2-360M-Instruct"
_MAX_TOKENS = 256


class LocalSampler:
    """Requests that arrive together are generated as one batch."""

    priced = True
    # A call shares the cores with its whole batch, so its duration says nothing of a hang.
    untimed = True

    def __init__(self, model: str) -> None:
        self.name = f"local:{model}"
        self._generator = _generator(model)

    async def prepare(self) -> None:
        await in_thread(lambda: self._generator.loaded, lane="model")

    async def sample(self, request: Request) -> Reply:
        job = _Job(request, await in_thread(self._generator.encode, request))
        try:
            return (await self._generator.generate([job]))[0]
        finally:
            job.abandoned = True


@dataclass(eq=False)
class _Job:
    request: Request
    prompt: list[int]
    abandoned: bool = False
    logprobs: list[float] = field(default_factory=list)

    @property
    def cap(self) -> int:
        return self.request.max_tokens or _MAX_TOKENS


class _Generator:
    def __init__(self, name: str) -> None:
        self.name = name
        self.generate = Batcher(self._run, size=16, linger=0.05)

    @cached_property
    def loaded(self) -> tuple[Any, Any]:
        with loading(self.name), in_transformers(self.name):
            from transformers import AutoModelForCausalLM, AutoTokenizer

            device, dtype = placement()
            tokenizer: Any = pretrained(
                self.name, partial(AutoTokenizer.from_pretrained, self.name, padding_side="left")
            )
            if not tokenizer.chat_template:
                raise ValueError("it has no chat template, so it is not a chat model")
            tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
            model: Any = pretrained(
                self.name, partial(AutoModelForCausalLM.from_pretrained, self.name, dtype=dtype)
            )
            return tokenizer, model.to(device).eval()

    def encode(self, request: Request) -> list[int]:
        tokenizer, model = self.loaded
        turns = as_text_turns(request.messages)
        try:
            ids: list[int] = tokenizer.apply_chat_template(
                turns, add_generation_prompt=True, sanitize_control_tokens=True
            )["input_ids"]
        except Exception as error:  # a template may raise anything
            message = f"{self.name} cannot take these messages ({one_line(error)})."
            raise ProviderError(message, code="rejected") from error
        room = getattr(model.config, "max_position_embeddings", None)
        if room and len(ids) + (request.max_tokens or _MAX_TOKENS) > room:
            message = f"The prompt and reply exceed the {room} tokens that {self.name} can read."
            raise ProviderError(f"{message} Shorten the prompt.", code="rejected")
        return ids

    def _run(self, jobs: list[_Job]) -> list[Reply]:
        import torch

        tokenizer, model = self.loaded
        report(f"Generating with {self.name}")
        batch = tokenizer.pad({"input_ids": [job.prompt for job in jobs]}, return_tensors="pt")
        width = batch["input_ids"].shape[1]
        streams = [torch.Generator() for _ in jobs]
        for job, stream in zip(jobs, streams, strict=True):
            stream.manual_seed(stream.seed() if job.request.seed is None else job.request.seed)

        def choose(_: Any, scores: Any) -> Any:
            # Each row has its own settings and seed, so greedy decoding is handed the pick.
            picks = []
            for logits, job, stream in zip(scores.float().cpu(), jobs, streams, strict=True):
                picks.append([token := _pick(logits, job.request, stream)])
                if job.request.logprobs:
                    job.logprobs.append(float(logits.log_softmax(0)[token]))
            return torch.zeros_like(scores).scatter(1, torch.tensor(picks, device=scores.device), 1)

        def finished(ids: Any, _: Any, **__: Any) -> Any:
            done = [job.abandoned or ids.shape[1] - width >= job.cap for job in jobs]
            return torch.tensor(done, device=ids.device)

        output = model.generate(
            **batch.to(model.device),
            do_sample=False,
            max_new_tokens=max(job.cap for job in jobs),
            logits_processor=[choose],
            stopping_criteria=[finished],
            pad_token_id=tokenizer.pad_token_id,
        )
        ends = torch.tensor(model.generation_config.eos_token_id or tokenizer.eos_token_id)
        replies = []
        for job, row in zip(jobs, output.cpu(), strict=True):
            new = row[width : width + job.cap]
            stops = torch.isin(new, ends).nonzero()
            new = new[: int(stops[0])] if len(stops) else new
            text = tokenizer.decode(new, skip_special_tokens=True).strip()
            sent = {
                "temperature": _temperature(job.request),
                **job.request.settings,
                "max_tokens": job.cap,
            }
            replies.append(
                Reply(
                    text,
                    "complete" if len(stops) else "cut_off",
                    len(job.prompt),
                    len(new),
                    0.0,
                    sent,
                    _located(text, new.tolist(), job.logprobs, tokenizer) if job.logprobs else None,
                )
            )
        return replies


def _located(text: str, ids: list[int], logprobs: list[float], tokenizer: Any) -> Logprobs | None:
    from tokenizers.decoders import DecodeStream

    if not tokenizer.is_fast:
        return None
    stream = DecodeStream(skip_special_tokens=True)
    pieces = [(stream.step(tokenizer.backend_tokenizer, token) or "").encode() for token in ids]
    return located(text, list(zip(pieces, logprobs, strict=False)))


def _temperature(request: Request) -> float:
    return request.temperature or 0.0


def _pick(logits: Any, request: Request, stream: Any) -> int:
    if not (temperature := _temperature(request)):
        return int(logits.argmax())
    # Hugging Face's own default keeps the 50 likeliest tokens; small models ramble without it.
    top, tokens = logits.topk(50)
    chances = (top / temperature).softmax(0)
    chances[chances.cumsum(0) - chances >= (request.top_p or 1)] = 0
    return int(tokens[chances.multinomial(1, generator=stream)])


@cache
def _generator(name: str) -> _Generator:
    return _Generator(name)
