#!/usr/bin/env python3
"""Writes a network from train.py's checkpoint as an Earmark model (docs/models.md)."""

import argparse
from dataclasses import fields
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from corpus import RATE, Audio
from front_end import SPECTRUM, FrontEnd
from mixtures import CLASSES
from model_file import Layer, collect_tensors, write_model_file
from network import STRIDE, Conv, Network, NetworkConfig

RECIPE = SPECTRUM | {
    "features": "network",
    "pooling": "last",
    "clip-length": 0.2,
    "clip-hop": 0.2,
    "classifier": "softmax",
    "hindsight": 1.0,
    "smoothing": 0.75,
    "max-delay": 10.0,
    "silence-floor": -70.0,
}

# Added to each head's logits of music, noise, speech, and music under speech. The teacher takes
# some music for noise, and real speech has music under it less often than the training mixtures do.
LOGIT_OFFSETS = torch.tensor([0.5, 0, 0, -0.55])


def collect_layers(network: Network, mean: Tensor, deviation: Tensor) -> dict[str, Layer]:
    """Returns the layers by tensor name, with input standardisation folded into the first."""
    layers: dict[str, Layer] = {
        f"features.{name}": (layer.weight, layer.bias)
        for name, layer in network.named_children()
        if isinstance(layer, Conv)
    }
    for path_name in ("fast", "slow", "voice"):
        for number, layer in enumerate(getattr(network, f"{path_name}_convs"), start=1):
            layers[f"features.{path_name}{number}"] = (layer.weight, layer.bias)
    scaled_weight = network.input.weight / deviation
    layers["features.input"] = (scaled_weight, network.input.bias - scaled_weight @ mean)
    layers["features.activity"] = (network.activity.weight.flip(0), network.activity.bias.flip(0))
    gru = dict(network.gru.named_parameters())
    layers["features.gru.input"] = (gru["weight_ih_l0"], gru["bias_ih_l0"])
    layers["features.gru.hidden"] = (gru["weight_hh_l0"], gru["bias_hh_l0"])

    # A clip vector ends with the two speech logits. The heads give them zero weight.
    weight = pad(network.heads.weight, (0, 2))
    bias = network.heads.bias
    for prefix, first_row in (("", 0), ("hindsight.", 4)):
        classes, music = slice(first_row, first_row + 3), slice(first_row + 3, first_row + 4)
        layers[prefix + "classifier"] = (weight[classes], bias[classes])
        layers[prefix + "music"] = (pad(weight[music], (0, 0, 1, 0)), pad(bias[music], (1, 0)))
    return layers


def make_reference_signal() -> Audio:
    """Returns a frequency- and amplitude-modulated pulse train, plus a chirp.

    tests/lib/network.cpp generates the same signal.
    """
    seconds = np.arange(4 * RATE) / RATE
    cycles = 140 * seconds + 4 * np.sin(9 * seconds)
    pulse_train = 0.2 * (1.05 + np.sin(23 * seconds)) * np.sin(2 * np.pi * cycles) ** 15
    return np.asarray(pulse_train + 0.01 * np.sin(9000 * seconds**2), np.float32)


@torch.no_grad()
def write_reference(network: Network, standardised_input: Tensor, path: Path) -> None:
    """Writes one row per clip, which the C++ network must reproduce.

    Columns: the causal and delayed speech logits, then the class and music probabilities of the
    causal heads, then those of the delayed heads.
    """
    output = network.eval()(standardised_input[None])
    columns = [output.voice[0, STRIDE - 1 :: STRIDE]]
    for head in network.heads(output.summary[0]).split(4, dim=1):
        columns += [head[:, :3].softmax(dim=1), head[:, 3:].sigmoid()]
    np.savetxt(path, torch.cat(columns, dim=1).numpy(), fmt="%.5f")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint", type=Path, default=Path("build-default/checkpoint.pt"))
    parser.add_argument("--student", default="default", help="a name in train.py's --students")
    parser.add_argument("--output", type=Path, default=Path("models/default.safetensors"))
    parser.add_argument("--library", type=Path, default=Path("build/models/libfront-end.so"))
    args = parser.parse_args()

    student = torch.load(args.checkpoint, "cpu")["students"][args.student]
    config, state = student["config"], student["state"]
    network = Network(NetworkConfig(**{f.name: config[f.name] for f in fields(NetworkConfig)}))
    network.load_state_dict({name: state[f"network.{name}"] for name in network.state_dict()})
    network.heads.bias.data += LOGIT_OFFSETS.repeat(2)
    mean, deviation = state["mean"], state["deviation"]
    tensors = collect_tensors(collect_layers(network, mean, deviation))
    write_model_file(tensors, RECIPE, CLASSES, args.output)
    features = torch.from_numpy(FrontEnd(args.library)(make_reference_signal()))[:, : len(mean)]
    reference_path = args.output.with_suffix(".reference.txt")
    write_reference(network, (features - mean) / deviation, reference_path)


if __name__ == "__main__":
    main()
