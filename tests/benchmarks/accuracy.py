#!/usr/bin/python3
"""Measures a model's error on programmes that are mixed from your own recordings.

RECORDINGS has the subdirectories speech/, music/ and noise/, with audio files in any format. Each
directory of files is a collection, and all the collections of a class count alike. An optional
vad/ has recordings with their speech intervals in NAME.csv (start,end). docs/accuracy.md defines
the conditions and the error. The live rows need the plugin on GST_PLUGIN_PATH.
"""

import argparse
import csv
import functools
import mimetypes
import os
import re
import subprocess
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from scipy import fft, ndimage
from scipy.io import wavfile

RATE = 16000
FRAME_SAMPLES = 160
FRAMES_PER_SECOND = RATE // FRAME_SAMPLES
CLASSES = ("speech", "music", "noise")
COLLAR_FRAMES = 50
MAX_PAUSE_FRAMES = 200
DECISION_PATTERN = re.compile(
    r": audioclassifier,.*? timestamp=\(guint64\)(\d+).*? label=\(string\)([\w-]+)")


@functools.lru_cache(maxsize=100)
def read_audio(path):
    command = ["ffmpeg", "-nostdin", "-v", "error", "-i", f"file:{path}", "-ac", "1", "-ar",
               str(RATE), "-f", "f32le", "-"]
    result = subprocess.run(command, capture_output=True)
    if result.returncode:
        raise SystemExit(f"cannot decode {path}: {result.stderr.decode(errors='replace').strip()}")
    samples = np.frombuffer(result.stdout, np.float32)
    return samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES]


def list_audio_files(directory):
    return sorted(Path(parent, name) for parent, _, names in os.walk(directory, followlinks=True)
                  for name in names if name[0] != "."
                  and (mimetypes.guess_type(name)[0] or "").startswith(("audio/", "video/")))


def scale_to_db(audio, level_db=0):
    return audio * (10 ** (level_db / 20) / (np.std(audio) + 1e-9))


def filter_telephone(audio):
    """Applies mu-law quantisation, and passes 300 to 3400 Hz."""
    codes = np.round(127 * np.log1p(255 * np.abs(audio).clip(max=1)) / np.log(256))
    spectrum = fft.rfft(np.copysign(256 ** (codes / 127) - 1, audio) / 255)
    gains = np.interp(fft.rfftfreq(len(audio), 1 / RATE), [200, 300, 3400, 3700], [0, 1, 1, 0])
    return fft.irfft(spectrum * gains, len(audio))


class ExcerptSampler:
    def __init__(self, root, rng):
        self.rng = rng
        self.collections = {}
        for label in CLASSES:
            paths_by_directory = defaultdict(list)
            for path in list_audio_files(root / label):
                paths_by_directory[path.parent].append(path)
            if not paths_by_directory:
                raise SystemExit(f"{root / label} has no audio files")
            self.collections[label] = list(paths_by_directory.values())

    def draw_excerpt(self, label, max_sample_count):
        """Returns a part of one recording, at 0 dB. It is shorter if the recording is."""
        for _ in range(200):
            paths = self.collections[label][self.rng.integers(len(self.collections[label]))]
            audio = read_audio(paths[self.rng.integers(len(paths))])
            start = self.rng.integers(max(len(audio) - max_sample_count, 0) + 1)
            excerpt = audio[start : start + max_sample_count]
            if len(excerpt) >= 3 * RATE and np.std(excerpt) > 1e-4:
                return scale_to_db(excerpt)
        raise SystemExit(f"{label}/ has too few audible recordings of 3 s or more")

    def draw_background(self, label, sample_count):
        background = np.zeros(0)
        while len(background) < sample_count:
            background = np.append(background, self.draw_excerpt(label, 15 * RATE))
        return background[:sample_count]


def label_excerpt(excerpt, label):
    """Returns `label` for each scored frame, and "" for the collars and the long pauses."""
    frame_powers = np.square(excerpt).reshape(-1, FRAME_SAMPLES).mean(axis=1)
    is_scored = ndimage.uniform_filter1d(frame_powers, 30) > 0.01
    is_scored[:COLLAR_FRAMES] = is_scored[-COLLAR_FRAMES:] = False
    return np.where(is_scored, label, "")


def make_programme(sampler):
    """Yields the condition, the audio and each frame's label, for each version of a programme."""
    rng = sampler.rng
    parts, labels, label = defaultdict(list), [], None
    programme_db = rng.uniform(-34, -20)
    while sum(map(len, labels)) < 100 * FRAMES_PER_SECOND:
        label = rng.choice([other for other in CLASSES if other != label])
        excerpt = sampler.draw_excerpt(label, rng.integers(600, 1400) * FRAME_SAMPLES)
        labels.append(label_excerpt(excerpt, label))
        noise = sampler.draw_background("noise", len(excerpt)) * (label != "noise")
        music = sampler.draw_background("music", len(excerpt)) * (label == "speech")
        versions = {("clean", 0): excerpt, ("over-music", 0): excerpt + scale_to_db(music, -10)}
        versions |= {("noisy", snr): excerpt + scale_to_db(noise, -snr) for snr in range(0, 21, 5)}
        if label != "speech":
            versions["vad-none", 0] = excerpt
        level_db = programme_db + rng.uniform(-5, 5)
        for key, audio in versions.items():
            parts[key].append(scale_to_db(audio, level_db))
    for (condition, _), excerpts in parts.items():
        audio = np.concatenate(excerpts)
        non_speech = np.full(len(audio) // FRAME_SAMPLES, "non-speech")
        yield condition, audio, non_speech if condition == "vad-none" else np.concatenate(labels)
    yield "phone", filter_telephone(np.concatenate(parts["clean", 0])), np.concatenate(labels)


def read_frame_labels(csv_path, frame_count, default_label):
    labels = np.full(frame_count, default_label, dtype=object)
    with csv_path.open(newline="") as file:
        for row in csv.DictReader(file):
            start, end = (round(float(row[key]) * FRAMES_PER_SECOND) for key in ("start", "end"))
            labels[start:end] = row.get("label", "speech")
    return labels


def make_voice_cases(sampler, path):
    audio = read_audio(path)
    labels = read_frame_labels(path.with_suffix(".csv"), len(audio) // FRAME_SAMPLES, "non-speech")
    if "speech" not in labels:
        raise SystemExit(f"{path.with_suffix('.csv')} has no speech interval")
    speech_level = np.std(audio.reshape(-1, FRAME_SAMPLES)[labels == "speech"])
    yield "vad-clean", audio, labels
    for label, snr_db in 3 * [("noise", 5), ("noise", 0), ("music", 5)]:
        background = scale_to_db(sampler.draw_background(label, len(audio)), -snr_db)
        yield "vad-noisy", audio + speech_level * background, labels


def replace_silence(labels):
    """Gives a pause the label before it. A longer silence counts as noise."""
    for (frames,) in ndimage.find_objects(ndimage.label(labels == "silence")[0]):
        is_pause = frames.start > 0 and frames.stop - frames.start < MAX_PAUSE_FRAMES
        labels[frames] = labels[frames.start - 1] if is_pause else "noise"
    return labels


def read_live_labels(wav_path, model, frame_count):
    """Returns the label of audioclassifier's decision for each frame."""
    command = ["gst-launch-1.0", "-m", "filesrc", f"location={wav_path}", "!", "wavparse", "!",
               "audioclassifier", f"model={model}", "!", "fakesink"]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=600)
    labels = np.full(frame_count, "silence", dtype=object)
    for timestamp_ns, label in DECISION_PATTERN.findall(output.stdout):
        labels[int(timestamp_ns) * FRAMES_PER_SECOND // 10**9 :] = label
    return labels


def compute_error(confusions):
    """Returns the mean over the true labels of the per cent of frames that got another label."""
    totals = Counter()
    for (expected, _), frame_count in confusions.items():
        totals[expected] += frame_count
    recalls = [confusions[label, label] / totals[label] for label in totals if label]
    return 100 * (1 - np.mean(recalls))


def measure_errors(cases, args, work_directory):
    """Returns the error for each condition, of the final labels and of the live ones."""
    references = defaultdict(dict)
    for index, (condition, audio, labels) in enumerate(cases):
        wav_path = work_directory / f"{index}.wav"
        wavfile.write(wav_path, RATE, (audio * 32767 / max(np.abs(audio).max(), 1)).astype("i2"))
        references[condition][wav_path] = labels
    confusions = defaultdict(Counter)
    for condition, labels_by_path in references.items():
        subcommand = "vad" if condition.startswith("vad") else "label"
        command = [args.earmark, subcommand, "--model", args.model, "--format", "csv",
                   "--output-dir", work_directory, *labels_by_path]
        # vad refuses a model that has no network. The other conditions are still of use.
        if subprocess.run(command, check=subcommand == "label").returncode:
            continue
        for path, expected in labels_by_path.items():
            results = {condition: read_frame_labels(path.with_suffix(".csv"), len(expected), "")}
            if args.live and subcommand == "label":
                results[f"live-{condition}"] = read_live_labels(path, args.model, len(expected))
            for name, labels in results.items():
                confusions[name].update(zip(expected, replace_silence(labels)))
    return {name: compute_error(counts) for name, counts in confusions.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path, metavar="RECORDINGS")
    parser.add_argument("--earmark", default="earmark", help="the command to run")
    parser.add_argument("--model", default="default")
    parser.add_argument("--programmes", type=int, default=20, help="each is about 100 s")
    parser.add_argument("--live", action="store_true", help="also score the live decisions")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if args.programmes < 1:
        parser.error(f"--programmes is {args.programmes}, expected at least 1")

    sampler = ExcerptSampler(args.recordings, np.random.default_rng(args.seed))
    generators = [make_programme(sampler) for _ in range(args.programmes)]
    generators += [make_voice_cases(sampler, path)
                   for path in list_audio_files(args.recordings / "vad")]
    with tempfile.TemporaryDirectory() as directory:
        cases = (case for generator in generators for case in generator)
        for name, error in sorted(measure_errors(cases, args, Path(directory)).items()):
            print(f"{name:16}{error:5.1f} %")


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        raise SystemExit(str(error))
    except subprocess.CalledProcessError as error:
        raise SystemExit(f"{error.cmd[0]} exited with status {error.returncode}")
