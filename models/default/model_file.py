"""Writes Earmark's model files (docs/models.md)."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import safetensors.numpy
from torch import Tensor

Layer = tuple[Tensor, Tensor]  # weight (outputs x inputs) and bias


def collect_tensors(layers: dict[str, Layer]) -> dict[str, Tensor]:
    tensors: dict[str, Tensor] = {}
    for name, (weight, bias) in layers.items():
        tensors |= {f"{name}.weight": weight.T, f"{name}.bias": bias}
    return tensors


def write_model_file(
    tensors: dict[str, Tensor], recipe: Mapping[str, object], classes: Sequence[str], path: Path
) -> None:
    arrays = {name: tensor.detach().contiguous().numpy() for name, tensor in tensors.items()}
    weights_hash = hashlib.sha256(b"".join(arrays[name].tobytes() for name in sorted(arrays)))
    metadata = {"earmark": "1", "recipe": json.dumps(recipe), "classes": json.dumps(classes)}
    hashed_text = metadata["recipe"] + metadata["classes"] + weights_hash.hexdigest()
    metadata["sha256"] = hashlib.sha256(hashed_text.encode()).hexdigest()
    temporary_path = path.with_suffix(".partial")
    temporary_path.write_bytes(safetensors.numpy.save(arrays, metadata))
    temporary_path.rename(path)
