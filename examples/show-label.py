#!/usr/bin/python3
"""Plays a video with its label drawn on each frame: show-label.py URI [AUDIO_SINK VIDEO_SINK]

It also prints each change of the label, with the time of the first frame that shows it.
"""

import bisect
import sys

import gi
from pipeline_runner import run_until_eos

gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gst  # noqa: E402

LOOKAHEAD = 4 * Gst.SECOND

Gst.init(None)
pipeline = Gst.parse_launch("playbin3")
pipeline.set_property("uri", sys.argv[1])
for sink_property, description in zip(("audio-sink", "video-sink"), sys.argv[2:]):
    pipeline.set_property(sink_property, Gst.parse_bin_from_description(description, True))

# The audio's queue makes each label known 1 s before it is heard. The video's queue holds the
# frames that are demuxed meanwhile; without it, the audio would be late.
audio_filter = Gst.parse_bin_from_description(
    f"audioclassifier lookahead={LOOKAHEAD} ! queue name=labelled", True
)
video_filter = Gst.parse_bin_from_description(
    f"queue name=frames max-size-time={LOOKAHEAD + 2 * Gst.SECOND} max-size-buffers=0"
    " max-size-bytes=0 ! videoconvert ! textoverlay name=overlay",
    False,
)
overlay = video_filter.get_by_name("overlay")
for name, element in (("sink", video_filter.get_by_name("frames")), ("src", overlay)):
    video_filter.add_pad(Gst.GhostPad.new(name, element.get_static_pad(name)))
pipeline.set_property("audio-filter", audio_filter)
pipeline.set_property("video-filter", video_filter)
segment_starts: list[tuple[int, str]] = []  # running times and labels


def on_audio_event(_pad: Gst.Pad, info: Gst.PadProbeInfo) -> Gst.PadProbeReturn:
    event = info.get_event()
    if event.type == Gst.EventType.FLUSH_STOP:
        segment_starts.clear()
    elif event.has_name("audio-segment-start"):
        fields = event.get_structure()
        segment_starts.append((fields.get_value("running-time"), fields.get_value("label")))
    return Gst.PadProbeReturn.OK


def on_video_frame(pad: Gst.Pad, info: Gst.PadProbeInfo) -> Gst.PadProbeReturn:
    segment = pad.get_sticky_event(Gst.EventType.SEGMENT, 0).parse_segment()
    running_time = segment.to_running_time(Gst.Format.TIME, info.get_buffer().pts)
    starts = segment_starts.copy()  # The audio's thread modifies the list.
    index = bisect.bisect(starts, running_time, key=lambda start: start[0])
    label = starts[index - 1][1] if index > 0 else ""
    if (markup := GLib.markup_escape_text(label)) != overlay.get_property("text"):
        overlay.set_property("text", markup)
        print(f"{running_time / Gst.SECOND:.2f} {label}", flush=True)
    return Gst.PadProbeReturn.OK


audio_filter.get_by_name("labelled").get_static_pad("sink").add_probe(
    Gst.PadProbeType.EVENT_DOWNSTREAM | Gst.PadProbeType.EVENT_FLUSH, on_audio_event
)
overlay.get_static_pad("video_sink").add_probe(Gst.PadProbeType.BUFFER, on_video_frame)
run_until_eos(pipeline)
