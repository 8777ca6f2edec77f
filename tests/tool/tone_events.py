"""Generates audio for the model of tests/support/write_tone_event_model.cpp."""

import hashlib
import json
import os
import struct
import wave
from pathlib import Path

import numpy as np

FREQUENCIES_HZ = {"low-tone": 700, "high-tone": 3900}
RATE_HZ = 16000
OVERLAPPING_EVENTS = [(1, 5, "low-tone"), (2, 3, "high-tone"), (7, 8, "high-tone")]


def get_tone_model():
    return Path(os.environ["TONE_EVENT_MODEL"])


def write_samples(path, samples):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE_HZ, 0, "NONE", ""))
        file.writeframes((samples * 32767).astype("<i2").tobytes())
    return Path(path)


def write_tone_events(path, events=OVERLAPPING_EVENTS, seconds=10):
    """Each event is (start, end, label). The model finds times that are multiples of 0.2 s."""
    times = np.arange(round(seconds * RATE_HZ)) / RATE_HZ
    samples = np.zeros(len(times))
    for start, end, label in events:
        is_active = (times >= start) & (times < end)
        samples += 0.3 * np.sin(2 * np.pi * FREQUENCIES_HZ[label] * times) * is_active
    return write_samples(path, samples)


def write_renamed_tone_model(path, classes):
    """Writes the same weights with other class names."""
    file_bytes = get_tone_model().read_bytes()
    data_start = 8 + struct.unpack_from("<Q", file_bytes)[0]
    header, data = json.loads(file_bytes[8:data_start]), file_bytes[data_start:]
    metadata = header["__metadata__"]
    metadata["classes"] = json.dumps(classes)
    tensor_names = sorted(name for name in header if name != "__metadata__")
    tensors = b"".join(data[slice(*header[name]["data_offsets"])] for name in tensor_names)
    checked_text = metadata["recipe"] + metadata["classes"] + hashlib.sha256(tensors).hexdigest()
    metadata["sha256"] = hashlib.sha256(checked_text.encode()).hexdigest()
    header_bytes = json.dumps(header).encode()
    Path(path).write_bytes(struct.pack("<Q", len(header_bytes)) + header_bytes + data)
    return Path(path)
