"""Tests the worker processes of `earmark index`: their count, their model, and signals."""

import contextlib
import os
import shutil
import signal
import time
from pathlib import Path

import pytest
from helpers import ROOT, execute_sql, run_earmark, run_ffmpeg, start_process

FAULTY_DECODER_ENV = {
    "LD_PRELOAD": os.environ["FAULTY_DECODER"],
    "ASAN_OPTIONS": "verify_asan_link_order=0",
}


def wait_until(get_result):
    """Polls `get_result` until it returns a true value, and returns that."""
    deadline = time.monotonic() + 60
    while not (result := get_result()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def list_worker_pids(process):
    children_path = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    return [int(pid) for pid in children_path.read_text().split()]


def find_hung_worker(process):
    for pid in list_worker_pids(process):
        with contextlib.suppress(FileNotFoundError):
            if "hang.wav" in (link.readlink().name for link in Path(f"/proc/{pid}/fd").iterdir()):
                return pid
    return None


def has_exited(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return "zombie" in Path(f"/proc/{pid}/status").read_text()
    return True


@contextlib.contextmanager
def start_hanging_index(*arguments, **options):
    """Yields the command's process, and the ID of its worker that hangs on hang.wav."""
    command = ["earmark", "index", "archive", "--db", "a.db", *arguments]
    process = start_process(*command, env=FAULTY_DECODER_ENV, **options)
    try:
        yield process, wait_until(lambda: find_hung_worker(process))
    finally:
        process.kill()
        process.communicate()


@pytest.fixture(autouse=True)
def archive_with_hanging_file(temporary_working_directory, demo_wav):
    """hang.wav is the largest file, so it is the first job."""
    os.mkdir("archive")
    run_ffmpeg("-t 3 -i", demo_wav, "archive/short.wav")
    shutil.copy(demo_wav, "archive/hang.wav")


def test_hung_worker_exits_when_the_command_is_killed():
    with start_hanging_index() as (process, worker_pid):
        process.kill()
        wait_until(lambda: has_exited(worker_pid))


def test_worker_count_is_at_most_the_file_count():
    Path("archive/short.wav").unlink()
    with start_hanging_index("--jobs", "8") as (process, worker_pid):
        assert list_worker_pids(process) == [worker_pid]


def test_file_of_a_killed_worker_is_retried_by_the_next_run():
    with start_hanging_index() as (process, worker_pid):
        os.kill(worker_pid, signal.SIGKILL)
        output, errors = process.communicate(timeout=60)
    assert output.startswith(b"1 indexed")
    assert b"hang.wav: its decoder was stopped (Killed)" in errors
    assert run_earmark("index archive --db a.db").stdout.startswith("1 indexed")


def test_worker_that_hangs_at_startup_times_out_after_60_s_and_its_file_is_retried():
    arguments = "index archive/short.wav --db a.db --timeout 1"
    env = {**FAULTY_DECODER_ENV, "HANG_WORKER_STARTUP": "1"}
    result = run_earmark(arguments, env=env, expected_status=1)
    assert "short.wav: the starting worker process hung for 60 s" in result.stderr
    assert run_earmark("index archive/short.wav --db a.db").stdout.startswith("1 indexed")


def test_worker_ignores_sighup_if_the_command_does():
    def ignore_sighup():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    with start_hanging_index(preexec_fn=ignore_sighup) as (process, worker_pid):
        os.kill(worker_pid, signal.SIGHUP)
        os.kill(worker_pid, signal.SIGTERM)
        assert b"its decoder was stopped (Terminated)" in process.communicate(timeout=60)[1]


def test_replacement_worker_uses_the_model_that_the_command_loaded():
    shutil.copy(ROOT / "models/chu2008-8k.safetensors", "mine.safetensors")
    with start_hanging_index("--jobs", "1", "--model", "mine.safetensors") as (process, worker_pid):
        shutil.copy(ROOT / "models/scenes.safetensors", "mine.safetensors")
        os.kill(worker_pid, signal.SIGKILL)
        process.communicate(timeout=60)
    run_earmark("index archive/short.wav --db expected.db --model chu2008-8k")
    query = "SELECT * FROM places ORDER BY start"
    assert execute_sql("a.db", query) == execute_sql("expected.db", query) != []


def test_worker_subcommand_is_not_listed():
    for option in ("--help", "--manual", "--completion"):
        assert "worker" not in run_earmark(option).stdout
