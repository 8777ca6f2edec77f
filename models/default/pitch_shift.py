"""Synthesises singing, whispers and pitch-shifted speech from speech.

The corpus has few songs, so speech is set to melodies by pitch-synchronous overlap-add (PSOLA).
Pitch-shifted speech keeps the label speech, so that PSOLA artefacts do not predict the class.
"""

from functools import cache

import numpy as np
from scipy import fft, ndimage, signal

from corpus import RATE, Audio, Random, find_true_ranges

FRAME_SAMPLES = 160
SCALES = ([0, 2, 4, 5, 7, 9, 11], [0, 2, 3, 5, 7, 8, 10], [0, 3, 5, 7, 10])


def track_pitch(audio: Audio) -> Audio:
    """Returns the fundamental frequency of each frame in Hz, or 0 for an unvoiced frame."""
    window = np.hanning(640).astype(np.float32)
    frames = (
        np.lib.stride_tricks.sliding_window_view(np.pad(audio, 240), 640)[::FRAME_SAMPLES] * window
    )

    def compute_autocorrelation(rows: Audio) -> Audio:
        return np.asarray(fft.irfft(np.abs(fft.rfft(rows, 1024)) ** 2)[..., :250])

    autocorrelation = compute_autocorrelation(frames) / compute_autocorrelation(window)
    energy = autocorrelation[:, 0] + 1e-9
    # Penalise long lags, to avoid sub-octave errors.
    strength = autocorrelation[:, 32:] / energy[:, None] - np.linspace(0, 0.12, 218)
    voiced = (strength.max(axis=1) > 0.4) & (energy > 0.01 * np.mean(energy))
    return np.asarray(ndimage.median_filter(voiced * RATE / (32 + strength.argmax(axis=1)), 5))


@cache
def get_grain_window(half_length: int) -> Audio:
    return np.hanning(2 * half_length + 1)[:-1].astype(np.float32)


def overlap_add(audio: Audio, pitch: Audio, source_frames: Audio, new_pitch: Audio) -> Audio:
    """Resynthesises `audio`: output frame k is frame source_frames[k] at new_pitch[k] Hz."""
    margin = 1000
    source = np.pad(audio, margin)
    pulses = signal.sosfiltfilt(signal.butter(2, 700, fs=RATE, output="sos"), source)
    output = np.zeros(len(source_frames) * FRAME_SAMPLES + 2 * margin, np.float32)
    output_position = 0.0
    while (frame := int(output_position / FRAME_SAMPLES)) < len(source_frames):
        centre = margin + int(
            source_frames[frame] * FRAME_SAMPLES + output_position % FRAME_SAMPLES
        )
        pitch_hz = pitch[int(source_frames[frame])]
        half_length, hop_samples = 80, 80.0
        if pitch_hz > 0 and new_pitch[frame] > 0:
            half_length, hop_samples = int(RATE / pitch_hz), RATE / new_pitch[frame]
            centre += (
                int(pulses[centre - half_length // 2 : centre + half_length // 2].argmax())
                - half_length // 2
            )
        output_centre = margin + int(output_position)
        grain = source[centre - half_length : centre + half_length] * get_grain_window(half_length)
        output[output_centre - half_length : output_centre + half_length] += grain
        output_position += hop_samples
    return output[margin:-margin]


def shift_pitch(rng: Random, speech: Audio) -> Audio:
    """Returns `speech` with a random median pitch and pitch range, and the same timing."""
    pitch = track_pitch(speech)
    median_pitch = np.median(pitch[pitch > 0]) if pitch.any() else 150
    contour = (pitch / median_pitch) ** rng.uniform(0.7, 1.4)
    new_pitch = np.minimum(contour * np.clip(median_pitch * rng.uniform(0.75, 1.7), 75, 360), 600)
    return overlap_add(speech, pitch, np.arange(len(pitch), dtype=float), new_pitch)


def shift_formants(rng: Random, speech: Audio) -> Audio:
    """Raises the pitch and the formants by up to 1.1 octaves, with the same timing."""
    pitch = track_pitch(speech)
    source_frames = np.arange(0, len(pitch), 2 ** -rng.uniform(0.3, 1.1))
    stretched = overlap_add(speech, pitch, source_frames, pitch[source_frames.astype(int)])
    return np.asarray(signal.resample(stretched, len(speech)))


def synthesise_whisper(rng: Random, speech: Audio) -> Audio:
    """Filters noise by the spectral envelope of `speech`, with the low frequencies attenuated."""
    frequencies_hz, _, spectra = signal.stft(speech, RATE, nperseg=320, noverlap=240)
    envelopes = np.sqrt(ndimage.gaussian_filter1d(np.abs(spectra) ** 2, 2.2, axis=0))
    high_pass = frequencies_hz**2 / (frequencies_hz**2 + rng.uniform(400, 1200) ** 2)
    noise_spectra = signal.stft(rng.normal(size=len(speech)), nperseg=320, noverlap=240)[2]
    filtered = noise_spectra * envelopes * high_pass[:, None]
    return np.asarray(signal.istft(filtered, nperseg=320, noverlap=240)[1][: len(speech)])


def synthesise_singing(rng: Random, speech: Audio) -> Audio:
    """Time-stretches each syllable of `speech` onto one note of a random melody."""
    pitch = track_pitch(speech)
    median_pitch = np.median(pitch[pitch > 0]) if pitch.any() else 150
    key_hz = np.clip(median_pitch * rng.uniform(1.0, 1.8), 110, 480)
    scale = SCALES[rng.integers(len(SCALES))]
    beat_frames, degree, position = rng.uniform(11, 26), 0, 0
    # Note durations range from all short, which resembles speech, to mostly sustained.
    duration_weights = (
        np.array([1, 0, 0, 0, 0]) + rng.random() ** 2 * np.array([0, 1, 0.3, 0.3, 0.2])
    )
    frames: list[Audio] = []
    notes: list[Audio] = []
    for start, end in find_true_ranges(pitch > 0):
        frames.append(np.arange(position, start, dtype=float))
        syllable_boundaries = np.linspace(
            start, end, max(1, round((end - start) / rng.uniform(12, 24))) + 1
        )
        for syllable_start, syllable_end in zip(syllable_boundaries, syllable_boundaries[1:]):
            beat_count = rng.choice([1, 2, 3, 4, 6], p=duration_weights / duration_weights.sum())
            frame_count = int(
                beat_frames * beat_count
                if syllable_end - syllable_start > 6
                else syllable_end - syllable_start
            )
            time_warp = np.interp(
                np.arange(frame_count) / frame_count, [0, 0.15, 0.85, 1], [0, 0.3, 0.65, 1]
            )
            frames.append(syllable_start + time_warp * (syllable_end - syllable_start - 1))
            degree = int(np.clip(degree + rng.choice([-3, -2, -1, -1, 0, 0, 1, 1, 2, 3]), -4, 6))
            semitone = 12 * (degree // len(scale)) + scale[degree % len(scale)]
            notes.append(np.full(sum(map(len, frames)) - sum(map(len, notes)), float(semitone)))
        position = end
    if not notes:
        return np.zeros(0, np.float32)
    source_frames = np.concatenate(frames)
    melody = ndimage.gaussian_filter1d(np.concatenate(notes), rng.uniform(1.5, 6))
    seconds = np.arange(len(melody)) * FRAME_SAMPLES / RATE
    melody += rng.uniform(0, 0.8) ** 2 * np.sin(2 * np.pi * rng.uniform(4.5, 6.5) * seconds)
    melody += ndimage.gaussian_filter1d(rng.normal(0, rng.uniform(0.2, 1.5), len(melody)), 4)
    speech_semitones = 12 * np.log2(np.where(pitch > 0, pitch, median_pitch) / median_pitch)
    inflection = np.clip(speech_semitones - ndimage.median_filter(speech_semitones, 21), -3, 3)
    melody += rng.uniform(0, 0.8) * inflection[source_frames.astype(int)]
    return overlap_add(speech, pitch, source_frames, key_hz * 2 ** (melody / 12))
