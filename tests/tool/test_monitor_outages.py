"""Kills, stalls and restarts live servers, and checks the dates in `earmark monitor`'s log."""

import functools
import json
import os
import re
import socket
import sys
import time
from pathlib import Path

import pytest
from pytest import approx

from helpers import run_earmark_csv, run_ffmpeg, start_process
from icecast_server import IcecastServer, find_free_port, wait_until
from live_servers import HlsServer, HttpServer, IcecastEncoder, encode_mp3, send_body
from monitor_process import MonitorProcess, parse_unix_time, sleep_until, write_programme


def send_file(handler):
    path = Path(Path(handler.path).name)
    send_body(handler, path.read_bytes()) if path.exists() else handler.send_error(404)


def read_logged_ranges(origin, *arguments):
    rows = run_earmark_csv("search --db log.db", *arguments)
    starts = [parse_unix_time(row["time"]) - origin for row in rows]
    return [(s, s + float(row["end"]) - float(row["start"])) for s, row in zip(starts, rows)]


def assert_no_label_between(origin, start, end):
    ranges = read_logged_ranges(origin)
    assert ranges and all(b <= start or a >= end for a, b in ranges), ranges


def test_icecast_dates_labels_alarms_and_titles_after_its_burst():
    mp3 = encode_mp3(write_programme("a.wav", ("speech", 9), ("silence", 5), ("speech", 40)))
    with IcecastServer() as server, IcecastEncoder(server, mp3) as encoder:
        sleep_until(encoder.start_time + 5)  # The burst now holds 4 s.
        label_command = "label --time-origin now --format jsonl".split()
        label = start_process(os.environ["EARMARK"], *label_command, encoder.url)
        with MonitorProcess(encoder.url, "--alarm", "silence:3", "--alarm=no-speech:60") as monitor:
            monitor.wait_for_events(type="alarm")
            title_time = time.time() - encoder.start_time
            encoder.set_title('Björk - "Army" $(of) Me')
            monitor.wait_for_events(type="alarm-cleared")
        label.terminate()
        rows = [json.loads(line) for line in label.communicate(timeout=30)[0].splitlines()]

    origin = encoder.start_time
    assert monitor.events[0]["type"] == "online" and not monitor.find_events(type="offline")
    assert [e["label"] for e in monitor.find_events(type="label")][-2:] == ["silence", "speech"]
    assert monitor.get_times(origin, type="label")[-2:] == approx([9, 14], abs=1)
    assert monitor.get_times(origin, type="alarm", rule="silence") == approx([12], abs=1)
    (cleared,) = monitor.find_events(type="alarm-cleared")
    assert parse_unix_time(cleared["since"]) - origin == approx(9, abs=1)
    assert cleared["duration"] == approx(5, abs=1)
    # Icecast sends its title once in every 16000 bytes, which is 1 s.
    title_times = monitor.get_times(origin, title='Björk - "Army" $(of) Me')
    assert title_times == approx([title_time + 0.5], abs=1.5)
    silence = next(row for row in rows if row["label"] == "silence")
    assert parse_unix_time(silence["time"]) - origin == approx(9, abs=1)


def test_icecast_kill_and_encoder_dropouts_are_outages_but_a_network_delay_is_not():
    mp3 = encode_mp3(write_programme("a.wav", ("speech", 70)))
    with IcecastServer() as server, IcecastEncoder(server, mp3) as encoder:
        outages = []

        def interrupt_stream(seconds, set_interrupted):
            start_time = time.time()
            set_interrupted(True)
            time.sleep(seconds)
            set_interrupted(False)
            return start_time - encoder.start_time, time.time() - encoder.start_time

        def set_killed(is_killed):
            server.kill_server() if is_killed else server.start_server()

        def set_muted(is_muted):
            encoder.is_sending = not is_muted

        time.sleep(1)
        with MonitorProcess(encoder.url, "--db", "log.db", "--alarm", "input-timeout:4") as monitor:
            monitor.wait_for_events(type="label")
            interrupt_stream(1.3, server.set_stalled)
            time.sleep(2)
            for seconds, set_interrupted in [(6, set_killed), (2.5, set_muted), (7, set_muted)]:
                outages.append(interrupt_stream(seconds, set_interrupted))
                monitor.wait_for_events(len(outages) + 1, type="online")
                time.sleep(2)
            monitor.wait_for_events(2, type="alarm-cleared")

    origin = encoder.start_time
    assert monitor.get_times(origin, type="offline") == approx([a for a, _ in outages], abs=1)
    assert monitor.get_times(origin, type="online")[1:] == approx([b for _, b in outages], abs=1.5)
    expected_alarm_times = [outages[0][0] + 4, outages[2][0] + 4]
    assert monitor.get_times(origin, type="alarm") == approx(expected_alarm_times, abs=1)
    for outage, logged in zip(outages, read_logged_ranges(origin, "--label offline"), strict=True):
        assert logged == approx(outage, abs=1.5)
        assert_no_label_between(origin, outage[0] + 1, outage[1] - 1)


def test_hls_outages_leave_later_times_right_with_and_without_programme_dates():
    wav = write_programme("a.wav", ("speech", 24), ("silence", 3), ("speech", 30))
    servers = {
        "dated": HlsServer(wav, -3600, (10, 20)),
        "packed": HlsServer(wav, 0, (10, 13), "aac"),
        "undated": HlsServer(wav, None, (10, 20)),
        "killed": HlsServer(wav, 0),
    }
    Path("hls.ini").write_text("".join(f"[{n}]\nsource={s.url}\n" for n, s in servers.items()))
    origin = time.time() - 4
    for server in servers.values():
        server.start_time = origin
    with servers["dated"], servers["packed"], servers["undated"], servers["killed"] as killed:
        with MonitorProcess("--config", "hls.ini", "--db", "log.db", "--timeout", "3") as monitor:
            sleep_until(origin + 10.5)
            killed.kill_server()
            sleep_until(origin + 20)
            killed.start_server()
            for name in servers:
                monitor.wait_for_events(stream=name, label="silence")

    for name, (start, end) in [("dated", (10, 20)), ("packed", (10, 13)), ("undated", (10, 20))]:
        zero = origin + (servers[name].date_offset_seconds or 0)
        tolerance = 2 if name == "undated" else 0.6
        get_times = functools.partial(monitor.get_times, zero, stream=name)
        assert get_times(type="offline") == approx([start], abs=tolerance)
        assert get_times(type="online")[1:] == approx([end], abs=tolerance)
        assert get_times(label="silence") == approx([24], abs=tolerance)
        ranges = read_logged_ranges(zero, f"--path {name}/")
        assert all(b <= start + tolerance or a >= end - tolerance for a, b in ranges)
    assert monitor.get_times(origin, stream="killed", type="offline") == approx([10], abs=1.5)
    assert monitor.get_times(origin, stream="killed", type="online")[1:] == approx([20], abs=1.5)
    assert monitor.get_times(origin, stream="killed", label="silence") == approx([24], abs=0.6)


def test_programme_dates_are_exact_where_a_parser_holds_silence():
    run_ffmpeg(
        "-i", Path(write_programme("a.wav", ("speech", 9), ("silence", 18), ("speech", 9))),
        "-ar 24000 -c:a aac -hls_time 6 -hls_list_size 0 -hls_flags program_date_time a.m3u8",
    )
    first_date = re.search("DATE-TIME:(.*)", Path("a.m3u8").read_text())[1]
    with HttpServer(send_file) as server, MonitorProcess(server.get_url("a.m3u8")) as monitor:
        monitor.wait_for_events(type="offline")
        time.sleep(1.5)
    assert [e["type"] for e in monitor.events] == ["online", "label", "label", "label", "offline"]
    assert monitor.get_times(parse_unix_time(first_date)) == approx([0, 0, 9, 27, 36], abs=0.5)


@pytest.mark.parametrize("has_dates", [False, True])
def test_ffmpegs_fmp4_playlist_is_not_replayed_after_it_ends(has_dates):
    encoder = start_process(
        *"ffmpeg -nostdin -v error -re -f lavfi -i sine=1000:r=48000 -t 9 -c:a aac -metadata"
        " creation_time=2020-01-01T00:00:00Z -hls_time 1 -hls_segment_type fmp4 -hls_flags".split(),
        "temp_file+program_date_time" if has_dates else "temp_file", "live.m3u8",
    )
    with HttpServer(send_file) as server:
        with MonitorProcess(server.get_url("live.m3u8"), "--alarm", "input-timeout:3") as monitor:
            encoder.communicate(timeout=60)
            end_time = time.time()
            monitor.wait_for_events(type="online")
            wait_until(lambda: monitor.events[-1]["type"] == "alarm")
            time.sleep(4)
    assert monitor.get_times(end_time, type="online")[0] == approx(-7, abs=5)
    assert [event["type"] for event in monitor.events[-2:]] == ["offline", "alarm"]
    assert monitor.get_times(end_time)[-2:] == approx([0, 3], abs=2)


def test_codec_changes_and_failing_sources_do_not_disturb_another_source():
    wav = write_programme("a.wav", ("speech", 3))
    bodies = [os.urandom(100000), b"<html>Not a stream</html>"]
    for name, rate_hz in [("a.mp3", 44100), ("a.ogg", 22050), ("a.aac", 48000)]:
        run_ffmpeg("-i", wav, f"-ar {rate_hz}", name)
        bodies.append(Path(name).read_bytes())

    def send_next_body(handler):
        send_body(handler, bodies.pop(0), has_length=False) if bodies else handler.send_error(404)

    healthy = "audiotestsrc is-live=true wave=silence"
    refused = f"http://127.0.0.1:{find_free_port()}/"
    failing = "audiotestsrc is-live=true ! identity error-after=5"
    with HttpServer(send_next_body) as server:
        url = server.get_url("live")
        with MonitorProcess(url, healthy, refused, failing) as monitor:
            monitor.wait_for_events(4, stream=url, type="offline")
            monitor.wait_for_events(3, stream=failing, type="offline")
            monitor.wait_for_events(stream=healthy, type="label")
    assert len(monitor.find_events(stream=url, type="online")) == 3
    assert [e["type"] for e in monitor.find_events(stream=healthy)] == ["online", "label"]
    assert [e["type"] for e in monitor.find_events(stream=refused)] == ["offline"]


RTSP_SERVER = """
import sys, gi
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtspServer
Gst.init(None)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service=sys.argv[1])
factory = GstRtspServer.RTSPMediaFactory()
factory.set_launch("audiotestsrc is-live=true freq=1000 ! mulawenc ! rtppcmupay name=pay0")
server.get_mount_points().add_factory("/live", factory)
server.attach(None)
GLib.MainLoop().run()
"""


@pytest.mark.parametrize("scheme", ["rtp", "srt", "rtsp"])
def test_reconnects_to_a_restarted_sender(scheme):
    port = find_free_port(socket.SOCK_STREAM if scheme == "rtsp" else socket.SOCK_DGRAM)
    url = f"{scheme}://127.0.0.1:{port}" + ("/live" if scheme == "rtsp" else "")
    ffmpeg = "ffmpeg -nostdin -v quiet -re -f lavfi -i sine=1000:r=48000".split()
    command = {
        "rtp": [*ffmpeg, *"-ar 8000 -c:a pcm_mulaw -f rtp".split(), url],
        "srt": [*ffmpeg, *"-c:a mp2 -f mpegts".split(), url + "?mode=listener"],
        "rtsp": [sys.executable, "-c", RTSP_SERVER, port],
    }[scheme]
    kill_times = []
    with MonitorProcess(url, "--detail", "--timeout", "2") as monitor:
        for count in (1, 2):
            sender = start_process(*command)
            try:
                monitor.wait_for_events(count, label="tone")
            finally:
                sender.kill()
                sender.communicate()
            kill_times.append(time.time())
            wait_until(lambda: monitor.events[-1]["type"] == "offline")
    assert monitor.get_times(type="offline")[-2:] == approx(kill_times, abs=1)
