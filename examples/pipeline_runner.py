"""Runs the pipeline of a Python example."""

import sys

import gi

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402


def run_until_eos(pipeline: Gst.Element) -> None:
    """Exits with the message of any error."""
    pipeline.set_state(Gst.State.PLAYING)
    message_types = Gst.MessageType.EOS | Gst.MessageType.ERROR
    bus = pipeline.get_bus()
    while not (message := bus.timed_pop_filtered(Gst.SECOND // 5, message_types)):
        pass  # The short timeout lets Python handle Ctrl-C.
    pipeline.set_state(Gst.State.NULL)
    if message.type == Gst.MessageType.ERROR:
        sys.exit(message.parse_error().gerror.message)
