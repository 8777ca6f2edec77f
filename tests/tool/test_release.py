"""Tests compatibility with stored models and indexes, the manual page and shell completion."""

import re
import shutil
from pathlib import Path

import pytest
from fixture_audio import write_fixture_audio
from helpers import (
    DEMO_LABELS, ROOT, SOUNDS, parse_csv, predict_labels, run_command, run_earmark, run_earmark_csv,
    run_ffmpeg,
)

FIXTURES = ROOT / "tests/fixtures"


def test_format_1_model_loads_and_predicts_its_classes():
    """The fixture was trained on pink noise and tones. Never regenerate it."""
    run_ffmpeg(
        "-f lavfi -i anoisesrc=d=4:c=pink:r=16000:seed=7 -f lavfi -i sine=700:d=4:r=16000",
        "-lavfi concat=v=0:a=1 a.wav",
    )
    assert predict_labels("--model", FIXTURES / "model-1.safetensors", "a.wav") == ["hiss", "tone"]


def test_format_1_index_is_searchable_before_and_after_merge():
    """The fixture has a speech file, a music file and a file error. Never regenerate it."""
    shutil.copy(FIXTURES / "index-1.db", "old.db")
    run_earmark("index --merge old.db --db merged.db")
    speech_wav = SOUNDS / "sounds/en_US_f_Allison/demo-instruct.wav"
    for index_path in ("old.db", "merged.db"):
        *earlier_rows, last_row = run_earmark_csv("search --path demo-instruct --db", index_path)
        assert "speech" in [row["label"] for row in earlier_rows]
        assert float(last_row["end"]) == pytest.approx(speech_wav.stat().st_size / 16000, abs=0.01)
        assert "cold_day" in run_earmark_csv("search --label music --db", index_path)[0]["file"]
        assert "the file is empty" in run_earmark("search --faults --db", index_path).stdout
        assert (
            float(run_earmark_csv(f"search --like {speech_wav}@30-35 --db", index_path)[0]["start"])
            == 30
        )


def assert_matches_frozen_output(csv_text, fixture_name):
    """Times and labels must be equal. Scores may differ by rounding, which depends on the CPU."""
    expected_rows = parse_csv((FIXTURES / fixture_name).read_text())
    for actual, expected in zip(parse_csv(csv_text), expected_rows, strict=True):
        assert list(actual) == list(expected)
        for column, value in expected.items():
            if column in ("start", "end", "label", "file"):
                assert actual[column] == value
            else:
                assert float(actual[column]) == pytest.approx(float(value), abs=0.005)


@pytest.mark.parametrize("option, output", [("--format csv", "labels"), ("--scores", "scores")])
def test_format_1_model_with_embedded_network_gives_frozen_output(option, output):
    """Version 0.2.0 trained it with the default recipe. Never regenerate it."""
    write_fixture_audio("a.wav")
    result = run_earmark("label a.wav --model", FIXTURES / "model-1-network.safetensors", option)
    assert_matches_frozen_output(result.stdout, f"model-1-network.{output}.csv")


def test_format_1_event_model_gives_frozen_output():
    """The fixture is a small network with random weights. Never regenerate it."""
    write_fixture_audio("a.wav")
    result = run_earmark("events --scores a.wav --model", FIXTURES / "model-1-events.safetensors")
    assert_matches_frozen_output(result.stdout, "model-1-events.scores.csv")


@pytest.mark.parametrize(
    "index_name, option, output",
    [("index-1-sketches", "", "segments"), ("index-1-sketches", "--like b.wav", "like"),
     ("index-3", "", "segments"), ("index-3", "--like b.wav", "like"),
     ("index-3", "--events", "events")],
)
def test_stored_index_gives_frozen_output(index_name, option, output):
    """Each is an index of the fixture audio. Never regenerate them."""
    write_fixture_audio("a.wav")
    run_ffmpeg("-ss 2 -t 6 -i a.wav b.wav")
    shutil.copy(FIXTURES / f"{index_name}.db", "old.db")
    result = run_earmark("search --db old.db --format csv --limit 4", option)
    assert_matches_frozen_output(result.stdout, f"{index_name}.{output}.csv")


def test_manual_page_lists_every_subcommand_and_option():
    Path("earmark.1").write_text(run_earmark("--manual").stdout)
    page = run_command("groff", "-man", "-Tascii", "-ww", "-P-cbou", "-rLL=300n", "earmark.1")
    assert page.stderr == ""
    subcommands = re.findall(r"^  ([a-z]+)  ", run_earmark("--help").stdout, re.M)
    assert len(subcommands) == 16
    for subcommand in subcommands:
        section = re.search(rf"^   {subcommand}\n(.*?)^(   )?\S", page.stdout, re.M | re.S)[1]
        options = re.findall(r"^  (--[a-z-]+)", run_earmark(subcommand, "--help").stdout, re.M)
        assert options or subcommand == "info"
        assert set(options) <= set(re.findall(r"--[a-z-]+", section)), subcommand


@pytest.mark.parametrize(
    "line, expected",
    [("se", "segment search"), ("vad --min-", "--min-speech --min-pause"),
     ("search --format m", "m3u"), ("label tal", "")],
)
def test_bash_completion_lists_subcommands_options_and_values(line, expected):
    script = (f"{run_earmark('--completion').stdout}\nCOMP_WORDS=(earmark {line})"
              f"; COMP_CWORD={len(line.split())}; _earmark; echo ${{COMPREPLY[*]}}")
    assert run_command("bash", "-c", script).stdout.strip() == expected


def test_migration_guide_python_example_prints_segments(demo_wav):
    Path("talk.ogg").symlink_to(demo_wav)
    script = re.search(r"```python\n(.*?)```", (ROOT / "docs/migrating.md").read_text(), re.S)[1]
    assert run_command("/usr/bin/python3", "-c", script).stdout.split()[2::3] == DEMO_LABELS
