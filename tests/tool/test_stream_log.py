"""Queries a monitor's log, whose rows are written here as docs/index-format.md describes them."""

import json
import re
from pathlib import Path

import pytest

from helpers import execute_sql, run_earmark, run_earmark_csv, run_expecting_error
from monitor_process import MonitorProcess, parse_unix_time

# Central European Time, which changes to summer time at 02:00 on 2027-03-28.
TIME_ZONE = "CET-1CEST,M3.5.0,M10.5.0/3"
ROWS = [
    ("music", 0, "2027-01-04T23:00+01:00", "2027-01-05T01:00+01:00"),
    ("silence", 0, "2027-01-05T01:00+01:00", "2027-01-05T01:00:40+01:00"),
    ("alarm:silence", 1, "2027-01-05T01:00+01:00", "2027-01-05T01:00:40+01:00"),
    ("alarm:silence", 1, "2027-01-05T01:00:20+01:00", "2027-01-05T01:00:40+01:00"),
    ("offline", 1, "2027-01-05T01:00:40+01:00", "2027-01-05T23:00+01:00"),
    ("music", 0, "2027-01-05T23:00+01:00", "2027-01-05T23:30+01:00"),
    # A restarted monitor has logged a server's burst again.
    ("music", 0, "2027-01-05T23:29:56+01:00", "2027-01-06T00:30+01:00"),
    ("speech", 0, "2027-03-28T00:00+01:00", "2027-03-29T01:00+02:00"),
]
TUESDAY = "--since 2027-01-05 --until 2027-01-06"


@pytest.fixture(autouse=True)
def stream_log(temporary_working_directory, plugin_environment, monkeypatch):
    monkeypatch.setenv("TZ", TIME_ZONE)
    with MonitorProcess("audiotestsrc ! identity error-after=1", "--db", "log.db") as monitor:
        monitor.wait_for_events(type="offline")
    execute_sql("log.db", "DELETE FROM stream_segments")
    execute_sql("log.db", "INSERT INTO streams VALUES (9, '=radio')")
    for label, detail, *dates in ROWS:
        start_ms, end_ms = (1000 * parse_unix_time(date) for date in dates)
        values = f"9, {start_ms}, {detail}, '{label}', {end_ms}, 900"
        execute_sql("log.db", f"INSERT INTO stream_segments VALUES ({values})")


def read_totals(arguments, index_path="log.db"):
    rows = run_earmark_csv(f"search --db {index_path} --totals", arguments)
    return {row["label"]: float(row["seconds"]) for row in rows}


def test_search_gives_totals_and_dates_within_a_range():
    assert read_totals(TUESDAY) == {"music": 7200, "silence": 40}
    assert read_totals("--since 2027-01-05T00:30 --until 2027-01-05T00:00:00Z") == {"music": 1800}
    assert read_totals("--label Offline,alarm:silence") == {"offline": 79160, "alarm:silence": 40}
    assert read_totals("--since 2027-03-28 --until 2027-03-29") == {"speech": 23 * 3600}
    assert read_totals(f"{TUESDAY} --min-duration 2:00:00") == {"music": 3600}
    (row,) = run_earmark_csv("search --db log.db --label silence")
    assert (row["start"], row["end"]) == ("3600.000", "3640.000")
    assert (row["file"], row["time"]) == ("'=radio/2027-01-05", "2027-01-05T01:00:00.000+01:00")


def test_report_has_a_timeline_for_each_day_beside_files(demo_wav):
    def read_recordings(arguments):
        page = run_earmark("report --db log.db", arguments).stdout
        data = json.loads(re.search(r'"application/json">(.*?)</script>', page, re.S)[1])
        return {recording["path"]: recording for recording in data["recordings"]}

    run_earmark("index --db log.db", demo_wav)
    assert {str(demo_wav), "=radio/2027-01-04", "=radio/2027-03-29"} < set(read_recordings(""))
    (tuesday,) = read_recordings(TUESDAY).values()
    assert tuesday["segments"][0::4] == [0, 3600000, 82800000, 84600000]
    assert tuesday["segments"][1::4] == [3600000, 40000, 1800000, 1800000]
    rows = run_earmark_csv("search --db log.db --label silence")
    assert [row["time"] != "" for row in rows] == [False, True]


def test_merge_keeps_the_log_and_is_idempotent():
    for _ in range(2):
        run_earmark("index --db merged.db --merge log.db")
        assert read_totals("", "merged.db") == read_totals("") != {}


def test_invalid_dates_are_errors(demo_wav):
    assert "is not a date" in run_expecting_error("search --db log.db --since Tuesday")
    message = run_expecting_error("search --db log.db --since 2027-01-05 --until 2027-01-05")
    assert "--until must be later" in message
    run_earmark("index --db files.db", Path(demo_wav))
    assert "has only files" in run_expecting_error("report --db files.db", TUESDAY)
