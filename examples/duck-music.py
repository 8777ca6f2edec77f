#!/usr/bin/python3
"""Plays a radio stream and attenuates its music: duck-music.py URI [SINK]"""

import sys

import gi
from pipeline_runner import run_until_eos

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

MUSIC_VOLUME = 0.2

Gst.init(None)
sink = sys.argv[2] if len(sys.argv) > 2 else "autoaudiosink"
# With lookahead, each class tag is pushed at the segment boundary. The queue delays the audio by
# 0.5 s, so that the volume can be restored before speech starts.
ducking_bin = Gst.parse_bin_from_description(
    "audioclassifier lookahead=4000000000"
    " ! queue name=delay min-threshold-time=500000000 max-size-time=500000000 max-size-buffers=0"
    f" ! audioconvert ! volume name=volume ! audioconvert ! {sink}",
    True,
)
pipeline = Gst.parse_launch("playbin flags=audio")
pipeline.set_property("uri", sys.argv[1])
pipeline.set_property("audio-sink", ducking_bin)


def on_event(_pad: Gst.Pad, info: Gst.PadProbeInfo, is_queue_input: bool) -> Gst.PadProbeReturn:
    """Raises the volume when a non-music tag enters the queue; lowers it when a music tag exits."""
    if info.get_event().type == Gst.EventType.TAG:
        found, label = info.get_event().parse_tag().get_string("audio-class")
        if found and (label != "music") == is_queue_input:
            ducking_bin.get_by_name("volume").set_property(
                "volume", 1 if is_queue_input else MUSIC_VOLUME
            )
    return Gst.PadProbeReturn.OK


for pad_name, is_queue_input in (("sink", True), ("src", False)):
    pad = ducking_bin.get_by_name("delay").get_static_pad(pad_name)
    pad.add_probe(Gst.PadProbeType.EVENT_DOWNSTREAM, on_event, is_queue_input)

run_until_eos(pipeline)
