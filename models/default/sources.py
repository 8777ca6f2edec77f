"""Builds and caches the source pools for mixing: the corpus, and audio derived from it."""

import argparse
import pickle
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

import pitch_shift
import synthetic
from annotation import MIN_PAUSE_STEPS, annotate_speech
from corpus import (
    RATE, STEP_SAMPLES, Audio, Mask, Pool, Random, Recording, compute_rms, db_to_gain,
    fill_short_gaps, find_true_ranges, map_in_parallel, normalise_rms, read_corpus,
)
from manifest import KINDS_BY_CLASS_DIRECTORY, MODELS_DIRECTORY, read_csv
from teachers import Teachers

DERIVED_SAMPLE_COUNT = 15 * RATE


def concatenate_speech(
    rng: Random,
    speech: Pool,
    sample_count: int,
    max_pause_steps: int,
    long_pause_probability: float = 0,
) -> tuple[Audio, Mask]:
    """Returns random phrases at unit active speech level, and their activity mask per step.

    Pauses are shortened to at most `max_pause_steps`. Each is then extended by 0.3 to 3 s of
    silence with probability `long_pause_probability`.
    """
    parts: list[Audio] = []
    activity_masks: list[Mask] = []
    while sum(map(len, parts)) < sample_count + RATE:
        recording = speech.draw_recording(rng)
        assert recording.active is not None
        phrases = find_true_ranges(recording.active)
        first_phrase = int(rng.integers(max(1, len(phrases) - 2)))
        scale = 0.0
        for index in range(first_phrase, len(phrases)):
            start, end = phrases[index]
            previous_end = phrases[index - 1][1] if index else 0
            next_start = phrases[index + 1][0] if index + 1 < len(phrases) else recording.step_count
            margin = int(rng.integers(max_pause_steps // 4, max_pause_steps // 2 + 1))
            padded_start = max(start - margin, (previous_end + start) // 2)
            padded_end = min(end + margin, (end + next_start) // 2)
            normalising_gain = 1 / compute_rms(recording.get_audio(start, end))
            scale = (
                float(np.clip(scale, normalising_gain / 2, normalising_gain * 1.4))
                if scale
                else normalising_gain
            )
            pause_steps = int(rng.integers(15, 150)) if rng.random() < long_pause_probability else 0
            parts += [
                np.zeros(pause_steps * STEP_SAMPLES, np.float32),
                scale * recording.get_audio(padded_start, padded_end),
            ]
            activity_masks += [
                np.zeros(pause_steps, bool),
                recording.active[padded_start:padded_end],
            ]
            if sum(map(len, parts)) >= sample_count + RATE or rng.random() < 0.08:
                break
    active = fill_short_gaps(np.concatenate(activity_masks), MIN_PAUSE_STEPS)
    skipped_steps = int(rng.choice([0, rng.integers(RATE // STEP_SAMPLES)]))
    return (
        np.concatenate(parts)[skipped_steps * STEP_SAMPLES :][:sample_count],
        active[skipped_steps:][: sample_count // STEP_SAMPLES + 1],
    )


def make_babble(rng: Random, sample_count: int, speech: Pool) -> Audio:
    talker_count = int(np.exp(rng.uniform(np.log(6), np.log(30))))
    talker_signals = [
        db_to_gain(rng.normal(0, 2)) * concatenate_speech(rng, speech, sample_count, 30)[0]
        for _ in range(talker_count)
    ]
    return normalise_rms(np.sum(talker_signals, axis=0))


def transform_speech(
    transform: Callable[[Random, Audio], Audio], speech: Pool, rng: Random
) -> Recording:
    audio, active = concatenate_speech(rng, speech, DERIVED_SAMPLE_COUNT, 30)
    return Recording.from_audio("", transform(rng, audio), active[: len(audio) // STEP_SAMPLES])


def make_sung_recording(speech: Pool, rng: Random) -> Recording:
    phrases = concatenate_speech(rng, speech, 10 * RATE, 24)[0]
    audio = pitch_shift.synthesise_singing(rng, phrases)
    return Recording.from_audio("", audio) if len(audio) else make_sung_recording(speech, rng)


def make_generated_recording(
    generators: list[Callable[[Random, int], Audio]], rng: Random
) -> Recording:
    generate_audio = generators[rng.integers(len(generators))]
    return Recording.from_audio("", generate_audio(rng, DERIVED_SAMPLE_COUNT))


@dataclass
class Sources:
    pools: dict[str, Pool]  # By kind: those of the manifest, and those derived in build().
    rooms: list[Audio]

    @staticmethod
    def build(
        root: Path, manifest_rows: list[dict[str, str]], teachers: Teachers, seed: int
    ) -> "Sources":
        recordings = read_corpus(root, manifest_rows)
        rooms = [normalise_rms(room.get_audio()[: 3 * RATE]) for room in recordings.pop("room", [])]
        rooms = [room[int(np.abs(room).argmax()) :] for room in rooms]
        rng = np.random.default_rng(seed)
        rooms += [synthetic.make_room_response(rng) for _ in range(150)]
        for kind in set(KINDS_BY_CLASS_DIRECTORY["train/speech"]) & set(recordings):
            recordings[kind] = annotate_speech(recordings[kind], kind, teachers)
        # If a kind has no recordings, as may happen in the validation split, use its whole class.
        pools = {
            kind: Pool(recordings.get(kind) or (r for k in kinds for r in recordings.get(k, [])))
            for directory, kinds in KINDS_BY_CLASS_DIRECTORY.items()
            if directory.startswith("train/")
            for kind in kinds
        }
        speech = pools["speech"]
        babble_generator = partial(make_babble, speech=speech)
        derived_kinds: dict[str, tuple[float, Callable[[Random], Recording]]] = {
            "repitched": (0.2, partial(transform_speech, pitch_shift.shift_pitch, speech)),
            "high-formant": (0.2, partial(transform_speech, pitch_shift.shift_formants, speech)),
            "whispered": (0.2, partial(transform_speech, pitch_shift.synthesise_whisper, speech)),
            "sung": (0.4, partial(make_sung_recording, speech)),
            "babble": (0.2, partial(make_generated_recording, [babble_generator])),
            "generated": (0.8, partial(make_generated_recording, list(synthetic.NOISE_GENERATORS))),
            "beat": (0.2, partial(make_generated_recording, [synthetic.make_drum_pattern])),
        }
        for index, (kind, (count_ratio, make_recording)) in enumerate(derived_kinds.items()):
            pools[kind] = Pool(
                map_in_parallel(
                    lambda i: make_recording(np.random.default_rng([seed, index, i])),
                    int(count_ratio * len(speech.recordings)) + 1,
                )
            )
        return Sources(pools, rooms)


def add_source_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", type=Path, help="the output directory of download.py")
    parser.add_argument("--manifest", type=Path, default=MODELS_DIRECTORY / "sources.csv")
    parser.add_argument("--work", type=Path, default=Path("build-default"), help="cache directory")
    parser.add_argument("--seed", type=int, default=2008)


def load_sources(args: argparse.Namespace, split: str, teachers: Teachers) -> Sources:
    """Returns the sources of the manifest's rows whose `split` column is `split`."""
    rows = [row for row in read_csv(args.manifest) if row["split"] == split]
    rows = [row for row in rows if not row["directory"].startswith("events/")]
    # Each split has a seed of its own, so that their generated audio differs.
    seed = args.seed + (split != "train")
    selection = [(row["directory"], row["kind"], row["revision"], row["minutes"]) for row in rows]
    cache_path = args.work / f"{split}-{zlib.crc32(repr((selection, seed)).encode()):08x}.pickle"
    if not cache_path.exists():
        args.work.mkdir(parents=True, exist_ok=True)
        with cache_path.with_suffix(".partial").open("wb") as file:
            pickle.dump(Sources.build(args.corpus, rows, teachers, seed), file)
        cache_path.with_suffix(".partial").rename(cache_path)
    with cache_path.open("rb") as cache_file:
        sources: Sources = pickle.load(cache_file)
    return sources
