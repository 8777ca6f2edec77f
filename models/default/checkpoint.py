"""Saves and restores students: modules that have a `config` and `mean_losses`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

CHECKPOINT_INTERVAL_SECONDS = 180


def save_checkpoint(
    students: Mapping[str, Any], round_count: int, progress: float, path: Path
) -> None:
    if not all(student.mean_losses.isfinite().all() for student in students.values()):
        raise SystemExit(f"a loss is not finite in round {round_count}; {path} is unchanged")
    entries = {
        name: {"config": vars(student.config), "state": student.state_dict()}
        for name, student in students.items()
    }
    checkpoint = {"round_count": round_count, "progress": progress, "students": entries}
    torch.save(checkpoint, path.with_suffix(".partial"))
    path.with_suffix(".partial").rename(path)


def load_checkpoint(students: Mapping[str, Any], path: Path) -> tuple[int, float]:
    """Returns the rounds and the fraction of the schedule that are done. Momenta restart at 0."""
    if not path.exists():
        return 0, 0
    checkpoint = torch.load(path, "cpu")
    for name, student in students.items():
        student.load_state_dict(checkpoint["students"][name]["state"])
    return checkpoint["round_count"], checkpoint["progress"]
