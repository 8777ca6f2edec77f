"""Tests the label tone through the commands and elements, and through codecs."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import (
    ROOT, SOUNDS, predict_labels, read_samples, run_earmark, run_earmark_csv, run_ffmpeg,
    run_gst_launch,
)

RATE_HZ = 8000


@pytest.fixture(autouse=True)
def call_wav(temporary_working_directory: None) -> None:
    """Writes call.wav: 4 s of speech, busy tone from 4 s to 7.5 s, and speech again."""
    speech, _ = soundfile.read(SOUNDS / "sounds/en_US_f_Allison/demo-instruct.wav", 4 * RATE_HZ,
                               start=RATE_HZ)
    times = np.arange(int(3.5 * RATE_HZ)) / RATE_HZ
    busy_tone = (np.sin(2 * np.pi * 480 * times) + np.sin(2 * np.pi * 620 * times)) / 10
    samples = np.concatenate([speech, busy_tone * (times % 1 < 0.5), speech])
    soundfile.write("call.wav", samples + np.random.RandomState(1).normal(0, 0.002, len(samples)),
                    RATE_HZ)


def assert_has_busy_tone(rows: list[dict[str, str]]) -> None:
    times = [(float(row["start"]), float(row["end"])) for row in rows if row["label"] == "tone"]
    assert times == [pytest.approx((4, 7.5), abs=0.35)]


@pytest.mark.parametrize(
    "encoding", ["-c pcm_mulaw a.wav", "-c libgsm_ms a.wav", "-b:a 12k a.opus", "-b:a 24k a.mp3"]
)
def test_busy_tone_is_one_segment_through_a_codec(encoding: str) -> None:
    run_ffmpeg("-i call.wav", encoding)
    assert_has_busy_tone(run_earmark_csv("label --detail", encoding.split()[-1]))


def test_index_finds_tone_only_if_it_is_named() -> None:
    run_earmark("index call.wav --db a.db")
    rows = run_earmark_csv("search --db a.db --label Tone")
    assert len(rows) == 1
    assert_has_busy_tone(rows)
    other_rows = run_earmark_csv("search --db a.db --label speech-over-music")
    assert "tone" not in [row["label"] for row in other_rows]
    labels = [row["label"] for row in run_earmark_csv("search --db a.db")]
    assert labels == predict_labels("call.wav") and "tone" not in labels
    assert '"tone"' in run_earmark("report --db a.db").stdout


def test_models_own_tone_class_replaces_the_detector_in_an_index() -> None:
    model_path = ROOT / "tests/fixtures/model-1.safetensors"
    run_earmark("index call.wav --db a.db --model", model_path)
    labels = [row["label"] for row in run_earmark_csv("search --db a.db --label hiss,tone,silence")]
    assert labels == predict_labels("call.wav --model", model_path)


def test_cut_and_labelgate_extract_the_tone() -> None:
    run_earmark("cut --label tone --join call.wav")
    run_gst_launch(
        "filesrc location=call.wav ! wavparse ! audioclassifier detail=true lookahead=4000000000"
        " ! labelgate labels=tone pre-roll=0 post-roll=0 "
        " ! wavenc ! filesink location=gated.wav"
    )
    for path in ("call-tone.wav", "gated.wav"):
        assert len(read_samples(path)) / RATE_HZ == pytest.approx(3.5, abs=0.5)


def test_sceneswitch_selects_a_programme_for_tone() -> None:
    messages = run_gst_launch(
        "-m filesrc location=call.wav ! wavparse ! audioclassifier detail=true"
        " ! sceneswitch hold=0 programmes=tone:identity ! fakesink"
    ).stdout
    switches = [line for line in messages.splitlines() if "sceneswitch, " in line]
    assert sum("label=(string)tone" in line for line in switches) == 1


def test_eval_scores_tone_with_detail() -> None:
    os.mkdir("data")
    shutil.copy("call.wav", "data")
    Path("data/call.txt").write_text("4.2\t7.4\ttone\n")
    results = json.loads(run_earmark("eval --detail --snr clean,15 --format json data").stdout)
    assert [result["classes"]["tone"]["recall"] for result in results] == [1, 1]
