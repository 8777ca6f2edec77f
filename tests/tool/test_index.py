"""Tests `earmark index`: contents, updates, merges, and recovery from errors and crashes."""

import gzip
import os
import random
import resource
import shutil
import signal
import time
from pathlib import Path

import pytest
from helpers import (
    EXAMPLES, dump_index, execute_sql, extract_shell_blocks, parse_csv, run_command, run_earmark,
    run_earmark_csv, run_expecting_error, run_ffmpeg, start_process,
)


def run_index(*arguments, **options):
    return run_earmark("index archive --db a.db", *arguments, **options).stdout


def get_file_errors():
    error_rows = parse_csv(run_earmark("search --db a.db --faults").stdout)
    return {Path(row["file"]).name: row["fault"] for row in error_rows}


def get_indexed_names():
    return {Path(row["file"]).name for row in run_earmark_csv("search --db a.db")}


@pytest.fixture
def expected_index_dump(demo_wav):
    Path("archive").mkdir()
    for number in range(12):
        run_ffmpeg(f"-ss {2 * number} -t 8 -i", demo_wav, f"archive/{number}.wav")
    assert run_earmark("index archive --db expected.db").stdout.startswith("12 indexed")
    assert execute_sql("expected.db", "SELECT count(DISTINCT path) FROM places") == [(12,)]
    return dump_index("expected.db")


def test_archive_guide_commands_write_their_outputs(archive_directory):
    output = run_command("sh", "-ec", "".join(extract_shell_blocks("docs/archive.md"))).stdout
    assert "monday.wav" in output and "archive/news.mp4" in Path("news.m3u").read_text()
    assert "monday.wav" in Path("archive.html").read_text()
    assert [path.name for path in Path("talk").iterdir()] == ["news-speech.flac"]


@pytest.mark.parametrize("model", ["default", "chu2008-8k"])
def test_index_segments_equal_label_output_for_every_track(archive_directory, model):
    assert run_index("--model", model).startswith("3 indexed")
    label_rows = run_earmark_csv(
        "label --track each --model", model, archive_directory / "radio/monday.wav",
        archive_directory / "two.mka",
    )
    search_rows = [row for row in run_earmark_csv("search --db a.db") if "news" not in row["file"]]
    assert [(row["start"], row["end"], row["label"]) for row in search_rows] == [
        (row["start"], row["end"], row["label"]) for row in label_rows
    ]
    assert search_rows[-1]["file"].endswith("two.mka.track2")
    assert execute_sql("a.db", "SELECT model FROM methods") == [(model,)]
    assert (48000, 2) in execute_sql("a.db", "SELECT rate_hz, channels FROM sounds")


def test_index_update_analyses_only_changed_files(archive_directory, demo_wav):
    run_index()
    original = Path("a.db").read_bytes()
    assert run_index().startswith("0 indexed (0.0 hours), 3 unchanged, 0 gone")
    assert Path("a.db").read_bytes() == original
    run_ffmpeg("-t 3 -i", demo_wav, "archive/radio/monday.wav")
    shutil.copy(demo_wav, "archive/new.wav")
    Path("archive/two.mka").unlink()
    assert run_index().startswith("2 indexed (0.0 hours), 1 unchanged, 1 gone")
    run_earmark("index archive --db fresh.db")
    assert dump_index("a.db") == dump_index("fresh.db")
    assert run_index("--smoothing 1").startswith("3 indexed")
    original = dump_index("a.db")
    assert "3 failed" in run_index("--track 3", expected_status=1)
    assert dump_index("a.db") == original


@pytest.mark.parametrize("directory", ["archive", "archive/radio"])
@pytest.mark.parametrize("leaves_mount_point", [False, True])
def test_index_keeps_records_of_an_unmounted_directory(
    archive_directory, directory, leaves_mount_point
):
    run_index()
    original_names = get_indexed_names()
    assert original_names == {"monday.wav", "news.mp4", "two.mka.track1", "two.mka.track2"}
    os.rename(directory, "away")
    if leaves_mount_point:
        os.mkdir(directory)
    output = run_index(expected_status=int(not Path("archive").exists()))
    assert f"\n{3 if directory == 'archive' else 1} out of reach" in output
    assert get_indexed_names() == original_names
    assert get_file_errors()["monday.wav"] == "out of reach"
    os.rename("away", directory)
    assert run_index().startswith("0 indexed") and not get_file_errors()


def test_prune_removes_records_of_a_deleted_directory(archive_directory):
    run_index()
    shutil.rmtree("archive/radio")
    assert "2 unchanged, 1 gone" in run_index("--prune")
    assert get_indexed_names() == {"news.mp4", "two.mka.track1", "two.mka.track2"}


def test_index_records_file_errors_and_continues(archive_directory, demo_wav):
    Path("archive/corrupt.mp3").write_bytes(bytes(range(256)) * 40)
    Path("archive/empty.wav").touch()
    Path("archive/short.wav").write_bytes(demo_wav.read_bytes()[:100000])
    Path("archive/crash.wav").write_bytes(b"CRASH" * 2000)
    Path("archive/hang.wav").write_bytes(b"HANGS" * 2000)
    Path("archive/radio/loop").symlink_to("..")
    Path("archive/self").symlink_to("self")
    os.mkfifo("archive/pipe.wav")
    env = {"LD_PRELOAD": os.environ["FAULTY_DECODER"], "ASAN_OPTIONS": "verify_asan_link_order=0"}
    assert "7 failed" in run_index("--timeout 3", env=env, expected_status=1)
    assert get_file_errors() == {
        "corrupt.mp3": "not an audio or video file",
        "empty.wav": "the file is empty",
        "short.wav": "the file is truncated at 00:00:06.247",
        "crash.wav": "its decoder crashed (Aborted)",
        "hang.wav": "its decoder hung for 3 s",
        "loop": "symbolic link loop: the target is a parent directory",
        "self": "Too many levels of symbolic links",
    }
    assert get_indexed_names() >= {"monday.wav", "news.mp4", "short.wav"}
    Path("archive/radio/loop").unlink()
    Path("archive/self").unlink()
    assert "5 failed before" in run_index()
    run_index("--retry", expected_status=1)
    assert get_file_errors()["hang.wav"] == "not an audio or video file"
    assert "loop" not in get_file_errors()


def test_index_reports_unreadable_directory_and_keeps_its_records(archive_directory):
    run_index()
    Path("archive/radio").chmod(0)
    # Root ignores file permissions unless it drops these capabilities.
    dropped_capabilities = "-dac_override,-dac_read_search"
    unprivileged_prefix = (
        ["setpriv", "--bounding-set", dropped_capabilities, "--inh-caps", dropped_capabilities]
        if os.geteuid() == 0
        else []
    )
    run_command(
        *unprivileged_prefix, "earmark", "index", "archive", "--db", "a.db", expected_status=1,
        env={"HOST_PRELOAD": ""},
    )
    Path("archive/radio").chmod(0o755)
    assert get_file_errors() == {"radio": "Permission denied", "monday.wav": "out of reach"}
    assert run_index().startswith("0 indexed") and not get_file_errors()


def test_index_resumes_after_sigkill_at_random_times(expected_index_dump):
    generator = random.Random(1)
    statuses = []
    for _ in range(8):
        process = start_process(
            "earmark", "index", "archive", "--db", "a.db", start_new_session=True
        )
        time.sleep(generator.uniform(0, 0.12))
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        statuses.append(process.returncode)
    assert -signal.SIGKILL in statuses and set(statuses) <= {0, -signal.SIGKILL}
    run_index()
    assert dump_index("a.db") == expected_index_dump


@pytest.mark.parametrize("is_killed_by_signal", [False, True])
def test_partial_write_failure_leaves_the_index_unchanged(expected_index_dump, is_killed_by_signal):
    def set_file_size_limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_size, max_file_size))

    run_earmark("index archive/0.wav --db a.db")
    original, max_file_size = dump_index("a.db"), Path("a.db").stat().st_size
    result = run_earmark(
        "index archive --db a.db",
        preexec_fn=set_file_size_limit,
        restore_signals=is_killed_by_signal,
        expected_status=-signal.SIGXFSZ if is_killed_by_signal else 1,
    )
    assert is_killed_by_signal or "a.db: disk I/O error" in result.stderr
    assert get_indexed_names() == {"0.wav"} and dump_index("a.db") == original
    run_index()
    assert dump_index("a.db") == expected_index_dump


def test_concurrent_index_runs_equal_a_single_run(expected_index_dump):
    processes = [start_process("earmark", "index", "archive", "--db", "a.db") for _ in range(3)]
    assert [process.communicate(timeout=60)[1] for process in processes] == [b""] * 3
    assert [process.returncode for process in processes] == [0] * 3
    assert dump_index("a.db") == expected_index_dump


def test_merge_of_parts_equals_a_single_run_and_is_idempotent(expected_index_dump):
    for part in "123":
        run_earmark(f"index archive --part {part}/3 --db {part}.db")
    file_counts = [execute_sql(f"{part}.db", "SELECT count(*) FROM files")[0][0] for part in "123"]
    assert sum(file_counts) == 12 and max(file_counts) < 12
    assert run_earmark("index --merge 1.db 2.db 3.db --db a.db").stdout == "12 merged\n"
    original = Path("a.db").read_bytes()
    run_earmark("index --merge 3.db 1.db a.db 2.db --db a.db")
    assert Path("a.db").read_bytes() == original and dump_index("a.db") == expected_index_dump


def test_merge_keeps_the_newer_file_record_in_either_order(archive_directory, demo_wav):
    run_earmark("index archive --db old.db")
    run_ffmpeg("-t 3 -i", demo_wav, "archive/radio/monday.wav")
    run_earmark("index archive --db new.db")
    assert dump_index("old.db") != dump_index("new.db")
    for order in ("old.db new.db", "new.db old.db"):
        run_earmark("index --db", Path(order), "--merge", order)
        assert dump_index(order) == dump_index("new.db")


def test_foreign_missing_and_newer_databases_are_rejected(archive_directory):
    execute_sql("other.db", "CREATE TABLE mine (x)")
    for path in (Path("other.db"), archive_directory / "news.mp4"):
        original = path.read_bytes()
        assert "not an Earmark index" in run_expecting_error("index archive --db", path)
        assert path.read_bytes() == original
    assert "No such file" in run_expecting_error("search --db absent.db")
    run_index()
    execute_sql("a.db", "PRAGMA user_version = 4")
    assert "needs a later Earmark" in run_expecting_error("search --db a.db")


def test_dask_example_with_a_killed_worker_equals_a_single_run(expected_index_dump):
    options = dict(start_new_session=True, env={"HOST_PRELOAD": ""})
    python_command = ["/usr/bin/python3", "-m"]
    address_options = [
        "--scheduler-file", "scheduler.json", "--host", "127.0.0.1", "--no-dashboard",
        "--dashboard-address", "127.0.0.1:0",
    ]
    worker_command = [
        *python_command, "distributed.cli.dask_worker", *address_options, "--nthreads", "1",
        "--no-nanny",
    ]
    cluster = [
        start_process(
            *python_command, "distributed.cli.dask_scheduler", "--port", "0", *address_options,
            **options,
        ),
        start_process(*worker_command, **options),
        start_process(*worker_command, **options),
    ]
    signal.alarm(100)
    try:
        for process in cluster[1:]:
            address = next(line for line in process.stderr if b"Registered to" in line).split()[-1]
        cluster.append(
            start_process(
                EXAMPLES / "index-with-dask.py", address.decode(), "a.db", "archive", "--parts",
                "24", **options,
            )
        )
        for _ in range(8):
            cluster[-1].stdout.readline()
        os.killpg(cluster[1].pid, signal.SIGKILL)
        output, errors = cluster[-1].communicate()
        assert cluster[-1].returncode == 0, errors
    finally:
        signal.alarm(0)
        for process in cluster:
            process.kill()
    assert b"Remove worker" in cluster[0].communicate()[1]
    assert output.endswith(b"0 indexed (0.0 hours), 12 unchanged, 0 gone, 0 failed\n")
    assert dump_index("a.db") == expected_index_dump


def test_slurm_example_equals_a_single_run(expected_index_dump):
    Path("sbatch").write_text("""#!/bin/sh
        tasks=1
        while case $1 in --*) true ;; *) false ;; esac; do
          case $1 in --array=*) tasks=${1#*=1-} ;; --export=*) export "${1#*,}" ;; esac
          shift
        done
        for task in $(seq "$tasks"); do SLURM_ARRAY_TASK_ID=$task "$@" >> slurm.out; done
        echo 17
    """)
    Path("sbatch").chmod(0o755)
    env = {"PATH": f"{Path.cwd()}:{os.environ['PATH']}", "HOST_PRELOAD": ""}
    run_command(EXAMPLES / "index-with-slurm.sh", 3, "a.db", "archive", env=env)
    assert "12 merged" in Path("slurm.out").read_text()
    assert dump_index("a.db") == expected_index_dump


def test_index_skips_non_media_files_without_an_error(demo_wav):
    os.mkdir("archive")
    Path("archive/notes.gz").write_bytes(gzip.compress(random.Random(1).randbytes(200_000)))
    Path("archive/data.json").write_text('{"captions": [], "duration": 1}')
    shutil.copy(shutil.which("sh"), "archive/program.ul")
    run_ffmpeg("-f lavfi -i testsrc -frames 1 archive/picture.jpg")
    shutil.copy(demo_wav, "archive/audio.png")
    assert run_index() == "1 indexed (0.0 hours), 0 unchanged, 0 gone, 0 failed\n"
    assert get_indexed_names() == {"audio.png"}
