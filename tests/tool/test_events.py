"""Tests `earmark events`, and training for it with `earmark train --events`."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from helpers import (
    SOUNDS, parse_csv, read_samples, run_earmark, run_earmark_csv, run_expecting_error, run_ffmpeg,
)
from tone_events import (
    OVERLAPPING_EVENTS, RATE_HZ, get_tone_model, write_samples, write_tone_events,
)

SPEECH = SOUNDS / "sounds/en_US_f_Allison/demo-instruct.wav"


def detect_events(*arguments):
    rows = run_earmark_csv("events", *arguments)
    return [(float(row["start"]), float(row["end"]), row["label"]) for row in rows]


def test_events_overlap_and_are_sorted_by_start():
    path = write_tone_events("a.wav")
    assert detect_events(path, "--model", get_tone_model()) == OVERLAPPING_EVENTS


@pytest.mark.parametrize(
    "options, expected",
    [("--label HIGH-TONE", OVERLAPPING_EVENTS[1:]),
     ("--label high-tone --label low-tone", OVERLAPPING_EVENTS),
     ("--label high-tone --min-gap 5", [(2, 8, "high-tone")]),
     ("--label low-tone --threshold 0.9", [(1.2, 5, "low-tone")]),
     ("--label low-tone --time-origin 1:00", [(61, 65, "low-tone")])],
)
def test_events_options_select_and_shape_rows(options, expected):
    path = write_tone_events("a.wav")
    assert detect_events(path, "--model", get_tone_model(), options) == expected


def test_events_scores_have_a_row_for_each_step():
    path = write_tone_events("a.wav")
    rows = parse_csv(run_earmark("events --scores", path, "--model", get_tone_model()).stdout)
    assert [float(row["end"]) for row in rows] == pytest.approx(np.arange(1, 51) / 5)
    starts = [float(row["start"]) for row in rows if float(row["low-tone"]) > 0.5]
    assert starts == pytest.approx(np.arange(5, 25) / 5)


def test_events_from_a_pipe_announce_each_start():
    audio = write_tone_events("a.wav").read_bytes()
    result = run_earmark("events - --format jsonl --model", get_tone_model(), stdin=audio)
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(row["start"], row["end"]) for row in rows] == [
        (1, None), (2, None), (2, 3), (1, 5), (7, None), (7, 8)
    ]


def test_text_grid_with_no_events_covers_the_recording():
    path = write_tone_events("a.wav", [], seconds=3)
    text = run_earmark("events --format textgrid", path).stdout
    assert set(re.findall(r"xmax = (\S+)", text)) == {"3.000"}
    assert re.findall(r"text = (.*)", text) == ['""']


def test_builtin_model_finds_no_event_in_speech_hiss_or_silence():
    run_ffmpeg("-t 25 -i", SPEECH, "-ar 16000 speech.wav")
    hiss = np.random.default_rng(1).normal(0, 0.002, 5 * RATE_HZ)
    samples = np.concatenate([hiss, read_samples("speech.wav") / 32768, np.zeros(5 * RATE_HZ)])
    assert detect_events(write_samples("a.wav", samples)) == []


@pytest.mark.parametrize(
    "arguments, expected",
    [("events a.wav --label aplause", 'no sound event "aplause"; its classes are: aircraft, '),
     ("events a.wav --model default", "model default: it is a model of classes"),
     ("label a.wav --model events", "model events: it is a model of sound events"),
     ("events a.wav --scores --format srt", "--scores requires csv"),
     ("train --events . --output m --classifier svm", "--classifier cannot be used with --events"),
     ("train --keep-builtin . --output m", "--keep-builtin requires --events"),
     ("train --events . --output m --snr 10", "--snr cannot be used with --events")],
)
def test_invalid_arguments_are_named(arguments, expected):
    write_tone_events("a.wav")
    assert expected in run_expecting_error(arguments)


def make_custom_sound(label, rng):
    """Each call gives a variant of the class, with another pitch, tempo and level."""
    times = np.arange(round(rng.uniform(1.2, 1.8) * RATE_HZ)) / RATE_HZ
    pitch, tempo = rng.uniform(0.9, 1.1, 2)
    if label == "sweep":
        frequencies_hz = pitch * (800 + 2500 * (5 * tempo * times % 1))
        samples = np.sin(2 * np.pi * np.cumsum(frequencies_hz) / RATE_HZ)
    else:
        samples = (2 * (110 * pitch * times % 1) - 1) * (3 * tempo * times % 1 < 0.7)
    return rng.uniform(0.1, 0.3) * samples


def write_custom_programme(path, labels, rng):
    """Writes 3 s of speech before each sound, over hiss. Returns the sounds' times."""
    run_ffmpeg("-i", SPEECH, "-ar 16000 speech.wav")
    speech = read_samples("speech.wav") / 32768
    parts, events = [], []
    for index, label in enumerate(labels):
        parts += [speech[index * 3 * RATE_HZ :][: 3 * RATE_HZ], make_custom_sound(label, rng)]
        end = sum(map(len, parts)) / RATE_HZ
        events.append((end - len(parts[-1]) / RATE_HZ, end, label))
    samples = np.concatenate(parts)
    write_samples(path, samples + rng.normal(0, 0.001, len(samples)))
    return events


def assert_model_finds_new_sounds(labels, rng):
    expected_events = write_custom_programme("new.wav", ["sweep", "buzz", "buzz", "sweep"], rng)
    expected_events = [event for event in expected_events if event[2] in labels]
    events = detect_events("new.wav --model mine.safetensors")
    assert [event[2] for event in events] == [event[2] for event in expected_events]
    for event, expected in zip(events, expected_events):
        assert event[:2] == pytest.approx(expected[:2], abs=0.6)


def write_examples(labels, rng, example_count=5):
    for label in labels:
        for index in range(example_count):
            write_samples(f"sounds/{label}/{index}.wav", make_custom_sound(label, rng))


@pytest.mark.parametrize("labels", [["buzz", "sweep"], ["sweep"]])
def test_five_examples_train_a_class_with_no_negatives(labels):
    rng = np.random.default_rng(1)
    write_examples(labels, rng)
    report = run_earmark("train --events sounds --output mine.safetensors").stdout
    assert re.findall(r"^(\w+): 5 examples\. Expect to find 100%", report, re.M) == labels
    assert f"events      {', '.join(labels)}\n" in run_earmark("info mine.safetensors").stdout
    assert_model_finds_new_sounds(labels, rng)


def test_keep_builtin_adds_the_builtin_classes_with_unchanged_scores():
    write_examples(["buzz", "sweep"], np.random.default_rng(1))
    Path("sounds/sweep").rename("sounds/Siren")
    run_earmark("train --events sounds --output mine.safetensors")
    run_earmark("train --events sounds --keep-builtin --output both.safetensors")
    builtin_rows, custom_rows, rows = (
        parse_csv(run_earmark("events --scores sounds/Siren/0.wav --model", model).stdout)
        for model in ("events", "mine.safetensors", "both.safetensors")
    )
    for builtin_row, custom_row, row in zip(builtin_rows, custom_rows, rows, strict=True):
        del builtin_row["siren"]
        expected = {name: float(value) for name, value in (builtin_row | custom_row).items()}
        assert {name: float(row[name]) for name in row} == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize("option, expects_message", [("", True), ("--keep-builtin", False)])
def test_index_reports_that_a_model_replaces_the_builtin_events(option, expects_message):
    write_examples(["sweep"], np.random.default_rng(1), example_count=2)
    run_earmark("train --events sounds --output mine.safetensors", option)
    run_earmark("index sounds --db a.db --events")
    errors = run_earmark("index sounds --db a.db --event-model mine.safetensors").stderr
    assert errors.count("of the classes of events, such as aircraft") == expects_message


def test_keep_builtin_refuses_too_many_classes_before_reading_audio():
    for index in range(200):
        Path(f"sounds/{index}").mkdir(parents=True)
        Path(f"sounds/{index}/a.wav").write_text("not audio")
    errors = run_expecting_error("train --events sounds --keep-builtin --output m")
    assert re.search(r"200 classes and --keep-builtin adds \d+, but the limit is 200", errors)
    assert "a.wav" not in errors


def test_label_files_train_events_that_may_overlap():
    rng = np.random.default_rng(2)
    events = write_custom_programme("take.wav", ["sweep", "buzz"] * 5, rng)
    events += [(start, end, "any") for start, end, _ in events]
    Path("take.txt").write_text("".join(f"{s:.3f}\t{e:.3f}\t{label}\n" for s, e, label in events))
    report = run_earmark("train --events take.wav --output mine.safetensors").stdout
    assert re.search(r"^any: 10 examples.*optimistic.*\nbuzz: 5 examples", report, re.M)
    rows = detect_events("take.wav --model mine.safetensors --label any")
    assert len(rows) == 10


def test_examples_shorter_than_a_step_are_found():
    rng = np.random.default_rng(5)
    times = np.arange(RATE_HZ // 10) / RATE_HZ
    chirps = [0.2 * np.sin(2 * np.pi * (hz + 9000 * times) * times) for hz in range(900, 1400, 50)]
    for index, chirp in enumerate(chirps[::2]):
        write_samples(f"sounds/chirp/{index}.wav", chirp)
    assert "5 of 5" in run_earmark("train --events sounds --output mine.safetensors").stdout
    samples = rng.normal(0, 0.001, 18 * RATE_HZ)
    starts = [2 + 3.04 * index for index in range(5)]
    for start, chirp in zip(starts, chirps[1::2]):
        samples[round(start * RATE_HZ) :][: len(chirp)] += chirp
    events = detect_events(write_samples("a.wav", samples), "--model mine.safetensors")
    assert [event[0] for event in events] == pytest.approx(starts, abs=0.45)


def test_recall_is_low_for_examples_with_nothing_in_common():
    rng = np.random.default_rng(3)
    write_samples("sounds/mixed/0.wav", make_custom_sound("sweep", rng))
    write_samples("sounds/mixed/1.wav", rng.normal(0, 0.1, 2 * RATE_HZ))
    run_ffmpeg("-t 3 -i", SPEECH, "sounds/mixed/2.wav")
    shutil.copy("sounds/mixed/2.wav", "sounds/mixed/copy.wav")
    report = run_earmark("train --events sounds --output mine.safetensors").stdout
    assert report == (
        "mixed: 4 examples. Expect to find 0%: 0 of 4 were found when held out. Give at least 5.\n"
    )


def test_empty_and_silent_classes_are_named():
    write_examples(["sweep"], np.random.default_rng(4), example_count=1)
    Path("sounds/quiet").mkdir()
    command = "train --events sounds --output mine.safetensors"
    assert "sounds/quiet: the class directory has no files" in run_expecting_error(command)
    write_samples("sounds/quiet/a.wav", np.zeros(RATE_HZ))
    errors = run_earmark(command, expected_status=1).stderr
    assert "sounds/quiet/a.wav: the example of quiet is silent" in errors
    assert 'class "quiet" has no example' in errors
    assert not Path("mine.safetensors").exists()
