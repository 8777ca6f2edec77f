"""Tests `earmark monitor`'s options and outputs, on sources that need no Icecast server."""

import base64
import os
import re
import shutil
import socket
import sqlite3
import time
import urllib.request
from pathlib import Path

import pytest
from pytest import approx

from helpers import SOUNDS, execute_sql, run_command, run_earmark_csv, run_ffmpeg
from icecast_server import find_free_port, wait_until
from live_servers import HttpServer, encode_mp3, send_body
from monitor_process import MonitorProcess, write_programme

SILENCE = "audiotestsrc is-live=true wave=silence"
TONE = "audiotestsrc is-live=true freq=1000 volume=0.1"


def fetch_metrics(port):
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics", timeout=10) as response:
        return response.read().decode()


def get_sample(metrics, series):
    return float(re.search(f"^{re.escape(series)} (.*)$", metrics, re.M)[1])


def test_config_gives_each_stream_its_rules_and_metrics_pass_promtool():
    name = 'tone "1" \\'
    Path("streams.ini").write_bytes(
        f"\ufeff# Studio\r\n; Two\r\n\r\n[{name}]\r\nSource = {TONE}\r\nALARM = tone:1\r\n"
        f"[quiet]\r\nsource=\"{SILENCE}\"\r\nmodel = scenes \r\n"
        f"[down]\r\nsource=http://127.0.0.1:{find_free_port()}/\r\n"
        "alarm=input-timeout:1\r\n".encode()
    )
    port = find_free_port()
    arguments = f"--config streams.ini --alarm silence:1 --metrics {port}".split()
    with MonitorProcess(*arguments) as monitor:
        monitor.wait_for_events(3, type="alarm")
        time.sleep(1)
        metrics = fetch_metrics(port)
        with socket.socket() as client:
            assert client.connect_ex(("127.0.0.2", port)) != 0
    alarms = {(event["stream"], event["rule"]) for event in monitor.find_events(type="alarm")}
    assert alarms == {(name, "tone"), ("quiet", "silence"), ("down", "input-timeout")}
    run_command("promtool", "check", "metrics", stdin=metrics.encode())
    tone = r'stream="tone \"1\" \\"'
    assert get_sample(metrics, f"earmark_up{{{tone}}}") == 1
    assert get_sample(metrics, f'earmark_label{{{tone},label="tone"}}') == 1
    assert get_sample(metrics, f'earmark_label_seconds_total{{{tone},label="tone"}}') > 1
    # A sinusoid of amplitude 0.1 has an RMS level of -23 dBFS.
    assert get_sample(metrics, f"earmark_level_dbfs{{{tone}}}") == approx(-23, abs=0.5)
    assert get_sample(metrics, 'earmark_label{stream="quiet",label="speech-in-noise"}') == 0
    assert get_sample(metrics, 'earmark_alarms_total{stream="quiet",rule="silence"}') == 1
    assert get_sample(metrics, 'earmark_up{stream="down"}') == 0
    assert get_sample(metrics, 'earmark_alarm_active{stream="down",rule="input-timeout"}') == 1
    assert get_sample(metrics, 'earmark_reconnections_total{stream="down"}') >= 1


@pytest.mark.parametrize(
    "environment",
    [{}, {"GST_PLUGIN_PATH": ""}, {"GST_REGISTRY_FORK": "no", "GST_REGISTRY": "registry.bin"}],
)
def test_the_commands_elements_neither_need_the_plugin_nor_clash_with_it(environment):
    if "GST_REGISTRY" in environment:  # Only these plugins are then loaded into the command.
        Path("plugins").mkdir()
        for name in ("coreelements", "playback", "audiotestsrc"):
            path = re.search(r"Filename +(.*)", run_command("gst-inspect-1.0", name).stdout)[1]
            Path("plugins", Path(path).name).symlink_to(path)
        environment = environment | {"GST_PLUGIN_SYSTEM_PATH": "plugins"}
    elif environment:
        shutil.copy(os.environ["GST_REGISTRY"], "registry.bin")
        environment = environment | {"GST_REGISTRY": "registry.bin"}
    with MonitorProcess(SILENCE, "--alarm", "silence:1", env=environment) as monitor:
        monitor.wait_for_events(type="alarm")
    assert monitor.stderr == ""


def test_exec_gets_values_as_variables_and_a_slow_command_blocks_nothing():
    write_programme("a.wav", ("silence", 2), ("speech", 20))
    name = "$(touch injected); `touch injected`"
    Path("a.ini").write_text(f"[{name}]\nsource=a.wav\nalarm=silence:1\n")
    command = (
        'echo "$EARMARK_TYPE $EARMARK_RULE $EARMARK_TIME $EARMARK_STREAM" | tee -a calls;'
        " while [ -e calls ]; do sleep 0.1; done"
    )
    calls = Path("calls")
    try:
        with MonitorProcess("--config", "a.ini", "--exec", command) as monitor:
            wait_until(lambda: calls.exists() and calls.read_text().count("\n") == 2)
        lines = calls.read_text().splitlines()
    finally:
        calls.unlink(missing_ok=True)
    events = monitor.find_events(rule="silence")
    assert [event["type"] for event in events] == ["alarm", "alarm-cleared"]
    assert lines == [f"{event['type']} silence {event['time']} {name}" for event in events]
    assert not Path("injected").exists()


def test_credentials_are_used_but_appear_in_no_output():
    mp3 = encode_mp3(write_programme("a.wav", ("silence", 20)))

    def handle_request(handler):
        expected = "Basic " + base64.b64encode(b"secret-user:secret-word").decode()
        if handler.headers["Authorization"] == expected:
            return send_body(handler, mp3)
        handler.send_response(401)
        handler.send_header("WWW-Authenticate", 'Basic realm="radio"')
        handler.end_headers()

    port = find_free_port()
    with HttpServer(handle_request) as server:
        url = server.get_url("live")
        sources = [
            url.replace("//", "//secret-user:secret-word@") + "?token=secret-token",
            url.replace("//", "//secret-user:secret-typo@"),
            f'souphttpsrc location={url} user-id=secret-user user-pw="secret-word"',
        ]
        options = f"--db log.db --metrics {port} --alarm silence:1 --exec env".split()
        with MonitorProcess(*sources, *options) as monitor:
            monitor.wait_for_events(2, type="alarm")
            monitor.wait_for_events(stream=f"{url} (2)", type="offline")
            metrics = fetch_metrics(port)
    assert f"EARMARK_STREAM={url}\n" in monitor.stderr
    assert len(execute_sql("log.db", "SELECT * FROM streams")) == 3
    outputs = [metrics, str(monitor.events), Path("log.db").read_bytes().decode("latin-1")]
    assert not any(re.search("secret-", text) for text in [*outputs, monitor.stderr])


def test_sigterm_logs_the_open_segment_and_a_locked_index_blocks_nothing():
    with MonitorProcess(SILENCE, "--db", "log.db", "--alarm", "silence:3") as monitor:
        monitor.wait_for_events(type="online")
        database = sqlite3.connect("log.db", timeout=30)
        database.execute("BEGIN EXCLUSIVE")
        monitor.wait_for_events(type="alarm")
        database.close()
        expected_seconds = time.time() - monitor.get_times(type="online")[0]
    for label in ("silence", "alarm:silence"):
        (row,) = run_earmark_csv("search --db log.db --totals --label", label)
        assert float(row["seconds"]) == approx(expected_seconds, abs=1)


def test_the_log_has_speech_over_music_within_speech():
    write_programme("speech.wav", ("speech", 12))
    run_ffmpeg(
        "-i speech.wav -ss 30 -i", SOUNDS / "moh/macroform-cold_day.wav",
        "-filter_complex [1]volume=0.7,adelay=4000[music];[0][music]amix=duration=first a.wav",
    )
    with MonitorProcess("a.wav", "--detail", "--db", "log.db") as monitor:
        monitor.wait_for_events(label="speech-over-music")
    (speech,) = run_earmark_csv("search --db log.db --label speech")
    (detail,) = run_earmark_csv("search --db log.db --label speech-over-music")
    assert detail["end"] == speech["end"]
    assert float(detail["start"]) - float(speech["start"]) == approx(4, abs=2)


def test_reconnections_leave_no_threads_or_descriptors():
    mp3 = encode_mp3(write_programme("a.wav", ("speech", 1)))
    with HttpServer(lambda handler: send_body(handler, mp3, has_length=False)) as server:
        with MonitorProcess(*[server.get_url("live")] * 5) as monitor:
            monitor.wait_for_events(100, timeout_seconds=120, type="offline")
            directory = Path(f"/proc/{monitor.process.pid}")
            # Fewer than one for each reconnection.
            wait_until(lambda: len(os.listdir(directory / "fd")) < 70)
            wait_until(lambda: len(os.listdir(directory / "task")) < 50)


@pytest.mark.parametrize(
    "arguments, config, expected",
    [
        ([], None, "give a SOURCE"),
        (["nosuchsrc user-pw=secret"], None, 'no element "nosuchsrc"'),
        (["nosuch://me:secret@host/"], None, "nosuch://host/: no GStreamer plugin reads"),
        (["nosuch://host/user=me&password=secret"], None, "nosuch://host/: no"),
        (['souphttpsrc extra-headers="Bearer: secret"'], None, "could not set property"),
        (["me:secret@host/live"], None, '"host/live" is not a file'),
        ([], "[a]\nsource=http://host/ # main\n", "put a comment on its own line"),
        (["missing.wav"], None, "missing.wav"),
        (["audiotestsrc", "--alarm", "silence"], None, "expected RULE:SECONDS"),
        (["audiotestsrc", "--alarm", "no-speach:5"], None, "music, noise, speech, silence"),
        (["audiotestsrc", "--alarm=clipping:5", "--alarm=Clipping:9"], None, "given twice"),
        (["audiotestsrc", "--model", "missing"], None, "model missing: No such file"),
        (["audiotestsrc", "--metrics", "host"], None, "expected PORT or ADDRESS:PORT"),
        (["audiotestsrc", "--db", "no/log.db"], None, "no/log.db"),
        ([], "", "has no streams"),
        ([], "[a]\nmodel=default\n", "[a]: the key source is missing"),
        ([], "[a]\nurl=x\n", 'the key "url" is unknown; the keys are source, alarm'),
        ([], "[a]\nsource=audiotestsrc\ntimeout=0\n", "timeout"),
        ([], "[a]\nsource=audiotestsrc\n[a]\nsource=alsasrc\n", "[a] has source twice"),
        ([], "[a]\nhttp://me:secret@host/\n", "not a key-value pair"),
    ],
)
def test_invalid_settings_fail_at_the_start(arguments, config, expected):
    if config is not None:
        Path("a.ini").write_text(config)
        arguments = ["--config", "a.ini"]
    result = run_command(os.environ["EARMARK"], "monitor", *arguments, expected_status=1)
    (message,) = result.stderr.splitlines()
    assert expected in message and "secret" not in message
