"""Fine-tuning an NLI model: low-rank adapters, learned in one pass together with its head."""

import random
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from benchmarks.scoring import auroc
from selfcheck.core.digest import digest
from selfcheck.core.hub import REVISIONS
from selfcheck.models.heads import LAYERS, Array, Head
from training import heads
from training.readings import Reading

_RANK, _SCALE = 16, 2.0
# The layers below this one stay as they are, which saves a fifth of the time.
_LOWEST = 4
_RATE, _HEAD_RATE = 7e-4, 1e-3
_BATCH, _MOST_TOKENS = 16, 448
# Texts of like length share a batch, from among this many batches.
_SORTED = 12
_REPORTS, _SAVE_EVERY = 8, 20


class Encoded(NamedTuple):
    reading: Reading
    ids: list[int]
    own: list[int]
    """The places of the statement's tokens."""
    spans: list[tuple[int, int]]


class Adapter(torch.nn.Module):
    """Adds to the output of a linear layer."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self.down = torch.nn.Linear(layer.in_features, _RANK, bias=False)
        self.up = torch.nn.Linear(_RANK, layer.out_features, bias=False)
        torch.nn.init.zeros_(self.up.weight)
        layer.register_forward_hook(lambda _, x, y: y + self.up(self.down(x[0]) * _SCALE))


class Tuned(torch.nn.Module):
    def __init__(self, model: Any, sample: Sequence[Encoded]) -> None:
        """The head takes the scale of the hidden states from `sample`."""
        super().__init__()
        self.run = partial(_run, model)  # not a submodule, so its weights are not saved
        upper = [f"deberta.encoder.layer.{n}." for n in range(_LOWEST, max(LAYERS))]
        self.names = [
            name
            for name, module in model.named_modules()
            if isinstance(module, torch.nn.Linear) and name.startswith((*upper, "pooler"))
        ]
        self.adapters = torch.nn.ModuleList(Adapter(model.get_submodule(n)) for n in self.names)
        self.adapters.to(model.device)
        with torch.no_grad():
            self.network = heads.Network([i for each in sample for i in self.run([each])[0]])
        self.network.to(model.device)
        self.labels = [label for _, label in sorted(model.config.id2label.items())]

    def forward(self, batch: Sequence[Encoded]) -> tuple[torch.Tensor, torch.Tensor]:
        """The loss, and the doubt of each pair. The NLI classifier learns beside the head."""
        items, logits = self.run(batch)
        loss, doubts = self.network.loss(items)
        wrong = [[label not in each.reading.relations for label in self.labels] for each in batch]
        right = logits.log_softmax(1).masked_fill(logits.new_tensor(wrong).bool(), -torch.inf)
        return loss - right.logsumexp(1).mean() / 2, doubts

    def factors(self) -> dict[str, Array]:
        return {
            f"{name}.weight.{part}": (adapter.get_parameter(f"{part}.weight") * scale).numpy(
                force=True
            )
            for name, adapter in zip(self.names, self.adapters, strict=True)
            for part, scale in (("down", 1), ("up", _SCALE))
        }


def _run(model: Any, batch: Sequence[Encoded]) -> tuple[list[heads.Item], torch.Tensor]:
    size = max(len(each.ids) for each in batch)
    _narrow(model.deberta.encoder, size)
    ids = [each.ids + [0] * (size - len(each.ids)) for each in batch]
    padded = torch.tensor(ids, device=model.device)
    with torch.autocast(model.device.type, torch.bfloat16, enabled=_has_bfloat16()):
        out = model(input_ids=padded, attention_mask=padded != 0, output_hidden_states=True)
    states = torch.cat([out.hidden_states[layer] for layer in LAYERS], 2)
    items = [
        heads.item(each.reading, each.spans, rows[[0, *each.own]])
        for each, rows in zip(batch, states, strict=True)
    ]
    return items, out.logits.float()


def _has_bfloat16() -> bool:
    """Where the hardware has it, it is over twice as fast. Elsewhere it is far slower."""
    if torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return any(has for name, has in torch.cpu.get_capabilities().items() if "bf16" in name)


def _narrow(encoder: Any, size: int) -> None:
    """Leave out the positions that `size` tokens cannot span, which saves a tenth of the time."""
    table = encoder.LayerNorm(encoder.rel_embeddings.weight)
    middle = len(table) // 2
    span = min(size, middle)
    encoder.get_rel_embedding = lambda: table[middle - span : middle + span]
    for layer in encoder.layer:
        layer.attention.self.pos_ebd_size = span


def _encoded(name: str, readings: Sequence[Reading]) -> list[Encoded]:
    tokenizer = AutoTokenizer.from_pretrained(
        name, revision=REVISIONS[name], split_special_tokens=True
    )
    found = []
    for reading in readings:
        tokens = tokenizer(*reading.pair, verbose=False)[0]
        own = [n for n, part in enumerate(tokens.sequence_ids) if part == 1]
        if own and len(tokens) <= _MOST_TOKENS:
            found.append(Encoded(reading, tokens.ids, own, [tokens.offsets[n] for n in own]))
    return found


def _batches(encoded: Sequence[Encoded]) -> list[list[Encoded]]:
    chance, found = random.Random(0), []
    mixed = chance.sample(encoded, len(encoded))
    for at in range(0, len(mixed), _BATCH * _SORTED):
        some = sorted(mixed[at : at + _BATCH * _SORTED], key=lambda each: len(each.ids))
        found += [some[n : n + _BATCH] for n in range(0, len(some), _BATCH)]
    chance.shuffle(found)
    return found


def fit(
    name: str, readings: Sequence[Reading], most: int, folder: Path | None
) -> tuple[dict[str, Array], Head]:
    """Learn from `most` of the readings, on a GPU if there is one.

    A run that was stopped resumes from its state in `folder`.
    """
    torch.manual_seed(0)
    model = AutoModelForSequenceClassification.from_pretrained(name, revision=REVISIONS[name])
    model.float().eval().requires_grad_(False).to("cuda" if torch.cuda.is_available() else "cpu")
    encoded = _encoded(name, readings)
    tuned = Tuned(model, encoded[:: 1 + len(encoded) // 100])
    batches = _batches(encoded)[: most // _BATCH]
    groups = [{"params": part.parameters()} for part in (tuned.adapters, tuned.network)]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser,
        [_RATE, _HEAD_RATE],
        total_steps=len(batches),
        pct_start=0.06,
        anneal_strategy="linear",
        cycle_momentum=False,
    )
    parts: list[Any] = [tuned, optimiser, schedule]
    key = digest(name, readings, most, Path(__file__).read_bytes(), length=16)
    state = folder and folder / f"{key}.pt"
    if state and state.exists():
        for part, saved in zip(parts, torch.load(state), strict=True):
            part.load_state_dict(saved)
    labels, doubts = list[bool](), list[float]()
    for step, batch in list(enumerate(batches, 1))[schedule.last_epoch :]:
        loss, seen = tuned(batch)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(tuned.adapters.parameters(), 1)
        optimiser.step()
        schedule.step()
        labels += [each.reading.is_false for each in batch]
        doubts += seen.tolist()
        if step % -(-len(batches) // _REPORTS) == 0 or step == len(batches):
            # Each was scored just before it was learned from.
            print(f"{name}: {step * _BATCH} claims, AUROC {auroc(labels, doubts):.1f}", flush=True)
            labels, doubts = [], []
        if state and (step % _SAVE_EVERY == 0 or step == len(batches)):
            torch.save([part.state_dict() for part in parts], state.with_suffix(".part"))
            state.with_suffix(".part").replace(state)
    return tuned.factors(), tuned.network.head()
