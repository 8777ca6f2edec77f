#!/usr/bin/env python3
"""Writes a network from train_events.py's checkpoint as an Earmark model (docs/models.md)."""

import argparse
from dataclasses import fields
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from event_classes import CLASSES
from event_network import LAG_STEPS, EventNetwork, EventNetworkConfig
from export import make_reference_signal
from front_end import FrontEnd
from model_file import collect_tensors, write_model_file
from recording_analysis import STEP_FRAMES
from source_bank import SourceBank, add_corpus_arguments
from spectrum_mixer import SpectrumMixer
from teachers import Teachers

RECIPE = {"tier": "events"}
# The network is trained on these too, but finds too few of their validation clips to release them.
UNRELEASED_CLASSES = ("scream",)
BACKGROUND_ROW_COUNT = 2560
SPEECH_MUSIC_ROW_COUNT = 1536
LOGIT_OFFSET = -0.4  # Fewer false events, for a little recall. Chosen on the validation split.


def load_network(checkpoint_path: Path, student_name: str) -> EventNetwork:
    student = torch.load(checkpoint_path, "cpu")["students"][student_name]
    config = {field.name: student["config"][field.name] for field in fields(EventNetworkConfig)}
    network = EventNetwork(EventNetworkConfig(**config))
    state = {name: student["state"][f"network.{name}"] for name in network.state_dict()}
    network.load_state_dict(state)
    return network.eval().requires_grad_(False)


def sample_embeddings(
    network: EventNetwork, bank: SourceBank, row_count: int, has_events: bool
) -> Tensor:
    """Returns embeddings of random mixtures, the negatives of `earmark train --events`."""
    mixer = SpectrumMixer(bank, 32, event_probability=float(has_events))
    batches: list[Tensor] = []
    while sum(map(len, batches)) < row_count:
        batches.append(network(mixer.make_programmes().log_mel.cpu())[:, 10::10].flatten(0, 1))
    return torch.cat(batches)[:row_count]


def write_reference(network: EventNetwork, front_end: FrontEnd, path: Path) -> None:
    """Writes the logits of each step, which the C++ network must reproduce."""
    log_mel = torch.from_numpy(front_end.compute_log_mel(make_reference_signal()))
    embeddings = network(pad(log_mel, (0, 0, 0, LAG_STEPS * STEP_FRAMES))[None])[0, LAG_STEPS:]
    np.savetxt(path, network.classify(embeddings).numpy(), fmt="%.3f")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_corpus_arguments(parser)
    parser.add_argument("--student", default="events", help="a name in the training's --students")
    parser.add_argument("--output", type=Path, default=Path("models/events.safetensors"))
    args = parser.parse_args()

    network = load_network(args.work / "checkpoint.pt", args.student)
    omitted_classes = (*UNRELEASED_CLASSES, *args.excluded_classes)
    classes = [name for name in CLASSES if name not in omitted_classes]
    rows, head = [CLASSES.index(name) for name in classes], network.classifier
    head.weight.data, head.bias.data = head.weight[rows], head.bias[rows] + LOGIT_OFFSET
    tensors = collect_tensors(network.export_layers())
    bank = SourceBank(args, "train", Teachers(args.corpus))
    torch.manual_seed(0)
    tensors["background"] = sample_embeddings(network, bank, BACKGROUND_ROW_COUNT, True)
    tensors["speech-music"] = sample_embeddings(network, bank, SPEECH_MUSIC_ROW_COUNT, False)
    write_model_file(tensors, RECIPE, classes, args.output)
    write_reference(network, FrontEnd(args.library), args.output.with_suffix(".reference.txt"))


if __name__ == "__main__":
    main()
