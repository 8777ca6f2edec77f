#!/usr/bin/python3
"""Relays a stream to an Icecast mount as MP3, with the label in each title:
relay-to-icecast.py URI http://[USER@]HOST[:PORT]/MOUNT [TITLE_TEMPLATE]
The environment variable ICECAST_PASSWORD holds the source password."""

import base64
import contextlib
import http.client
import os
import sys
import time
import urllib.parse

import gi
from pipeline_runner import run_until_eos

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

REQUEST_TIMEOUT_SECONDS = 2
RETRY_INTERVAL_SECONDS = 10

if len(sys.argv) not in (3, 4) or not (password := os.environ.get("ICECAST_PASSWORD")):
    sys.exit(__doc__)
mount_url = urllib.parse.urlsplit(sys.argv[2])
host = mount_url.hostname or ""
if mount_url.scheme != "http" or not host or len(mount_url.path) < 2 or mount_url.password:
    sys.exit("the mount URL must be http://[USER@]HOST[:PORT]/MOUNT, with no password")
port = mount_url.port or 80
username = mount_url.username or "source"

Gst.init(None)
# shout2send would prefix "Unknown - " to a title with no artist tag, which includes every ICY
# title. send_title() sends the titles instead.
relay_bin = Gst.parse_bin_from_description(
    "audioclassifier name=classifier lookahead=4000000000 ! audioconvert ! audioresample"
    " ! audio/x-raw,rate=44100,channels=2 ! lamemp3enc target=bitrate bitrate=128 cbr=true"
    " ! queue max-size-time=10000000000 max-size-buffers=0"
    " ! shout2send name=sink send-title-info=false",
    True,
)
relay_bin.get_by_name("classifier").set_property(
    "title-template", sys.argv[3] if len(sys.argv) > 3 else "{title} [{label}]"
)
sink = relay_bin.get_by_name("sink")
sink.set_properties(ip=host, port=port, mount=mount_url.path, username=username, password=password)
pipeline = Gst.parse_launch("playbin flags=audio")
pipeline.set_properties(uri=sys.argv[1], audio_sink=relay_bin)
current_title = sent_title = ""
retry_time = 0.0


def send_title(title: str) -> None:
    # ICY's StreamTitle='...'; has no escape sequences, so "';" would end the title.
    song = title.replace("';", "' ;")
    query = {"mode": "updinfo", "mount": mount_url.path, "charset": "UTF-8", "song": song}
    credentials = base64.b64encode(f"{username}:{password}".encode()).decode()
    connection = http.client.HTTPConnection(host, port, timeout=REQUEST_TIMEOUT_SECONDS)
    with contextlib.closing(connection):
        connection.request(
            "GET",
            "/admin/metadata?" + urllib.parse.urlencode(query, quote_via=urllib.parse.quote),
            headers={"Authorization": f"Basic {credentials}"},
        )
        if (status := connection.getresponse().status) != http.HTTPStatus.OK:
            raise http.client.HTTPException(f"HTTP status {status}")


def on_event(_pad: Gst.Pad, info: Gst.PadProbeInfo) -> Gst.PadProbeReturn:
    global current_title
    if info.get_event().type != Gst.EventType.TAG:
        return Gst.PadProbeReturn.OK
    tags = info.get_event().parse_tag()
    # Other events, such as global tags, do not have the formatted title.
    if tags.get_string("audio-class")[0]:
        values = (tags.get_string(name)[1] for name in (Gst.TAG_ARTIST, Gst.TAG_TITLE))
        current_title = " - ".join(filter(None, values))
    # In GStreamer 1.22, shout2send leaks every tag event that it receives.
    return Gst.PadProbeReturn.DROP


def on_buffer(_pad: Gst.Pad, _info: Gst.PadProbeInfo) -> Gst.PadProbeReturn:
    """Sends a new title before the audio to which it applies."""
    global sent_title, retry_time
    is_due = current_title != sent_title and time.monotonic() >= retry_time
    # The mount exists only after shout2send has rendered a buffer.
    if is_due and sink.get_property("stats").get_value("rendered") > 0:
        try:
            send_title(current_title)
            sent_title = current_title
        except (OSError, http.client.HTTPException) as error:
            print(f"cannot set the title of {mount_url.path}: {error}", file=sys.stderr)
            retry_time = time.monotonic() + RETRY_INTERVAL_SECONDS
    return Gst.PadProbeReturn.OK


sink.get_static_pad("sink").add_probe(Gst.PadProbeType.EVENT_DOWNSTREAM, on_event)
sink.get_static_pad("sink").add_probe(Gst.PadProbeType.BUFFER, on_buffer)
run_until_eos(pipeline)
