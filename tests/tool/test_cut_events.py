"""Tests `earmark cut` with the labels of sound events."""

from pathlib import Path

import numpy as np
import pytest
from helpers import read_samples, run_earmark, run_earmark_csv, run_expecting_error, run_ffmpeg
from tone_events import RATE_HZ, get_tone_model, write_renamed_tone_model, write_tone_events


@pytest.fixture(autouse=True)
def tone_audio(temporary_working_directory):
    write_tone_events("a.wav")


def run_cut(*arguments, model_path=None):
    """Returns the file, start, end and label of each segment."""
    output = run_earmark("cut --model", model_path or get_tone_model(), *arguments).stdout
    rows = (line.split("\t") for line in output.splitlines())
    return [(path, float(start), float(end), label) for path, start, end, label in rows]


def read_ranges(path, *ranges):
    samples = read_samples(path)
    return np.concatenate(
        [samples[round(start * RATE_HZ):round(end * RATE_HZ)] for start, end in ranges]
    )


def test_overlapping_events_are_merged_and_padded():
    cuts = run_cut("--label high-tone,Low-Tone a.wav")
    assert cuts == [
        ("a-000000750-low-tone.wav", 0.75, 5.25, "low-tone+high-tone"),
        ("a-000006750-high-tone.wav", 6.75, 8.25, "high-tone"),
    ]
    for path, start, end, _ in cuts:
        assert np.array_equal(read_samples(path), read_ranges("a.wav", (start, end)))


@pytest.mark.parametrize("options, expected_ranges", [
    ("--padding 0", [(2, 3), (7, 8)]),
    ("--padding 2", [(0, 10)]),
    ("--padding 0 --min-gap 5", [(2, 8)]),
    ("--padding 0 --min-gap 5 --remove", [(0, 2), (8, 10)]),
    ("--remove", [(0, 1.75), (3.25, 6.75), (8.25, 10)]),
])
def test_joined_file_has_exactly_the_selected_samples(options, expected_ranges):
    cuts = run_cut("--label high-tone --join a.wav", options)
    assert [cut[1:3] for cut in cuts] == expected_ranges
    path = "a-without-high-tone.wav" if "--remove" in options else "a-high-tone.wav"
    assert np.array_equal(read_samples(path), read_ranges("a.wav", *expected_ranges))


def test_events_and_classes_are_cut_together():
    is_selected = np.zeros(10 * RATE_HZ, bool)
    ranges = [(row["start"], row["end"]) for row in run_earmark_csv("label a.wav")
              if row["label"] == "silence"]
    assert ranges
    for start, end in [*ranges, (1.75, 3.25), (6.75, 8.25)]:
        is_selected[round(float(start) * RATE_HZ):round(float(end) * RATE_HZ)] = True
    for options, mask in (("", is_selected), ("--remove", ~is_selected)):
        path = run_cut("--label silence,high-tone --join a.wav", options)[0][0]
        assert np.array_equal(read_samples(path), read_samples("a.wav")[mask])


def test_removing_a_class_writes_the_other_segments():
    rows = run_earmark_csv("label a.wav")
    assert [cut[1:] for cut in run_cut("--label silence --remove a.wav", model_path="default")] == [
        (float(row["start"]), float(row["end"]), row["label"])
        for row in rows if row["label"] != "silence"
    ]


def test_gap_in_the_timestamps_becomes_silence():
    run_ffmpeg("-i a.wav -af asetpts=PTS+2/TB*gte(T\\,6) -c:a pcm_s16le gap.mka")
    cuts = run_cut("--label high-tone --remove --join gap.mka")
    expected_ranges = np.array([(0, 1.75), (3.25, 8.75), (10.25, 12)])
    assert np.array([cut[1:3] for cut in cuts]) == pytest.approx(expected_ranges, abs=0.21)
    assert len(read_samples(cuts[0][0])) / RATE_HZ == pytest.approx(
        sum(end - start for _, start, end, _ in cuts), abs=0.005
    )


def test_users_class_name_precedes_a_builtin_one_and_stays_in_the_output_directory():
    model_path = write_renamed_tone_model("my.model", ["music", "../a, b"])
    assert run_cut("--label music a.wav", model_path=model_path)[0][1:] == (0.75, 5.25, "music")
    cuts = run_cut("a.wav --join --label", Path("../a, b"), model_path=model_path)
    assert cuts[0] == ("a-.._a, b.wav", 1.75, 3.25, "../a, b")


def test_builtin_event_needs_no_other_option():
    write_tone_events("silent.wav", [], seconds=2)
    result = run_earmark("cut --label applause silent.wav")
    assert result.stderr == "earmark: silent.wav: has no segment labelled applause\n"


@pytest.mark.parametrize("options, expected_message", [
    ("--label aplause", "applause, "),
    ("--label music --padding 1", "--padding requires a sound event"),
    ("--label applause --smoothing 1", "--smoothing does not apply"),
])
def test_invalid_options_are_rejected(options, expected_message):
    assert expected_message in run_expecting_error("cut a.wav", options)
