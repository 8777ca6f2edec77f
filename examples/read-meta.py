#!/usr/bin/python3
"""Prints the time, label and confidence of each buffer whose label is new: read-meta.py URI"""

import sys

import gi
from pipeline_runner import run_until_eos

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

Gst.init(None)
pipeline = Gst.parse_launch(
    "uridecodebin name=source ! audioclassifier lookahead=12000000000"
    " ! fakesink name=sink signal-handoffs=true"
)
pipeline.get_by_name("source").set_property("uri", sys.argv[1])
last_label = ""


def on_buffer(_sink: Gst.Element, buffer: Gst.Buffer, _pad: Gst.Pad) -> None:
    global last_label
    # After a resampler or an encoder, a buffer without the meta has the previous one's label.
    if meta := buffer.get_custom_meta("EarmarkLabelMeta"):
        fields = meta.get_structure()
        if (label := fields.get_value("label")) != last_label:
            print(f"{buffer.pts / Gst.SECOND:.1f} {label} {fields.get_value('confidence'):.2f}")
            last_label = label


pipeline.get_by_name("sink").connect("handoff", on_buffer)
run_until_eos(pipeline)
