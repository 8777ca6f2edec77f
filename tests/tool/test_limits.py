"""Tests that input over each documented limit is rejected within bounded memory and CPU time."""

import os
import resource
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import run_command, run_earmark, run_expecting_error, run_gst_launch


def set_resource_limits():
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
    if "address" not in os.environ.get("SANITIZE", ""):  # ASan reserves terabytes.
        resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))


def write_sparse_file(name, size):
    with open(name, "wb") as file:
        file.truncate(size)


def write_noise(name, seconds, rate=8000):
    soundfile.write(name, np.random.default_rng(1).normal(0, 0.1, round(seconds * rate)), rate)


def write_labelled_noise(class_count):
    write_noise("a.wav", class_count)
    Path("a.txt").write_text("".join(f"{n}\t{n + 1}\tclass {n}\n" for n in range(class_count)))


@pytest.mark.parametrize(
    "write_inputs, command, expected_error",
    [
        (
            lambda: write_sparse_file("m", (256 << 20) + 1),
            "info ./m",
            "model ./m: is larger than the limit of 256 MiB",
        ),
        (
            lambda: (write_noise("a.wav", 1), write_sparse_file("a.csv", 1 << 32)),
            "eval a.wav",
            "a.csv: is larger than the limit of 64 MiB",
        ),
        (
            lambda: write_labelled_noise(201),
            "train a.wav --output m",
            "needs from 2 to 200 classes, not 201",
        ),
        (
            lambda: write_noise("a.wav", 0.1, 768001),
            "label a.wav",
            "the sample rate is 768001 Hz, but must be from 1000 to 768000",
        ),
        (
            lambda: write_noise("a.wav", 1, 999),
            "vad a.wav",
            "the sample rate is 999 Hz, but must be from 1000 to 768000",
        ),
        (
            lambda: write_noise("a.wav", 31),
            "match --templates a.wav a.wav",
            "a template of a is longer than 30 s",
        ),
        (
            lambda: (write_noise("a.wav", 121), write_noise("b.wav", 1)),
            "match --method string --templates b.wav a.wav",
            "a.wav: exceeds the limit of 120 s for --method string",
        ),
        (
            lambda: write_noise("a.wav", 401),
            "cluster --method agglomerative --clip-length 0.01 --clip-hop 0.01 a.wav",
            "40100 vectors, but method=agglomerative accepts at most 40000",
        ),
        (
            lambda: write_noise("a.wav", 20),
            "cluster --method var-hmm --coefficients 33 a.wav",
            "66 features, but method=var-hmm accepts at most 64",
        ),
        (
            lambda: write_labelled_noise(2),
            "train a.wav --output m --classifier softmax --features mfcc"
            " --deltas 2 --coefficients 20 --pooling sequence --steps 200",
            "12000 features exceeds its limit of 8192 features",
        ),
    ],
)
def test_command_rejects_input_over_each_limit(write_inputs, command, expected_error):
    write_inputs()
    assert expected_error in run_expecting_error(command, preexec_fn=set_resource_limits)


WIDE_FRAMES = "--features mfcc --coefficients 20 --deltas 2"  # 60 features


@pytest.mark.parametrize(
    "class_count, options, expected_error, setting",
    [
        (2, "--classifier linear --pooling sequence --steps 200", "of 256 MiB", "steps=200"),
        (200, "--classifier quadratic --pooling sequence --steps 10", "of 256 MiB", "steps=10"),
        (200, "--classifier gmm --components 256 --pooling sequence", "of 256 MiB",
         "components=256"),
        (2, "--classifier mlp --pooling sequence --steps 137", "of 8192 features", "steps=137"),
        (2, "--classifier linear --pooling sequence", "memory limit", "steps=50"),
        (2, "--classifier mlp --hidden 1024 --pooling sequence --steps 136", "memory limit",
         "hidden=1024"),
    ],
)
def test_train_rejects_an_oversized_recipe_before_it_reads_audio(
    class_count, options, expected_error, setting
):
    if "memory" in expected_error and "address" in os.environ.get("SANITIZE", ""):
        pytest.skip("AddressSanitizer cannot run under a memory limit")
    write_labelled_noise(class_count)
    Path("a.wav").write_text("Decoding this would print a second error.")
    message = run_expecting_error(
        "train a.wav --output m", WIDE_FRAMES, options, preexec_fn=set_resource_limits
    )
    assert expected_error in message and f" {setting}," in message
    assert not Path("m").exists()


def test_train_rejects_class_names_that_overflow_the_header():
    write_noise("a.wav", 20)
    Path("a.txt").write_text("".join(f"{n}\t{n + 1}\t{n}{'x' * 60000}\n" for n in range(20)))
    message = run_expecting_error(
        "train a.wav --output m --features mfcc", preexec_fn=set_resource_limits
    )
    assert "over the limit of 1048576: shorten the class names" in message
    assert not Path("m").exists()


@pytest.mark.parametrize("method", ["spot", "hmm"])
def test_match_memory_does_not_grow_with_the_input(method):
    if "address" in os.environ.get("SANITIZE", ""):
        pytest.skip("AddressSanitizer retains freed memory")
    write_noise("template.wav", 0.2)

    def measure_peak_kibibytes(minutes):
        write_noise("a.wav", 60 * minutes)
        command = ["match", "--templates", "template.wav", "--method", method, "a.wav"]
        result = run_command("time", "-f", "%M", os.environ["EARMARK"], *command)
        assert f"  00:{minutes}:00.000 " in result.stdout.splitlines()[-1]
        return int(result.stderr)

    # Storing the frames of the extra 20 minutes would take 12 MB.
    assert measure_peak_kibibytes(31) < measure_peak_kibibytes(11) + 4000


@pytest.mark.parametrize(
    "programme_count, expected_error",
    [(201, "from 1 to 200 programmes, not 201"), (100000, "larger than the limit of 1 MiB")],
)
def test_sceneswitch_rejects_oversized_programme_file(programme_count, expected_error):
    Path("a.ini").write_text("".join(f"[{n}]\nfilter=identity\n" for n in range(programme_count)))
    pipeline = "audiotestsrc ! sceneswitch programme-file=a.ini ! fakesink"
    message = run_gst_launch(pipeline, expected_status=255, preexec_fn=set_resource_limits).stderr
    assert expected_error in message


@pytest.mark.skipif("address" in os.environ.get("SANITIZE", ""), reason="needs a memory limit")
def test_train_stops_reading_when_the_clips_exceed_the_memory_limit():
    write_noise("a.wav", 400)
    Path("a.txt").write_text("0\t200\tone\n200\t400\ttwo\n")
    message = run_expecting_error(
        "train a.wav --output m --classifier dtw --steps 200 --clip-hop 0.02",
        preexec_fn=set_resource_limits,
    )
    assert "ran out of memory: raise clip-hop=0.02" in message
    assert not Path("m").exists()


def test_experiment_reads_only_the_centre_of_a_file_that_exceeds_the_memory_limit():
    for name in ("a/0", "a/1", "b/0", "b/1"):
        Path("corpus", name).parent.mkdir(parents=True, exist_ok=True)
        samples = np.random.RandomState(list(name.encode())).randint(-999, 999, 160000, "i2")
        soundfile.write(f"corpus/{name}.flac", samples, 16000)

    def run_experiment():
        arguments = "experiment --table 6.9 --jobs 1 corpus"
        return run_earmark(arguments, preexec_fn=set_resource_limits).stdout

    expected_table = run_experiment()
    # An hour takes 230 MB as floats.
    soundfile.write("corpus/b/1.flac", np.pad(samples, 1800 * 16000), 16000)
    assert run_experiment() == expected_table
