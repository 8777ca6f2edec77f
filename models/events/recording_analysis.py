"""Computes and caches the spectrum of each recording, and the teachers' outputs for it."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import avg_pool1d

from corpus import RATE, map_in_parallel, read_recording
from front_end import MEL_HOP_SAMPLES, FrontEnd
from teachers import Teachers, to_teacher_samples

STEP_FRAMES = 20  # The network gives one output every 0.2 s.
STEP_SAMPLES = STEP_FRAMES * MEL_HOP_SAMPLES
STEPS_PER_SECOND = RATE // STEP_SAMPLES
LOG_MEL_SCALE = 10  # A stored byte is this multiple of a value of the spectrum.
SUNG_KINDS = ("song", "singing")

Samples = NDArray[np.int16]


@dataclass(frozen=True)
class SourceFile:
    path: str  # Relative to the corpus.
    kind: str

    @property
    def is_sound(self) -> bool:
        """Whether it is neither speech nor music."""
        return self.path.startswith(("train/noise/", "events/"))


@dataclass
class Analysis:
    log_mel: NDArray[np.uint8]  # A whole number of steps.
    sound_logits: NDArray[np.float16] | None = None  # YAMNet's, for each second of a sound.
    singing: NDArray[np.float16] | None = None  # FireRedVAD's probability, for each step of a song.


def pad_to_multiple(values: NDArray[Any], length: int) -> NDArray[Any]:
    return np.pad(values, (0, -len(values) % length))


@torch.no_grad()
def run_teacher(
    teacher: Callable[[Tensor], Tensor], signals: list[Samples], row_seconds: int
) -> list[NDArray[np.float16]]:
    """Divides the signals into rows, and returns the outputs for each one's rows, concatenated."""
    if not signals:
        return []
    row_length = row_seconds * RATE
    rows = [pad_to_multiple(signal, row_length).reshape(-1, row_length) for signal in signals]
    batch_seconds = 1000 if torch.cuda.is_available() else 10
    batches = torch.from_numpy(np.concatenate(rows)).split(batch_seconds // row_seconds)
    outputs = torch.cat([teacher(batch).half().cpu() for batch in batches])
    return [part.flatten(0, 1).numpy().copy() for part in outputs.split(list(map(len, rows)))]


def analyse_files(
    root: Path, files: list[SourceFile], front_end: FrontEnd, teachers: Teachers
) -> list[Analysis]:
    def read_file(index: int) -> tuple[Analysis, Samples]:
        file = files[index]
        audio = read_recording(root / file.path).get_audio() / 32768
        log_mel = front_end.compute_log_mel(pad_to_multiple(audio, STEP_SAMPLES))
        uses_teacher = file.is_sound or file.kind in SUNG_KINDS
        analysis = Analysis((log_mel * LOG_MEL_SCALE).round().clip(max=255).astype(np.uint8))
        return analysis, to_teacher_samples(audio if uses_teacher else audio[:1])

    def classify_sounds(samples: Tensor) -> Tensor:
        return teachers.yamnet(samples.to(teachers.device) / 32768)

    def detect_singing(samples: Tensor) -> Tensor:
        return avg_pool1d(teachers.detect_singing(samples), 10)

    analyses, signals = zip(*map_in_parallel(read_file, len(files)))
    sounds = [index for index, file in enumerate(files) if file.is_sound]
    for i, logits in zip(sounds, run_teacher(classify_sounds, [signals[i] for i in sounds], 1)):
        analyses[i].sound_logits = logits
    songs = [index for index, file in enumerate(files) if file.kind in SUNG_KINDS]
    for i, singing in zip(songs, run_teacher(detect_singing, [signals[i] for i in songs], 10)):
        analyses[i].singing = singing[: len(analyses[i].log_mel) // STEP_FRAMES]
    return list(analyses)


def load_analyses(
    root: Path, files: list[SourceFile], front_end: FrontEnd, teachers: Teachers, cache_path: Path
) -> list[Analysis]:
    """Analyses only the files that the cache lacks, or whose size has changed."""
    cache = pickle.loads(cache_path.read_bytes()) if cache_path.exists() else {}
    keys = {file: (file.path, file.kind, (root / file.path).stat().st_size) for file in files}
    if missing_files := [file for file in files if keys[file] not in cache]:
        analyses = analyse_files(root, missing_files, front_end, teachers)
        cache.update(zip(map(keys.get, missing_files), analyses))
        cache_path.parent.mkdir(parents=True, exist_ok=True)
        cache_path.with_suffix(".partial").write_bytes(pickle.dumps(cache))
        cache_path.with_suffix(".partial").rename(cache_path)
    return [cache[keys[file]] for file in files]
