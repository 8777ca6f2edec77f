"""Tests each output format by parsing it with a third-party reader."""

import html
import json
import random
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import soundfile

from helpers import (
    parse_csv, read_samples, run_command, run_earmark, run_earmark_csv, run_ffmpeg, run_ffprobe,
    run_gst_launch,
)

# Each label contains characters that are syntax in at least one format.
SPECIAL_LABELS = [
    "-ve", "'-ve", "'tis", '"open', 'a "b"', "=1,2;3", "<i>&amp;", "{\\an8}\\N", "1 --> 2", "7",
    "NOTE ü 語", "! #", "[CHAPTER]\\",
]
PRAAT_SCRIPT = """
tier_count = Get number of tiers
for tier to tier_count
  interval_count = Get number of intervals: tier
  for index to interval_count
    start = Get start time of interval: tier, index
    stop = Get end time of interval: tier, index
    text$ = Get label of interval: tier, index
    appendInfoLine: start, " ", stop, " ", text$
  endfor
endfor
"""


def read_csv(path):
    """Returns the segments, without the apostrophe that escapes a spreadsheet formula."""
    return [
        (row["start"], row["end"], re.sub(r"^'(?=[' ]*[-=+@])", "", row["label"]))
        for row in parse_csv(path.read_text())
    ]


def read_json_lines(path):
    objects = map(json.loads, path.read_text().splitlines())
    return [(row["start"], row["end"], row["label"]) for row in objects]


def read_subtitles(path):
    packets = run_ffprobe("-show_packets", path)["packets"]
    texts = run_ffmpeg("-i", path, "-map 0 -c copy -f data -")
    segments, offset = [], 0
    for packet in packets:
        text = texts.encode()[offset:offset + int(packet["size"])].decode()
        offset += int(packet["size"])
        label = html.unescape(text) if path.suffix == ".vtt" else text.replace("\u2060", "")
        segments.append((packet["pts"] / 1000, (packet["pts"] + packet["duration"]) / 1000, label))
    return segments


def read_chapters(path):
    """The format has no end times."""
    run_command("mkvmerge", "-o", "a.mka", "--chapter-charset", "UTF-8", "--chapters", path)
    run_command("mkvextract", "a.mka", "chapters", "chapters.xml")
    return [
        (np.dot([3600, 60, 1], np.double(atom.findtext("ChapterTimeStart").split(":"))), 0,
         atom.findtext("ChapterDisplay/ChapterString"))
        for atom in ElementTree.parse("chapters.xml").iter("ChapterAtom")
    ]


def read_ffmpeg_chapters(path):
    return [
        (chapter["start_time"], chapter["end_time"], chapter["tags"]["title"].replace("\u2060", ""))
        for chapter in run_ffprobe("-show_chapters", path)["chapters"]
    ]


def read_text_grid(path):
    Path("list.praat").write_text(f'Read from file: "{path}"{PRAAT_SCRIPT}')
    output = run_command("praat_nogui", "--no-pref-files", "--utf8", "--run", "list.praat").stdout
    intervals = [line.split(" ", 2) for line in output.splitlines()]
    return [interval for interval in intervals if interval[2]]


READERS = {
    "csv": read_csv,
    "jsonl": read_json_lines,
    "audacity": lambda path: [line.split("\t") for line in path.read_text().splitlines()],
    "srt": read_subtitles,
    "vtt": read_subtitles,
    "chapters": read_chapters,
    "ffmetadata": read_ffmpeg_chapters,
    "textgrid": read_text_grid,
}


def write_label_file(format_name, *command):
    run_earmark(*command, "--format", format_name, "--output-dir", format_name)
    (path,) = Path(format_name).iterdir()
    return path.resolve()


def assert_reader_returns(format_name, command, expected):
    def normalise_segments(segments):
        return sorted(
            (
                round(float(start), 3),
                0 if format_name == "chapters" else round(float(end), 3),
                label,
            )
            for start, end, label in segments
        )

    assert normalise_segments(
        READERS[format_name](write_label_file(format_name, *command))
    ) == normalise_segments(expected)


@pytest.fixture(scope="module")
def labelled_tones(tmp_path_factory):
    """A tone for each label, in seeded order. Returns the arguments of `label` and the segments."""
    directory = tmp_path_factory.mktemp("tones")
    generator = random.Random(1)
    segments, tones, start = [], [], 0
    for index, label in enumerate(generator.sample(SPECIAL_LABELS, len(SPECIAL_LABELS))):
        seconds = generator.randint(2, 5)
        tones.append(0.3 * np.sin(2 * np.pi * 300 * (index + 1) * np.arange(0, seconds, 1 / 16000)))
        segments.append((start, start + seconds, label))
        (directory / "classes" / label).mkdir(parents=True)
        soundfile.write(directory / "classes" / label / "a.wav", tones[-1], 16000)
        start += seconds
    soundfile.write(directory / "tones.wav", np.concatenate(tones), 16000)
    run_earmark(
        "train --recipe mfcc-con --pooling mean --classifier distance",
        directory / "classes",
        "--output",
        directory / "model",
    )
    return ["--model", directory / "model", directory / "tones.wav"], segments


@pytest.fixture(scope="module")
def overlap_index(demo_wav, tmp_path_factory):
    """An index of speech that has music under part of it."""
    directory = tmp_path_factory.mktemp("overlap")
    run_ffmpeg(
        "-t 10 -i", demo_wav, "-ss 11 -t 10 -i", demo_wav, "-filter_complex",
        "[0]aloop=2:80000[speech];[1]volume=0.4,adelay=10000[music];[speech][music]amix",
        directory / "mix.wav",
    )
    run_earmark("index --db", directory / "a.db", directory / "mix.wav")
    return directory / "a.db"


@pytest.mark.parametrize("format_name", READERS)
def test_independent_reader_returns_special_labels(labelled_tones, format_name):
    arguments, expected = labelled_tones
    assert_reader_returns(format_name, ["label", *arguments], expected)


@pytest.mark.parametrize("format_name", READERS)
def test_independent_reader_returns_every_overlapping_row(overlap_index, format_name):
    command = ["search --label speech,speech-over-music --db", overlap_index]
    expected = [
        (float(row["start"]), float(row["end"]), row["label"]) for row in run_earmark_csv(*command)
    ]
    assert any(following[0] < previous[1] for previous, following in zip(expected, expected[1:]))
    assert_reader_returns(format_name, command, expected)


def test_ffmetadata_of_command_and_element_gives_the_same_mp4_chapters(labelled_tones):
    arguments, expected = labelled_tones
    _, model_path, audio_path = arguments
    path = write_label_file("ffmetadata", "label", *arguments)
    run_gst_launch(
        f"filesrc location={audio_path} ! wavparse ! audioclassifier model={model_path}"
        " ! audiolabelenc format=ffmetadata ! filesink location=element.txt"
    )
    assert Path("element.txt").read_bytes() == path.read_bytes()
    run_ffmpeg("-i", audio_path, "-i", path, "-map_chapters 1 -c:a alac a.mp4")
    assert [
        (float(start), float(end), label) for start, end, label in read_ffmpeg_chapters("a.mp4")
    ] == expected


@pytest.mark.parametrize("format_name", ["csv", "audacity", "textgrid"])
def test_eval_reads_special_labels_as_the_classes_of_the_model(labelled_tones, format_name):
    arguments, _ = labelled_tones
    write_label_file(format_name, "label", *arguments)
    report = run_earmark("eval --labels", format_name, *arguments).stdout
    for label in SPECIAL_LABELS:  # Precision, recall and F1.
        assert re.search(rf"(?m)^[ \d]*{re.escape(label)} +100.0 +100.0 +100.0", report), report


def validate_rttm(path):
    """-p makes SPKR-INFO lines optional."""
    run_command("sctk", "rttmValidator", "-p", "-i", path)


def test_nist_validator_accepts_special_labels(labelled_tones):
    arguments, segments = labelled_tones
    path = write_label_file("rttm", "label", *arguments)
    validate_rttm(path)
    assert [line.split()[7] for line in path.read_text().splitlines()] == [
        label.replace(" ", "_") for _, _, label in segments
    ]


def test_nist_scorer_counts_only_speech_as_speaker_time(demo_wav):
    path = write_label_file("rttm", "label", demo_wav)
    validate_rttm(path)
    assert [line.split()[6] for line in path.read_text().splitlines() if "NON-SPEECH" in line] == [
        "music", "noise"
    ]
    speech = [row for row in run_earmark_csv("label", demo_wav) if row["label"] == "speech"]
    assert len(speech) == 2
    report = run_command("sctk", "md-eval", "-r", path, "-s", path).stdout
    assert float(re.search(r"SCORED SPEAKER TIME = *([\d.]+)", report)[1]) == pytest.approx(
        sum(float(row["end"]) - float(row["start"]) for row in speech), abs=0.01
    )


def test_audiofeatureenc_npy_and_csv_values_are_equal(demo_wav):
    for format_name in ("npy", "csv"):
        run_gst_launch(
            f"filesrc location={demo_wav} ! decodebin ! auditoryspectrum ! audiofeatureenc"
            f" format={format_name} ! queue ! filesink location=a.{format_name}"
        )
    npy_array = np.load("a.npy")
    assert npy_array.shape == (-(-len(read_samples(demo_wav)) // 80), 121)
    csv_array = np.loadtxt("a.csv", np.float32, delimiter=",", skiprows=1)
    assert np.array_equal(csv_array[:, 1:], npy_array)
    assert np.allclose(csv_array[:, 0], np.arange(len(npy_array)) / 100)
    assert list(parse_csv(Path("a.csv").read_text())[0])[:3] == ["time", "125Hz", "141Hz"]
