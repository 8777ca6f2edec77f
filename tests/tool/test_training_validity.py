"""Tests that `train` and `eval` report true figures, on data whose accuracy is known."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from helpers import SOUNDS, run_earmark, run_ffmpeg

RATE_HZ = 16000


@pytest.fixture
def generator() -> np.random.RandomState:
    return np.random.RandomState(1)


def write_noise_files(
    directory: str, file_count: int, seconds: float, generator: np.random.RandomState,
    tilt: float = 0, rms: float = 0.1,
) -> None:
    """Writes white noise filtered by 1 + tilt / z."""
    Path(directory).mkdir(parents=True, exist_ok=True)
    for index in range(file_count):
        noise = generator.normal(0, rms, round(seconds * RATE_HZ) + 1)
        soundfile.write(f"{directory}/{index}.wav", noise[1:] + tilt * noise[:-1], RATE_HZ)


def parse_expected_accuracy(report: str) -> float:
    return float(report.partition("Expect ")[2].partition("%")[0]) / 100


def run_eval(arguments: str) -> dict:
    return json.loads(run_earmark("eval --format json", arguments).stdout)[0]


@pytest.mark.parametrize("short_seconds, file_count", [(4, 15), (0.3, 60)])
def test_train_estimates_chance_for_classes_that_differ_only_in_file_length(
    generator, short_seconds, file_count
):
    write_noise_files("data/short", file_count, short_seconds, generator)
    write_noise_files("data/long", 3, file_count * short_seconds / 3, generator)
    report = run_earmark("train data --output model").stdout
    assert f"shortest class's files: 3 of {file_count + 3} files" in report
    assert parse_expected_accuracy(report) == pytest.approx(0.5, abs=0.17)


def test_saved_model_follows_the_sound_when_file_lengths_are_swapped(generator):
    write_noise_files("data/dull", 12, 0.3, generator, tilt=0.2)
    write_noise_files("data/white", 2, 3, generator)
    write_noise_files("swapped/dull", 1, 40, generator, tilt=0.2)
    write_noise_files("swapped/white", 20, 0.3, generator)
    run_earmark("train data --output model")
    assert run_eval("--model model swapped")["error"] < 0.1


def test_train_estimates_the_recall_of_a_rare_class_that_the_saved_model_has(generator):
    for root, common_count, rare_count in [("data", 80, 5), ("held-out", 20, 20)]:
        write_noise_files(f"{root}/common", common_count, 8, generator)
        write_noise_files(f"{root}/rare", rare_count, 8, generator, tilt=0.02)
    report = run_earmark("train data --recipe mfcc-con --output model").stdout
    expected_recall = float(re.findall(r"\d rare +\S+ +(\S+)", report)[0]) / 100
    recall = run_eval("--model model --smoothing 0 held-out")["classes"]["rare"]["recall"]
    assert recall > 0.6 and recall == pytest.approx(expected_recall, abs=0.2)


def test_train_holds_out_exact_rescaled_and_reencoded_copies_with_their_original(generator):
    for label in "ab":
        write_noise_files(f"data/{label}", 12, 4, generator)
    for path in sorted(Path("data").glob("*/*.wav")):
        if int(path.stem) < 2:
            run_ffmpeg("-i", path, "-ar 22050 -b:a 64k", path.with_suffix(".mp3"))
        elif int(path.stem) < 7:
            soundfile.write(path.with_suffix(".flac"), soundfile.read(path)[0] / 3, RATE_HZ)
        else:
            shutil.copy(path, path.with_name(f"copy-{path.name}"))
    result = run_earmark("train data --recipe mfcc-con --output model")
    assert "held out with its original: 24 of 48 files" in result.stdout and result.stderr == ""
    assert parse_expected_accuracy(result.stdout) == pytest.approx(0.5, abs=0.17)


def test_train_holds_out_mp3_copies_at_8_kbit_per_second_with_their_original():
    prompt = SOUNDS / "sounds/en_US_f_Allison/demo-instruct.wav"
    for index in range(8):
        path = Path(f"data/{'ab'[index % 2]}/{index}.wav")
        path.parent.mkdir(parents=True, exist_ok=True)
        run_ffmpeg(f"-ss {5 * index} -t 5 -i", prompt, path)
        run_ffmpeg("-i", path, "-b:a 8k", path.with_suffix(".mp3"))
    result = run_earmark("train data --recipe mfcc-con --output model")
    assert "held out with its original: 8 of 16 files" in result.stdout and result.stderr == ""


def test_train_names_only_the_recording_that_is_in_two_classes():
    prompts = sorted((SOUNDS / "sounds/en_US_f_Allison/digits").glob("?.wav"))
    for label, paths in [("a", prompts[:5]), ("b", prompts[5:])]:
        Path(f"data/{label}").mkdir(parents=True)
        for path in paths:
            shutil.copy(path, f"data/{label}")
    run_ffmpeg("-i data/a/3.wav -af volume=0.3,adelay=25 -ar 44100 data/b/three.ogg")
    assert run_earmark("train data --recipe mfcc-con --output model").stderr == (
        "earmark: the same audio is in different classes: data/a/3.wav (a), data/b/three.ogg (b)\n"
    )


def test_train_names_and_eval_scores_the_files_under_the_silence_floor(generator):
    write_noise_files("data/white", 2, 4, generator)
    write_noise_files("data/white/quiet", 4, 4, generator, rms=1e-4)
    write_noise_files("data/dull", 2, 4, generator, tilt=1)
    warnings = [
        f"earmark: data/white/quiet/{index}.wav: the whole file is under --silence-floor -70"
        " (at most -80 dBFS)" for index in range(4)
    ]
    result = run_earmark("train data --recipe mfcc-con --output model")
    assert result.stderr.splitlines() == [f"{warning}: not used" for warning in warnings]
    assert "8 clips of white, without 16 under the silence floor" in result.stdout
    result = run_earmark("eval data --model model")
    assert result.stderr.splitlines() == [f"{warning}: scored as an error" for warning in warnings]
    assert "and so wrong: 4 of 8 stretches" in result.stdout
    scores = run_eval("data --model model")
    assert scores["classes"]["white"]["recall"] == pytest.approx(2 / 6)
    assert (scores["stretch_error"], scores["silent_stretches"]) == (4 / 8, 4)
    assert run_eval("data --model model --silence-floor -90")["error"] == 0


def test_eval_reports_pauses_as_unscored_and_silent_segments_as_errors(generator):
    samples = generator.normal(0, 0.1, 10 * RATE_HZ)
    samples[4 * RATE_HZ:] = 0
    soundfile.write("a.wav", samples, RATE_HZ)
    Path("a.txt").write_text("0\t7\tnoise\n7\t9\tspeech\n9\t10\tsilence\n")
    result = run_earmark("eval a.wav --format json")
    assert "1 of 3 labelled segments, the first at 00:00:07.000, is under" in result.stderr
    scores = json.loads(result.stdout)[0]
    assert scores["unscored_seconds"] == pytest.approx(3, abs=0.5)
    assert scores["classes"]["speech"]["seconds"]["silence"] == pytest.approx(2)
    assert scores["classes"]["silence"]["recall"] == 1
