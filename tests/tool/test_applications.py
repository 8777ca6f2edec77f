"""Tests the examples and pipelines of players, mixers and recorders."""

import os
import re
from pathlib import Path

import numpy as np
import pytest

from helpers import (
    DEMO_LABELS, EXAMPLES, extract_shell_blocks, read_samples, run_command, run_earmark_csv,
    run_ffmpeg, run_ffprobe, run_gst_launch,
)


def get_uri(path):
    return Path(path).resolve().as_uri()


def get_stream_end_times(path):
    packets = run_ffprobe("-show_packets", path)["packets"]
    return {
        kind: max(
            float(packet["pts_time"]) + float(packet.get("duration_time", 0))
            for packet in packets
            if packet["codec_type"] == kind
        )
        for kind in ("audio", "video")
    }


@pytest.mark.parametrize("program", [EXAMPLES / "read-meta.py", os.environ["READ_META"]])
def test_read_meta_prints_the_start_of_each_segment(demo_wav, program):
    lines = [line.split() for line in run_command(program, demo_wav.as_uri()).stdout.splitlines()]
    assert [label for _, label, _ in lines] == DEMO_LABELS
    expected_starts = [float(row["start"]) for row in run_earmark_csv("label", demo_wav)]
    assert [float(start) for start, _, _ in lines] == pytest.approx(expected_starts, abs=0.06)


def test_show_label_changes_the_label_on_the_first_frame_of_the_new_class(demo_wav):
    run_ffmpeg(
        "-f lavfi -i testsrc=size=160x120:rate=10 -t 5 -i", demo_wav,
        "-af apad=pad_dur=2 -t 7 -c:a pcm_s16le a.mkv",
    )
    sink = "fakesink sync=true"
    output = run_command(EXAMPLES / "show-label.py", get_uri("a.mkv"), sink, sink).stdout
    assert output.split()[1::2] == ["speech", "silence"]
    assert float(output.split()[2]) == float(run_earmark_csv("label a.mkv")[1]["start"])


def test_follow_speaker_gives_full_volume_to_each_of_four_speakers_in_turn(demo_wav):
    speaking_order = [3, 1, 4, 2]
    for turn_index, number in enumerate(speaking_order):
        # Each participant also has a faint tone of its own frequency, which shows its volume.
        run_ffmpeg(
            "-t 2 -i", demo_wav, f"-f lavfi -i aevalsrc=0.003*sin(2*PI*{4000 + 1000 * number}*t)",
            f"-filter_complex [0]aresample=48000,adelay={1000 + 3000 * turn_index},apad[speech];"
            f"[speech][1]amix=normalize=0 -t 13 -ar 48000 {number}.wav",
        )
    sink = "audio/x-raw,format=S16LE ! wavenc ! filesink location=mix.wav"
    uris = [get_uri(f"{number}.wav") for number in range(1, 5)]
    output = run_command(EXAMPLES / "follow-speaker.py", sink, *uris).stdout
    assert output.split() == [str(number) for number in speaking_order]
    samples = read_samples("mix.wav") / 32768
    for turn_index, active_number in enumerate(speaking_order):
        start = 72000 + 144000 * turn_index
        amplitudes = np.abs(np.fft.rfft(samples[start:start + 48000])) / 24000
        assert amplitudes[5000:8001:1000] == pytest.approx(
            [0.003 if number == active_number else 0.0003 for number in range(1, 5)], rel=0.1
        )


def test_record_speech_video_keeps_equal_durations_of_audio_and_video(demo_mp4):
    run_command(EXAMPLES / "record-speech-video.sh", demo_mp4.as_uri(), "a.mkv")
    rows = [row for row in run_earmark_csv("vad", demo_mp4) if row["label"] == "speech"]
    speech_seconds = sum(float(row["end"]) - float(row["start"]) for row in rows)
    end_times = get_stream_end_times("a.mkv")
    assert speech_seconds < end_times["audio"] < speech_seconds + 3
    assert end_times["video"] == pytest.approx(end_times["audio"], abs=0.11)


def test_record_speech_video_rejects_an_input_without_video(demo_wav):
    script = EXAMPLES / "record-speech-video.sh"
    assert '"video #' in run_command(script, demo_wav.as_uri(), "a.mkv", expected_status=1).stderr


def test_labelgate_cuts_h264_with_b_frames_into_frames_that_decode_unchanged(demo_wav):
    run_ffmpeg(
        "-f lavfi -i testsrc=size=160x120:rate=25 -i", demo_wav,
        "-shortest -c:v libx264 -g 20 -bf 3 -pix_fmt yuv420p in.mp4",
    )
    run_gst_launch(
        "filesrc location=in.mp4 ! qtdemux name=in in.audio_0 ! queue ! decodebin ! vad"
        " ! labelgate name=gate ! audioconvert ! avenc_aac ! mp4mux name=muxer"
        " ! filesink location=out.mp4 in.video_0 ! queue ! gate.sink_0 gate.src_0 ! muxer.video_0"
    )
    input_hashes, output_hashes = (
        re.findall(r"\b[0-9a-f]{32}$", run_ffmpeg("-i", path, "-an -vsync 0 -f framemd5 -"), re.M)
        for path in ("in.mp4", "out.mp4")
    )
    frame_indices = [input_hashes.index(frame_hash) for frame_hash in output_hashes]
    assert frame_indices == sorted(frame_indices) and 375 < len(frame_indices) < 475
    # The second utterance starts at 34.2 s, and the key frame before its pre-roll is at 33.6 s.
    assert frame_indices[np.argmax(np.diff(frame_indices)) + 1] == 33.6 * 25
    end_times = get_stream_end_times("out.mp4")
    assert end_times["video"] == pytest.approx(end_times["audio"], abs=0.3)


def test_labelgate_starts_a_file_for_each_utterance(demo_mp4):
    Path("talk.mp4").symlink_to(demo_mp4)
    run_command("sh", "-ec", extract_shell_blocks("docs/elements/labelgate.md")[1])
    paths = sorted(Path().glob("utterance*.webm"))
    assert len(paths) == 2
    for path in paths:
        assert run_ffprobe("-select_streams v -show_packets", path)["packets"][0]["flags"][0] == "K"
        end_times = get_stream_end_times(path)
        assert end_times["video"] == pytest.approx(end_times["audio"], abs=0.11)
        assert {row["label"] for row in run_earmark_csv("label", path)} >= {"speech"}


def test_gst_launch_shows_the_toc(demo_wav):
    output = run_gst_launch(
        f"--toc filesrc location={demo_wav} ! wavparse ! audioclassifier post-toc=true ! fakesink"
    ).stdout
    assert re.findall(r"title: (\S+)", output) == DEMO_LABELS
