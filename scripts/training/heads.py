"""Training the head that reads an NLI model's hidden states."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from selfcheck.models.entailment import entailment
from selfcheck.models.heads import Head
from training.readings import Reading

_WIDTH, _BATCH, _EPOCHS, _MEMBERS = 32, 32, 4, 3


class Item(NamedTuple):
    states: torch.Tensor
    is_false: bool
    faults: list[int]
    """For each token: 1 if it is at fault, 0 if not, and -1 if that is not known."""


def item(reading: Reading, tokens: Sequence[tuple[int, int]], states: torch.Tensor) -> Item:
    faults = [
        -1 if reading.spans is None else int(any(a < end and start < b for a, b in reading.spans))
        for start, end in tokens
    ]
    return Item(states, reading.is_false, faults)


class Network(torch.nn.Module):
    """Several small heads side by side. Their mean is one `Head` of their joint width."""

    def __init__(self, some: Sequence[Item]) -> None:
        super().__init__()
        firsts = torch.stack([each.states[0] for each in some]).float()
        sample = torch.cat([each.states[1:] for each in some]).float()
        self.scales = [(part.mean(0), part.std(0) + 0.05) for part in (firsts, sample)]
        self.first, self.token = (
            torch.nn.Linear(sample.shape[1], _WIDTH * _MEMBERS) for _ in range(2)
        )
        self.out = torch.nn.Parameter(torch.randn(_MEMBERS, _WIDTH) * 0.05)
        self.pool = torch.nn.Parameter(torch.zeros(_MEMBERS, 2 * _WIDTH))
        self.biases = torch.nn.Parameter(torch.tensor([-2.0, 0.5, 0.5]))

    def forward(self, batch: Sequence[Item]) -> tuple[torch.Tensor, torch.Tensor]:
        """By member: each pair's log-odds, and each token's."""
        sizes = torch.tensor([len(item.states) - 1 for item in batch], device=self.out.device)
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

    def loss(self, batch: Sequence[Item]) -> tuple[torch.Tensor, torch.Tensor]:
        """With each pair's log-odds."""
        doubts, faults = self(batch)
        labels = doubts.new_tensor([each.is_false for each in batch])
        marks = faults.new_tensor([mark for each in batch for mark in each.faults])
        loss = cross_entropy(doubts, labels[:, None].expand_as(doubts))
        if (known := marks >= 0).any():
            loss = loss + 2 * cross_entropy(faults[known], marks[known, None].expand(-1, _MEMBERS))
        return loss, doubts.mean(1)

    def head(self) -> Head:
        layers = list(zip((self.first, self.token), self.scales, strict=True))
        first, token = ((layer.weight / spread).T for layer, (_, spread) in layers)
        bias = torch.stack(
            [layer.bias - layer.weight @ (mean / spread) for layer, (mean, spread) in layers]
        ).sum(0)
        out = torch.cat([self.out.flatten() / _MEMBERS, self.biases[:1]])
        pool = torch.cat(
            [*(half.flatten() / _MEMBERS for half in self.pool.chunk(2, 1)), self.biases[1:]]
        )
        return Head(*(tensor.numpy(force=True) for tensor in (first, token, bias, out, pool)))


def _items(model: str, readings: Sequence[Reading]) -> list[Item]:
    found = []
    for at in range(0, len(readings), 64):
        some = readings[at : at + 64]
        activations = entailment(model).activations([reading.pair for reading in some])
        found += [
            item(reading, seen.spans, torch.from_numpy(seen.states).half())
            for reading, seen in zip(some, activations, strict=True)
            if seen and seen.spans
        ]
    return found


def fit(model: str, readings: Sequence[Reading]) -> Head:
    """The model stays as it is."""
    torch.manual_seed(0)
    training = _items(model, readings)
    network = Network(training[:: 1 + len(training) // 1000])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 1e-3, total_steps=_EPOCHS * -(-len(training) // _BATCH), pct_start=0.1
    )
    for _ in range(_EPOCHS):
        for chosen in torch.randperm(len(training)).split(_BATCH):
            loss, _ = network.loss([training[n] for n in chosen])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    return network.head()
