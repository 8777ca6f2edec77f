"""Tests `earmark experiment` on synthetic corpora."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from helpers import run_earmark, run_expecting_error

RATE_HZ = 16000
TABLE_NAMES = ["6.4", "6.5", "6.6", "6.7", "6.8", "6.9", "cost"]


def write_corpus(root: str, frequencies_hz: dict[str, float]) -> None:
    """Writes four files of 1 s for each class: tones, or white noise if the frequency is 0."""
    generator = np.random.RandomState(1)
    for label, frequency_hz in frequencies_hz.items():
        Path(root, label).mkdir(parents=True)
        for index in range(4):
            phases = 2 * np.pi * (frequency_hz + index) * np.arange(RATE_HZ) / RATE_HZ
            samples = np.sin(phases) if frequency_hz else generator.normal(0, 1, RATE_HZ)
            soundfile.write(f"{root}/{label}/{index}.wav", 0.1 * samples, RATE_HZ)


def test_experiment_prints_every_listed_table_and_the_figures():
    listing = run_earmark("experiment --list").stdout
    assert [line.split()[0] for line in listing.splitlines()] == [*TABLE_NAMES, "all"]
    write_corpus("corpus", {"music": 2000, "noise": 0, "speech": 300})
    tables = run_earmark("experiment --table all --plots figures corpus").stdout
    assert re.findall(r"Table (\S+):", tables) == TABLE_NAMES
    cells = re.findall(r" (\d) (\d) (\d) \|", tables)
    assert [sum(map(int, cell)) for cell in cells] == [2] * 3 * 7  # Two files of each are tested.
    assert "dct-aud" in Path("figures/chu-c45-split.svg").read_text()


def test_experiment_runs_one_table_on_any_classes_with_progress_on_stderr():
    write_corpus("corpus", {"high": 2000, "low": 300})
    write_corpus("swapped", {"high": 300, "low": 2000})
    result = run_earmark("experiment --table 6.9 --test-corpus swapped corpus")
    assert re.findall(r"Table (\S+):", result.stdout) == ["6.9"]
    clean_errors = {
        row.split()[1]: re.findall(r"\| (\S+) /", row) for row in result.stdout.splitlines()[4:6]
    }
    assert clean_errors == {"split": ["0.0"] * 3, "other": ["100.0"] * 3}
    assert re.findall(r"step (\d) of 6", result.stderr) == list("123456")


@pytest.mark.parametrize(
    "arguments, expected_error",
    [
        ("", "CORPUS is required"),
        ("missing", "missing: not a directory"),
        ("corpus/low", "needs a subdirectory for each class"),
        ("single", "low is the only class"),
        ("corpus --table 6.8", "needs a class named noise, but the corpus has only high, low"),
        ("corpus --table 6.9 --plots figures", "--plots requires --table 6.4"),
        ("corpus --test-corpus other", "has the classes low, noise, expected high, low"),
    ],
)
def test_experiment_rejects_bad_arguments_before_it_reads_audio(arguments, expected_error):
    write_corpus("corpus", {"high": 2000, "low": 300})
    write_corpus("other", {"low": 300, "noise": 0})
    write_corpus("single", {"low": 300})
    assert expected_error in run_expecting_error("experiment", arguments)


def test_experiment_lists_the_tables_in_its_error_for_an_unknown_one():
    message = run_expecting_error("experiment --table 6.1 .", expected_status=2)
    assert all(name in message for name in TABLE_NAMES)


def test_experiment_names_unusable_files_and_keeps_copies_in_one_half():
    write_corpus("corpus", {"low": 300, "noise": 0})
    Path("corpus/noise/1.wav").write_text("Not audio.\n" * 10)
    soundfile.write("corpus/noise/2.wav", np.zeros(RATE_HZ), RATE_HZ)
    shutil.copy("corpus/noise/0.wav", "corpus/noise/3.wav")
    errors = run_earmark("experiment corpus", expected_status=1).stderr
    assert "noise/1.wav: not an audio" in errors and "noise/2.wav: not used" in errors
    assert "class noise needs at least 2 audible files that are not copies" in errors
