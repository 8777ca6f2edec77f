"""Generates training examples in worker processes, and keeps the recent ones for reuse."""

import os
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d
from torch.utils.data import DataLoader, Dataset

from corpus import RATE, STEP_SAMPLES
from front_end import FrontEnd
from mixtures import Mixer
from network import STRIDE
from sources import Sources
from teachers import Teachers, to_teacher_samples

PROGRAMME_STEPS = 800  # 16 s
PROGRAMMES_PER_ROUND = 64


class Examples(NamedTuple):
    """The first dimension of each tensor is the programme."""

    features: Tensor
    labels: Tensor  # See Scene.labels.
    teacher_events: Tensor  # Per slow step: the probabilities of speech and of music within 0.5 s.
    teacher_sounds: Tensor  # Per second: YAMNet's logits.


class MixedRounds(Dataset[tuple[Tensor, ...]]):
    """Each item is one round: its samples, and the first two fields of Examples.

    It depends only on the seed.
    """

    def __init__(self, sources: Sources, front_end: FrontEnd, seed: int) -> None:
        self.sources, self.front_end, self.seed = sources, front_end, seed

    def __getitem__(self, round_index: int) -> tuple[Tensor, ...]:
        rng = np.random.default_rng([self.seed, round_index])
        rows = []
        for _ in range(PROGRAMMES_PER_ROUND):
            programme = Mixer(self.sources, rng).make_programme(PROGRAMME_STEPS)
            samples = to_teacher_samples(programme.audio)
            features = self.front_end(programme.audio).astype(np.float16)
            rows.append((samples, features, programme.labels))
        return tuple(torch.from_numpy(np.stack(column)) for column in zip(*rows))


def compute_teacher_targets(samples: Tensor, teachers: Teachers) -> tuple[Tensor, Tensor]:
    output = teachers.classify_audio(samples)
    events = torch.stack([output.speech, output.music], dim=1)
    events = avg_pool1d(events, 5 * STRIDE, STRIDE, 2 * STRIDE, count_include_pad=False)
    return events.mT, output.sound_logits.half()


def generate_examples(
    rounds: MixedRounds, round_indices: range, teachers: Teachers, uses_teachers: bool
) -> Iterator[Examples]:
    """Unless `uses_teachers` is set, the teachers' targets are zeros."""
    loader = DataLoader(
        rounds,
        batch_size=None,
        sampler=round_indices,
        num_workers=max(len(os.sched_getaffinity(0)) - 1, 1),
        pin_memory=teachers.device.type == "cuda",
        multiprocessing_context="fork",
    )
    zero_targets = (
        torch.zeros(PROGRAMMES_PER_ROUND, PROGRAMME_STEPS // STRIDE, 2),
        torch.zeros(PROGRAMMES_PER_ROUND, PROGRAMME_STEPS * STEP_SAMPLES // RATE, 1),
    )
    for samples, *fields in loader:
        targets = compute_teacher_targets(samples, teachers) if uses_teachers else zero_targets
        tensors = (*fields, *targets)
        yield Examples(*(tensor.to(teachers.device, non_blocking=True) for tensor in tensors))


class ReplayBuffer:
    """A ring buffer of examples. Mixing costs more than training, so each is used many times."""

    def __init__(self, examples: Examples, capacity_rounds: int) -> None:
        self.capacity = capacity_rounds * PROGRAMMES_PER_ROUND
        self.storage = [t.new_empty((self.capacity, *t.shape[1:])) for t in examples]
        self.appended_count = 0
        self.size = torch.zeros((), device=examples.features.device)  # A CUDA graph reads it.

    def append(self, examples: Examples) -> None:
        start = self.appended_count % self.capacity
        for storage, tensor in zip(self.storage, examples):
            storage[start : start + len(tensor)] = tensor
        self.appended_count += len(examples.features)
        self.size.fill_(min(self.appended_count, self.capacity))

    def draw_batch(self, batch_size: int) -> Examples:
        indices = (torch.rand(batch_size, device=self.size.device) * (self.size - 0.01)).long()
        return Examples(*(storage.index_select(0, indices) for storage in self.storage))
