#!/usr/bin/python3
"""Measures labelgate's synchronisation and memory over 1,000 utterances, and its CPU time.

Usage: gate.py EARMARK [file|live|cpu]...

`live` plays in real time, for 20 minutes, and is run only if it is named.
"""

import os
import sys
import tempfile
import threading
import time

import gi
import numpy as np
import soundfile
from speed import make_audio, measure_command

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

RATE = 16000
FRAME_RATE = 30
UTTERANCE_COUNT = 1000
DIGITS = "/usr/share/asterisk/sounds/en_US_f_Allison/digits"


def make_utterances():
    """Returns stereo floats: digits with random pauses, and each sample's time modulo 512 s."""
    rng = np.random.default_rng(1)
    digits = [np.repeat(soundfile.read(f"{DIGITS}/{digit}.wav")[0], 2) for digit in range(10)]
    pieces = []
    for digit in rng.integers(10, size=UTTERANCE_COUNT):
        pieces += [digits[digit], np.zeros(rng.integers(RATE * 3 // 10, RATE // 2))]
    speech = np.concatenate(pieces).astype("<f4")
    speech += rng.normal(0, 3e-4, len(speech))
    return np.stack([speech, np.arange(len(speech)) % (512 * RATE)], axis=1).astype("<f4")


def get_resident_megabytes():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def feed_source(source, payloads, rate, is_live):
    start_time = time.monotonic()
    for index, payload in enumerate(payloads):
        buffer = Gst.Buffer.new_wrapped(payload)
        buffer.pts = index * Gst.SECOND // rate
        buffer.duration = (index + 1) * Gst.SECOND // rate - buffer.pts
        if is_live:
            time.sleep(max(0, start_time + (index + 1) / rate - time.monotonic()))
        source.emit("push-buffer", buffer)
    source.emit("end-of-stream")


def benchmark_synchronisation(is_live):
    """Compares the input times of the audio and the video that a counting player would show."""
    audio = make_utterances()
    frame_count = len(audio) * FRAME_RATE // RATE
    source = f"appsrc format=time block=true is-live={is_live}"
    pipeline = Gst.parse_launch(
        f"{source} name=audio caps=audio/x-raw,format=F32LE,layout=interleaved,channels=2,"
        f"rate={RATE} ! vad channel=1 ! labelgate name=gate pre-roll=100000000 post-roll=0"
        f" ! fakesink name=audio_sink signal-handoffs=true {source} name=video"
        f" caps=video/x-raw,format=GRAY8,width=320,height=240,framerate={FRAME_RATE}/1"
        " ! gate.sink_0 gate.src_0 ! fakesink name=video_sink signal-handoffs=true"
    )
    # These are filled in advance, so that recording the output uses no new memory.
    audio_times, video_times = np.full(len(audio), -1.0), np.full(frame_count, -1.0)
    counts = {"audio": 0, "video": 0, "utterances": 0}

    def record_output(_sink, buffer, _pad, kind, times):
        if kind == "audio":
            values = np.frombuffer(buffer.extract_dup(0, buffer.get_size()), "<f4")[1::2] / RATE
        else:
            values = np.frombuffer(buffer.extract_dup(0, 8), "<f8")
        times[counts[kind]:counts[kind] + len(values)] = values
        counts[kind] += len(values)

    for kind, times in (("audio", audio_times), ("video", video_times)):
        pipeline.get_by_name(f"{kind}_sink").connect("handoff", record_output, kind, times)
    pipeline.set_state(Gst.State.PLAYING)
    blocks = (audio[start:start + 320].tobytes() for start in range(0, len(audio), 320))
    frames = (np.full(9600, index / FRAME_RATE, "<f8").tobytes() for index in range(frame_count))
    for name, payloads, rate in (("audio", blocks, 50), ("video", frames, FRAME_RATE)):
        arguments = (pipeline.get_by_name(name), payloads, rate, is_live)
        threading.Thread(target=feed_source, args=arguments).start()
    memory_sizes = []
    while True:
        message = pipeline.get_bus().timed_pop(Gst.CLOCK_TIME_NONE)
        assert message.type != Gst.MessageType.ERROR, message.parse_error()
        if message.type == Gst.MessageType.EOS:
            break
        if message.has_name("labelgate") and message.get_structure().get_value("open"):
            memory_sizes.append(get_resident_megabytes())
    pipeline.set_state(Gst.State.NULL)
    frame_middles = ((np.arange(counts["video"] - 1) + 0.5) * RATE / FRAME_RATE).astype(int)
    errors = audio_times[frame_middles] - video_times[:len(frame_middles)] - 0.5 / FRAME_RATE
    print(
        f"{'live' if is_live else 'file'}: {len(memory_sizes)} utterances,"
        f" {counts['audio'] / RATE:.0f} of {len(audio) / RATE:.0f} s kept;"
        f" largest offset {1000 * np.abs((errors + 256) % 512 - 256).max():.2f} ms;"
        f" {memory_sizes[100]:.1f} MB at the 100th utterance, {memory_sizes[-1]:.1f} MB at the last"
    )


def benchmark_cpu_time():
    """Measures the gate's CPU time where it passes everything, beside that of whole recorders."""
    def measure_cpu_seconds(pipeline):
        command = ["gst-launch-1.0", "-q", *pipeline.split()]
        return min(measure_command(command)[1] for _ in range(3))

    def make_pipeline(seconds, size, gate, audio_output, video_output):
        make_audio("audio.wav", seconds, 48000, 2)
        return (
            f"filesrc location=audio.wav ! wavparse ! vad ! {gate[0]} ! {audio_output} videotestsrc"
            f" pattern=ball num-buffers={seconds * FRAME_RATE} ! video/x-raw,format=I420,"
            f"width={size[0]},height={size[1]},framerate={FRAME_RATE}/1"
            f" ! {gate[1]} ! {video_output}"
        )

    gate = ("labelgate name=gate labels=speech,non-speech", "gate.sink_0 gate.src_0")
    costs = [
        measure_cpu_seconds(make_pipeline(1200, (16, 16), elements, "fakesink", "fakesink")) / 1200
        for elements in (gate, ("queue", "queue"), ("identity", "identity"))
    ]
    print(f"gate {1e6 * (costs[0] - costs[2]):.0f} µs for each second;"
          f" two queues {1e6 * (costs[1] - costs[2]):.0f} µs")
    for size in ((640, 360), (1280, 720)):
        recorder_cost = measure_cpu_seconds(make_pipeline(
            30, size, gate, "audioconvert ! vorbisenc ! webmmux name=muxer ! fakesink",
            "vp8enc deadline=1 ! muxer.",
        )) / 30
        print(f"{size[1]}p VP8 recorder: {recorder_cost:.1%} of a core, of which the gate takes"
              f" {(costs[0] - costs[2]) / recorder_cost:.2%}")


if __name__ == "__main__":
    Gst.init(None)
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        for name in sys.argv[2:] or ["file", "cpu"]:
            benchmark_cpu_time() if name == "cpu" else benchmark_synchronisation(name == "live")
