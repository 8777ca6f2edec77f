#!/usr/bin/python3
"""Writes a live HLS audio stream, with its labels as a WebVTT subtitle rendition:
stream-hls.py URI OUTPUT_DIRECTORY [--overwrite]"""

import html
import itertools
import os
import signal
import sys
import threading
from pathlib import Path
from typing import NamedTuple

import gi
from pipeline_runner import run_until_eos

gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gst  # noqa: E402

# mpegtsmux writes running time plus one hour, as 33 bits at 90 kHz: they wrap every 26.5 hours.
PTS_OFFSET_MS = 3_600_000
PTS_TICKS_PER_MS = 90
PTS_MODULUS = 2**33
OUTPUT_PATTERNS = ("index.m3u8", "audio.m3u8", "labels.m3u8", "segment-*.ts", "segment-*.vtt")
MASTER_PLAYLIST = """#EXTM3U
#EXT-X-MEDIA:TYPE=SUBTITLES,GROUP-ID="labels",NAME="Labels",LANGUAGE="en",DEFAULT=YES,\
AUTOSELECT=YES,URI="labels.m3u8"
#EXT-X-STREAM-INF:BANDWIDTH=220000,CODECS="mp4a.40.2",SUBTITLES="labels"
audio.m3u8
"""


class LabelChange(NamedTuple):
    running_time_ms: int
    label: str


def format_timestamp(time_ms: int) -> str:
    minutes, remainder_ms = divmod(time_ms, 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{remainder_ms / 1000:06.3f}"


def format_web_vtt(changes: list[LabelChange], start_ms: int, end_ms: int) -> str:
    """Returns a subtitle segment with the cues from `start_ms` to `end_ms`."""
    pts = (start_ms + PTS_OFFSET_MS) * PTS_TICKS_PER_MS % PTS_MODULUS
    text = f"WEBVTT\nX-TIMESTAMP-MAP=MPEGTS:{pts},LOCAL:{format_timestamp(start_ms)}\n\n"
    for change, next_change in itertools.pairwise([*changes, LabelChange(end_ms, "")]):
        cue_start_ms = max(change.running_time_ms, start_ms)
        cue_end_ms = min(next_change.running_time_ms, end_ms)
        if cue_start_ms < cue_end_ms:
            text += f"{format_timestamp(cue_start_ms)} --> {format_timestamp(cue_end_ms)}\n"
            text += f"{html.escape(change.label, quote=False)}\n\n"
    return text


def write_file(name: str, text: str) -> None:
    """Replaces the file atomically, since a web server may be reading it."""
    GLib.file_set_contents(name, text.encode())


def write_label_playlist() -> None:
    """Copies hlssink2's playlist, so that both have the same sequence numbers and durations."""
    if Path("audio.m3u8").exists():
        write_file("labels.m3u8", Path("audio.m3u8").read_text().replace(".ts\n", ".vtt\n"))


class SubtitleWriter:
    """Writes a WebVTT segment for each audio segment, in the working directory."""

    def __init__(self) -> None:
        self.lock = threading.Lock()  # The callbacks run on different streaming threads.
        self.changes: list[LabelChange] = []
        self.segment_index = 0
        self.segment_start_ms = 0

    def on_buffer(self, pad: Gst.Pad, info: Gst.PadProbeInfo) -> Gst.PadProbeReturn:
        buffer = info.get_buffer()
        if meta := buffer.get_custom_meta("EarmarkLabelMeta"):
            label = meta.get_structure().get_value("label")
            with self.lock:
                if not self.changes or label != self.changes[-1].label:
                    segment = pad.get_sticky_event(Gst.EventType.SEGMENT, 0).parse_segment()
                    running_time = segment.to_running_time(Gst.Format.TIME, buffer.pts)
                    self.changes.append(LabelChange(running_time // Gst.MSECOND, label))
        return Gst.PadProbeReturn.OK

    def on_message(self, _bus: Gst.Bus, message: Gst.Message) -> None:
        fields = message.get_structure()
        if message.has_name("splitmuxsink-fragment-opened"):
            self.segment_start_ms = fields.get_value("running-time") // Gst.MSECOND
        elif message.has_name("splitmuxsink-fragment-closed"):
            try:
                self.write_segment(fields.get_value("running-time") // Gst.MSECOND)
            except (OSError, GLib.Error) as error:
                failure = GLib.Error(f"cannot write the subtitles: {error}")
                message.src.post_message(Gst.Message.new_error(message.src, failure, ""))

    def write_segment(self, end_ms: int) -> None:
        with self.lock:
            text = format_web_vtt(self.changes, self.segment_start_ms, end_ms)
            while len(self.changes) > 1 and self.changes[1].running_time_ms <= end_ms:
                del self.changes[0]
        write_file(f"segment-{self.segment_index}.vtt", text)
        write_label_playlist()
        if self.segment_index == 0:
            write_file("index.m3u8", MASTER_PLAYLIST)
        self.segment_index += 1
        for path in Path().glob("segment-*.vtt"):
            if not path.with_suffix(".ts").exists():
                path.unlink()


def prepare_output_directory(output_directory: Path, allow_overwrite: bool) -> None:
    output_directory.mkdir(parents=True, exist_ok=True)
    for pattern in OUTPUT_PATTERNS:
        for path in output_directory.glob(pattern):
            if not allow_overwrite:
                sys.exit(f"{path} exists: add --overwrite to replace the stream")
            path.unlink()


def main() -> None:
    if len(sys.argv) < 3 or sys.argv[3:] not in ([], ["--overwrite"]):
        sys.exit(__doc__)
    Gst.init(None)
    # audiorate fills gaps in the input with silence. max-files keeps each segment for the duration
    # of the playlist after it has left the playlist, as RFC 8216 requires.
    hls_bin = Gst.parse_bin_from_description(
        "audioconvert name=input ! audioresample ! audio/x-raw,format=F32LE,rate=48000,channels=2"
        " ! audiorate skip-to-first=true ! audioclassifier name=classifier lookahead=4000000000"
        " ! avenc_aac bitrate=128000 ! aacparse ! sink.audio"
        " hlssink2 name=sink location=segment-%u.ts playlist-location=audio.m3u8"
        " target-duration=4 playlist-length=6 max-files=13",
        False,  # True would also expose an unlinked pad inside hlssink2.
    )
    hls_bin.add_pad(Gst.GhostPad.new("sink", hls_bin.get_by_name("input").get_static_pad("sink")))
    pipeline = Gst.parse_launch("playbin flags=audio")
    pipeline.set_properties(uri=sys.argv[1], audio_sink=hls_bin)
    writer = SubtitleWriter()
    pad = hls_bin.get_by_name("classifier").get_static_pad("src")
    pad.add_probe(Gst.PadProbeType.BUFFER, writer.on_buffer)
    pipeline.get_bus().enable_sync_message_emission()
    pipeline.get_bus().connect("sync-message::element", writer.on_message)

    prepare_output_directory(Path(sys.argv[2]), allow_overwrite=len(sys.argv) > 3)
    os.chdir(sys.argv[2])
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        run_until_eos(pipeline)
    finally:
        pipeline.set_state(Gst.State.NULL)  # hlssink2 appends EXT-X-ENDLIST to its playlist.
        write_label_playlist()


if __name__ == "__main__":
    main()
