"""Tests `earmark label` and `earmark vad`: inputs, track selection, scores and output."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest

from helpers import (
    DEMO_LABELS, SOUNDS, parse_csv, predict_labels, read_samples, run_earmark, run_earmark_csv,
    run_expecting_error, run_ffmpeg, run_gst_launch, start_process,
)


def test_label_finds_demo_classes_and_first_boundary(demo_wav):
    lines = [line.split() for line in run_earmark("label", demo_wav).stdout.splitlines()]
    assert [line[-1] for line in lines] == DEMO_LABELS
    speech_seconds = len(read_samples(SOUNDS / "sounds/en_US_f_Allison/demo-nogo.wav")) / 8000
    assert float(lines[1][0].split(":")[-1]) == pytest.approx(speech_seconds, abs=0.5)


@pytest.mark.parametrize(
    "subcommand", ["label", "label --model chu2008", "vad --method statistical"]
)
def test_csv_segments_are_contiguous_and_cover_the_input(demo_wav, subcommand):
    rows = run_earmark_csv(subcommand, demo_wav)
    assert list(rows[0]) == ["start", "end", "label", "confidence"]
    assert [row["start"] for row in rows] == ["0.000"] + [row["end"] for row in rows[:-1]]
    assert float(rows[-1]["end"]) == pytest.approx(len(read_samples(demo_wav)) / 8000, abs=0.0006)


@pytest.mark.parametrize(
    "encoding_options",
    ["-ar 44100 a.mp3", "-ar 48000 -ac 2 a.opus", "a.flac", "-ar 22050 a.ogg", "a.aiff"],
)
def test_label_gives_the_same_segments_for_each_codec(demo_wav, encoding_options):
    run_ffmpeg("-i", demo_wav, encoding_options)
    rows = run_earmark_csv("label", encoding_options.split()[-1])
    assert [row["label"] for row in rows] == DEMO_LABELS
    for encoded_row, original_row in zip(rows, run_earmark_csv("label", demo_wav), strict=True):
        assert encoded_row["label"] == original_row["label"]
        assert float(encoded_row["end"]) == pytest.approx(float(original_row["end"]), abs=0.45)


def test_label_reads_video_uri_and_standard_input(demo_wav, demo_mp4):
    assert predict_labels(demo_mp4) == DEMO_LABELS
    assert predict_labels(demo_wav.as_uri()) == DEMO_LABELS
    assert predict_labels("-", stdin=demo_wav.read_bytes()) == DEMO_LABELS


def test_label_continues_across_chained_ogg_streams(demo_wav):
    run_ffmpeg("-i", demo_wav, "-t 4 a.ogg")
    run_ffmpeg("-i", demo_wav, "-ss 12 -t 4 -ar 16000 -serial_offset 7 b.ogg")
    rows = run_earmark_csv("label -", stdin=Path("a.ogg").read_bytes() + Path("b.ogg").read_bytes())
    assert [row["label"] for row in rows] == ["speech", "music"]
    assert float(rows[-1]["end"]) == pytest.approx(8, abs=0.1)


def test_label_handles_antiphase_stereo_and_input_shorter_than_a_clip(demo_wav):
    run_ffmpeg("-i", demo_wav, "-af pan=stereo|c0=c0|c1=-1*c0 turned.wav")
    assert predict_labels("turned.wav") == DEMO_LABELS
    run_ffmpeg("-i", demo_wav, "-ss 1 -t 0.05 short.wav")
    assert [row["end"] for row in run_earmark_csv("label --model chu2008 short.wav")] == ["0.050"]


def test_channel_option_labels_one_or_each_channel(stereo_call_wav):
    assert predict_labels("--channel 2", stereo_call_wav) == ["speech"]
    rows = [
        (row["file"], row["label"])
        for row in run_earmark_csv("label --channel each", stereo_call_wav)
    ]
    assert rows == [
        (f"{stereo_call_wav}.channel1", "noise"),
        (f"{stereo_call_wav}.channel2", "speech"),
    ]


def test_track_option_selects_mxf_tracks_and_rejects_a_missing_track(demo_wav):
    run_ffmpeg(
        "-f lavfi -i testsrc=size=160x120:rate=25 -f lavfi -i sine=1000 -i", demo_wav,
        "-map 0 -map 1 -map 2 -t 5 -ar 48000 -c:v mpeg2video a.mxf",
    )
    assert "read the first of 2 audio tracks" in run_earmark("label a.mxf").stderr
    assert predict_labels("--track 2 a.mxf") == ["speech"]
    run_earmark("label --track each --format csv --output-dir out a.mxf")
    first_labels = {
        path.name: parse_csv(path.read_text())[0]["label"] for path in Path("out").iterdir()
    }
    assert first_labels == {"a.track1.csv": "noise", "a.track2.csv": "speech"}
    assert "no audio track 3: it has 2" in run_expecting_error("label --track 3 a.mxf")


def test_inputs_with_the_same_stem_get_distinct_output_names(stereo_call_wav):
    names = ["a/x.wav", "b/x.wav", "b/x-2.wav", "c/X.wav"]
    for name in names:
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copy(stereo_call_wav, name)
    run_earmark("vad --format csv --output-dir new/out", *names)
    assert sorted(os.listdir("new/out")) == ["X-4.csv", "x-2.csv", "x-3.csv", "x.csv"]


def test_csv_escapes_special_characters_in_file_names(stereo_call_wav):
    name = Path(os.fsdecode(b'=1,"a"\n%41#\xff.wav'))
    shutil.copy(stereo_call_wav, name)
    assert run_earmark_csv("label", name, stereo_call_wav)[0]["file"] == "'=1,\"a\"?%41#\ufffd.wav"


@pytest.mark.parametrize("subcommand, steps_per_second", [("label", 5), ("vad", 50)])
def test_scores_sum_to_one_at_each_step(stereo_call_wav, subcommand, steps_per_second):
    rows = parse_csv(run_earmark(subcommand, "--scores --channel 2", stereo_call_wav).stdout)
    assert len(rows) == 5 * steps_per_second
    for row in rows:
        assert sum(map(float, list(row.values())[2:])) == pytest.approx(1, abs=0.001)
    assert sum(float(row["speech"]) > 0.5 for row in rows) > 0.7 * len(rows)


@pytest.mark.parametrize(
    "element, options",
    [
        ("audioclassifier lookahead=2000000000", "label --lookahead 2"),
        ("vad min-pause=500000000", "vad --min-pause 500ms"),
    ],
)
def test_audiolabelenc_csv_equals_command_output(demo_wav, element, options):
    run_gst_launch(
        f"filesrc location={demo_wav} ! decodebin ! {element} ! audiolabelenc format=csv"
        " time-origin=60 ! filesink location=a.csv"
    )
    command_output = run_earmark(options, "--format csv --time-origin 1:00", demo_wav).stdout
    assert Path("a.csv").read_text() == command_output
    assert parse_csv(command_output)[0]["start"] == "60.000"


def test_vad_split_writes_the_exact_samples_of_each_utterance(demo_wav):
    run_ffmpeg("-i", demo_wav, "-ar 16000 talk.wav")
    input_samples = read_samples("talk.wav")
    lines = run_earmark("vad --split parts --max-speech 4 talk.wav").stdout.splitlines()
    assert len(lines) == len(os.listdir("parts")) >= 4
    for path, start_time, end_time in (line.split("\t") for line in lines):
        start_index = round(float(start_time) * 16000)
        utterance = read_samples(path)
        assert len(utterance) == pytest.approx((float(end_time) - float(start_time)) * 16000, abs=8)
        assert len(utterance) <= 4 * 16000
        assert (utterance == input_samples[start_index : start_index + len(utterance)]).all()


def test_vad_split_prints_before_eof_and_exits_cleanly_on_sigint(demo_wav):
    process = start_process(os.environ["EARMARK"], "vad", "--split", "parts", "-")
    signal.alarm(60)
    process.stdin.write(demo_wav.read_bytes()[:-16000])
    process.stdin.flush()
    assert process.stdout.readline().startswith(b"parts/stdin-")
    process.send_signal(signal.SIGINT)
    assert process.wait() == 0
    signal.alarm(0)
    assert min(len(read_samples(path)) for path in Path("parts").iterdir()) > 0


def test_jsonl_from_a_pipe_has_a_start_line_before_each_segment(demo_wav):
    stdin_lines = run_earmark(
        "label --format jsonl -", stdin=demo_wav.read_bytes()
    ).stdout.splitlines()
    assert len(stdin_lines) == 2 * len(DEMO_LABELS)
    assert all('"end":null' in line for line in stdin_lines[::2])
    assert stdin_lines[1::2] == run_earmark("label --format jsonl", demo_wav).stdout.splitlines()


@pytest.mark.parametrize("subcommand", ["label", "vad"])
def test_live_jsonl_is_in_time_order_across_gaps_and_inputs(demo_wav, subcommand):
    run_ffmpeg("-t 16 -i", demo_wav, "-af asetpts=PTS+(3*gte(T\\,4)+5*gte(T\\,13))/TB gaps.mka")
    output = run_earmark(
        subcommand, "--format jsonl --jobs 2 - gaps.mka", stdin=Path("gaps.mka").read_bytes()
    ).stdout
    lines = [json.loads(line) for line in output.splitlines()]
    rows = [(line["start"], line["end"], line["label"]) for line in lines]
    file_rows = rows[[line["file"] for line in lines].index("gaps.mka"):]
    assert sum(end - start > 2.9 and label in ("silence", "non-speech")
               for start, end, label in file_rows) >= 2
    assert rows == [
        (start, written_end, label)
        for start, end, label in file_rows for written_end in (None, end)
    ] + file_rows


def test_time_origin_offsets_score_times(stereo_call_wav):
    assert (
        parse_csv(run_earmark("label --scores --time-origin 1:00", stereo_call_wav).stdout)[0][
            "start"
        ]
        == "60.000"
    )


@pytest.mark.parametrize(
    "model, expected",
    [("scenes", ["speech-in-quiet", "speech-in-noise"]), ("chu2008-8k", ["non-noise", "noise"])],
)
def test_other_builtin_models_detect_noise_onset(demo_wav, model, expected):
    run_ffmpeg("-t 9 -i", demo_wav, "quiet.wav")
    run_ffmpeg("-f lavfi -i anoisesrc=c=pink:a=0.4:r=8000:d=9:seed=1 noise.wav")
    run_ffmpeg("-i quiet.wav -i noise.wav -lavfi amix noisy.wav")
    second_wav = "noisy.wav" if model == "scenes" else "noise.wav"
    run_ffmpeg("-i quiet.wav -i", second_wav, "-lavfi concat=2:0:1 both.wav")
    assert predict_labels("--model", model, "both.wav") == expected
