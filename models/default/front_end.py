"""Computes the networks' input features through ctypes, with the C++ code used for inference."""

import ctypes
from pathlib import Path

import numpy as np

from corpus import RATE, STEP_SAMPLES, Audio

SPECTRUM = {
    "spectrum": "bands",
    "rate": RATE,
    "frame-length": 0.032,
    "frame-hop": 0.01,
    "fft-size": 512,
}
SPECTRUM_BIN_COUNT = 257
MEL_HOP_SAMPLES = 160


class FrontEnd:
    def __init__(self, library: Path) -> None:
        self.library = ctypes.CDLL(str(library.resolve()))
        float_array_type = np.ctypeslib.ndpointer(np.float32, flags="C")
        double_type = ctypes.c_double
        self.library.earmark_extract_features.argtypes = [
            float_array_type,
            ctypes.c_size_t,
            double_type,
            double_type,
            float_array_type,
        ]
        self.feature_count: int = self.library.earmark_get_feature_count()
        self.library.earmark_extract_log_mel.argtypes = [
            float_array_type,
            ctypes.c_size_t,
            float_array_type,
        ]
        self.library.earmark_get_mel_centres.argtypes = [float_array_type]
        centres_hz = np.empty(SPECTRUM_BIN_COUNT, np.float32)
        self.mel_centres_hz = centres_hz[: self.library.earmark_get_mel_centres(centres_hz)]

    def __call__(self, audio: Audio) -> Audio:
        """Returns one row of `feature_count` features per step of `audio`."""
        rows = np.empty((len(audio) // STEP_SAMPLES + 1, self.feature_count), np.float32)
        row_count = self.library.earmark_extract_features(
            audio, len(audio), SPECTRUM["frame-length"], SPECTRUM["fft-size"], rows
        )
        return rows[:row_count]

    def compute_log_mel(self, audio: Audio) -> Audio:
        """Returns the input of the sound event network: a row of bands for each started 10 ms."""
        rows = np.empty((-(-len(audio) // MEL_HOP_SAMPLES), len(self.mel_centres_hz)), np.float32)
        self.library.earmark_extract_log_mel(audio, len(audio), rows)
        return rows
