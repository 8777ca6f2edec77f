"""Tests that an index keeps its model and settings through updates and merges."""

import os
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, dump_index, execute_sql, run_earmark, run_expecting_error, run_ffmpeg


@pytest.fixture(autouse=True)
def small_archive(temporary_working_directory, timeline_wav):
    for directory in ("archive/a", "archive/b"):
        os.makedirs(directory)
        run_ffmpeg("-t 12 -i", timeline_wav, f"-ar 8000 {directory}/1.wav")
    shutil.copy(ROOT / "models/chu2008-8k.safetensors", "mine.safetensors")


def list_analysis_configs(index_path):
    return execute_sql(
        index_path,
        "SELECT model, settings FROM files JOIN methods ON methods.id = method"
        " JOIN folders ON folders.id = folder ORDER BY path, name",
    )


@pytest.mark.parametrize("smoother", ["median", "shortest"])
def test_label_filter_longer_than_default_max_delay_matches_label(demo_wav, smoother):
    shutil.copy(demo_wav, "demo.wav")
    options = f"--smoother {smoother} --smoothing 30"
    run_earmark(f"index demo.wav --db a.db {options}")
    rows = [line.split(",") for line in run_earmark(f"label demo.wav --format csv {options}")
            .stdout.splitlines()[1:]]
    assert execute_sql("a.db", "SELECT start, label FROM places ORDER BY start") == [
        (float(row[0]), row[2]) for row in rows
    ]


def test_stored_settings_text_has_the_released_format():
    run_earmark("index archive --db a.db --max-delay 300ms --smoother median")
    assert list_analysis_configs("a.db")[0] == (
        "default",
        "classes=music,noise,speech channel=0 max-delay=0.3 silence-floor=-70 smoother=median"
        " smoothing=0.75 track=each",
    )


def test_update_without_options_keeps_the_model_and_settings():
    run_earmark("index archive --db a.db --model mine.safetensors --smoothing 0.5 --channel each")
    config = list_analysis_configs("a.db")[0]
    shutil.copy("archive/a/1.wav", "archive/a/2.wav")
    assert run_earmark("index . --db ../a.db", cwd="archive").stdout.startswith("1 indexed")
    assert list_analysis_configs("a.db") == [config] * 3

    assert run_earmark("index archive --db a.db --model default").stdout.startswith("3 indexed")
    run_earmark("index archive --db b.db --smoothing 0.5 --channel each")
    assert list_analysis_configs("a.db") == list_analysis_configs("b.db")
    assert dump_index("a.db") == dump_index("b.db")


def test_each_file_of_a_mixed_index_keeps_its_own_model():
    run_earmark("index archive/a --db a.db --model scenes")
    run_earmark("index archive/b --db a.db --model default")
    assert run_earmark("index archive --db a.db").stdout.startswith("0 indexed")
    shutil.copy("archive/b/1.wav", "archive/b/2.wav")
    run_earmark("index archive/b --db a.db")
    assert [model for model, _ in list_analysis_configs("a.db")] == ["scenes", "default", "default"]


def test_moved_model_fails_only_updates_that_need_it_and_omit_its_path():
    run_earmark("index archive --db a.db --model mine.safetensors")
    os.rename("mine.safetensors", "moved.safetensors")
    assert run_earmark("index archive --db a.db").stdout.startswith("0 indexed")
    shutil.copy("archive/a/1.wav", "archive/a/2.wav")
    assert "missing or different: give --model" in run_expecting_error("index archive --db a.db")
    result = run_earmark("index archive --db a.db --model moved.safetensors")
    assert result.stdout.startswith("1 indexed")
    Path("archive/b/1.wav").touch()
    assert run_earmark("index archive --db a.db").stdout.startswith("1 indexed")


@pytest.mark.parametrize("option", ["--model scenes", "--smoothing 7"])
def test_merge_rejects_different_configs_without_allow_mixed(option):
    run_earmark("index archive/a --db 1.db")
    run_earmark("index archive --db 2.db", option)
    message = run_expecting_error("index --merge 1.db 2.db --db a.db")
    assert "different models or settings" in message and option[2:].replace(" ", "=") in message
    assert not Path("a.db").exists()
    run_earmark("index --merge 1.db 2.db --db a.db --allow-mixed")
    assert list_analysis_configs("a.db") == list_analysis_configs("2.db")
    assert dump_index("a.db") == dump_index("2.db")


def test_merge_accepts_empty_parts():
    os.mkdir("nothing")
    run_earmark("index nothing --db 1.db --model scenes")
    Path("2.db").touch()
    run_earmark("index archive --db 3.db")
    assert run_earmark("index --merge 1.db 2.db 3.db --db a.db").stdout == "2 merged\n"


def test_update_repairs_the_places_view_for_paths_that_are_not_utf_8():
    shutil.copy(ROOT / "tests/fixtures/index-1-sketches.db", "a.db")
    os.rename("archive/a/1.wav", b"archive/a/caf\xe9.wav")
    run_earmark("index archive --db a.db")
    assert {path for path, in execute_sql("a.db", "SELECT path FROM places")} == {
        os.getcwdb() + b"/archive/a/caf\xe9.wav", f"{os.getcwd()}/archive/b/1.wav",
        "/srv/archive/fixture.wav"}


def test_users_sql_index_does_not_reorder_search_results():
    run_earmark("index archive --db a.db")
    expected_output = run_earmark("search --db a.db").stdout
    assert expected_output.count("speech") == expected_output.count("music") == 2
    execute_sql(
        "a.db", "CREATE INDEX mine ON segments (sound, detail, label, end_ms, confidence_permille)"
    )
    execute_sql("a.db", "ANALYZE")
    assert run_earmark("search --db a.db").stdout == expected_output
