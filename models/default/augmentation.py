"""Simulates the rooms, microphones and channels that training audio passes through."""

import io
from typing import TypeVar

import numpy as np
import soundfile
from scipy import fft, ndimage

from corpus import RATE, STEP_SAMPLES, Audio, Mask, Random, compute_rms, db_to_gain, normalise_rms

T = TypeVar("T")


def apply_gate(audio: Audio, is_open: Mask) -> Audio:
    """Silences the steps in which `is_open` is False, with fades of 15 ms."""
    gains = ndimage.uniform_filter1d(np.repeat(is_open, 8).astype(np.float32), 6).round(3)
    return np.asarray((audio.reshape(-1, STEP_SAMPLES // 8) * gains[:, None]).ravel())


class Augmenter:
    """All the audio of one instance has the same random passband, as in a broadcast."""

    def __init__(self, rooms: list[Audio], rng: Random) -> None:
        self.rooms = rooms
        self.rng = rng
        low_hz, high_hz = rng.uniform(200, 400), rng.uniform(3000, 3800)
        cutoff_hz = rng.uniform(3500, 7500)
        self.passband: list[float] = self.draw_weighted(
            (0.62, [-2, -1, 9000, 9001]),
            (0.18, [low_hz * 0.66, low_hz, high_hz, high_hz + 300]),
            (0.08, [-2, -1, 3600, 4000]),
            (0.12, [-2, -1, cutoff_hz, cutoff_hz * rng.uniform(1.03, 1.3)]),
        )
        self.stopband_gain = self.draw_weighted(
            (0.6, 0.0), (0.4, db_to_gain(rng.uniform(-70, -25)))
        )

    def draw_bernoulli(self, probability: float) -> bool:
        return self.rng.random() < probability

    def draw_weighted(self, *options: tuple[float, T]) -> T:
        cumulative_weights = np.cumsum([weight for weight, _ in options])
        index = np.searchsorted(cumulative_weights, self.rng.random() * cumulative_weights[-1])
        return options[int(index)][1]

    def draw_gain(self, low_db: float, high_db: float) -> float:
        return db_to_gain(self.rng.uniform(low_db, high_db))

    def draw_source_length(self, sample_count: int, max_shift_octaves: float) -> int:
        """Returns a source length that resamples to `sample_count` with a random speed change."""
        speed = 2 ** self.rng.triangular(-max_shift_octaves, 0, max_shift_octaves)
        return int(fft.next_fast_len(int(sample_count * speed / 32), real=True)) * 32

    def draw_bursts(self, step_count: int) -> Mask:
        """Returns a mask of intervals of 0.3 to 2 s, which are 1 to 4 s apart."""
        lengths = self.rng.integers([50, 15], [200, 100], (step_count // 50 + 2, 2)).ravel()
        mask = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
        return mask[self.rng.integers(lengths[0]) :][:step_count]

    def draw_room_response(self) -> Audio:
        """Returns a response whose direct-to-reverberant ratio is from 18 dB down to -16 dB."""
        response = self.rooms[self.rng.integers(len(self.rooms))]
        decay_per_second, reverberant_gain = self.draw_weighted(
            (0.7, (self.rng.uniform(0, 12), self.draw_gain(-18, 6))),
            (0.3, (0, self.draw_gain(0, 16))),
        )
        seconds = np.arange(len(response), dtype=np.float32) / RATE
        response = response * np.exp(-decay_per_second * seconds)
        response *= reverberant_gain / np.sqrt(np.dot(response, response))
        response[0] += 1
        return response

    def augment_source(self, audio: Audio, sample_count: int, reverb_probability: float) -> Audio:
        """Resamples `audio` to `sample_count`, and applies reverb, random EQ and the passband."""
        rng = self.rng
        spectrum = fft.rfft(audio)
        if self.draw_bernoulli(reverb_probability):
            spectrum *= fft.rfft(self.draw_room_response(), len(audio))
        frequencies_hz = np.linspace(0, RATE / 2, 512)
        knots_db = rng.normal(0, rng.uniform(0, 6), 10) + np.linspace(-1, 1, 10) * rng.normal(0, 5)
        microphone_response = 10 ** (
            np.interp(np.log(frequencies_hz + 40), np.linspace(3.7, 9, 10), knots_db) / 20
        )
        if self.draw_bernoulli(0.3):
            microphone_response *= frequencies_hz**2 / (
                frequencies_hz**2 + rng.uniform(40, 250) ** 2
            )
        channel_response = np.interp(
            frequencies_hz, self.passband, [self.stopband_gain, 1, 1, self.stopband_gain]
        )
        spectrum = spectrum[: sample_count // 2 + 1]
        responses = np.repeat(
            np.array([microphone_response, channel_response], np.float32),
            sample_count // 1024 + 1,
            axis=1,
        )
        spectrum *= responses[0, : len(spectrum)]
        # Normalise before the passband, which attenuates instruments more than a singer.
        spectrum *= sample_count / (np.sqrt(2) * np.linalg.norm(spectrum) + 1e-9)
        return np.asarray(fft.irfft(spectrum * responses[1, : len(spectrum)], sample_count))

    def compress_dynamics(self, audio: Audio) -> Audio:
        blocks = audio.reshape(-1, 80)
        power = ndimage.uniform_filter1d(np.einsum("ij,ij->i", blocks, blocks) / 80, 9)
        gains = (np.abs(power) + self.draw_gain(-50, -10)) ** -self.rng.uniform(0.1, 0.4)
        return compute_rms(audio) * normalise_rms(
            (blocks * ndimage.uniform_filter1d(gains, 5)[:, None]).ravel()
        )

    def simulate_channel(self, audio: Audio) -> Audio:
        """Applies a random gain and, each at random, clipping, mu-law, MP3 and 16-bit rounding."""
        audio = audio * (
            self.draw_weighted((0.8, self.draw_gain(-36, -14)), (0.2, self.draw_gain(-62, -36)))
        )
        if self.draw_bernoulli(0.04):
            limit = compute_rms(audio) * self.rng.uniform(1, 4)
            audio = np.clip(audio, -limit, limit)
        if self.draw_bernoulli(0.08):
            companded = np.round(np.log1p(255 * np.abs(audio)) * 23) / 23  # mu-law
            audio = np.sign(audio) * np.expm1(companded) / 255
        if self.draw_bernoulli(0.02):
            file = io.BytesIO()
            soundfile.write(file, np.clip(audio, -1, 1), RATE, format="MP3")
            file.seek(0)
            audio = np.resize(soundfile.read(file, dtype="float32")[0], len(audio))
        return np.round(audio * 32768) / 32768 if self.draw_bernoulli(0.85) else audio
