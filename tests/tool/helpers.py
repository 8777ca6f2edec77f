"""Runs the command, pipelines and third-party tools with a timeout, and parses their output."""

import contextlib
import csv
import io
import json
import os
import re
import socket
import sqlite3
import subprocess
import wave
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
SOUNDS = Path("/usr/share/asterisk")
DEMO_LABELS = ["speech", "music", "noise", "silence", "speech"]


def start_process(*command, **options):
    env = dict(os.environ, **options.pop("env", {}))
    name = Path(command[0]).name
    loads_plugin = name not in ("earmark", "ffmpeg", "ffprobe", "groff")
    if loads_plugin and "HOST_PRELOAD" in env:
        env.update(LD_PRELOAD=env["HOST_PRELOAD"], ASAN_OPTIONS="detect_leaks=0")
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    return subprocess.Popen([str(token) for token in command], env=env, **(pipes | options))


def run_command(*command, expected_status=0, stdin=None, **options):
    process = start_process(*command, **options)
    try:
        output, errors = process.communicate(stdin, timeout=60)
    finally:
        process.kill()
    result = subprocess.CompletedProcess(
        command, process.returncode, (output or b"").decode(), errors.decode(errors="replace")
    )
    assert result.returncode == expected_status, result.stderr
    return result


def split_arguments(arguments):
    """Splits each string at whitespace. Other arguments, such as paths, are not split."""
    return [
        token
        for argument in arguments
        for token in (argument.split() if isinstance(argument, str) else [argument])
    ]


def run_earmark(*arguments, **options):
    return run_command(os.environ["EARMARK"], *split_arguments(arguments), **options)


def run_expecting_error(*arguments, expected_status=1, **options):
    """Checks that earmark fails with exactly one message, and returns it without its prefix."""
    result = run_earmark(*arguments, expected_status=expected_status, **options)
    lines = result.stderr.splitlines()
    assert len(lines) == 1 and lines[0].startswith("earmark: "), result.stderr
    return lines[0].removeprefix("earmark: ")


def run_gst_launch(pipeline, **options):
    return run_command("gst-launch-1.0", *pipeline.split(), **options)


def run_ffmpeg(*arguments):
    return run_command("ffmpeg", "-v", "error", "-y", *split_arguments(arguments)).stdout


def run_ffprobe(*arguments):
    return json.loads(
        run_command("ffprobe", "-v", "error", "-of", "json", *split_arguments(arguments)).stdout
    )


def parse_csv(text):
    return list(csv.DictReader(io.StringIO(text)))


def run_earmark_csv(*arguments, **options):
    return parse_csv(run_earmark(*arguments, "--format csv", **options).stdout)


def predict_labels(*arguments, **options):
    return [row["label"] for row in run_earmark_csv("label", *arguments, **options)]


def read_samples(path):
    with wave.open(str(path)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2")


def bind_loopback_socket():
    udp_socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    udp_socket.bind(("127.0.0.1", 0))
    udp_socket.settimeout(30)
    return udp_socket


def execute_sql(index_path, query):
    with contextlib.closing(sqlite3.connect(index_path)) as database, database:
        return database.execute(query).fetchall()


def dump_index(index_path):
    """Checks the index's integrity, and returns its records without their row IDs."""
    assert execute_sql(index_path, "PRAGMA integrity_check") == [("ok",)]
    return execute_sql(
        index_path,
        "SELECT path, name, bytes, modified_ns, fault, offline, track, length_ms, pattern, timbre"
        " FROM files JOIN folders ON folders.id = folder LEFT JOIN sounds ON file = files.id"
        " LEFT JOIN sketches ON sound = sounds.id ORDER BY 1, 2, track",
    ) + execute_sql(index_path, "SELECT * FROM places ORDER BY 1, 2, 3, 4, 5, 6")


def extract_shell_blocks(markdown_path):
    return re.findall(r"```sh\n(.*?)```", (ROOT / markdown_path).read_text(), re.S)
