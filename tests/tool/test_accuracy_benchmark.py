"""Tests the accuracy benchmark on recordings whose classes are known."""

import os
from pathlib import Path

import pytest
from helpers import ROOT, SOUNDS, run_command, run_ffmpeg

SPEECH_WAV = SOUNDS / "sounds/en_US_f_Allison/demo-congrats.wav"


def run_benchmark(*arguments, **options):
    script = ROOT / "tests/benchmarks/accuracy.py"
    return run_command(script, "--earmark", os.environ["EARMARK"], *arguments, **options)


def measure_errors(*arguments):
    output = run_benchmark(".", "--programmes", "1", *arguments).stdout
    return {condition: float(error) for condition, error, _ in map(str.split, output.splitlines())}


def write_recordings_with_noise_as_music():
    for label in ("speech", "music", "noise"):
        Path(label).mkdir()
    Path("speech/prompt.wav").symlink_to(SPEECH_WAV)
    for label in ("music", "noise"):
        run_ffmpeg(f"-f lavfi -i anoisesrc=duration=15:color=pink:seed=1 {label}/pink.flac")


def test_benchmark_reports_a_third_as_wrong_when_noise_is_filed_as_music():
    write_recordings_with_noise_as_music()
    Path("noise/cover.jpg").write_text("not audio")
    Path("vad").mkdir()
    run_ffmpeg("-t 3 -i", SPEECH_WAV, "-af adelay=3000 vad/late.wav")
    Path("vad/late.csv").write_text("start,end\n3,6\n")
    errors = measure_errors()
    assert len(errors) == 7 and errors["vad-clean"] < 15
    assert errors["clean"] == pytest.approx(100 / 3, abs=3)
    assert errors["vad-none"] < 1


def test_live_option_scores_the_decisions_in_each_class_condition():
    write_recordings_with_noise_as_music()
    errors = measure_errors("--live")
    live_conditions = {condition for condition in errors if condition.startswith("live-")}
    assert live_conditions == {"live-clean", "live-noisy", "live-over-music", "live-phone"}
    # With no decision parsed, every frame would count as noise, and the error would be 200 / 3.
    assert errors["live-clean"] == pytest.approx(100 / 3, abs=5)


def test_benchmark_names_the_missing_class_directory():
    assert "speech has no audio files" in run_benchmark(".", expected_status=1).stderr
