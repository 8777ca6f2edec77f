"""Generates labelled training programmes: augmented scenes of speech, music and noise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from augmentation import Augmenter, apply_gate
from corpus import (
    RATE, STEP_SAMPLES, Audio, Mask, Random, db_to_gain, fill_short_gaps, normalise_rms,
)
from sources import Sources, concatenate_speech

CLASSES = ("music", "noise", "speech")
MUSIC, NOISE, SPEECH = range(3)
UNKNOWN = -100  # The default ignore_index of PyTorch's cross_entropy.
# Scene lengths, in steps. They have only small prime factors, so their FFTs are fast.
SCENE_STEP_COUNTS = (100, 128, 160, 200, 240, 256, 300, 320, 384, 400, 480, 512, 600, 640, 800)
# The probability of each kind of source.
SPEECH_KINDS = {
    "speech": 0.6, "noisy-speech": 0.16, "expressive": 0.11, "repitched": 0.06,
    "high-formant": 0.04, "whispered": 0.03,
}
FOREGROUND_NOISE_KINDS = {
    "ambience": 0.25, "event": 0.17, "vocal": 0.19, "tonal": 0.2, "crowd": 0.05, "babble": 0.04,
    "generated": 0.1,
}
BACKGROUND_NOISE_KINDS = {
    "ambience": 0.42, "event": 0.12, "vocal": 0.06, "tonal": 0.13, "crowd": 0.08, "babble": 0.09,
    "generated": 0.1,
}

Labels = NDArray[np.int8]


@dataclass
class Scene:
    audio: Audio
    labels: Labels  # One row per step: class, has music, speech is active, is a pause in speech.


def mix_signals(first: Audio, second_gain: float, second: Audio) -> Audio:
    return (first + second_gain * second) / float(np.hypot(1, second_gain))


def label_speech_scene(active: Mask, background_class: int, speech_class: int) -> Labels:
    """Returns the class of each step. A pause of under 1.5 s, and 0.4 s of a longer one, is speech.

    The next 0.6 s is UNKNOWN, and the rest has `background_class`.
    """
    step_indices = np.arange(len(active))
    is_talking = fill_short_gaps(active, 75)
    elapsed_steps = step_indices - np.maximum.accumulate(np.where(is_talking, step_indices, -21))
    classes = np.where(elapsed_steps > 50, background_class, UNKNOWN)
    return np.where(elapsed_steps <= 20, speech_class, classes).astype(np.int8)


class Mixer(Augmenter):
    """Generates one programme."""

    def __init__(self, sources: Sources, rng: Random) -> None:
        super().__init__(sources.rooms, rng)
        self.pools = sources.pools

    def draw_kind(self, probabilities: dict[str, float]) -> str:
        return self.draw_weighted(*((weight, kind) for kind, weight in probabilities.items()))

    def draw_augmented_excerpt(
        self,
        kind: str,
        sample_count: int,
        max_shift_octaves: float,
        reverb_probability: float = 0.2,
    ) -> Audio:
        source_length = self.draw_source_length(sample_count, max_shift_octaves)
        audio = self.pools[kind].draw_excerpt(self.rng, source_length)
        return self.augment_source(audio, sample_count, reverb_probability)

    def make_speech(
        self, sample_count: int, max_pause_steps: int, long_pause_probability: float
    ) -> tuple[Audio, Mask]:
        pool = self.pools[self.draw_kind(SPEECH_KINDS)]
        source_length = self.draw_source_length(sample_count, 0.35)
        audio, active = concatenate_speech(
            self.rng, pool, source_length, max_pause_steps, long_pause_probability
        )
        audio = self.augment_source(audio, sample_count, 0.36)
        if self.draw_bernoulli(0.4):
            audio = self.compress_dynamics(audio)
        step_centres = np.arange(sample_count // STEP_SAMPLES) + 0.5
        active = active[(step_centres * source_length / sample_count).astype(int)]
        return audio * float(np.sqrt(max(active.mean(), 0.1))), active

    def make_noise(
        self, sample_count: int, kinds: dict[str, float] = BACKGROUND_NOISE_KINDS
    ) -> Audio:
        kind = self.draw_kind(kinds)
        max_shift_octaves = 0.3 if kind in ("babble", "crowd", "generated") else 0.8
        audio = self.draw_augmented_excerpt(
            kind, sample_count, max_shift_octaves, 0.8 if kind == "babble" else 0.22
        )
        if self.draw_bernoulli(0.1):
            audio = audio[::-1].copy()
        if self.draw_bernoulli(0.05):  # Loop a short excerpt, to imitate periodic machine noise.
            cycle = audio[: int(RATE * self.rng.uniform(0.15, 1.5))]
            audio = np.resize(
                cycle * np.hanning(len(cycle)).astype(np.float32) ** 0.3, sample_count
            )
            audio = normalise_rms(audio) + self.draw_gain(-20, 0) * self.draw_augmented_excerpt(
                "ambience", sample_count, 0.9
            )
        if self.draw_bernoulli(0.27):
            audio = mix_signals(audio, self.draw_gain(-20, 0), self.make_noise(sample_count))
        return audio

    def make_accompaniment(self, sample_count: int, beat_probability: float = 0.1) -> Audio:
        audio = self.draw_augmented_excerpt("instrumental", sample_count, 0.5, 0.15)
        if self.draw_bernoulli(beat_probability):
            audio = mix_signals(
                audio,
                self.draw_gain(-8, 10),
                self.draw_augmented_excerpt("beat", sample_count, 0.2),
            )
        return audio

    def make_singing(self, sample_count: int, recorded_probability: float) -> Audio:
        kind = "singing" if self.draw_bernoulli(recorded_probability) else "sung"
        audio = self.draw_augmented_excerpt(kind, sample_count, 0.35, 0.6)
        return self.compress_dynamics(audio) if self.draw_bernoulli(0.6) else audio

    def make_rap(self, sample_count: int) -> Audio:
        speech = self.compress_dynamics(self.make_speech(sample_count, 6, 0)[0])
        return mix_signals(
            self.make_accompaniment(sample_count, beat_probability=0.7),
            self.draw_gain(-6, 2),
            speech,
        )

    def make_song(self, sample_count: int) -> Audio:
        return mix_signals(
            self.make_accompaniment(sample_count, 0.3),
            self.draw_gain(-5, 9),
            self.make_singing(sample_count, 0.2),
        )

    def make_music(self, sample_count: int) -> Audio:
        make_audio: Callable[[], Audio] = self.draw_weighted(
            (0.38, lambda: self.make_accompaniment(sample_count)),
            (0.33, lambda: self.draw_augmented_excerpt("song", sample_count, 0.4, 0.1)),
            (0.24, lambda: self.make_song(sample_count)),
            (0.05, lambda: self.make_singing(sample_count, 0.6)),
        )
        audio = make_audio()
        return self.compress_dynamics(audio) if self.draw_bernoulli(0.25) else audio

    def make_speech_scene(self, sample_count: int) -> Scene:
        max_pause_steps = self.draw_weighted((0.15, 6), (0.4, 20), (0.45, 50))
        long_pause_probability = self.draw_weighted((0.64, 0), (0.28, 0.3), (0.08, 0.9))
        audio, active = self.make_speech(sample_count, max_pause_steps, long_pause_probability)
        if self.draw_bernoulli(0.05):
            bursts = self.draw_bursts(len(active))
            audio, active = apply_gate(audio, bursts), active & bursts
        background_class, background_db = self.draw_weighted(
            (0.08, (NOISE, -np.inf)),
            (0.16, (NOISE, self.rng.uniform(-55, -20))),
            (0.35, (NOISE, self.rng.uniform(-20, 3))),
            (0.07, (NOISE, self.rng.uniform(0, 9))),
            (0.11, (MUSIC, self.rng.uniform(-30, -16))),
            (0.16, (MUSIC, self.rng.uniform(-18, -6))),
            (0.11, (MUSIC, self.rng.uniform(-8, 0))),
        )
        if background_class == MUSIC:
            audio += db_to_gain(background_db) * self.make_music(sample_count)
            if self.draw_bernoulli(0.15):
                audio += db_to_gain(background_db - 6) * self.make_noise(sample_count)
        elif background_db > -np.inf:
            audio += db_to_gain(background_db) * self.make_noise(sample_count)
        if background_class == NOISE and background_db < -10 and self.draw_bernoulli(0.2):
            audio = apply_gate(audio, ndimage.maximum_filter1d(active, self.rng.integers(1, 12)))
        is_masked = background_db > (-4 if background_class == MUSIC else 4)
        classes = label_speech_scene(active, background_class, UNKNOWN if is_masked else SPEECH)
        has_music = np.full(len(active), background_class == MUSIC)
        return Scene(audio, np.stack([classes, has_music, active, ~active], axis=1))

    def make_non_speech_scene(self, label: int, sample_count: int) -> Scene:
        # Rap has class MUSIC and UNKNOWN activity: a VAD trained to reject rap would also
        # reject speech over music.
        is_rap = label == MUSIC and self.draw_bernoulli(0.05)
        if label == NOISE:
            audio = self.make_noise(sample_count, FOREGROUND_NOISE_KINDS)
            if self.draw_bernoulli(0.1):
                audio = apply_gate(audio, self.draw_bursts(sample_count // STEP_SAMPLES))
                if self.draw_bernoulli(0.7):
                    audio += self.draw_gain(-55, -10) * self.make_noise(sample_count)
        else:
            audio = self.make_rap(sample_count) if is_rap else self.make_music(sample_count)
            if self.draw_bernoulli(0.5):
                audio += self.draw_gain(-22, 2) * self.make_noise(sample_count)
        row = np.array([label, label == MUSIC, UNKNOWN if is_rap else 0, 0], np.int8)
        return Scene(audio, np.tile(row, (sample_count // STEP_SAMPLES, 1)))

    def make_programme(self, step_count: int) -> Scene:
        scenes: list[Scene] = []
        while (missing_count := step_count - sum(len(scene.labels) for scene in scenes)) > 0:
            min_sufficient_count = min(
                length for length in SCENE_STEP_COUNTS if length >= missing_count
            )
            sample_count = (
                min(int(self.rng.choice(SCENE_STEP_COUNTS)), min_sufficient_count) * STEP_SAMPLES
            )
            label = self.draw_weighted((0.41, SPEECH), (0.29, MUSIC), (0.3, NOISE))
            scene = (
                self.make_speech_scene(sample_count)
                if label == SPEECH
                else self.make_non_speech_scene(label, sample_count)
            )
            spread_db = self.draw_weighted((0.8, 5), (0.2, 11))
            scene.audio = normalise_rms(scene.audio) * db_to_gain(self.rng.normal(0, spread_db))
            scenes.append(scene)
        audio = np.concatenate([scene.audio for scene in scenes])[: step_count * STEP_SAMPLES]
        labels = np.concatenate([scene.labels for scene in scenes])[:step_count]
        if self.draw_bernoulli(0.15):  # The hiss of a microphone or tape.
            audio += self.draw_gain(-60, -28) * self.rng.standard_normal(len(audio), np.float32)
        return Scene(self.simulate_channel(audio).astype(np.float32), labels)
