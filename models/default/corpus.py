"""Loads the training corpus into memory, and draws weighted random excerpts from it."""

import multiprocessing
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import soundfile
from numpy.typing import NDArray

Audio = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Random = np.random.Generator
T = TypeVar("T")

RATE = 16000
STEP_SAMPLES = 320  # One step of the network: 20 ms.


def compute_rms(audio: Audio) -> float:
    return float(np.sqrt(np.dot(audio, audio) / max(len(audio), 1))) + 1e-9


def normalise_rms(audio: Audio) -> Audio:
    return np.asarray(audio / compute_rms(audio), np.float32)


def db_to_gain(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def find_true_ranges(mask: Mask) -> list[tuple[int, int]]:
    """Returns the half-open (start, end) index range of each run of True values."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2]))


def fill_short_gaps(mask: Mask, min_gap_length: int) -> Mask:
    """Sets each run of False between True values that is shorter than `min_gap_length`."""
    filled = mask.copy()
    for start, end in find_true_ranges(~mask):
        filled[start:end] = start > 0 and end < len(mask) and end - start < min_gap_length
    return filled


forked_function: Callable[[int], Any]


def call_forked_function(index: int) -> Any:
    return forked_function(index)


def map_in_parallel(function: Callable[[int], T], count: int) -> list[T]:
    """Returns function(0) to function(count - 1). The workers inherit `function` by forking."""
    global forked_function
    forked_function = function
    with multiprocessing.get_context("fork").Pool() as pool:
        return pool.map(call_forked_function, range(count), chunksize=8)


@dataclass
class Recording:
    collection: str
    samples: NDArray[np.int16]
    active: Mask | None = None  # Speech activity per step, or None if it is not labelled.

    @staticmethod
    def from_audio(collection: str, audio: Audio, active: Mask | None = None) -> "Recording":
        audio = np.pad(audio, (0, -len(audio) % STEP_SAMPLES))
        scaled = audio * (32767 / (np.abs(audio).max() + 1e-9))
        return Recording(collection, np.round(scaled).astype(np.int16), active)

    @property
    def step_count(self) -> int:
        return len(self.samples) // STEP_SAMPLES

    def get_audio(self, start_step: int = 0, end_step: int | None = None) -> Audio:
        """Returns the samples of steps [start_step, end_step) as floats on the int16 scale."""
        end = None if end_step is None else end_step * STEP_SAMPLES
        return self.samples[start_step * STEP_SAMPLES : end].astype(np.float32)


class Pool:
    """A set of recordings to sample from.

    A recording's weight is the square root of its duration, and a collection's probability grows
    more slowly than the sum of its weights, so that neither long files nor large collections
    dominate.
    """

    def __init__(self, recordings: Iterable[Recording]) -> None:
        self.recordings = list(recordings)
        collection_weights: dict[str, float] = defaultdict(float)
        for recording in self.recordings:
            collection_weights[recording.collection] += recording.step_count**0.5
        weights = np.array(
            [r.step_count**0.5 / collection_weights[r.collection] ** 0.35 for r in self.recordings]
        )
        self.cumulative = np.cumsum(weights / weights.sum())[:-1]

    def draw_recording(self, rng: Random) -> Recording:
        return self.recordings[int(np.searchsorted(self.cumulative, rng.random()))]

    def draw_excerpt(self, rng: Random, sample_count: int) -> Audio:
        """Returns `sample_count` samples at unit RMS, repeating or joining short recordings."""
        parts: list[Audio] = []
        recording, is_repeated = self.draw_recording(rng), rng.random() < 0.6
        while (missing_count := sample_count - sum(map(len, parts))) > 0:
            step_count = min(recording.step_count, missing_count // STEP_SAMPLES + 1)
            start = int(rng.integers(recording.step_count - step_count + 1))
            parts.append(
                normalise_rms(recording.get_audio(start, start + step_count))
                * db_to_gain(rng.normal(0, 2))
            )
            if recording.step_count < 100:  # A random gap keeps a repeated short event aperiodic.
                parts.append(np.zeros(rng.integers(RATE), np.float32))
            if not is_repeated:
                recording = self.draw_recording(rng)
        return normalise_rms(np.concatenate(parts)[:sample_count])


def read_recording(path: Path) -> Recording:
    audio, rate = soundfile.read(path, dtype="float32")
    if rate != RATE or audio.ndim != 1:
        raise ValueError(
            f"{path}: sample rate is {rate} Hz and array shape is {audio.shape},"
            f" expected {RATE} Hz mono"
        )
    return Recording.from_audio(path.parent.name, audio)


def read_corpus(root: Path, manifest_rows: list[dict[str, str]]) -> dict[str, list[Recording]]:
    """Returns the recordings of the collections in `manifest_rows`, by kind."""
    files = [
        (row["kind"], path)
        for row in manifest_rows
        for path in sorted((root / row["directory"]).iterdir())
        if path.suffix in (".opus", ".flac")
    ]
    recordings = map_in_parallel(lambda index: read_recording(files[index][1]), len(files))
    recordings_by_kind = defaultdict(list)
    for (kind, _), recording in zip(files, recordings):
        recordings_by_kind[kind].append(recording)
    return recordings_by_kind
