"""Tests sound events in whole pipelines and in `earmark monitor`."""

import sqlite3
import wave
from pathlib import Path

import pytest
from pytest import approx

from helpers import run_command, run_earmark, run_earmark_csv, run_expecting_error, run_gst_launch
from icecast_server import find_free_port
from monitor_process import MonitorProcess
from test_monitor import fetch_metrics, get_sample
from tone_events import get_tone_model, write_renamed_tone_model, write_tone_events

FORMATS = "timeline csv jsonl audacity vtt srt chapters ffmetadata textgrid rttm".split()


def describe_detector():
    return f"filesrc location=a.wav ! wavparse ! soundeventdetector model={get_tone_model()}"


def test_audiolabelenc_writes_events_as_the_command_does():
    write_tone_events("a.wav")
    branches = [
        f"tee. ! queue ! audiolabelenc format={name} {'recording=a' if name == 'rttm' else ''}"
        f" ! filesink location={name}"
        for name in FORMATS
    ]
    run_gst_launch(f"{describe_detector()} ! tee name=tee {' '.join(branches)}")
    for name in FORMATS:
        expected = run_earmark(f"events a.wav --model {get_tone_model()} --format {name}").stdout
        assert "high-tone" in expected and Path(name).read_text() == expected, name


def test_labelgate_cuts_audio_and_video_to_the_events_behind_a_tee_with_default_queues():
    write_tone_events("a.wav")
    run_gst_launch(
        f"{describe_detector()} ! tee name=tee ! queue ! fakesink"
        " tee. ! queue ! labelgate name=gate labels=high-tone pre-roll=200000000 post-roll=0"
        " ! wavenc ! filesink location=out.wav"
        " videotestsrc num-buffers=100"
        " ! video/x-raw,format=GRAY8,width=16,height=16,framerate=10/1"
        " ! gate.sink_0 gate.src_0 ! filesink location=out.raw"
    )
    with wave.open("out.wav") as file:
        assert file.getnframes() / file.getframerate() == approx(2.4)
    assert Path("out.raw").stat().st_size == 24 * 16 * 16


def test_monitor_reports_sound_events_in_every_output():
    write_tone_events("a.wav", [(0.4, 1.4, "low-tone"), (0.8, 1.2, "high-tone")], seconds=30)
    Path("tones.safetensors").symlink_to(get_tone_model())
    Path("config").mkdir()
    Path("config/a.ini").write_text(
        "[all]\nsource = ../a.wav\nevent-model = ../tones.safetensors\nevent-min-gap = 0.4\n"
        "[rule]\nsource = ../a.wav\nevent-model = ../tones.safetensors\nevents = false\n"
        "alarm = high-tone:0\n"
        "[built-in]\nsource = audiotestsrc is-live=true wave=silence\nalarm = no-applause:1\n"
    )
    port = find_free_port()
    arguments = f"--config config/a.ini --db log.db --metrics {port} --exec".split()
    with MonitorProcess(*arguments, 'echo "$EARMARK_TYPE $EARMARK_RULE"') as monitor:
        monitor.wait_for_events(2, stream="all", type="sound-event-ended")
        monitor.wait_for_events(stream="rule", type="sound-event-ended")
        monitor.wait_for_events(stream="built-in", rule="no-applause")
        metrics = fetch_metrics(port)

    def get_times(stream, **fields):
        origin = monitor.get_times(stream=stream, type="online")[0]
        return monitor.get_times(origin, stream=stream, **fields)

    assert get_times("all", type="sound-event") == approx([0.4, 0.8], abs=0.03)
    assert get_times("all", type="sound-event-ended") == approx([1.2, 1.4], abs=0.03)
    assert get_times("rule", type="alarm") == approx([0.8], abs=0.03)
    assert get_times("built-in", type="alarm") == approx([1], abs=0.03)
    assert not monitor.find_events(stream="rule", label="low-tone")
    assert "alarm high-tone\n" in monitor.stderr
    run_command("promtool", "check", "metrics", stdin=metrics.encode())
    series = '{stream="all",label="low-tone"}'
    assert get_sample(metrics, "earmark_sound_events_total" + series) == 1
    assert get_sample(metrics, "earmark_sound_event_active" + series) == 0
    assert get_sample(metrics, "earmark_sound_event_seconds_total" + series) == approx(1, abs=0.03)
    rows = sqlite3.connect("log.db").execute(
        "SELECT label, end_ms - start_ms FROM stream_events JOIN streams ON id = stream"
        " WHERE name = 'all' ORDER BY start_ms"
    )
    assert list(rows) == [("low-tone", approx(1000, abs=30)), ("high-tone", approx(400, abs=30))]


@pytest.mark.parametrize(
    "options, expected_texts",
    [
        ("--alarm sirne:3", ['"sirne"', "speech", "applause"]),
        ("--event-labels sirne", ['no sound event "sirne"']),
        ("--event-model default", ["a model of classes"]),
        ("--alarm no-siren:0", ["greater than 0"]),
    ],
)
def test_monitor_rejects_invalid_event_settings(options, expected_texts):
    error = run_expecting_error("monitor audiotestsrc", options)
    assert all(text in error for text in expected_texts), error


@pytest.mark.parametrize("low_label", ["hum, low", "bell"])
def test_label_lists_match_names_that_contain_commas(low_label):
    write_tone_events("a.wav")
    write_renamed_tone_model("m.model", [low_label, "Bell, door"])
    label_list = Path(f"bell, door,{low_label}")
    run_earmark("index a.wav --db a.db --event-model m.model")
    for command in ("events a.wav --model m.model --label", "search --db a.db --label"):
        labels = [row["label"] for row in run_earmark_csv(command, label_list)]
        assert labels == [low_label, "Bell, door", "Bell, door"]
    cuts = run_earmark("cut a.wav --model m.model --label", label_list).stdout
    assert [line.split("\t")[3] for line in cuts.splitlines()] == [
        f"{low_label}+Bell, door", "Bell, door"
    ]
    run_command(
        "gst-launch-1.0", *"filesrc location=a.wav ! wavparse ! soundeventdetector".split(),
        "model=m.model", "!", "labelgate", f'labels="{label_list}"',
        *"pre-roll=0 post-roll=0 ! wavenc ! filesink location=out.wav".split(),
    )
    with wave.open("out.wav") as file:
        assert file.getnframes() / file.getframerate() == approx(5)
