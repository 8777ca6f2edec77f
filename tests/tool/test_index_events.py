"""Tests sound events in `earmark index` and `earmark search`."""

import os
import re
import shutil
from pathlib import Path

import pytest
from fixture_audio import write_fixture_audio
from helpers import (
    ROOT, dump_index, execute_sql, run_earmark, run_earmark_csv, run_expecting_error, run_ffmpeg,
)
from tone_events import (
    OVERLAPPING_EVENTS, get_tone_model, write_renamed_tone_model, write_tone_events,
)

OTHER_EVENTS = [(3, 4, "low-tone")]
WITH_MODEL = "--event-model tones.model"


@pytest.fixture(autouse=True)
def tone_archive(temporary_working_directory):
    write_tone_events("archive/a.wav")
    shutil.copy(get_tone_model(), "tones.model")


def run_index(arguments="", index_path="a.db"):
    return run_earmark(f"index archive --db {index_path}", arguments).stdout


def read_events(name="a.wav", index_path="a.db"):
    query = f"SELECT start, end, label FROM events WHERE path LIKE '%/{name}' ORDER BY 1, 3"
    return execute_sql(index_path, query)


def search_rows(*arguments):
    rows = run_earmark_csv("search --db a.db", *arguments)
    return [(float(row["start"]), float(row["end"]), row["label"]) for row in rows]


def test_events_are_added_to_indexed_files_and_leave_the_classes_unchanged():
    run_index("--smoothing 0.5")
    assert execute_sql("a.db", "PRAGMA user_version") == [(2,)]
    expected_records = dump_index("a.db")
    expected_totals = run_earmark("search --db a.db --totals").stdout
    assert run_index(WITH_MODEL).startswith("1 indexed")
    assert execute_sql("a.db", "PRAGMA user_version") == [(3,)]
    assert read_events() == OVERLAPPING_EVENTS
    assert dump_index("a.db") == expected_records
    assert run_earmark("search --db a.db --totals").stdout == expected_totals


def test_each_channel_has_its_own_events():
    write_tone_events("b.wav", OTHER_EVENTS)
    run_ffmpeg("-i archive/a.wav -i b.wav -filter_complex amerge archive/stereo.wav")
    run_index(f"{WITH_MODEL} --channel each")
    query = "SELECT channel, start FROM events WHERE path LIKE '%stereo.wav' ORDER BY 1, 2"
    assert execute_sql("a.db", query) == [(1, 1), (1, 2), (1, 7), (2, 3)]


def test_updates_keep_the_event_model_and_its_settings():
    run_index(f"{WITH_MODEL} --event-min-gap 5 --event-threshold 0.51234")
    write_tone_events("archive/b.wav")
    assert run_index().startswith("1 indexed")
    assert read_events("b.wav") == read_events() == [(1, 5, "low-tone"), (2, 8, "high-tone")]
    for options in ("--events", "--upgrade", "--event-threshold 0.51234", WITH_MODEL):
        assert run_index(options).startswith("0 indexed")
    assert run_index("--smoothing 0.5").startswith("2 indexed")
    assert len(read_events()) == 2
    run_index("--event-min-gap 1")
    assert read_events() == OVERLAPPING_EVENTS
    run_index("--events=false")
    write_tone_events("archive/c.wav")
    run_index()
    assert execute_sql("a.db", "SELECT * FROM events") == []


def test_moved_or_changed_event_model_must_be_given_again():
    run_index(WITH_MODEL)
    os.rename("tones.model", "moved.model")
    assert run_index("--events").startswith("0 indexed")
    write_tone_events("archive/b.wav", OTHER_EVENTS)
    assert "give --event-model" in run_expecting_error("index archive --db a.db")
    assert run_index("--event-model moved.model").startswith("1 indexed")
    assert execute_sql("a.db", "SELECT model FROM event_methods") == [
        (os.path.abspath("moved.model"),)
    ]
    write_renamed_tone_model("moved.model", ["hum", "whistle"])
    os.utime("archive/b.wav", (1, 1))
    assert "missing or different" in run_expecting_error("index archive --db a.db")
    assert read_events("b.wav") == OTHER_EVENTS
    assert run_index("--event-model moved.model").startswith("2 indexed")
    assert read_events("b.wav") == [(3, 4, "hum")]


def test_builtin_model_equals_the_events_command_and_is_upgraded_on_request():
    run_index("--events --event-threshold 0.01")
    expected_rows = run_earmark_csv("events --threshold 0.01", Path("archive/a.wav"))
    assert search_rows("--events") == [
        (float(row["start"]), float(row["end"]), row["label"]) for row in expected_rows
    ]
    execute_sql("a.db", "UPDATE event_methods SET model_hash = 'earlier'")
    write_tone_events("archive/b.wav", seconds=2)
    summary = run_index("--events")
    assert summary.startswith("1 indexed") and "1 of 2 have an earlier release's sound" in summary
    summary = run_index("--upgrade")
    assert summary.startswith("1 indexed") and "earlier" not in summary


@pytest.mark.parametrize("options, expected_message", [
    ("--model tones.model", "give it as --event-model"),
    ("--event-model scenes", "not of sound events"),
    ("--event-model absent", "No such file"),
    (f"--events=false {WITH_MODEL}", "conflict with --events=false"),
    ("--merge --events", "cannot be used with --merge"),
])
def test_invalid_event_options_are_rejected(options, expected_message):
    assert expected_message in run_expecting_error("index archive --db a.db", options)


@pytest.mark.parametrize("fixture_name", ["index-1.db", "index-1-sketches.db"])
def test_format_1_migrates_with_all_its_records(fixture_name):
    shutil.copy(ROOT / "tests/fixtures" / fixture_name, "a.db")
    expected_records = dump_index("a.db")
    assert "has no sound events" in run_earmark("search --db a.db --events").stderr
    run_index(f"--model default {WITH_MODEL}")
    assert read_events() == OVERLAPPING_EVENTS
    assert set(expected_records) < set(dump_index("a.db"))


@pytest.mark.parametrize("order", ["plain.db events.db", "events.db plain.db"])
def test_merge_prefers_the_record_with_events(order):
    run_index(index_path="plain.db")
    run_index(WITH_MODEL, "events.db")
    run_earmark("index --db a.db --merge", order)
    assert read_events() == OVERLAPPING_EVENTS
    write_tone_events("archive/b.wav", OTHER_EVENTS)
    assert run_index().startswith("1 indexed")
    assert read_events("b.wav") == OTHER_EVENTS


def test_merge_of_different_event_settings_requires_allow_mixed():
    run_index(WITH_MODEL)
    run_index(f"{WITH_MODEL} --event-min-gap 5", "b.db")
    assert "event-min-gap=5" in run_expecting_error("index --db a.db --merge b.db")
    run_earmark("index --db a.db --merge b.db --allow-mixed")
    assert read_events() == [(1, 5, "low-tone"), (2, 8, "high-tone")]


def test_search_filters_events_and_mixes_tiers():
    run_index(WITH_MODEL)
    assert search_rows("--events") == search_rows("--label Low-Tone,high-tone")
    assert search_rows("--events") == OVERLAPPING_EVENTS
    assert search_rows("--events --min-duration 2") == OVERLAPPING_EVENTS[:1]
    assert search_rows("--events --max-duration 2 --limit 1") == OVERLAPPING_EVENTS[1:2]
    execute_sql("a.db", "UPDATE sound_events SET confidence_permille = 600 WHERE start_ms < 7000")
    assert search_rows("--label high-tone --min-confidence 0.7") == OVERLAPPING_EVENTS[2:]
    assert run_earmark("search --db a.db --events --totals").stdout.splitlines()[1:] == [
        "high-tone,2.000,00:00:02.000,2", "low-tone,4.000,00:00:04.000,1"
    ]
    silences = search_rows("--label silence")
    assert len(silences) > 1
    assert search_rows("--label silence,high-tone") == sorted(
        silences + OVERLAPPING_EVENTS[1:], key=lambda row: row[0]
    )


def test_search_formats_keep_overlapping_events():
    run_index(WITH_MODEL)
    for name in ("audacity", "chapters", "ffmetadata", "srt", "textgrid", "vtt"):
        expected = run_earmark("events --model tones.model archive/a.wav --format", name).stdout
        assert run_earmark("search --db a.db --events --format", name).stdout == expected
    lines = run_earmark("search --db a.db --events --format rttm").stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["NON-SPEECH"] * 3
    chapters = run_earmark("search --db a.db --label silence,high-tone,low-tone --format chapters")
    assert "=high-tone + low-tone" in chapters.stdout and "=silence" in chapters.stdout
    assert run_earmark("search --db a.db --events --format m3u").stdout.count("#EXTINF") == 3


def test_search_by_example_keeps_the_matches_within_events():
    write_fixture_audio("archive/b.wav")
    run_index(WITH_MODEL)
    execute_sql("a.db", "DELETE FROM sound_events")
    for values in ("0, 'outer', 9000", "500, 'inner', 1500", "1000, 'crossing', 2000"):
        execute_sql("a.db", f"INSERT INTO sound_events SELECT id, {values}, 900 FROM sounds")
    options = "--like archive/b.wav@2-8 --path b.wav --min-confidence 0.8 --label"
    assert [row[2] for row in search_rows(options, "outer,inner,crossing")] == ["outer"]
    assert search_rows(options, "inner,crossing") == []


def test_event_with_the_name_of_a_class_requires_the_option_events():
    run_index()
    expected_rows = search_rows("--label silence,noise")
    write_renamed_tone_model("tones.model", ["Noise", "it's, <loud>"])
    run_index(WITH_MODEL)
    assert search_rows("--label silence,noise") == expected_rows
    assert "add --events" in run_earmark("search --db a.db --label noise").stderr
    assert search_rows("--label noise --events") == [(1, 5, "Noise")]
    assert len(search_rows("--label", Path("it's, <loud>"))) == 2


def test_search_reports_the_files_without_events():
    def search_errors(labels):
        return run_earmark("search --db a.db --label", labels).stderr

    write_tone_events("archive/b.wav", OTHER_EVENTS)
    run_index()
    assert "no sound events: add them with index --events" in search_errors("applause")
    assert "sound events" not in search_errors("musik")
    run_earmark("index archive/a.wav --db a.db", WITH_MODEL)
    assert re.fullmatch(".* not indexed in 1 of 2 files: .*\n", search_errors("low-tone"))
    assert search_errors("speech,silence") == ""
    run_index("--events")
    assert search_errors("low-tone") == ""
    assert "its sound events are high-tone, low-tone" in search_errors("applause")


def test_search_gives_a_streams_events_within_dates(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    run_index(WITH_MODEL)
    for statement in (
        "CREATE TABLE streams (id INTEGER PRIMARY KEY, name)",
        "CREATE TABLE stream_segments"
        " (stream, start_ms, detail, label, end_ms, confidence_permille)",
        "INSERT INTO streams VALUES (1, 'radio')",
        "INSERT INTO stream_segments VALUES (1, 86000000, 0, 'speech', 87000000, 900)",
        "INSERT INTO stream_events VALUES (1, 86390000, 'applause', 86420000, 900),"
        " (1, 86405000, 'low-tone', 86410000, 900)",
    ):
        execute_sql("a.db", statement)
    assert search_rows("--since 1970-01-02") == [(0, 600, "speech")]
    assert search_rows("--since 1970-01-02 --events") == [(0, 20, "applause"), (5, 10, "low-tone")]
    rows = run_earmark_csv("search --db a.db --totals --label applause,speech --until 1970-01-02")
    assert [(row["label"], float(row["seconds"])) for row in rows] == [
        ("applause", 10), ("speech", 400)
    ]
    run_earmark("index --db b.db --merge a.db")
    assert len(execute_sql("b.db", "SELECT * FROM stream_events")) == 2


@pytest.mark.parametrize("byte_count", [0, 30])
def test_file_keeps_its_event_model_while_it_is_truncated(byte_count):
    run_index(WITH_MODEL)
    os.truncate("archive/a.wav", byte_count)
    run_earmark("index archive --db a.db", expected_status=1)
    assert "has no sound events" in run_earmark("search --db a.db --events").stderr
    write_tone_events("archive/a.wav")
    run_index()
    assert read_events() == OVERLAPPING_EVENTS


@pytest.mark.parametrize("removes_events", [False, True])
def test_first_run_stores_the_event_model_if_every_file_fails(removes_events):
    os.truncate("archive/a.wav", 30)
    run_earmark("index archive --db a.db", WITH_MODEL, expected_status=1)
    if removes_events:
        run_earmark("index archive --db a.db --events=false", expected_status=1)
    write_tone_events("archive/a.wav")
    write_tone_events("archive/b.wav")
    run_index()
    assert read_events() == read_events("b.wav") == ([] if removes_events else OVERLAPPING_EVENTS)
