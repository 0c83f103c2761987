"""Training the heads that read the NLI models' hidden states. The models stay as they are."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from benchmarks.scoring import auroc, table
from selfcheck.models import heads
from selfcheck.models.entailment import entailment
from training.readings import Reading

HELD_OUT = 0
"""This fold of the model-written data is left for fitting the verdict model."""
_WIDTH, _BATCH, _EPOCHS, _MEMBERS = 32, 32, 4, 3


class Item(NamedTuple):
    states: torch.Tensor
    is_false: bool
    faults: torch.Tensor | None
    entails: float


def items(model: str, readings: Sequence[Reading]) -> list[Item]:
    found = []
    for at in range(0, len(readings), 64):
        some = readings[at : at + 64]
        for reading, seen in zip(
            some, entailment(model).activations([r.pair for r in some]), strict=True
        ):
            if seen and seen.spans:
                marks = [
                    any(a < end and start < b for a, b in reading.spans or ())
                    for start, end in seen.spans
                ]
                faults = None if reading.spans is None else torch.tensor(marks, dtype=torch.float32)
                found.append(
                    Item(
                        torch.from_numpy(seen.states).half(),
                        reading.is_false,
                        faults,
                        seen.shares[0],
                    )
                )
    return found


class Network(torch.nn.Module):
    """Several small heads side by side. Their mean is one `heads.Head` of their joint width."""

    def __init__(self, sample: torch.Tensor, firsts: torch.Tensor) -> None:
        super().__init__()
        self.scales = [(part.mean(0), part.std(0) + 0.05) for part in (firsts, sample)]
        self.first, self.token = (
            torch.nn.Linear(sample.shape[1], _WIDTH * _MEMBERS) for _ in range(2)
        )
        self.out = torch.nn.Parameter(torch.randn(_MEMBERS, _WIDTH) * 0.05)
        self.pool = torch.nn.Parameter(torch.zeros(_MEMBERS, 2 * _WIDTH))
        self.biases = torch.nn.Parameter(torch.tensor([-2.0, 0.5, 0.5]))

    def forward(self, batch: Sequence[Item]) -> tuple[torch.Tensor, torch.Tensor]:
        """By member: each pair's log-odds, and each token's."""
        sizes = torch.tensor([len(item.states) - 1 for item in batch])
        parts = (
            torch.stack([item.states[0] for item in batch]),
            torch.cat([item.states[1:] for item in batch]),
        )
        first, tokens = (
            (part.float() - mean) / spread
            for part, (mean, spread) in zip(parts, self.scales, strict=True)
        )
        whole = self.first(torch.nn.functional.dropout(first, 0.3, self.training))
        hidden = torch.relu(self.token(tokens) + whole.repeat_interleave(sizes, 0))
        hidden = torch.nn.functional.dropout(hidden, 0.2, self.training).view(-1, _MEMBERS, _WIDTH)
        faults = (hidden * self.out).sum(2) + self.biases[0]
        most, mean, worst = (
            torch.segment_reduce(x, how, lengths=sizes)
            for x, how in ((hidden, "max"), (hidden, "mean"), (faults, "max"))
        )
        return (torch.cat([most, mean], 2) * self.pool).sum(2) + self.biases[
            1
        ] * worst + self.biases[2], faults

    def head(self) -> heads.Head:
        layers = list(zip((self.first, self.token), self.scales, strict=True))
        first, token = ((layer.weight / spread).T for layer, (_, spread) in layers)
        bias = torch.stack(
            [layer.bias - layer.weight @ (mean / spread) for layer, (mean, spread) in layers]
        ).sum(0)
        out = torch.cat([self.out.flatten() / _MEMBERS, self.biases[:1]])
        pool = torch.cat(
            [*(half.flatten() / _MEMBERS for half in self.pool.chunk(2, 1)), self.biases[1:]]
        )
        return heads.Head(*(tensor.detach().numpy() for tensor in (first, token, bias, out, pool)))


def fit(training: Sequence[Item]) -> heads.Head:
    torch.manual_seed(0)
    some = training[:: 1 + len(training) // 1000]
    network = Network(
        torch.cat([i.states[1:] for i in some]).float(),
        torch.stack([i.states[0] for i in some]).float(),
    )
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 1e-3, total_steps=_EPOCHS * -(-len(training) // _BATCH), pct_start=0.1
    )
    for _ in range(_EPOCHS):
        for chosen in torch.randperm(len(training)).split(_BATCH):
            batch = [training[n] for n in chosen]
            doubts, faults = network(batch)
            labels = torch.tensor([float(item.is_false) for item in batch])
            marks = torch.cat(
                [
                    torch.full((len(i.states) - 1,), -1.0) if i.faults is None else i.faults
                    for i in batch
                ]
            )
            loss = cross_entropy(doubts, labels[:, None].expand_as(doubts))
            loss = loss + 2 * cross_entropy(
                faults[marks >= 0], marks[marks >= 0, None].expand(-1, _MEMBERS)
            )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    return network.head()


def train(model: str, role: str, sets: Mapping[str, Sequence[Reading]]) -> None:
    training = [
        item
        for readings in sets.values()
        for item in items(model, [r for r in readings if r.fold != HELD_OUT])
    ]
    head = fit(training)
    stored = {name: array.astype(np.float16) for name, array in head._asdict().items()}
    np.savez_compressed(
        Path(heads.__file__).with_name("weights") / f"{heads.HEADS[model]}.{role}.npz", **stored
    )
    heads.head.cache_clear()
    lines = []
    for name, readings in sets.items():
        held = items(model, [reading for reading in readings if reading.fold == HELD_OUT])
        if not held:
            continue
        labels, doubts = (
            [item.is_false for item in held],
            [head(item.states.float().numpy())[0] for item in held],
        )
        lines.append(
            [
                name,
                len(held),
                auroc(labels, [-item.entails for item in held]),
                auroc(labels, doubts),
            ]
        )
    table(
        f"{model}, {role}: AUROC on the fold held out",
        ["", "claims", "NLI alone", "with the head"],
        lines,
    )
