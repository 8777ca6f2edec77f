"""Tests models/default/download.py on a local Git repository of generated tones."""

import csv
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import soundfile

from helpers import ROOT, run_command

SOURCE_RATE_HZ, OUTPUT_RATE_HZ = 22050, 16000


def make_tone(frequency_hz, seconds):
    times = np.arange(round(seconds * SOURCE_RATE_HZ)) / SOURCE_RATE_HZ
    return 0.2 * np.cos(2 * np.pi * frequency_hz * times)


def find_peak_frequency_hz(samples):
    return round(np.argmax(np.abs(np.fft.rfft(samples))) * OUTPUT_RATE_HZ / len(samples))


@pytest.fixture(scope="module")
def default_row(tmp_path_factory):
    """Commits the audio files, and returns a manifest row that selects the music."""
    repository = tmp_path_factory.mktemp("repository")
    signals = {
        "music/Track One.wav": np.concatenate([make_tone(f, 3) for f in (300, 500, 700)]),
        "music/jingle.wav": make_tone(900, 1),
        "music/large.wav": make_tone(1100, 96),  # 4.04 MiB.
        "noise/a.wav": make_tone(400, 1),
        "noise/copy.wav": make_tone(400, 1),
        "noise/silent.wav": np.zeros(SOURCE_RATE_HZ),
        "parts/free-0.wav": make_tone(400, 1),
        "parts/free-1.wav": make_tone(800, 1),
        "parts/proprietary-0.wav": make_tone(600, 1),
        "rooms/hall.wav": np.column_stack([make_tone(400, 1), 3 * make_tone(800, 1)]),
        **{f"speech/{index}.wav": make_tone(200 + 100 * index, 7.8) for index in range(8)},
    }
    for path, signal in signals.items():
        (repository / path).parent.mkdir(exist_ok=True)
        soundfile.write(repository / path, signal, SOURCE_RATE_HZ)
    (repository / "noise/broken.wav").write_text("not audio")
    git = ["git", "-C", repository, "-c", "user.name=Test", "-c", "user.email=test@localhost"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=Add audio"]):
        run_command(*git, *arguments)
    return {
        "directory": "train/music/tones",
        "kind": "instrumental",
        "source": repository,
        "revision": run_command(*git, "rev-parse", "HEAD").stdout.strip(),
        "include": "^music/",
        "exclude": "jingle",
        "credited_only": "",
        "large_files": "",
        "file_seconds": 2,
        "minutes": 10,
        "used_by": "default chu2008",
    }


def run_download(rows, *options, credited_files=(), expected_status=0):
    with open("sources.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    Path("credits.csv").write_text("\n".join(["file", *credited_files]))
    return run_command(
        sys.executable,
        ROOT / "models/default/download.py",
        *"corpus --manifest sources.csv --credits credits.csv --cache cache".split(),
        *options,
        expected_status=expected_status,
    )


def read_collection(directory):
    collection = {}
    for path in sorted(Path("corpus", directory).iterdir()):
        samples, rate_hz = soundfile.read(path)
        assert (rate_hz, samples.ndim) == (OUTPUT_RATE_HZ, 1)
        collection[path.name] = samples
    return collection


def test_each_class_is_selected_and_converted(default_row):
    overrides = [
        dict(),
        dict(directory="train/music/large", large_files="yes"),
        dict(directory="train/noise/all", kind="event", include="^noise/"),
        dict(directory="rooms/all", kind="room", include="^rooms/"),
        dict(directory="train/speech/all", kind="speech", include="^speech/", file_seconds=10),
        dict(directory="train/noise/spread", kind="tonal", include="^speech/", minutes=0.1),
    ]
    result = run_download([default_row | override for override in overrides])

    music = read_collection("train/music/tones")
    assert list(music) == ["track-one.opus"]
    assert len(music["track-one.opus"]) == 2 * OUTPUT_RATE_HZ
    assert find_peak_frequency_hz(music["track-one.opus"]) == 500

    assert list(read_collection("train/music/large")) == ["large.opus", "track-one.opus"]

    assert list(read_collection("train/noise/all")) == ["a.opus"]
    assert "cannot decode noise/broken.wav" in result.stderr

    assert find_peak_frequency_hz(read_collection("rooms/all")["hall.flac"]) == 400

    # Four utterances of 7.8 s, each with a gap of 0.2 s, are the fewest that reach 30 s.
    speech = read_collection("train/speech/all")
    assert {name: round(len(samples) / OUTPUT_RATE_HZ, 1) for name, samples in speech.items()} == {
        "0.opus": 32,
        "4.opus": 32,
    }
    utterances = np.array_split(speech["4.opus"], 4)
    assert list(map(find_peak_frequency_hz, utterances)) == [600, 700, 800, 900]

    # Three excerpts of 2 s make 0.1 min. Of 0 to 7, these have the least fractional part of
    # index * 1.618.
    assert list(read_collection("train/noise/spread")) == ["0.opus", "2.opus", "5.opus"]


def test_credited_only_selects_recordings_joined_from_parts(default_row):
    row = default_row | dict(include=r"^parts/(?P<name>\w+)-\d", credited_only="yes")
    run_download([row], credited_files=["train/music/tones/free.opus"])
    collection = read_collection("train/music/tones")
    assert list(collection) == ["free.opus"]
    parts = np.array_split(collection["free.opus"], 2)
    assert list(map(find_peak_frequency_hz, parts)) == [400, 800]

    result = run_download([row], credited_files=["train/music/tones/x.opus"], expected_status=1)
    assert "credited files are not in the source: x" in result.stderr


def test_output_is_reproducible_and_rebuilt_only_when_its_row_changes(default_row):
    path = Path("corpus/train/music/tones/track-one.opus")
    run_download([default_row])
    expected_content = path.read_bytes()
    shutil.rmtree(path.parent)
    run_download([default_row])
    assert path.read_bytes() == expected_content

    path.write_bytes(b"marker")
    run_download([default_row])
    assert path.read_bytes() == b"marker"

    run_download([default_row | dict(exclude="Track")])
    assert list(read_collection("train/music/tones")) == ["jingle.opus"]


def test_cached_debian_package_is_read_with_its_zip_archives(default_row):
    Path("cache/tones/usr").mkdir(parents=True)
    with zipfile.ZipFile("cache/tones/usr/data.pk3", "w") as archive:
        archive.write(default_row["source"] / "noise/a.wav", "sound/a.wav")
    run_download([default_row | dict(source="debian:tones", revision="", include="pk3/sound/")])
    assert find_peak_frequency_hz(read_collection("train/music/tones")["a.opus"]) == 400


def test_failed_collection_does_not_stop_the_others(default_row):
    rows = [
        default_row | dict(directory="train/music/missing", revision="1" * 40),
        default_row | dict(directory="train/music/empty", include="no such file"),
        default_row | dict(directory="rooms/filtered", kind="room"),
        default_row | dict(directory="train/music/filtered", used_by="default"),
        default_row,
    ]
    result = run_download(rows, "--only", "music", "--used-by", "chu2008", expected_status=1)
    assert "train/music/missing: failed" in result.stderr
    assert "train/music/empty: failed: no usable audio" in result.stderr
    assert result.stdout == "train/music/tones: 1 file, 0.0 min\n"


@pytest.mark.parametrize(
    "column, value",
    dict(directory="rooms/..", kind="crowd", revision="main", include="(", minutes="0").items(),
)
def test_invalid_row_is_reported_with_its_line_and_column(default_row, column, value):
    result = run_download([default_row | {column: value}], expected_status=1)
    assert result.stderr.startswith(f"sources.csv:2: {column} is ")
    assert not Path("corpus").exists()
