#!/usr/bin/env python3
"""Trains the model `scenes`: generates labelled programmes, and runs `earmark train` on them."""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from corpus import RATE, STEP_SAMPLES, Audio, db_to_gain, normalise_rms
from mixtures import MUSIC, NOISE, Mixer
from sources import add_source_arguments, load_sources
from teachers import Teachers

BOUNDARY_MARGIN_SECONDS = 0.5  # Unlabelled at each scene boundary, so no clip spans two scenes.


def make_scene_audio(mixer: Mixer, label: str, sample_count: int) -> Audio:
    if label in ("music", "noise"):
        return mixer.make_non_speech_scene(MUSIC if label == "music" else NOISE, sample_count).audio
    speech = mixer.make_speech(
        sample_count,
        max_pause_steps=mixer.draw_weighted((0.6, 20), (0.4, 40)),
        long_pause_probability=0,
    )[0]
    if label == "speech-in-quiet":
        return speech + mixer.draw_gain(-60, -24) * mixer.make_noise(sample_count)
    background = (
        mixer.make_music(sample_count)
        if mixer.draw_bernoulli(0.2)
        else mixer.make_noise(sample_count)
    )
    return speech + mixer.draw_gain(-13, 2) * background


def write_programme(mixer: Mixer, stem: Path) -> None:
    parts, rows, start = [], ["start,end,label\n"], 0.0
    for label in mixer.rng.permutation(["speech-in-quiet", "speech-in-noise", "music", "noise"]):
        sample_count = STEP_SAMPLES * int(mixer.rng.choice([200, 256, 320, 400]))
        parts.append(
            normalise_rms(make_scene_audio(mixer, label, sample_count))
            * db_to_gain(mixer.rng.normal(0, 4))
        )
        end = start + sample_count / RATE
        rows.append(
            f"{start + BOUNDARY_MARGIN_SECONDS:.2f},{end - BOUNDARY_MARGIN_SECONDS:.2f},{label}\n"
        )
        start = end
    audio = np.clip(mixer.simulate_channel(np.concatenate(parts)), -1, 1)
    soundfile.write(stem.with_suffix(".wav"), audio, RATE)
    stem.with_suffix(".csv").write_text("".join(rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_source_arguments(parser)
    parser.add_argument("--output", default="models/scenes.safetensors")
    args = parser.parse_args()

    sources = load_sources(args, "train", Teachers(args.corpus))
    rng = np.random.default_rng([args.seed, 0, 1])
    with tempfile.TemporaryDirectory() as directory:
        for index in range(1500):
            write_programme(Mixer(sources, rng), Path(directory, str(index)))
        command = [
            os.environ.get("EARMARK", "earmark"), "train", directory, "--output", args.output
        ]
        options = "--classifier mlp --clip-length 1.6 --clip-hop 0.2 --smoothing 4"
        subprocess.run(command + options.split(), check=True)


if __name__ == "__main__":
    main()
