#!/usr/bin/python3
"""Scores noisereduce and sceneswitch on real audio: hearing_aid.py CLEAN_SPEECH SPEECH MUSIC NOISE

Each argument is a directory of recordings.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

RATE = 16000
REDUCERS = [
    "noisereduce",
    "vad ! noisereduce",
    "noisereduce delay=32000000",
    "noisereduce method=power",
    "noisereduce method=magnitude",
    "audioconvert ! webrtcdsp echo-cancel=false gain-control=false high-pass-filter=false",
]
SCENES = ["speech-in-quiet", "speech-in-noise", "music", "noise"]
generator = np.random.default_rng(1)


def load_recordings(directory, min_seconds):
    paths = sorted(path for path in Path(directory).rglob("*") if path.suffix in (".opus", ".wav"))
    recordings = (soundfile.read(path) for path in paths)
    return [x / x.std() for x, rate in recordings if rate == RATE and len(x) >= min_seconds * RATE]


def run_pipeline(chain, audio):
    """Runs `audio` through `chain`. Returns the output samples and the bus message log."""
    with tempfile.TemporaryDirectory() as directory:
        soundfile.write(f"{directory}/in.wav", audio, RATE)
        pipeline = (f"filesrc location={directory}/in.wav ! wavparse ! {chain} ! wavenc"
                    f" ! filesink location={directory}/out.wav")
        log = subprocess.check_output(["gst-launch-1.0", "-m", *pipeline.split()], timeout=300)
        return soundfile.read(f"{directory}/out.wav")[0], log.decode()


def compute_sdr(output, speech, is_scale_invariant=True):
    """Returns the signal-to-distortion ratio in dB, after alignment by cross-correlation."""
    output = np.r_[output, np.zeros(RATE)]
    lag = signal.correlate(output[: len(speech) + 800], speech, "valid").argmax()
    output = output[lag : lag + len(speech)]
    target = speech * (output @ speech / (speech @ speech) if is_scale_invariant else 1)
    return 10 * np.log10(target @ target / ((output - target) @ (output - target)))


def compute_level_deviation_db(noise):
    """Returns the standard deviation of the level of `noise` over 0.1 s frames, in dB."""
    power = (noise[: len(noise) // 1600 * 1600].reshape(-1, 1600) ** 2).mean(axis=1)
    return np.std(10 * np.log10(power + 1e-12))


def score_reducers(speech_signals, noises):
    sample_count = 8 * RATE
    speech_signals = [
        speech_signals[i][:sample_count] for i in generator.permutation(len(speech_signals))[:40]
    ]
    stationary_noises = [
        np.resize(noise, sample_count)
        for noise in noises
        if compute_level_deviation_db(noise[:sample_count]) < 2
    ]
    babble = [
        sum(np.roll(speech_signals[(i + k) % 40], 9000 * k) for k in range(1, 9)) for i in range(40)
    ]
    print(
        f"SI-SDR gained at 5 dB in {len(stationary_noises)} stationary noises and babble;"
        " SDR of clean speech"
    )
    for chain in REDUCERS:
        scores = []
        for speech, noise, babble_noise in zip(speech_signals, stationary_noises * 40, babble):
            speech = 0.04 * speech / speech.std()
            mixes = [
                speech + x * speech.std() / x.std() * 10 ** (-5 / 20) for x in (noise, babble_noise)
            ]
            gains = [
                compute_sdr(run_pipeline(chain, mix)[0], speech) - compute_sdr(mix, speech)
                for mix in mixes
            ]
            scores.append([
                *gains,
                compute_sdr(run_pipeline(chain, speech)[0], speech, is_scale_invariant=False),
            ])
        means, min_clean_sdr = np.mean(scores, axis=0), np.min(scores, axis=0)[2]
        print("{:32.32} {:5.2f} {:5.2f} {:5.1f}, min {:.1f}".format(chain, *means, min_clean_sdr))


def score_stereo(speech_signals, noises):
    """Prints the SI-SDR of a clean channel, and the error in a panned source's level difference."""
    sample_count, right_gain = 8 * RATE, 10 ** (-10 / 20)
    noises = [0.04 * x[:sample_count] / x[:sample_count].std() * 10 ** (-5 / 20)
              for x in noises if len(x) >= sample_count]
    scores = []
    for speech, noise in zip(speech_signals[:20], noises[:: max(len(noises) // 20, 1)]):
        speech = 0.04 * speech[:sample_count] / speech[:sample_count].std()

        def reduce_noise(*channels):
            return run_pipeline("noisereduce", np.stack(channels, axis=1))[0].T

        def measure_level_error_db(right_noise):
            left, right = reduce_noise(speech + noise, right_gain * speech + right_noise)
            return abs(20 * np.log10((right @ speech) / (left @ speech) / right_gain))

        scores.append([
            compute_sdr(reduce_noise(speech), speech),
            compute_sdr(reduce_noise(speech, noise)[0], speech),
            compute_sdr(reduce_noise(speech, speech + noise)[0], speech),
            measure_level_error_db(noise),
            measure_level_error_db(np.roll(noise, 3 * RATE)),
        ])
    print(
        "SI-SDR of clean speech: {:.1f} alone, {:.1f} beside noise, {:.1f} beside its noisy copy\n"
        "Level difference error: {:.2f} dB in correlated noise, {:.2f} dB in diffuse noise".format(
            *np.mean(scores, axis=0)
        )
    )


def make_scene(name, sample_count, clean, speech, music, noises):
    def concatenate_random(recordings):
        return np.concatenate(
            [recordings[i] for i in generator.integers(len(recordings), size=15)]
        )[:sample_count]

    noise = np.resize(noises[generator.integers(len(noises))], sample_count)
    if name == "speech-in-noise":
        return concatenate_random(speech) + noise * 10 ** (-5 / 20)
    return noise if name == "noise" else concatenate_random(music if name == "music" else clean)


def score_switching(seconds, recording_sets, chain="audioclassifier model=scenes ! sceneswitch"):
    reference_classes = [0]
    while len(reference_classes) < 3600 // seconds:
        reference_classes.append((reference_classes[-1] + generator.integers(1, 4)) % 4)
    audio = np.concatenate(
        [make_scene(SCENES[i], seconds * RATE, *recording_sets) for i in reference_classes]
    )
    log = run_pipeline(chain, np.clip(0.03 * audio, -1, 1))[1]
    switches = re.findall(r"sceneswitch, timestamp=\(\w+\)(\d+).*?label=\(\w+\)([a-z-]+)", log)
    expected_classes = np.repeat(reference_classes, 10 * seconds)
    selected_classes = np.full(len(expected_classes), -1)
    false_switch_count = 0
    for time, label in switches:
        selected_classes[int(time) // 10**8 :] = SCENES.index(label)
        false_switch_count += SCENES.index(label) != expected_classes[int(time) // 10**8]
    is_correct = (selected_classes == expected_classes).reshape(len(reference_classes), -1)
    delays = np.where(is_correct.any(axis=1), is_correct.argmax(axis=1) / 10, seconds)
    print(
        f"Scenes of {seconds} s: {is_correct.mean():.1%} correct,"
        f" {false_switch_count / 60:.2f} false switches a minute,"
        f" median delay {np.median(delays)} s, {np.mean(delays <= 3):.0%} within 3 s"
    )
    print(
        *(
            f"{name} {is_correct[np.equal(reference_classes, i)].mean():.0%}"
            for i, name in enumerate(SCENES)
        )
    )


if __name__ == "__main__":
    recording_sets = [
        load_recordings(directory, min_seconds)
        for directory, min_seconds in zip(sys.argv[1:], (8, 4, 4, 4))
    ]
    score_reducers(recording_sets[0], recording_sets[3])
    score_stereo(recording_sets[0], recording_sets[3])
    # Exclude intermittent noises: during their gaps, the label speech-in-noise would be wrong.
    recording_sets[3] = [
        noise for noise in recording_sets[3] if compute_level_deviation_db(noise) < 6
    ]
    for scene_seconds in (20, 60):
        score_switching(scene_seconds, recording_sets)
