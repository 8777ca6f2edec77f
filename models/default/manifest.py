"""Reads the corpus's CSV files, and lists the kinds of recording. See models/README.md."""

import csv
from pathlib import Path

MODELS_DIRECTORY = Path(__file__).resolve().parent.parent
KINDS_BY_CLASS_DIRECTORY = {
    "train/speech": ("speech", "noisy-speech", "expressive"),
    "train/music": ("instrumental", "song", "singing"),
    "train/noise": ("ambience", "event", "vocal", "tonal", "crowd"),
    "events": ("labelled",),
    "rooms": ("room",),
}


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, restval=""))
