"""Tests the HTML page of `earmark report` in headless Chromium."""

import os
import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait
from helpers import execute_sql, run_earmark, run_earmark_csv, run_expecting_error
from tone_events import write_renamed_tone_model, write_tone_events


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    flags = "headless disable-gpu disable-background-networking disable-component-update mute-audio"
    for flag in flags.split() + (["no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(f"--{flag}")
    driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    driver.set_window_size(1200, 900)
    yield driver
    driver.quit()


def open_report(browser, *arguments, **options):
    run_earmark("report --output pages/a.html", *arguments, **options)
    browser.get(Path("pages/a.html").resolve().as_uri())
    assert browser.get_log("browser") == []


def find_element(browser, selector):
    return browser.find_element("css selector", selector)


def get_texts(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
    )


def wait_for_playback_start(browser):
    script = "const p = document.querySelector('video').played; return p.length && [p.start(0)]"
    return WebDriverWait(browser, 30).until(lambda _: browser.execute_script(script))[0]


def test_report_shows_totals_and_sorts_and_filters_recordings(browser, archive_directory):
    run_earmark("index archive --db a.db")
    open_report(browser, "--db a.db")
    music_seconds, total_seconds = execute_sql(
        "a.db",
        "SELECT sum((end - start) * (label = 'music')),"
        " sum(end - start) FROM places WHERE label NOT LIKE '%over%'",
    )[0]
    assert get_texts(browser, "tbody tr:first-child > *")[:4] == [
        "music", f"0:00:{music_seconds:.0f}", f"{music_seconds / total_seconds:.1%}", "3"
    ]
    assert len(get_texts(browser, ".path")) == 4
    Select(find_element(browser, "#order")).select_by_visible_text("Fraction of music")
    find_element(browser, "#text").send_keys("TWO")
    assert get_texts(browser, ".path") == ["two.mka.track2", "two.mka.track1"]
    Select(find_element(browser, "#having")).select_by_visible_text("With speech")
    find_element(browser, "#reversed").click()
    assert get_texts(browser, ".path") == ["two.mka.track1"]


def test_timeline_click_starts_playback_at_that_position(browser, demo_wav):
    open_report(browser, demo_wav)
    find_element(browser, ".timeline").click()
    assert wait_for_playback_start(browser) == pytest.approx(
        float(run_earmark_csv("label", demo_wav)[-1]["end"]) / 2, abs=0.1
    )
    assert "http" not in Path("pages/a.html").read_text()


def test_keyboard_selects_and_plays_a_segment(browser, demo_mp4):
    open_report(browser, demo_mp4)
    webdriver.ActionChains(browser).send_keys(*[Keys.TAB] * 5, Keys.RIGHT, Keys.ENTER).perform()
    assert wait_for_playback_start(browser) == pytest.approx(
        float(run_earmark_csv("label", demo_mp4)[1]["start"]), abs=0.01
    )
    assert browser.switch_to.active_element.get_attribute("aria-valuetext").startswith("music, ")


def test_file_names_with_markup_are_escaped_and_playable(browser, stereo_call_wav):
    name = '<!--<script>"x"<img src=x onerror=alert(1)>#?&amp;{data}'
    os.makedirs("odd/<")
    shutil.copy(stereo_call_wav, f"odd/</script>{name}.wav")
    Path(f"odd/{name}.mp3").touch()
    open_report(browser, "odd", expected_status=1)
    assert get_texts(browser, ".path") == [f"{name}.mp3", f"</script>{name}.wav"]
    assert get_texts(browser, ".note") == ["the file is empty", ""]
    find_element(browser, ".timeline:not([hidden])").click()
    assert wait_for_playback_start(browser) == pytest.approx(2.5, abs=0.1)


def test_report_has_a_lane_and_a_filter_for_each_event_label(browser):
    event_label = "</script><b>hum"
    write_renamed_tone_model("tones.model", [event_label, "silence"])
    write_tone_events("archive/a.wav")
    write_tone_events("archive/b.wav", [(3, 4, "low-tone")])
    write_tone_events("plain.wav", seconds=2)
    run_earmark("index plain.wav --db a.db")
    run_earmark("index archive --db a.db --event-model tones.model")
    open_report(browser, "--db a.db")
    assert get_texts(browser, "#summary")[0].endswith(
        "0:00:22 in all; sound events are not indexed in 1 recording"
    )
    assert get_texts(browser, "tbody:last-child tr > *") == [
        "Sound events", event_label, "0:00:05", "22.7%", "2", "2", "",
        "silence", "0:00:02", "9.1%", "2", "1", "",
    ]
    Select(find_element(browser, "#having")).select_by_visible_text("With silence (sound event)")
    find_element(browser, "#reversed").click()  # Selenium's selection sends no input event.
    assert get_texts(browser, ".path") == ["archive/a.wav"]
    assert get_texts(browser, ".event .lane-name") == [event_label, "silence"]
    find_element(browser, ".event:last-child .timeline").send_keys(Keys.RIGHT, Keys.ENTER)
    assert wait_for_playback_start(browser) == pytest.approx(7, abs=0.01)


def test_report_of_files_detects_events_on_request(browser):
    write_renamed_tone_model("tones.model", ["hum", "whistle"])
    open_report(browser, write_tone_events("a.wav"), "--event-model tones.model")
    assert get_texts(browser, ".readout")[0].endswith("hum ×1, whistle ×2")


def test_report_paginates_ten_thousand_files(browser, demo_wav):
    run_earmark("index --db a.db", demo_wav)
    for statement in (
        "WITH n(i) AS (SELECT 2 UNION SELECT i + 1 FROM n WHERE i < 10000)"
        " INSERT INTO files SELECT i, 1, i || '.wav', 1, 1, NULL, 0, 1 FROM n",
        "INSERT INTO sounds SELECT id, id, 1, 0, 8000, 1, 40000 FROM files WHERE id > 1",
        "INSERT INTO segments SELECT id, detail, start_ms, end_ms, label, 900"
        " FROM segments, sounds WHERE id > 1",
    ):
        execute_sql("a.db", statement)
    open_report(browser, "--db a.db")
    find_element(browser, "#next").send_keys(Keys.ENTER)
    assert get_texts(browser, "#page") == ["51 to 100 of 10000"]
    assert len(get_texts(browser, "li")) == 50


def test_report_does_not_replace_an_audio_file_without_overwrite(demo_wav):
    shutil.copy(demo_wav, "a.wav")
    assert "give --overwrite" in run_expecting_error("report --output a.wav", demo_wav)
