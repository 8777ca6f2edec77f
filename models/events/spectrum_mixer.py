"""Generates labelled programmes by adding the recordings' mel powers, on any device.

That is far faster than mixing waveforms. Every shape is constant, so a CUDA graph can hold it.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import interpolate, max_pool1d

from recording_analysis import LOG_MEL_SCALE, STEP_FRAMES, STEPS_PER_SECOND
from source_bank import ABSENT, PRESENT, UNKNOWN, SourceBank

STEP_COUNT = 50
FRAME_COUNT = STEP_COUNT * STEP_FRAMES
FRAMES_PER_SECOND = STEPS_PER_SECOND * STEP_FRAMES
FLOOR_DBFS = -80


class Track(NamedTuple):
    """One source of each programme. Dimension 0 is the programme, and 1 the time."""

    powers: Tensor
    targets: Tensor
    recording_indices: Tensor
    is_active: Tensor  # For each step.
    teacher_rows: Tensor  # For each step, an index of SourceBank.sound_logits, or -1.


class Programmes(NamedTuple):
    log_mel: Tensor
    targets: Tensor
    # Dimension 1 of these is the track of a foreground event.
    recording_indices: Tensor
    is_dominant: Tensor  # For each step: the event is active and audible, and the other is not.
    teacher_rows: Tensor


def db_to_power(decibels: Tensor) -> Tensor:
    return (decibels * (math.log(10) / 10)).exp()


def dilate_steps(mask: Tensor, radius: int) -> Tensor:
    """`mask` has shape (programme, step, column)."""
    return max_pool1d(mask.mT.float(), 2 * radius + 1, 1, radius).mT > 0


def sum_frames(powers: Tensor, frame_count: int) -> Tensor:
    return powers.unflatten(1, (-1, frame_count)).sum(dim=2)


class SpectrumMixer:
    def __init__(
        self, bank: SourceBank, programme_count: int, event_probability: float = 0.82
    ) -> None:
        self.bank, self.count, self.event_probability = bank, programme_count, event_probability
        self.frame_indices = torch.arange(FRAME_COUNT, device=bank.device)

    def draw_uniform(self, low: float = 0, high: float = 1) -> Tensor:
        """Returns a column, with a value for each programme."""
        return low + (high - low) * torch.rand(self.count, 1, device=self.bank.device)

    def draw_bernoulli(self, probability: float) -> Tensor:
        return self.draw_uniform() < probability

    def draw_ratio(self, max_octaves: float) -> Tensor:
        octaves = self.draw_uniform(0, max_octaves) - self.draw_uniform(0, max_octaves)
        return (octaves * self.draw_bernoulli(0.8)).exp2()

    def draw_response(self, max_deviation_db: float, tilt_db: Tensor) -> Tensor:
        """Returns a smooth gain for each band."""
        knots = torch.randn(self.count, 1, 9, device=self.bank.device)
        curve = interpolate(knots, len(self.bank.centres_hz), mode="linear", align_corners=True)
        octaves = (self.bank.centres_hz / 1000 + 0.1).log2()
        return db_to_power(curve[:, 0] * self.draw_uniform(0, max_deviation_db) + tilt_db * octaves)

    def draw_filter(self) -> Tensor:
        """Returns matrices that shift the pitch and equalise."""
        centres = (self.bank.centres_hz + 700).log()
        sources = (self.bank.centres_hz / self.draw_ratio(0.4) + 700).log()
        distances = sources.clamp(centres[0], centres[-1])[:, None] - centres[:, None]
        interpolation = (1 - distances.abs() / (centres[1] - centres[0])).relu()
        return interpolation * self.draw_response(6, self.draw_uniform(-2, 2))[:, None]

    def make_track(
        self,
        pool: str,
        gain: Tensor,
        start_seconds: Tensor,
        seconds: Tensor,
        max_gap_seconds: Tensor,
    ) -> Track:
        """A recording that is shorter than `seconds` repeats, after a random gap."""
        bank = self.bank
        indices = torch.searchsorted(bank.cumulative_weights[pool], self.draw_uniform())
        length = bank.step_counts[indices] * STEP_FRAMES
        speed = self.draw_ratio(0.4)
        frames = self.frame_indices - start_seconds * FRAMES_PER_SECOND
        offset = self.draw_uniform() * (length - seconds * FRAMES_PER_SECOND * speed).relu()
        period = length + self.draw_uniform() * max_gap_seconds * FRAMES_PER_SECOND
        positions = ((offset + frames.relu() * speed) % period).long()
        is_playing = (frames >= 0) & (frames < seconds * FRAMES_PER_SECOND) & (positions < length)
        is_playing &= gain > 0
        positions = positions.minimum(length - 1)
        log_mel = bank.log_mel[bank.first_steps[indices] * STEP_FRAMES + positions]
        powers = (log_mel * (is_playing / LOG_MEL_SCALE)[..., None]).exp_().sub_(1)
        powers = powers @ (self.draw_filter() * (gain / bank.active_powers[indices])[..., None])

        centres = slice(STEP_FRAMES // 2, None, STEP_FRAMES)
        is_playing, positions = is_playing[:, centres], positions[:, centres]
        steps = bank.first_steps[indices] + positions // STEP_FRAMES
        first_second = bank.first_seconds[indices]
        return Track(
            powers,
            bank.targets[steps] * is_playing[..., None],
            indices[:, 0],
            bank.is_active[steps] & is_playing,
            torch.where(first_second < 0, -1, first_second + positions // FRAMES_PER_SECOND),
        )

    def make_event(self, is_present: Tensor, start_seconds: Tensor) -> Track:
        gain = is_present * db_to_power(self.draw_uniform(-6, 8))
        max_gap_seconds = torch.where(self.draw_bernoulli(0.6), self.draw_uniform(0, 1.5), 100)
        return self.make_track(
            "event", gain, start_seconds, self.draw_uniform(2, 8), max_gap_seconds
        )

    def make_background(self, pool: str, is_present: Tensor, level_db: Tensor) -> Track:
        start_seconds = self.draw_uniform(-4, 6) * self.draw_bernoulli(0.25)
        gain = is_present * db_to_power(level_db)
        track = self.make_track(pool, gain, start_seconds, self.draw_uniform(10, 11), 0 * gain)
        # The events of a faint background need not be reported.
        max_target = torch.where(level_db < -10, UNKNOWN, PRESENT)[..., None]
        return track._replace(targets=track.targets.minimum(max_target.byte()))

    def make_reverberation(self, powers: Tensor) -> Tensor:
        block_frames = 4
        seconds = self.frame_indices[::block_frames] / FRAMES_PER_SECOND
        delays = seconds[:, None] - seconds
        decay_seconds = self.draw_uniform(0.2, 1.4)[..., None] ** 2 + 0.15  # RT60
        response = db_to_power((-60 * delays.abs() / decay_seconds).clamp(min=-120)) * (delays > 0)
        gain = self.draw_bernoulli(0.3) * db_to_power(self.draw_uniform(-14, 4))
        response *= (gain / response[:, :, 0].sum(dim=1, keepdim=True) / block_frames)[..., None]
        tail = response @ sum_frames(powers, block_frames)
        return tail[:, :, None].expand(-1, -1, block_frames, -1).flatten(1, 2)

    def make_noise_floor(self) -> Tensor:
        response = self.draw_response(4, self.draw_uniform(-8, 2).clamp(max=0))
        response /= response @ self.bank.band_fractions[:, None]
        is_loud = self.draw_bernoulli(0.12)
        level_db = torch.where(is_loud, self.draw_uniform(-20, 0), self.draw_uniform(-60, -20))
        return (response * db_to_power(level_db) * self.draw_bernoulli(0.8))[:, None]

    def draw_channel(self) -> Tensor:
        """Returns each band's gain: the programme's level, and at random a narrow passband."""
        hz = self.bank.centres_hz
        is_telephone = self.draw_bernoulli(0.2)
        cutoff_hz = torch.where(
            is_telephone, self.draw_uniform(3300, 4000), self.draw_uniform(4000, 7500)
        )
        attenuation = (hz / cutoff_hz) ** self.draw_uniform(30, 100)
        low_pass = 1 / (1 + (is_telephone | self.draw_bernoulli(0.1)) * attenuation)
        high_pass = 1 / (1 + self.draw_bernoulli(0.2) * (self.draw_uniform(40, 350) / hz) ** 4)
        return (low_pass * high_pass * db_to_power(self.draw_uniform(-48, -12) - FLOOR_DBFS))[
            :, None
        ]

    def make_programmes(self) -> Programmes:
        has_events = self.draw_bernoulli(self.event_probability)
        events = [
            self.make_event(has_events, self.draw_uniform(-1.5, 3)),
            self.make_event(has_events & self.draw_bernoulli(0.85), self.draw_uniform(4, 7.5)),
        ]
        has_speech = torch.where(has_events, self.draw_bernoulli(0.45), self.draw_bernoulli(0.55))
        has_music = self.draw_bernoulli(0.15) | ~(has_events | has_speech)
        music_db = torch.where(has_events, self.draw_uniform(-20, 0), self.draw_uniform(-6, 6))
        tracks = [
            *events,
            self.make_background("speech", has_speech, self.draw_uniform(-8, 8)),
            self.make_background("music", has_music, music_db),
            self.make_background("ambience", self.draw_bernoulli(0.3), self.draw_uniform(-32, -6)),
        ]
        total, loudest = tracks[0].powers, tracks[0].powers
        for track in tracks[1:]:
            total, loudest = total + track.powers, loudest.maximum(track.powers)
        total = total + self.make_reverberation(total) + self.make_noise_floor() + 1e-12
        step_totals = sum_frames(total, STEP_FRAMES)
        targets, audible_masks = torch.full_like(tracks[0].targets, ABSENT), []
        for track in tracks:
            fractions = sum_frames(track.powers, STEP_FRAMES) / step_totals
            is_audible = dilate_steps(fractions.topk(4).values.mean(dim=2, keepdim=True) > 0.4, 2)
            max_target = torch.where(is_audible, PRESENT, UNKNOWN).byte()
            targets = targets.maximum(track.targets.minimum(max_target))
            audible_masks.append(is_audible[..., 0] & track.is_active)
        # Pauses of up to 0.8 s belong to an event, and the step on each side of it is not scored.
        is_present = ~dilate_steps(~dilate_steps(targets == PRESENT, 2), 2)
        targets = targets.maximum(is_present.byte() + dilate_steps(is_present, 1))

        # A sum of powers lacks the interference between its terms. Noise's fluctuations replace it.
        texture = self.bank.noise_texture
        offsets = self.draw_uniform(0, len(texture) - FRAME_COUNT - 1).long()
        total *= (texture[offsets + self.frame_indices] * (1 - (loudest / total) ** 2).relu()).exp()
        # Some programmes end in digital silence, as the end of a stream does.
        end_step = torch.where(
            self.draw_bernoulli(0.1), self.draw_uniform(20, 46).long(), STEP_COUNT
        )
        is_kept = self.frame_indices < end_step * STEP_FRAMES
        is_kept_step = is_kept[:, ::STEP_FRAMES]
        first, second = audible_masks[:2]
        return Programmes(
            (total * self.draw_channel()).log1p() * is_kept[..., None],
            targets * is_kept_step[..., None],
            torch.stack([event.recording_indices for event in events], dim=1),
            torch.stack([first & ~second, second & ~first], dim=1) & is_kept_step[:, None],
            torch.stack([event.teacher_rows for event in events], dim=1),
        )
