#!/usr/bin/env python3
"""Scores `earmark events` and YAMNet on the validation split, by the method in README.md."""

import argparse
import csv
import io
import itertools
import math
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
import torch
from scipy import ndimage

from corpus import RATE, Audio, Random, find_true_ranges, normalise_rms, read_recording
from event_classes import CLASSES, TEACHER_CLASSES
from source_bank import add_corpus_arguments, list_labelled_files
from teachers import Teachers

LEVEL = 0.05  # RMS
MAX_CLIP_COUNT = 14  # For each class.
NEGATIVE_SECONDS = 600  # Of speech, and of music.
YAMNET_THRESHOLD = 0.15  # Its best for F1, of 0.05, 0.1, 0.15 and 0.2.

Event = tuple[float, float, str]
Detector = Callable[[Audio], list[Event]]


def detect_with_earmark(command: list[str], audio: Audio) -> list[Event]:
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        soundfile.write(file.name, audio, RATE, "FLOAT")
        text = subprocess.check_output([*command, "--format=csv", file.name], text=True)
    return [
        (float(r["start"]), float(r["end"]), r["label"]) for r in csv.DictReader(io.StringIO(text))
    ]


def detect_with_yamnet(teachers: Teachers, audio: Audio) -> list[Event]:
    """A class's score is the highest of its YAMNet classes, averaged over 3 patches 0.5 s apart."""
    patches = torch.from_numpy(audio).float().unfold(0, RATE, RATE // 2)
    scores = torch.cat([teachers.yamnet(batch.to(teachers.device)) for batch in patches.split(16)])
    events = []
    for label, names in TEACHER_CLASSES.items():
        columns = [teachers.yamnet.class_names.index(name) for name in names]
        means = ndimage.uniform_filter1d(
            scores[:, 0, columns].amax(dim=1).sigmoid().cpu().numpy(), 3
        )
        ranges = find_true_ranges(means > YAMNET_THRESHOLD)
        events += [(start / 2 + 0.25, end / 2 + 0.25, label) for start, end in ranges]
    return events


def read_excerpt(path: Path, seconds: int) -> Audio:
    return LEVEL * normalise_rms(read_recording(path).get_audio()[: seconds * RATE])


def interleave_collections(paths: list[Path], rng: Random) -> list[Path]:
    """Returns the paths in a random order, in which the collections take turns."""
    collections = defaultdict(list)
    for index in rng.permutation(len(paths)):
        collections[paths[index].parent].append(paths[index])
    return [path for row in itertools.zip_longest(*collections.values()) for path in row if path]


def make_background(paths: list[Path], sample_count: int, rng: Random) -> Audio:
    parts: list[Audio] = []
    while sum(map(len, parts)) < sample_count:
        parts += [read_excerpt(path, 15) for path in interleave_collections(paths, rng)[:20]]
    return np.concatenate(parts)[:sample_count]


def make_programme(clips: list[tuple[str, Path]], rng: Random) -> tuple[Audio, list[Event]]:
    parts, reference, seconds = [], [], 0.0
    for index in rng.permutation(len(clips)):
        clip = read_excerpt(clips[index][1], 10)
        parts.append(np.pad(clip, (rng.integers(2 * RATE, 5 * RATE), 0)))
        seconds += len(parts[-1]) / RATE
        reference.append((seconds - len(clip) / RATE, seconds, clips[index][0]))
    audio = np.concatenate(parts)
    return audio + rng.normal(0, LEVEL * 10 ** (-30 / 20), len(audio)), reference


def count_clips(reference: list[Event], events: list[Event], label: str) -> tuple[int, int, int]:
    """Returns how many clips are detected correctly as `label`, are detected as it, and are it."""
    detected_labels = [
        true_label
        for start, end, true_label in reference
        if sum(max(min(e, end) - max(s, start), 0) for s, e, name in events if name == label)
        >= 0.199
    ]
    return (
        detected_labels.count(label),
        len(detected_labels),
        [r[2] for r in reference].count(label),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_corpus_arguments(parser)
    parser.add_argument("--earmark", default="build/gst/tool/earmark")
    parser.add_argument("--model", default="events")
    parser.add_argument(
        "--clips", type=Path, help="take the events from its subdirectories instead"
    )
    args = parser.parse_args()
    rng = np.random.default_rng(2008)
    paths = defaultdict(list)
    for file, labels in list_labelled_files(args, "validation").items():
        labels = ["singing"] if file.kind == "song" else labels
        if len(labels) == 1:
            paths[labels[0]].append(args.corpus / file.path)
        paths[str(Path(file.path).parent.parent)].append(args.corpus / file.path)
    if args.clips:
        paths.update({label: sorted(args.clips.glob(f"{label}/*")) for label in CLASSES})
    labels = [label for label in CLASSES if paths[label]]
    clips = [(c, p) for c in labels for p in interleave_collections(paths[c], rng)[:MAX_CLIP_COUNT]]
    programme, reference = make_programme(clips, rng)
    under_speech = programme + make_background(paths["train/speech"], len(programme), rng)
    negatives = np.concatenate(
        [
            make_background(paths[f"train/{c}"], NEGATIVE_SECONDS * RATE, rng)
            for c in ("speech", "music")
        ]
    )
    detectors: dict[str, Detector] = {
        "Earmark": partial(detect_with_earmark, [args.earmark, "events", "--model", args.model]),
        "YAMNet": partial(detect_with_yamnet, Teachers(args.corpus)),
    }
    for name, detect_events in detectors.items():
        print(f"\n{name}: class, clips, precision, recall, and those two under speech")
        counts = np.array(
            [
                [count_clips(reference, events, label) for label in labels]
                for events in map(detect_events, (programme, under_speech))
            ]
        )
        correct, detected, expected = counts.T
        rates = np.stack([correct / detected.clip(1), correct / expected], axis=2).reshape(-1, 4)
        for label, clip_count, row in zip(labels, expected[:, 0], rates):
            print(f"| `{label}` | {clip_count} |", *(f"{100 * rate:.0f} |" for rate in row))
        false_count = sum(
            math.ceil((e - s) / 5) for s, e, c in detect_events(negatives) if c != "singing"
        )
        print(
            "F1 {:.1f}, under speech {:.1f},".format(
                *(200 * correct / (detected + expected)).mean(0)
            ),
            f"false positives an hour {false_count * 1800 / NEGATIVE_SECONDS:.0f}",
        )


if __name__ == "__main__":
    main()
