"""Tests the examples, and Earmark's elements in pipelines with standard GStreamer elements."""

import itertools
import json
import os
import re
import signal
import struct
from pathlib import Path

import numpy as np
import pytest

from helpers import (
    DEMO_LABELS, EXAMPLES, ROOT, bind_loopback_socket, extract_shell_blocks, read_samples,
    run_command, run_earmark_csv, run_ffmpeg, run_ffprobe, run_gst_launch, start_process,
)


def test_add_label_track_copies_video_and_audio_and_adds_subtitles(demo_mp4):
    run_command(EXAMPLES / "add-label-track.sh", demo_mp4, "a.mkv")
    assert run_ffmpeg("-i a.mkv -map v -f md5 -") == run_ffmpeg("-i", demo_mp4, "-map v -f md5 -")
    output_hashes, input_hashes = (
        re.findall(r"\b[0-9a-f]{32}\b", run_ffmpeg("-i", path, "-map a -c copy -f framemd5 -"))
        for path in ("a.mkv", demo_mp4)
    )
    assert len(output_hashes) > 1000
    assert output_hashes[1:] == input_hashes[3:]  # qtdemux drops the priming packet and side data.
    cues = run_ffmpeg("-i a.mkv -f srt -").splitlines()[2::4]
    assert [label for label, _ in itertools.groupby(cues)] == DEMO_LABELS


@pytest.mark.parametrize(
    "encoding_options", ["a.ts", "a.ogv", "-c:v mjpeg -strict -2 -c:a eac3 a.mkv"]
)
def test_add_label_track_keeps_every_video_frame(demo_mp4, encoding_options):
    run_ffmpeg("-i", demo_mp4, "-t 3", encoding_options)
    run_command(EXAMPLES / "add-label-track.sh", encoding_options.split()[-1], "out.mkv")
    streams = run_ffprobe("-count_packets -show_streams out.mkv")["streams"]
    video_stream, _, subtitle_stream = streams
    assert (video_stream["nb_read_packets"], subtitle_stream["codec_type"]) == ("30", "subtitle")


@pytest.mark.parametrize(
    "example, encoding_options, missing_stream",
    [
        ("add-label-track", "a.avi", "container"),
        ("add-label-track", "-an a.mp4", "audio"),
        ("burn-labels", "-an a.mp4", "audio"),
    ],
)
def test_video_examples_reject_unsupported_container_or_missing_audio(
    demo_mp4, example, encoding_options, missing_stream
):
    run_ffmpeg("-i", demo_mp4, "-t 1", encoding_options)
    result = run_command(
        EXAMPLES / f"{example}.sh", encoding_options.split()[-1], "out.mkv", expected_status=1
    )
    assert f'no stream matches "{missing_stream}' in result.stderr and not Path("out.mkv").exists()


def test_record_speech_records_every_stream_of_a_chained_ogg(demo_wav):
    for serial in (1, 2):
        run_ffmpeg("-i", demo_wav, f"-t 3 -serial_offset {serial} {serial}.ogg")
    Path("radio.ogg").write_bytes(Path("1.ogg").read_bytes() + Path("2.ogg").read_bytes())
    run_command(EXAMPLES / "record-speech.sh", Path("radio.ogg").resolve().as_uri(), "a.wav")
    assert float(run_ffprobe("-show_format a.wav")["format"]["duration"]) == pytest.approx(
        6, abs=0.3
    )


def test_burn_labels_draws_text_in_the_lower_half_of_frames(demo_wav):
    run_ffmpeg(
        "-f lavfi -i color=black:size=320x240:rate=5 -i", demo_wav, "-t 6 -ar 16000 black.mp4"
    )
    run_command(EXAMPLES / "burn-labels.sh", "black.mp4", "a.mkv")
    run_ffmpeg("-i a.mkv -f rawvideo -pix_fmt gray frames")
    frames = np.fromfile("frames", np.uint8).reshape(-1, 240, 320)
    assert len(frames) == 30
    assert all(frame[120:].max() > 200 > frame[:120].max() for frame in frames[3:])


def test_record_speech_duration_equals_vad_speech_duration(demo_wav):
    run_command(EXAMPLES / "record-speech.sh", demo_wav.as_uri(), "a.wav")
    vad_rows = run_earmark_csv("vad --padding 0.1 --min-pause 0.5", demo_wav)
    seconds = sum(float(r["end"]) - float(r["start"]) for r in vad_rows if r["label"] == "speech")
    assert 10 < seconds < 20
    assert len(read_samples("a.wav")) / 8000 == pytest.approx(seconds, abs=0.002)


def test_duck_music_attenuates_music_and_preserves_speech_onset(demo_wav):
    run_ffmpeg("-ss 12 -t 8 -i", demo_wav, "-t 5 -i", demo_wav, "-lavfi concat=v=0:a=1 radio.wav")
    sink = "wavenc ! filesink location=a.wav"
    run_command(EXAMPLES / "duck-music.py", Path("radio.wav").resolve().as_uri(), sink)
    input_samples, output_samples = read_samples("radio.wav"), read_samples("a.wav")
    assert np.std(output_samples[8000:48000]) / np.std(input_samples[8000:48000]) == pytest.approx(
        0.2, abs=0.01
    )
    assert np.array_equal(output_samples[64000:], input_samples[64000:])


@pytest.mark.parametrize("program", [EXAMPLES / "read-bus.py", os.environ["READ_BUS"]])
def test_read_bus_prints_every_segment_label(demo_wav, program):
    assert run_command(program, demo_wav.as_uri()).stdout.split()[1::2] == DEMO_LABELS


def test_tag_rtp_reports_live_speech_and_silence_after_sender_stops(demo_wav):
    with bind_loopback_socket() as probe:
        port = probe.getsockname()[1]
    signal.alarm(100)
    receiver = start_process(EXAMPLES / "tag-rtp.sh", "127.0.0.1", port)
    sender = start_process(
        *f"gst-launch-1.0 filesrc location={demo_wav} ! wavparse ! opusenc ! rtpopuspay"
        f" ! udpsink host=127.0.0.1 port={port}".split()
    )
    try:
        first_line = json.loads(receiver.stdout.readline())
        assert (first_line["label"], first_line["end"]) == ("speech", None)
        sender.kill()
        while (line := json.loads(receiver.stdout.readline()))["label"] != "silence":
            pass
        assert line["end"] is None
    finally:
        sender.kill()
        receiver.kill()
        signal.alarm(0)


def test_vad_sets_voice_flag_in_rtp_audio_level_extension(demo_wav):
    run_ffmpeg("-ss 1 -t 1 -i", demo_wav, "-af adelay=1000 late.wav")
    with bind_loopback_socket() as receiver:
        run_gst_launch(
            "filesrc location=late.wav ! wavparse ! vad lookahead=1 ! opusenc ! rtpopuspay"
            " ! application/x-rtp,extmap-1=(string)<\"\",urn:ietf:params:rtp-hdrext:ssrc-audio-"
            f"level,\"vad=on\"> ! udpsink host=127.0.0.1 port={receiver.getsockname()[1]}"
        )
        packets = [receiver.recv(2000) for _ in range(95)]
    # RFC 8285 and 6464: one element with identifier 1, whose top bit is the flag.
    extensions = [struct.unpack_from(">HHBB", packet, 12) for packet in packets]
    assert {fields[:3] for fields in extensions} == {(0xBEDE, 1, 0x10)}
    flags = [fields[3] >> 7 for fields in extensions]
    assert not any(flags[:40]) and all(flags[60:80])


def test_audioclassifier_in_playbin_posts_class_tags(demo_wav):
    output = run_gst_launch(
        f"-t playbin uri={demo_wav.as_uri()} audio-filter=audioclassifier" " audio-sink=fakesink"
    ).stdout
    labels = [label for label, _ in itertools.groupby(re.findall(r"audio class: (\S+)", output))]
    assert labels[-1] == "speech" and set(labels) == set(DEMO_LABELS)


@pytest.mark.parametrize("muxer", ["matroskamux", "mp4mux"])
@pytest.mark.parametrize("tag", ["comment", "artist"])
def test_summary_tag_is_muxed_and_existing_tags_are_preserved(demo_wav, muxer, tag):
    run_ffmpeg("-i", demo_wav, f"-metadata title=Ours -metadata {tag}=Mine tagged.mka")
    run_gst_launch(
        "filesrc location=tagged.mka ! decodebin ! audioclassifier summary-tag=true"
        f" ! audioconvert ! lamemp3enc ! {muxer} ! filesink location=out"
    )
    probe_output = json.dumps(run_ffprobe("-show_format -show_streams out"))
    assert "Mine" in probe_output and "Ours" in probe_output
    output = run_gst_launch("-t filesrc location=out ! parsebin ! fakesink").stdout
    assert "Earmark: music " in output


@pytest.mark.parametrize(
    "chain",
    [
        "audioclassifier summary-tag=true voice-activity=true ! audiolabelenc",
        "vad mode=drop ! audiolabelenc format=srt",
        "vad post-toc=true ! labelgate",
        "soundeventdetector threshold=0.01 ! vad ! labelgate labels=speech,dog ! audiolabelenc",
        "audioclassifier model=scenes ! sceneswitch",
        "framefeatures features=zcr ! audiosegmenter lookahead=1 ! audiolabelenc format=csv",
        "vad mode=mute ! auditoryscope ! video/x-raw,width=160,height=120,framerate=2/1",
        "auditoryspectrum ! clipfeatures ! audioclassifier lookahead=1 ! audiofeatureenc",
    ],
)
def test_leaks_tracer_reports_no_live_objects_after_eos(demo_wav, chain):
    env = {"GST_TRACERS": "leaks", "GST_DEBUG": "GST_TRACER:7"}
    log = run_gst_launch(
        f"filesrc location={demo_wav} ! wavparse ! {chain} ! fakesink", env=env
    ).stderr
    assert "object-alive.class" in log  # The tracer ran.
    assert "object-alive, type-name=(string)Gst" not in log


def test_element_docs_list_every_property_and_their_examples_run(demo_wav, demo_mp4):
    Path("talk.ogg").symlink_to(demo_wav)
    Path("talk.mp4").symlink_to(demo_mp4)
    names = re.findall(r"^ +(\w+): ", run_command("gst-inspect-1.0", "earmark").stdout, re.M)
    assert set(names) == {path.stem for path in (ROOT / "docs/elements").glob("*.md")}
    for name in names:
        page = (ROOT / "docs/elements" / f"{name}.md").read_text()
        listing = run_command("gst-inspect-1.0", name).stdout.split("Element Properties:")[1]
        property_names = set(re.findall(r"^  ([a-z-]+) *: ", listing, re.M))
        assert property_names > {"name", "parent"}, name
        for property_name in property_names - {"name", "parent"}:
            assert f"`{property_name}`" in page, f"{name} {property_name}"
        run_command("sh", "-ec", extract_shell_blocks(f"docs/elements/{name}.md")[0])
