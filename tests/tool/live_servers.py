"""Serves audio on the loopback in real time, so that the date of each sample is known."""

import base64
import contextlib
import http.server
import socket
import threading
import time
import urllib.parse
import urllib.request
from datetime import datetime, timezone
from pathlib import Path

from helpers import run_ffmpeg
from icecast_server import PASSWORD, LoopbackServer, find_free_port

MP3_BYTES_PER_SECOND = 16000
AUTHORIZATION = "Basic " + base64.b64encode(f"source:{PASSWORD}".encode()).decode()


def encode_mp3(wav_path):
    path = Path(wav_path).with_suffix(".mp3")
    options = "-ar 44100 -ac 2 -b:a 128k -write_xing 0 -id3v2_version 0"
    run_ffmpeg("-i", Path(wav_path), options, path)
    return path.read_bytes()


class IcecastEncoder:
    """A context manager that plays `mp3` from `start_time` on, whether or not it is connected."""

    def __init__(self, server, mp3, mount="live"):
        self.server, self.mp3, self.mount = server, mp3, mount
        self.url = server.get_url(mount)
        self.is_sending = True
        self.stop_event = threading.Event()
        self.thread = threading.Thread(target=self.reconnect_until_stopped)

    def __enter__(self):
        self.start_time = time.time()
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.stop_event.set()
        self.thread.join()

    def get_byte_position(self):
        return int((time.time() - self.start_time) * MP3_BYTES_PER_SECOND)

    def reconnect_until_stopped(self):
        while not self.stop_event.wait(0.02):
            with contextlib.suppress(OSError):
                self.send_audio()

    def send_audio(self):
        with socket.create_connection(("127.0.0.1", self.server.port), timeout=10) as connection:
            connection.sendall(
                f"PUT /{self.mount} HTTP/1.0\r\nAuthorization: {AUTHORIZATION}\r\n"
                "Content-Type: audio/mpeg\r\n\r\n".encode()
            )
            position = self.get_byte_position()
            while not self.stop_event.wait(0.05):
                end_position = self.get_byte_position()
                if self.is_sending:
                    connection.sendall(self.mp3[position:end_position])
                position = end_position

    def set_title(self, title):
        query = urllib.parse.urlencode(
            {"mount": f"/{self.mount}", "mode": "updinfo", "charset": "UTF-8", "song": title}
        )
        request = urllib.request.Request(
            self.server.get_url(f"admin/metadata?{query}"), headers={"Authorization": AUTHORIZATION}
        )
        urllib.request.urlopen(request, timeout=10).close()


class HttpServer(LoopbackServer):
    """Calls handle_request() with each request's handler."""

    def __init__(self, handle_request):
        self.port = find_free_port()

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                with contextlib.suppress(OSError):
                    handle_request(self)

            def log_message(self, *_):
                pass

        self.handler_class = Handler

    def start_server(self):
        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", self.port), self.handler_class)
        self.server.socket.listen(256)
        threading.Thread(target=self.server.serve_forever, args=[0.05]).start()

    def kill_server(self):
        self.server.shutdown()
        self.server.server_close()


def send_body(handler, body, has_length=True):
    handler.send_response(200)
    if has_length:
        handler.send_header("Content-Length", str(len(body)))
    handler.end_headers()
    handler.wfile.write(body)


class HlsServer(HttpServer):
    """Publishes each segment when its audio has been played, from `start_time` on.

    Between `outage_seconds` the encoder is dead: the playlist is served, but does not advance.
    """

    def __init__(self, wav_path, date_offset_seconds=None, outage_seconds=(0, 0), extension="ts"):
        super().__init__(self.handle_request)
        self.date_offset_seconds, self.outage_seconds = date_offset_seconds, outage_seconds
        self.directory = Path(f"hls-{self.port}")
        self.directory.mkdir()
        run_ffmpeg(
            "-i", Path(wav_path), "-ar 48000 -c:a aac -f segment -segment_time 1 -segment_format",
            {"ts": "mpegts", "aac": "adts"}[extension], "-segment_list",
            self.directory / "list.csv", self.directory / f"%d.{extension}",
        )
        rows = [line.split(",") for line in (self.directory / "list.csv").read_text().split()]
        self.segments = [(name, float(start), float(end)) for name, start, end in rows]
        self.url = self.get_url("live.m3u8")
        self.start_time = time.time()

    def format_playlist(self):
        outage_start, outage_end = self.outage_seconds
        published = [
            (name, start, end)
            for name, start, end in self.segments
            if end <= time.time() - self.start_time
            and not outage_start < (start + end) / 2 < outage_end
        ]
        first_index = max(len(published) - 6, 0)
        lines = ["#EXTM3U", "#EXT-X-VERSION:3", "#EXT-X-TARGETDURATION:1"]
        lines.append(f"#EXT-X-MEDIA-SEQUENCE:{first_index}")
        for index, (name, start, end) in list(enumerate(published))[first_index:]:
            if index > 0 and start > published[index - 1][2] + 0.5:
                lines.append("#EXT-X-DISCONTINUITY")
            if self.date_offset_seconds is not None:
                date = self.start_time + self.date_offset_seconds + start
                text = datetime.fromtimestamp(date, timezone.utc).isoformat(timespec="milliseconds")
                lines.append(f"#EXT-X-PROGRAM-DATE-TIME:{text}")
            lines += [f"#EXTINF:{end - start:.3f},", name]
        return "\n".join(lines).encode() + b"\n"

    def handle_request(self, handler):
        name = Path(handler.path).name
        is_playlist = name.endswith(".m3u8")
        body = self.format_playlist() if is_playlist else (self.directory / name).read_bytes()
        send_body(handler, body)
