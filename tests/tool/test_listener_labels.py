"""Tests the examples that carry labels to listeners, through Icecast and HLS."""

import contextlib
import http.client
import http.server
import itertools
import re
import runpy
import struct
import threading
from pathlib import Path

import numpy as np
import pytest

from helpers import EXAMPLES, read_samples, run_command, run_ffmpeg, run_ffprobe, start_process
from icecast_server import PASSWORD, IcecastServer, wait_until

RELAY_SCRIPT = EXAMPLES / "relay-to-icecast.py"
HLS_SCRIPT = EXAMPLES / "stream-hls.py"
RATE_HZ = 8000  # of demo_wav
MP3_BYTES_PER_SECOND = 16000


@contextlib.contextmanager
def run_in_background(*command, **options):
    """Kills the process on exit from the context or after 90 s, which ends any blocked pipe I/O."""
    with start_process(*command, **options) as process:
        timer = threading.Timer(90, process.kill)
        timer.start()
        try:
            yield process
        finally:
            timer.cancel()
            process.kill()


@contextlib.contextmanager
def serve_icy_stream(mp3_bytes, titles):
    """Yields the URL of a stream that never ends. `titles` maps a time in seconds to a title."""
    is_finished = threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "audio/mpeg")
            self.send_header("icy-metaint", MP3_BYTES_PER_SECOND)
            self.end_headers()
            for index in range(len(mp3_bytes) // MP3_BYTES_PER_SECOND):
                offset = index * MP3_BYTES_PER_SECOND
                title = titles.get(index + 1)
                metadata = f"StreamTitle='{title}';".encode().ljust(64, b"\0") if title else b""
                self.wfile.write(mp3_bytes[offset : offset + MP3_BYTES_PER_SECOND])
                self.wfile.write(bytes([len(metadata) // 16]) + metadata)
            is_finished.wait()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            is_finished.set()
            server.shutdown()


def open_mount(server, mount):
    """Returns the response to an ICY listener, or None if the mount does not exist yet."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=30)
    connection.request("GET", mount, headers={"Icy-MetaData": "1"})
    response = connection.getresponse()
    return response if response.status == 200 else response.close()


def read_icy_stream(response, last_title, max_seconds=20):
    """Returns the MP3 data up to `last_title`, and each new title with its time in seconds."""
    mp3_bytes, changes = b"", []
    while not changes or changes[-1][0] != last_title:
        assert len(mp3_bytes) < max_seconds * MP3_BYTES_PER_SECOND, changes
        mp3_bytes += response.read(int(response.headers["icy-metaint"]))
        # Icecast's default character set for an MP3 mount is ISO 8859-1.
        metadata = response.read(response.read(1)[0] * 16).decode("latin-1")
        match = re.match("StreamTitle='(.*?)';", metadata)
        if match and match[1] and (not changes or changes[-1][0] != match[1]):
            changes.append((match[1], len(mp3_bytes) / MP3_BYTES_PER_SECOND))
    return mp3_bytes, changes


def decode_audio(path):
    run_ffmpeg("-i", path, f"-ac 1 -ar {RATE_HZ} decoded.wav")
    return read_samples("decoded.wav")


def find_onset_seconds(samples):
    return np.flatnonzero(np.abs(samples) > 1000)[0] / RATE_HZ


def test_relay_sends_upstream_title_and_label_in_step_with_the_audio(demo_wav):
    # 5 s of silence, then speech. The title changes after 1 s and 8 s.
    run_ffmpeg(
        "-t 10 -i", demo_wav, "-af adelay=5000,apad -t 30 -ar 44100 -b:a 128k",
        "-id3v2_version 0 -write_xing 0 input.mp3",
    )
    titles = {1: "Björk - It's {label} & 1+1", 8: "News"}
    with (
        IcecastServer() as server,
        serve_icy_stream(Path("input.mp3").read_bytes(), titles) as input_url,
        run_in_background(
            RELAY_SCRIPT, input_url, server.get_url("radio"), "{title} '{label}';",
            env={"ICECAST_PASSWORD": PASSWORD, "no_proxy": "127.0.0.1"},
        ) as relay,
    ):
        with wait_until(lambda: open_mount(server, "/radio")) as response:
            mp3_bytes, changes = read_icy_stream(response, "News 'speech' ;")
        assert relay.poll() is None
        relay.kill()
        assert relay.stderr.read() == b""

    # A listener that connects late misses the title of the first second, which has only the label.
    assert [title for title, _ in changes if title != "'silence' ;"] == [
        f"{titles[1]} 'silence' ;", f"{titles[1]} 'speech' ;", "News 'speech' ;",
    ]
    Path("output.mp3").write_bytes(mp3_bytes)
    onset_seconds = find_onset_seconds(decode_audio("output.mp3"))
    input_onset_seconds = find_onset_seconds(decode_audio("input.mp3"))
    # Icecast sends metadata once in each second of this stream.
    assert changes[-2][1] == pytest.approx(onset_seconds + 0.5, abs=1.5)
    assert changes[-1][1] == pytest.approx(onset_seconds + 8.5 - input_onset_seconds, abs=1.5)


@pytest.mark.parametrize(
    "password, userinfo, title_template, expected_message",
    [
        ("", "", "{label}", "ICECAST_PASSWORD"),
        (PASSWORD, "source:secret@", "{label}", "with no password"),
        ("incorrect", "", "{label}", "Could not connect to server"),
        (PASSWORD, "", "{lable}", 'title-template "{lable}" is invalid'),
    ],
)
def test_relay_reports_invalid_arguments(
    demo_wav, password, userinfo, title_template, expected_message
):
    with IcecastServer() as server:
        result = run_command(
            RELAY_SCRIPT, demo_wav.as_uri(), server.get_url("radio").replace("//", f"//{userinfo}"),
            title_template, env={"ICECAST_PASSWORD": password}, expected_status=1,
        )
    assert expected_message in result.stderr


def read_playlist(name):
    path = Path("hls", name)
    return path.read_text() if path.exists() else ""


def get_start_seconds(path):
    return float(run_ffprobe("-show_streams", path)["streams"][0]["start_time"])


def parse_timestamp(text):
    hours, minutes, seconds = map(float, text.replace(",", ".").split(":"))
    return hours * 3600 + minutes * 60 + seconds


def read_cues(path):
    """Returns the start, end and text of each cue of a WebVTT segment, in MPEG-TS seconds."""
    # FFmpeg ignores this header.
    header = re.search(r"^X-TIMESTAMP-MAP=MPEGTS:(\d+),LOCAL:(.+)", path.read_text(), re.M)
    offset_seconds = int(header[1]) / 90000 - parse_timestamp(header[2])
    subrip_text = run_ffmpeg("-copyts -i", path, "-f srt -")
    return [
        (parse_timestamp(start) + offset_seconds, parse_timestamp(end) + offset_seconds, text)
        for start, end, text in re.findall(r"^([\d:,]+) --> ([\d:,]+)\n(.+)", subrip_text, re.M)
    ]


def test_hls_of_endless_input_has_synchronised_cues_and_bounded_files(demo_wav):
    # A WAV stream of unknown length: 60 s of silence, 10 s of speech, and 9 s of silence.
    header = struct.pack(
        "<4sI8sIHHIIHH4sI", b"RIFF", 0x7FFF0024, b"WAVEfmt ", 16, 1, 1, RATE_HZ, 2 * RATE_HZ, 2, 16,
        b"data", 0x7FFF0000,
    )
    speech = read_samples(demo_wav)[: 10 * RATE_HZ]
    speech = speech[round(find_onset_seconds(speech) * RATE_HZ) :]
    samples = np.pad(speech, (60 * RATE_HZ, 19 * RATE_HZ - len(speech)))
    with run_in_background(HLS_SCRIPT, "fd://0", "hls") as process:
        process.stdin.write(header + samples.tobytes())
        process.stdin.flush()
        wait_until(lambda: "segment-17.vtt" in read_playlist("labels.m3u8"), timeout_seconds=60)
        assert "ENDLIST" not in read_playlist("audio.m3u8") + read_playlist("labels.m3u8")
        assert [label for *_, label in read_cues(Path("hls/segment-16.vtt"))] == ["speech"]
        process.terminate()
        assert process.wait(30) == 0

    playlist = read_playlist("labels.m3u8")
    assert playlist.endswith("#EXT-X-ENDLIST")
    # FFmpeg 5.1 returns the cues of a subtitle rendition only after its playlist has ended.
    subtitles = run_ffmpeg("-strict experimental -i hls/index.m3u8 -map 0:s -f srt -")
    for suffix in ("ts", "vtt"):
        assert 13 <= len(list(Path("hls").glob(f"*.{suffix}"))) <= 14
        assert not Path(f"hls/segment-0.{suffix}").exists()

    paths = [Path("hls", name) for name in re.findall(r"^segment.*", playlist, re.M)]
    cues = [cue for path in paths for cue in read_cues(path)]
    starts, ends, labels = zip(*cues)
    assert starts[1:] == pytest.approx(ends[:-1], abs=0.002)
    audio_start_seconds = get_start_seconds(paths[0].with_suffix(".ts"))
    assert starts[0] == pytest.approx(audio_start_seconds, abs=0.002)
    speech_cues = [cue for cue in cues if cue[2] == "speech"]
    assert [label for label, _ in itertools.groupby(labels)] == ["silence", "speech", "silence"]
    assert tuple(re.findall("[a-z]+", subtitles)) == labels
    onset_seconds = audio_start_seconds + find_onset_seconds(decode_audio("hls/audio.m3u8"))
    assert speech_cues[0][0] == pytest.approx(onset_seconds, abs=0.25)
    assert speech_cues[-1][1] == pytest.approx(onset_seconds + len(speech) / RATE_HZ, abs=0.5)


def test_hls_ends_at_eos_and_replaces_a_stream_only_with_overwrite(demo_wav):
    run_ffmpeg("-t 6 -i", demo_wav, "speech.wav")
    command = HLS_SCRIPT, Path("speech.wav").resolve().as_uri(), "hls"
    Path("hls").mkdir()
    for name in ("segment-99.ts", "player.html"):
        Path("hls", name).touch()
    assert "segment-99.ts exists" in run_command(*command, expected_status=1).stderr

    assert run_command(*command, "--overwrite").stderr == ""
    assert not Path("hls/segment-99.ts").exists() and Path("hls/player.html").exists()
    assert len(decode_audio("hls/index.m3u8")) / RATE_HZ == pytest.approx(6, abs=0.1)
    _, end_seconds, label = read_cues(Path("hls/segment-1.vtt"))[-1]
    assert label == "speech"
    assert end_seconds - get_start_seconds("hls/segment-0.ts") == pytest.approx(6, abs=0.1)


def test_hls_cues_escape_markup_and_follow_the_pts_wraparound(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    script = runpy.run_path(str(HLS_SCRIPT))
    start_ms = 100 * 3_600_000
    changes = [script["LabelChange"](0, "<b> R&B -->")]
    path = Path("segment.vtt")
    path.write_text(script["format_web_vtt"](changes, start_ms, start_ms + 4000))
    # 101 hours, less three periods of a 33-bit counter at 90 kHz.
    expected_seconds = 101 * 3600 - 3 * 2**33 / 90000
    [(start_seconds, end_seconds, text)] = read_cues(path)
    assert (start_seconds, end_seconds) == pytest.approx(
        (expected_seconds, expected_seconds + 4), abs=0.001
    )
    assert text == "<b> R&B -->"
