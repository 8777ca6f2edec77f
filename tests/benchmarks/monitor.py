#!/usr/bin/python3
"""Measures `earmark monitor` on one core: 100 Icecast streams, and 1,000 reconnections."""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tool"))
from icecast_server import IcecastServer  # noqa: E402
from live_servers import HttpServer, IcecastEncoder, encode_mp3, send_body  # noqa: E402
from monitor_process import MonitorProcess, write_programme  # noqa: E402


def pin_to_one_core():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def read_cpu_seconds(monitor):
    fields = Path(f"/proc/{monitor.process.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def describe_resources(monitor):
    directory = Path(f"/proc/{monitor.process.pid}")
    status = dict(line.split(":", 1) for line in (directory / "status").read_text().splitlines())
    resident_mb, peak_mb = (int(status[key].split()[0]) / 1000 for key in ("VmRSS", "VmHWM"))
    return (
        f"{resident_mb:.1f} MB (peak {peak_mb:.1f}), {int(status['Threads'])} threads, "
        f"{len(os.listdir(directory / 'fd'))} descriptors"
    )


def measure_streams(stream_count, seconds):
    parts = [("speech", 25), ("silence", 5)] * (seconds // 30 + 3)
    mp3 = encode_mp3(write_programme("programme.wav", *parts))
    with IcecastServer() as server, IcecastEncoder(server, mp3) as encoder:
        time.sleep(5)
        options = "--db log.db --alarm silence:3,tone:5,silent-channel:10,clipping:10".split()
        with MonitorProcess(
            *[encoder.url] * stream_count, *options, preexec_fn=pin_to_one_core
        ) as monitor:
            monitor.wait_for_events(stream_count, type="label")
            time.sleep(5)
            start_cpu_seconds = read_cpu_seconds(monitor)
            time.sleep(seconds)
            load = (read_cpu_seconds(monitor) - start_cpu_seconds) / seconds
            print(
                f"{stream_count} streams of 44.1 kHz stereo MP3: {load:.0%} of a core, "
                f"{describe_resources(monitor)}, {len(monitor.find_events(type='offline'))} outages"
            )


def measure_reconnections(reconnection_count):
    source_count = 20
    mp3 = encode_mp3(write_programme("programme.wav", ("speech", 1)))
    is_serving = True

    def handle_request(handler):
        send_body(handler, mp3, has_length=False) if is_serving else time.sleep(10)

    with HttpServer(handle_request) as server:
        with MonitorProcess(*[server.get_url("live")] * source_count) as monitor:
            for count in (reconnection_count // 5, reconnection_count, 2 * reconnection_count):
                is_serving = True
                monitor.wait_for_events(count, timeout_seconds=count, type="offline")
                is_serving = False  # Each source then has one idle connection.
                time.sleep(3)
                print(f"after {count} reconnections: {describe_resources(monitor)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("earmark", type=Path)
    parser.add_argument("--streams", type=int, default=100)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--reconnections", type=int, default=1000)
    args = parser.parse_args()
    os.environ["EARMARK"] = str(args.earmark.resolve())
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        measure_streams(args.streams, args.seconds)
        measure_reconnections(args.reconnections)


if __name__ == "__main__":
    main()
