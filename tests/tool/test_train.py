"""Tests `earmark train` and `earmark eval` with user-defined classes."""

import json
import os
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from helpers import (
    ROOT, predict_labels, run_command, run_earmark, run_expecting_error, run_ffmpeg, run_gst_launch,
)


@pytest.fixture(scope="module")
def dataset_directory(tmp_path_factory):
    root = tmp_path_factory.mktemp("sounds")
    for index in range(3):
        for subdirectory, source in (
            ("low <hum>/site", f"sine={100 + 20 * index}"),
            ("hiss", f"anoisesrc=seed={index}"),
        ):
            (root / subdirectory).mkdir(parents=True, exist_ok=True)
            run_ffmpeg("-f lavfi -i", source, "-t 4", root / subdirectory / f"{index}.flac")
    (root / "hiss/.DS_Store").touch()
    (root / "hiss/0.txt").write_text("Recorded on a Tuesday.\n")
    (root / "hiss/loop").symlink_to(".")
    return root


@pytest.fixture
def hum_then_hiss_wav():
    run_ffmpeg(
        "-f lavfi -i sine=110:d=4 -f lavfi -i anoisesrc=d=4:seed=9 -lavfi concat=2:0:1 both.wav"
    )


def run_eval_json(*arguments):
    return json.loads(run_earmark("eval --format json", *arguments).stdout)


def test_train_on_class_directories_gives_a_reproducible_usable_model(
    dataset_directory, hum_then_hiss_wav
):
    report = run_earmark("train --output mine", dataset_directory).stdout
    assert "24 clips of hiss" in report and "24 clips of low <hum>" in report
    assert "Expect 100.0% right, from clips of held-out files" in report
    run_earmark("train --output again", dataset_directory)
    assert Path("mine").read_bytes() == Path("again").read_bytes()
    info = run_earmark("info mine").stdout
    assert "hiss, low <hum>" in info and "network,mfcc" in info
    assert predict_labels("--model mine both.wav") == ["low <hum>", "hiss"]
    run_gst_launch(
        "filesrc location=both.wav ! wavparse ! auditoryspectrum ! clipfeatures"
        " ! audioclassifier model=mine ! audiolabelenc format=csv ! filesink location=a.csv"
    )
    assert (
        Path("a.csv").read_text() == run_earmark("label --model mine --format csv both.wav").stdout
    )
    default_scores = run_earmark("vad --scores both.wav").stdout
    assert len(default_scores.splitlines()) > 400
    assert run_earmark("vad --scores --model mine both.wav").stdout == default_scores


@pytest.mark.parametrize(
    "options, expected_patterns",
    [
        ("--recipe dct-aud --classifier mlp", ["spectrum +early ", "classifier +mlp "]),
        (
            "--recipe mfcc-con --classifier c45 --snr clean,20",
            # 12 clips per class at each of two SNRs.
            ["features +mfcc ", "classifier +c45$", r"mfcc\S+ <= \S+: .+ \(24 of 24\)"],
        ),
        (
            "--spectrum fft1 --clip-hop 0.5 --classifier softmax",
            ["spectrum +fft1 ", "features +dct ", r"pooling .* clip-hop=0\.5$",
             "classifier +softmax$"],
        ),
    ],
)
def test_train_options_override_the_default_recipe(
    dataset_directory, hum_then_hiss_wav, options, expected_patterns
):
    run_earmark("train --output mine", options, dataset_directory)
    info = run_earmark("info mine").stdout
    for pattern in expected_patterns:
        assert re.search(f"^{pattern}", info, re.M), info
    assert predict_labels("--model mine both.wav") == ["low <hum>", "hiss"]


def test_train_on_one_recording_reads_its_label_file(hum_then_hiss_wav):
    Path("both.CSV").write_text("Label;Start;End\nHum;0;2\nhum;2;3,5\nhiss;4,5;6\nhiss;6;8\n")
    report = run_earmark("train . --output mine").stdout
    assert "7 clips of Hum" in report and "held-out stretches" in report
    assert predict_labels("--model mine both.wav") == ["Hum", "hiss"]


def test_eval_reads_a_textgrid_written_by_praat(demo_wav):
    Path("labels").mkdir()
    Path("make.praat").write_text(
        'Create TextGrid: 0, 39, "sounds", ""\nInsert boundary: 1, 9\n'
        'Set interval text: 1, 1, "speech"\nSave as text file: "labels/demo.TextGrid"\n'
    )
    run_command("praat", "--run", "make.praat")
    assert (
        run_eval_json("--labels labels", demo_wav)[0]["classes"]["speech"]["seconds"]["speech"] == 9
    )


def test_eval_computes_metrics_from_class_durations(demo_wav):
    Path("demo.wav").symlink_to(demo_wav)
    Path("demo.txt").write_text("1\t7\tspeech\n12\t14\tspeech\n15\t19\tMusic\n")
    clean, noisy = run_eval_json("demo.wav --snr clean,-40 --plots plots")
    speech, music = clean["classes"]["speech"], clean["classes"]["music"]
    assert (clean["snr"], noisy["snr"], noisy["error"]) == (None, -40, 1)
    assert (speech["precision"], speech["recall"], speech["seconds"]["music"]) == (1, 0.75, 2)
    assert (music["precision"], music["f1"]) == pytest.approx((4 / 6, 0.8))
    assert clean["error"] == 0.125
    assert (clean["time_error"], clean["stretch_error"]) == pytest.approx((2 / 12, 1 / 3))
    assert re.search(r"speech +100.0 +75.0 +85.7", run_earmark("eval demo.wav").stdout)


def test_eval_help_describes_its_json_array():
    assert "A JSON array, with an object for each --snr" in run_earmark("eval --help").stdout


def test_eval_plots_escape_markup_in_labels(dataset_directory):
    run_earmark("train --output mine --recipe mfcc-con", dataset_directory)
    run_earmark(
        "eval --model mine --plots plots --snr 30,0 --noise", dataset_directory / "hiss/0.flac",
        dataset_directory,
    )
    for name in ("confusion", "snr"):
        assert "low <hum>" in list(ElementTree.parse(f"plots/{name}.svg").getroot().itertext())


def test_train_and_eval_report_each_dataset_error(dataset_directory, hum_then_hiss_wav):
    message = run_expecting_error("eval", dataset_directory)
    assert "has the class hiss, but the model has only music" in message
    Path("data/void").mkdir(parents=True)
    message = run_expecting_error("train data --output x")
    assert "data/void: the class directory has no files" in message
    message = run_expecting_error("train data/void --output x")
    assert "needs a subdirectory for each class" in message
    for text, expected_error in {
        "0,4,hum\n": "both.csv: hum is the only class",
        "0,5,hum\n4,8,hiss\n": "both.csv: line 2: hiss starts at 4.000",
        "0,4000,hum\n4000,8000,hiss\n": "both.wav: ends at 00:00:08.000, but both.csv has a label",
    }.items():
        Path("both.csv").write_text(text)
        assert expected_error in run_earmark("train both.wav --output x", expected_status=1).stderr
    assert not Path("x").exists()

    Path("data/void/junk.wav").write_text("Recorded on a Tuesday.\n" * 10)
    Path("data/void/good.wav").symlink_to(Path("both.wav").resolve())
    message = run_expecting_error("train --output mine data", dataset_directory)
    assert message == "data/void/junk.wav: not an audio or video file"
    assert Path("mine").exists()


def test_tutorial_commands_train_and_apply_a_model(dataset_directory, hum_then_hiss_wav):
    Path("sounds").symlink_to(dataset_directory)
    Path("new-sounds").symlink_to(dataset_directory)
    Path("today.wav").symlink_to("both.wav")
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S))
    script = script.replace("autoaudiosrc", "filesrc location=both.wav ! wavparse")
    assert '"label":"hiss"' in run_command("sh", "-ec", script).stdout


def test_train_accepts_short_events_and_silence_as_classes(demo_wav):
    Path("demo.wav").symlink_to(demo_wav)
    Path("demo.txt").write_text("0\t9\tspeech\n12.3\t12.45\tping\n32\t33\tSilence\n")
    report = run_earmark("train demo.wav demo.wav --output mine").stdout
    assert " 1 clips of ping" in report and " 2 clips of silence" in report


def test_train_does_not_replace_an_audio_file_without_overwrite(
    dataset_directory, hum_then_hiss_wav
):
    original_bytes = Path("both.wav").read_bytes()
    assert "give --overwrite" in run_expecting_error("train --output both.wav", dataset_directory)
    assert Path("both.wav").read_bytes() == original_bytes


def test_label_directory_pairs_same_stems_by_subdirectory_or_reports_the_ambiguity(timeline_wav):
    for directory, start, label in [("a", 0, "speech"), ("b", 6, "music")]:
        os.makedirs(f"data/{directory}")
        os.makedirs(f"labels/{directory}")
        run_ffmpeg(f"-ss {start} -t 6 -i", timeline_wav, f"data/{directory}/take.wav")
        Path(f"labels/{directory}/Take.txt").write_text(f"0\t6\t{label}\n")
    scores = json.loads(run_earmark("eval data --labels labels --format json").stdout)[0]
    assert set(scores["classes"]) == {"speech", "music"} and scores["error"] == 0
    message = run_expecting_error("eval data --labels labels/a")
    assert "matches both data/a/take.wav and data/b/take.wav" in message


def read_help_defaults(subcommand):
    """Returns the text in brackets after each option's description."""
    options = re.split(r"(?m)^  (?=--)", run_earmark(subcommand, "--help").stdout)[1:]
    matches = (re.match(r"--(\S+).*?\[([^]]*)\]$", option, re.S | re.M) for option in options)
    return {match[1]: match[2] for match in matches if match}


def test_train_help_shows_the_settings_of_a_model_trained_with_no_options(dataset_directory):
    run_earmark("train --output model", dataset_directory)
    model_bytes = Path("model").read_bytes()
    header = json.loads(model_bytes[8:8 + int.from_bytes(model_bytes[:8], "little")])
    defaults = read_help_defaults("train")
    for name, value in json.loads(header["__metadata__"]["recipe"]).items():
        if name in ("c", "gamma"):
            assert defaults[name] == "found by cross-validation"
        elif name != "rasta":  # A flag has no default in the help.
            assert type(value)(defaults[name]) == value, name


@pytest.mark.parametrize("subcommand", ["label", "eval", "cut", "report", "index"])
def test_help_shows_no_number_for_a_default_that_follows_the_model(subcommand):
    defaults = read_help_defaults(subcommand)
    expected = "the index's, or else the model's" if subcommand == "index" else "the model's"
    for name in ("smoothing", "max-delay", "silence-floor", "denoise"):
        assert defaults.get(name, expected) == expected
    assert "smoothing" in defaults


@pytest.mark.parametrize("model", ["default", "scenes"])
def test_info_prints_the_weights_hash_of_feature_caps(model):
    caps = run_gst_launch(
        f"-v audiotestsrc num-buffers=1 ! framefeatures model={model} ! fakesink"
    ).stdout
    weights_hash = re.search(r"weights=\(string\)(\w{64})", caps)[1]
    assert re.search(rf"(?m)^network +SHA-256 {weights_hash}", run_earmark("info", model).stdout)
