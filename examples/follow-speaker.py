#!/usr/bin/python3
"""Mixes participants, and attenuates all but the active speaker: follow-speaker.py SINK URI...

SINK is a gst-launch fragment, such as autoaudiosink. The number of each new speaker is printed.
"""

import sys
import threading

import gi
from pipeline_runner import run_until_eos

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

OTHERS_VOLUME = 0.1

Gst.init(None)
sink, *uris = sys.argv[1:]
# `valve drop=true` mutes a participant. Its gaps end their speech, as does a source that stops.
pipeline = Gst.parse_launch(
    f"audiomixer name=mixer ! audioconvert ! {sink} "
    + "".join(
        f"uridecodebin name=source{index} caps=audio/x-raw expose-all-streams=false"
        " ! audioconvert ! audioresample ! audio/x-raw,rate=48000,channels=1"
        f" ! valve name=mute{index} drop-mode=transform-to-gap"
        f" ! vad name=vad{index} lookahead=1 min-pause=500000000 ! mixer.sink_{index} "
        for index in range(len(uris))
    )
)
lock = threading.Lock()
speaking_indices: list[int] = []  # in the order in which they started; the first is active
active_index: int | None = None


def on_label_changed(vad: Gst.Element, _spec: object, index: int) -> None:
    """Runs in the participant's streaming thread, before the mixer gets the label's first audio."""
    global active_index
    with lock:
        if vad.get_property("label") == "speech":
            speaking_indices.append(index)
        elif index in speaking_indices:
            speaking_indices.remove(index)
        if not speaking_indices or speaking_indices[0] == active_index:
            return
        active_index = speaking_indices[0]
        print(active_index + 1, flush=True)
        for pad in pipeline.get_by_name("mixer").sinkpads:
            is_active = pad.get_name() == f"sink_{active_index}"
            pad.set_property("volume", 1 if is_active else OTHERS_VOLUME)


for index, uri in enumerate(uris):
    pipeline.get_by_name(f"source{index}").set_property("uri", uri)
    pipeline.get_by_name(f"vad{index}").connect("notify::label", on_label_changed, index)
run_until_eos(pipeline)
