"""Synthesises types of noise, percussion and reverberation that the corpus lacks."""

import numpy as np
from scipy import fft, signal

from corpus import RATE, Audio, Random, db_to_gain, normalise_rms


def make_smooth_noise(rng: Random, sample_count: int, knots_per_second: float) -> Audio:
    """Returns a linear interpolation of standard normal values, `knots_per_second` per second."""
    knots = rng.normal(size=int(sample_count / RATE * knots_per_second) + 2)
    return np.interp(np.linspace(0, len(knots) - 1, sample_count), np.arange(len(knots)), knots)


def make_coloured_noise(rng: Random, sample_count: int) -> Audio:
    """Returns noise with a random spectral slope, either stationary or amplitude-modulated."""
    frequencies_hz = fft.rfftfreq(sample_count, 1 / RATE) + rng.uniform(5, 150)
    slope = rng.choice([0, -0.5, -1, rng.uniform(-2, 0.5)])
    noise = fft.irfft(fft.rfft(rng.normal(size=sample_count)) * frequencies_hz**slope, sample_count)
    modulation_depth = rng.choice([0, rng.uniform(0, 0.8)])
    return normalise_rms(
        noise * np.exp(modulation_depth * make_smooth_noise(rng, sample_count, rng.uniform(0.3, 6)))
    )


def make_harmonic_tone(rng: Random, frequencies_hz: Audio, harmonic_count: int) -> Audio:
    phase = 2 * np.pi * np.cumsum(frequencies_hz) / RATE
    slope, stride = rng.uniform(0, 2), rng.choice([1, 2])
    output = np.zeros(len(frequencies_hz))
    for k in range(1, min(harmonic_count, int(7500 / frequencies_hz.max())) + 1, stride):
        output += db_to_gain(rng.normal(0, 5)) / k**slope * np.sin(k * phase)
    return normalise_rms(output)


def make_hum(rng: Random, sample_count: int) -> Audio:
    """Returns mains hum at a fixed frequency, or motor hum with frequency drift."""
    is_mains = rng.random() < 0.3
    fundamental_hz = rng.choice([50, 60, 100, 120]) if is_mains else np.exp(rng.uniform(3.4, 6.5))
    drift = 0 if is_mains else rng.uniform(0, 0.45) ** 2
    speed = np.exp(drift * make_smooth_noise(rng, sample_count, rng.uniform(0.3, 3)))
    tone = make_harmonic_tone(rng, fundamental_hz * speed, rng.integers(1, 50))
    noise_gain = db_to_gain(rng.choice([rng.uniform(-70, -20), rng.uniform(-20, 8)]))
    return normalise_rms(tone + noise_gain * make_coloured_noise(rng, sample_count))


def make_beeps(rng: Random, sample_count: int) -> Audio:
    """Returns a gated or swept tone, like a line-up tone, an alarm or a telephone signal."""
    seconds = np.arange(sample_count) / RATE
    cycle = seconds / np.exp(rng.uniform(-1.8, 0.7)) % 1
    frequencies_hz = np.full(sample_count, np.exp(rng.uniform(5.5, 8.2)))
    if rng.random() < 0.2:
        frequencies_hz *= 1 + rng.uniform(0.1, 0.8) * np.abs(2 * cycle - 1)
    tone = make_harmonic_tone(rng, frequencies_hz, rng.choice([1, 1, 3, 12]))
    if rng.random() < 0.25:
        tone += make_harmonic_tone(rng, frequencies_hz * rng.uniform(0.55, 0.95), 1)
    return normalise_rms(tone * (cycle < rng.choice([1, *rng.uniform(0.08, 0.7, 3)])))


def make_impact_sound(rng: Random, low_hz: float, high_hz: float, decay_seconds: float) -> Audio:
    bandpass_filter = signal.butter(2, [low_hz, high_hz], "bandpass", fs=RATE, output="sos")
    envelope = np.exp(-np.arange(RATE // 2) / RATE / decay_seconds)
    return normalise_rms(signal.sosfilt(bandpass_filter, rng.normal(size=len(envelope)) * envelope))


def add_at_onsets(sound: Audio, onset_seconds: Audio, gains: Audio, sample_count: int) -> Audio:
    output = np.zeros(sample_count + len(sound), np.float32)
    for offset, onset_gain in zip((onset_seconds * RATE).astype(int), gains):
        if offset < sample_count:
            output[offset : offset + len(sound)] += onset_gain * sound
    return output[:sample_count]


def make_clicks(rng: Random, sample_count: int) -> Audio:
    """Returns one short impact sound, repeated at regular or random intervals."""
    low_hz = np.exp(rng.uniform(3.5, 7.5))
    sound = make_impact_sound(
        rng, low_hz, min(low_hz * rng.uniform(1.3, 30), 7800), rng.uniform(0.002, 0.06)
    )
    gaps = np.exp(rng.uniform(-2.2, 0) + rng.normal(0, rng.choice([0, 0.3, 0.8]), 400))
    gains = np.exp(rng.normal(0, 0.4, len(gaps)))
    return normalise_rms(add_at_onsets(sound, np.cumsum(gaps) - gaps[0], gains, sample_count))


def make_resonances(rng: Random, sample_count: int) -> Audio:
    """Returns noise or clicks filtered by narrow inharmonic resonances, like ringing metal."""
    frequencies_hz = fft.rfftfreq(sample_count, 1 / RATE)
    response = np.full(len(frequencies_hz), db_to_gain(rng.uniform(-50, -15)))
    for centre_hz in np.exp(rng.uniform(4.6, 8.5, rng.integers(1, 12))):
        width_hz = centre_hz * np.exp(rng.uniform(-7, -3))
        response += db_to_gain(rng.normal(0, 5)) / np.hypot(
            1, (frequencies_hz - centre_hz) / width_hz
        )
    excitation = (make_clicks if rng.random() < 0.35 else make_coloured_noise)(rng, sample_count)
    return normalise_rms(fft.irfft(fft.rfft(excitation) * response, sample_count))


def make_drum_pattern(rng: Random, sample_count: int) -> Audio:
    """Returns a kick, snare and hi-hat pattern with a bass line."""
    sixteenth_seconds = 15 / rng.uniform(75, 150)
    grid = np.arange(int(sample_count / RATE / sixteenth_seconds) + 1)
    seconds = np.arange(RATE // 2) / RATE
    sweep = np.cumsum(rng.uniform(40, 65) + 120 * np.exp(-seconds / 0.02)) / RATE
    kick = normalise_rms(np.sin(2 * np.pi * sweep) * np.exp(-seconds / rng.uniform(0.04, 0.25)))
    snare = make_impact_sound(
        rng, rng.uniform(150, 900), rng.uniform(3000, 7500), rng.uniform(0.03, 0.1)
    )
    hat = make_impact_sound(rng, rng.uniform(3000, 6000), 7900, rng.uniform(0.008, 0.05))
    output = np.zeros(sample_count, np.float32)
    for sound, hits, decibels in (
        (kick, (grid % rng.choice([4, 8, 16]) == 0) | (rng.random(32) < 0.12)[grid % 32], 0),
        (snare, (grid % 8 == 4) | (rng.random(16) < 0.08)[grid % 16], -8),
        (hat, grid % rng.choice([1, 2, 2, 4]) == 0, -20),
    ):
        gains = db_to_gain(decibels + rng.normal(0, 3)) * rng.uniform(0.7, 1, hits.sum())
        output += add_at_onsets(sound, grid[hits] * sixteenth_seconds, gains, sample_count)
    note_position = np.arange(sample_count) / RATE / (sixteenth_seconds * rng.choice([2, 4, 8]))
    bass_notes_hz = rng.uniform(40, 70) * 2 ** (rng.choice([0, 0, 3, 5, 7, 10], 8) / 12)
    bass = make_harmonic_tone(
        rng, bass_notes_hz[note_position.astype(int) % 8], rng.integers(1, 10)
    )
    return normalise_rms(
        normalise_rms(output)
        + db_to_gain(rng.uniform(-12, 4)) * bass * np.exp(-(note_position % 1) * rng.random())
    )


def make_room_response(rng: Random) -> Audio:
    """Returns diffuse reverberation, with an RT60 of 0.3 to 4 s that may fall with frequency."""
    seconds = np.arange(3 * RATE) / RATE
    rt60_seconds, damping = np.exp(rng.uniform(-1.2, 1.4)), rng.uniform(0, 1) ** 2
    response, noise = np.zeros(len(seconds)), rng.normal(size=len(seconds))
    for index, cutoff_hz in enumerate([500, 1500, 4000, 7900]):
        band = signal.sosfiltfilt(signal.butter(2, cutoff_hz, fs=RATE, output="sos"), noise)
        response += band * 10 ** (-3 * seconds * (1 + damping * index) / rt60_seconds)
        noise -= band
    return normalise_rms(response)


def make_horn(rng: Random, sample_count: int) -> Audio:
    """Returns a siren, or blasts of a horn with one to three simultaneous pitches."""
    seconds = np.arange(sample_count) / RATE
    cycle = seconds / np.exp(rng.uniform(-1.6, 1.8)) % 1
    contours = [np.abs(2 * cycle - 1), np.sin(np.pi * cycle) ** 0.5, cycle, cycle < 0.5, 0 * cycle]
    contour = contours[min(int(rng.integers(7)), len(contours) - 1)]
    doppler = np.exp(rng.uniform(0, 0.2) ** 2 * make_smooth_noise(rng, sample_count, 0.5))
    frequencies_hz = np.exp(rng.uniform(5.5, 6.9)) * (1 + rng.uniform(0.2, 1) * contour) * doppler
    ratios = [1, *rng.uniform(1.1, 1.6, 0 if contour.any() else rng.integers(3))]
    tones = [make_harmonic_tone(rng, frequencies_hz * r, rng.integers(3, 20)) for r in ratios]
    blasts = np.clip(20 * make_smooth_noise(rng, sample_count, rng.uniform(0.7, 4)), 0, 1)
    noise = db_to_gain(rng.uniform(-45, -5)) * make_coloured_noise(rng, sample_count)
    return normalise_rms(np.sum(tones, axis=0) * (1 if contour.any() else blasts) + noise)


NOISE_GENERATORS = (
    make_coloured_noise, make_hum, make_hum, make_beeps, make_clicks, make_resonances,
    make_resonances, make_horn,
)
