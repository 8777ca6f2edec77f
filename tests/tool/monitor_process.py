"""Runs `earmark monitor`, and collects its events."""

import json
import os
import subprocess
import threading
import time
from datetime import datetime

from helpers import SOUNDS, run_ffmpeg, start_process
from icecast_server import wait_until


def write_programme(path, *parts):
    """Each part is "speech" or "silence", and its seconds."""
    inputs = {
        "speech": f"-i {SOUNDS}/sounds/en_US_f_Allison/demo-instruct.wav",
        "silence": "-f lavfi -i anullsrc=r=8000:cl=mono",
    }
    arguments = [f"-t {seconds} -ss 1 {inputs[kind]}" for kind, seconds in parts]
    run_ffmpeg(*arguments, f"-filter_complex concat=n={len(parts)}:v=0:a=1", path)
    return path


def parse_unix_time(text):
    date = datetime.fromisoformat(text)
    assert date.tzinfo is not None
    return date.timestamp()


def sleep_until(unix_time):
    time.sleep(max(unix_time - time.time(), 0))


class MonitorProcess:
    """A context manager that ends the monitor with SIGTERM, and checks its status and order."""

    def __init__(self, *arguments, **options):
        self.process = start_process(
            os.environ["EARMARK"], "monitor", *arguments, stdin=subprocess.DEVNULL, **options
        )
        self.events = []
        self.thread = threading.Thread(target=self.read_events)
        self.thread.start()

    def __enter__(self):
        return self

    def __exit__(self, exception_type, *_):
        for _ in range(2):  # As `timeout` and systemd may do.
            self.process.terminate()
            time.sleep(0.01)
        try:
            self.process.wait(30)
        finally:
            self.process.kill()
        self.thread.join()
        os.set_blocking(self.process.stderr.fileno(), False)  # --exec's commands may still run.
        self.stderr = (self.process.stderr.read() or b"").decode()
        if "PYTEST_CURRENT_TEST" in os.environ:
            print(*self.events, self.stderr, sep="\n")
        if exception_type is None:
            assert self.process.returncode == 0
            for stream in {event["stream"] for event in self.events}:
                times = self.get_times(stream=stream)
                assert times == sorted(times)

    def read_events(self):
        for line in self.process.stdout:
            self.events.append(json.loads(line))

    def find_events(self, **fields):
        return [event for event in self.events if fields.items() <= event.items()]

    def get_times(self, origin=0, **fields):
        return [parse_unix_time(event["time"]) - origin for event in self.find_events(**fields)]

    def wait_for_events(self, count=1, timeout_seconds=40, **fields):
        def has_events():
            assert self.process.poll() is None
            return len(self.find_events(**fields)) >= count

        wait_until(has_events, timeout_seconds)
