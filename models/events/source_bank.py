"""Holds one split of the corpus as tensors: spectra, targets, and the weights for sampling it."""

import argparse
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from corpus import RATE, Audio, Mask
from event_classes import CLASSES, SKIP_LABEL, TEACHER_CLASSES, LabelRules
from front_end import FrontEnd
from manifest import read_csv
from recording_analysis import (
    LOG_MEL_SCALE,
    STEP_FRAMES,
    STEPS_PER_SECOND,
    SUNG_KINDS,
    Analysis,
    SourceFile,
    load_analyses,
)
from teachers import Teachers

ABSENT, UNKNOWN, PRESENT = range(3)  # Ordered so that a mixture's target is its sources' maximum.
# These are often in the background of a recording whose label is another class.
AMBIENT_CLASSES = (
    "applause",
    "bird",
    "footsteps",
    "laughter",
    "rain",
    "singing",
    "thunder",
    "wind",
)
MUSIC_KINDS = ("instrumental", *SUNG_KINDS)

Targets = NDArray[np.uint8]  # (step, class)


@dataclass
class Source:
    file: SourceFile
    labels: list[str]
    analysis: Analysis

    @property
    def step_count(self) -> int:
        return len(self.analysis.log_mel) // STEP_FRAMES

    @property
    def collection(self) -> str:
        return self.file.path.rpartition("/")[0]


def add_corpus_arguments(parser: argparse.ArgumentParser) -> None:
    directory = Path(__file__).resolve().parent
    parser.add_argument("corpus", type=Path, help="the output directory of download.py")
    parser.add_argument("--manifest", type=Path, default=directory.parent / "sources.csv")
    parser.add_argument("--labels", type=Path, default=directory / "labels.csv")
    parser.add_argument("--work", type=Path, default=Path("build-events"), help="cache directory")
    parser.add_argument("--library", type=Path, default=Path("build/models/libfront-end.so"))
    parser.add_argument(
        "--excluded-classes",
        nargs="+",
        choices=CLASSES,
        default=[],
        metavar="CLASS",
        help="omit their recordings, to measure how well users can train classes of their own",
    )


def list_labelled_files(args: argparse.Namespace, split: str) -> dict[SourceFile, list[str]]:
    rules = LabelRules(args.labels)
    labelled_files = {}
    for row in read_csv(args.manifest):
        if row["split"] != split:
            continue
        for path in sorted((args.corpus / row["directory"]).glob("*.opus")):
            labels = rules.find_labels(row["directory"], path.stem)
            if row["kind"] == "singing" and SKIP_LABEL not in labels:
                labels = ["singing"]
            if set(labels).isdisjoint([SKIP_LABEL, *args.excluded_classes]):
                labelled_files[SourceFile(f"{row['directory']}/{path.name}", row["kind"])] = labels
    return labelled_files


def find_active_steps(powers: Audio) -> tuple[Mask, Mask]:
    """Returns the steps that surely hold a recording's main sound, and those that may."""
    levels_db = 10 * np.log10(powers + 1e-9)
    low_db, high_db = np.percentile(levels_db, [10, 99])
    threshold_db = np.clip(low_db + 0.4 * (high_db - low_db), high_db - 28, high_db - 12)
    return levels_db > threshold_db, levels_db > high_db - 40


def compute_targets(source: Source, powers: Audio, teacher_indices: list[list[int]]) -> Targets:
    """The labels give the classes, the level gives their times, and the teachers give the rest."""
    targets = np.full((source.step_count, len(CLASSES)), ABSENT, np.uint8)
    is_active, is_audible = find_active_steps(powers)
    if (logits := source.analysis.sound_logits) is not None:
        class_logits = np.stack([logits[:, indices].max(axis=1) for indices in teacher_indices], 1)
        class_logits = class_logits.repeat(STEPS_PER_SECOND, axis=0)[: source.step_count]
        if source.labels:
            targets[:, np.isin(CLASSES, AMBIENT_CLASSES) & (class_logits.max(axis=0) > 0)] = UNKNOWN
        else:
            targets[:, class_logits.max(axis=0) > -1.5] = UNKNOWN
            targets[(class_logits > 1.5) & is_active[:, None]] = PRESENT
    if (singing := source.analysis.singing) is not None:
        targets[:, CLASSES.index("singing")] = np.digitize(singing, [0.1, 0.7])
    if source.file.kind == "expressive":
        targets[:, np.isin(CLASSES, ("laughter", "scream"))] = UNKNOWN
    targets[:, np.isin(CLASSES, source.labels)] = (is_audible.astype(np.uint8) + is_active)[:, None]
    return targets


def compute_weights(sources: list[Source], is_selected: list[bool]) -> Audio:
    """Returns probabilities under which neither long files nor large collections dominate."""
    weights = np.array([min(s.step_count, 150) ** 0.5 for s in sources], float)
    weights *= is_selected
    collection_weights: Counter[str] = Counter()
    for source, weight in zip(sources, weights):
        collection_weights[source.collection] += weight
    weights /= np.array([collection_weights[source.collection] + 1 for source in sources]) ** 0.4
    return np.asarray(weights / max(weights.sum(), 1e-9))


def compute_event_weights(sources: list[Source]) -> Audio:
    """The built-in classes have equal probabilities, which sum to 0.62. The rest are negatives."""
    weights = sum(
        compute_weights(sources, [name in source.labels for source in sources]) for name in CLASSES
    )
    is_other_sound = [s.file.is_sound and not set(s.labels) & set(CLASSES) for s in sources]
    is_music = [source.file.kind in MUSIC_KINDS for source in sources]
    return np.asarray(
        0.62 * weights / np.sum(weights)
        + 0.35 * compute_weights(sources, is_other_sound)
        + 0.03 * compute_weights(sources, is_music)
    )


class SourceBank:
    """The recordings are concatenated. A power of 1 is the floor of the spectrum."""

    def __init__(self, args: argparse.Namespace, split: str, teachers: Teachers) -> None:
        front_end = FrontEnd(args.library)
        labelled_files = list_labelled_files(args, split)
        cache_path = args.work / f"{split}.pickle"
        analyses = load_analyses(args.corpus, [*labelled_files], front_end, teachers, cache_path)
        sources = [Source(*item, a) for item, a in zip(labelled_files.items(), analyses)]
        self.sources, self.device = sources, teachers.device

        def to_tensor(values: object, dtype: torch.dtype = torch.float32) -> torch.Tensor:
            return torch.as_tensor(values, dtype=dtype, device=self.device)

        self.centres_hz = to_tensor(front_end.mel_centres_hz)
        band_fractions = np.gradient(front_end.mel_centres_hz) / (RATE / 2)
        self.band_fractions = to_tensor(band_fractions)
        byte_powers = np.expm1(np.arange(256, dtype=np.float32) / LOG_MEL_SCALE)
        powers = [
            (byte_powers[a.log_mel] @ band_fractions).reshape(-1, STEP_FRAMES).mean(axis=1)
            for a in analyses
        ]
        names = teachers.yamnet.class_names
        teacher_indices = [list(map(names.index, TEACHER_CLASSES[name])) for name in CLASSES]
        targets = [compute_targets(s, p, teacher_indices) for s, p in zip(sources, powers)]
        activity = [find_active_steps(step_powers)[0] for step_powers in powers]

        self.log_mel = to_tensor(np.concatenate([a.log_mel for a in analyses]), torch.uint8)
        # These have a row for each step.
        self.targets = to_tensor(np.concatenate(targets), torch.uint8)
        self.is_active = to_tensor(np.concatenate(activity), torch.bool)
        self.targets[:, [CLASSES.index(name) for name in args.excluded_classes]] = UNKNOWN
        # These have a row for each recording.
        self.step_counts = to_tensor([source.step_count for source in sources], torch.long)
        self.first_steps = self.step_counts.cumsum(0) - self.step_counts
        self.active_powers = to_tensor([p[a].mean() + 1e-3 for p, a in zip(powers, activity)])
        self.label_names = ["", *sorted({label for s in sources for label in s.labels})]
        first_labels = [(*source.labels, "")[0] for source in sources]
        self.label_indices = to_tensor(list(map(self.label_names.index, first_labels)), torch.long)
        # Each second of a sound has a row of logits. Other recordings have a `first_second` of -1.
        logits = [a.sound_logits for a in analyses if a.sound_logits is not None]
        self.sound_logits = to_tensor(np.concatenate(logits), torch.half)
        counts = np.array([0 if a.sound_logits is None else len(a.sound_logits) for a in analyses])
        self.first_seconds = to_tensor(np.where(counts, counts.cumsum() - counts, -1), torch.long)

        kinds = [source.file.kind for source in sources]
        pools = {
            "event": compute_event_weights(sources),
            "ambience": compute_weights(sources, [k in ("ambience", "crowd") for k in kinds]),
            "speech": compute_weights(sources, ["/speech/" in s.file.path for s in sources]),
            "music": compute_weights(sources, [kind in MUSIC_KINDS for kind in kinds]),
        }
        self.cumulative_weights = {name: to_tensor(w.cumsum()[:-1]) for name, w in pools.items()}
        white_noise = np.random.default_rng(0).normal(0, 0.1, 200 * RATE).astype(np.float32)
        noise_powers = to_tensor(front_end.compute_log_mel(white_noise)).expm1()
        self.noise_texture = (noise_powers / noise_powers.mean()).log()
