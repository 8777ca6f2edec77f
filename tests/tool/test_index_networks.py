"""Tests that an index keeps the network behind its signatures when the default model changes."""

import contextlib
import hashlib
import json
import os
import shutil
import sqlite3
import struct
from pathlib import Path

import numpy as np
import pytest
from fixture_audio import write_fixture_audio
from helpers import (
    ROOT, dump_index, execute_sql, run_earmark, run_earmark_csv, run_expecting_error, run_ffmpeg,
)

FORMAT_1_INDEX = ROOT / "tests/fixtures/index-1-sketches.db"
FORMAT_1_NETWORK = ROOT / "models/network-1.safetensors"
DEFAULT_NETWORK = ROOT / "models/default.safetensors"


@pytest.fixture(autouse=True)
def small_archive(temporary_working_directory: None) -> None:
    os.mkdir("archive")
    write_fixture_audio("archive/a.wav")
    run_ffmpeg("-ss 2 -t 6 -i archive/a.wav example.wav")


def write_perturbed_model(path: Path, source_path: Path, tensor_prefix: str) -> tuple[str, str]:
    """Writes another release's default model. Returns the hashes of its weights and its network."""
    file_bytes = source_path.read_bytes()
    data_start = 8 + struct.unpack_from("<Q", file_bytes)[0]
    header = json.loads(file_bytes[8:data_start])
    weights = np.frombuffer(file_bytes, "<f4", offset=data_start)
    gains = np.random.RandomState(1).normal(1, 0.2, len(weights))
    for name, entry in header.items():
        if "data_offsets" in entry and not name.startswith(tensor_prefix):
            gains[slice(*(offset // 4 for offset in entry["data_offsets"]))] = 1
    data = (weights * gains).astype("<f4").tobytes()

    def compute_hash(prefix: str) -> str:
        names = sorted(name for name in header if name.startswith(prefix) and "." in name)
        tensors = (data[slice(*header[name]["data_offsets"])] for name in names)
        return hashlib.sha256(b"".join(tensors)).hexdigest()

    metadata = header["__metadata__"]
    checked_text = metadata["recipe"] + metadata["classes"] + compute_hash("")
    metadata["sha256"] = hashlib.sha256(checked_text.encode()).hexdigest()
    header_bytes = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(header_bytes)) + header_bytes + data)
    return compute_hash(""), compute_hash("features.")


def create_earlier_index(
    index_path: str, options: str = "", source_path: Path = FORMAT_1_NETWORK,
    tensor_prefix: str = "",
) -> None:
    """Indexes archive/ as a release would whose default model is earlier.safetensors."""
    model_hash, network_hash = write_perturbed_model(
        Path("earlier.safetensors"), source_path, tensor_prefix
    )
    run_earmark("index archive --db", index_path, "--model", source_path, options)
    with contextlib.closing(sqlite3.connect(index_path)) as database, database:
        database.execute("UPDATE networks SET hash = ?, model = ?",
                         (network_hash, Path("earlier.safetensors").read_bytes()))
        database.execute("UPDATE methods SET model = 'default', model_hash = ?, network_hash = ?",
                         (model_hash, network_hash))
        database.execute("UPDATE files SET bytes = NULL")  # This causes a new analysis.
    assert run_earmark("index archive --db", index_path).stdout.startswith("1 indexed")


def read_networks(index_path: str) -> set[bytes]:
    return {model for model, in execute_sql(index_path, "SELECT model FROM networks")}


def read_embeddings(index_path: str) -> list[bytes]:
    return [row[0] for row in execute_sql(index_path, "SELECT timbre FROM sketches ORDER BY sound")]


def search_like(index_path: str, options: str = "") -> list[dict[str, str]]:
    rows = run_earmark_csv("search --like example.wav --db", index_path, options)
    assert rows
    return rows


def test_reading_a_format_1_index_does_not_modify_it() -> None:
    shutil.copy(FORMAT_1_INDEX, "old.db")
    os.chmod("old.db", 0o444)
    run_earmark("report --db old.db")
    run_earmark("index --merge old.db --db merged.db")
    assert search_like("merged.db") == search_like("old.db")
    assert read_networks("merged.db") == {FORMAT_1_NETWORK.read_bytes()}
    assert "did not detect tones" in run_earmark("search --label tone --db old.db").stderr
    assert Path("old.db").read_bytes() == FORMAT_1_INDEX.read_bytes()


def test_update_migrates_format_1_and_analyses_new_files_with_its_network() -> None:
    shutil.copy(FORMAT_1_INDEX, "old.db")
    expected_records, expected_matches = dump_index("old.db"), search_like("old.db")
    os.mkdir("empty")
    assert "1 of 1 have an earlier release's" in run_earmark("index empty --db old.db").stdout
    assert execute_sql("old.db", "PRAGMA user_version") == [(2,)]
    assert read_networks("old.db") == {FORMAT_1_NETWORK.read_bytes()}
    assert dump_index("old.db") == expected_records and search_like("old.db") == expected_matches

    run_earmark("index archive --db old.db")
    old_embedding, new_embedding = (np.frombuffer(blob, "i1") for blob in read_embeddings("old.db"))
    assert new_embedding == pytest.approx(old_embedding, abs=1)
    assert len(execute_sql("old.db", "SELECT DISTINCT model_hash, settings FROM methods")) == 1


def test_unchanged_file_of_format_1_is_analysed_again_only_with_upgrade() -> None:
    shutil.copy(FORMAT_1_INDEX, "old.db")
    execute_sql("old.db", f"UPDATE folders SET path = '{os.getcwd()}/archive/'")
    execute_sql("old.db", "UPDATE files SET name = 'a.wav', modified_ns = 0")
    os.utime("archive/a.wav", ns=(0, 0))
    assert run_earmark("index archive --db old.db").stdout.startswith("0 indexed")
    assert run_earmark("index archive --db old.db --upgrade").stdout.count("\n") == 1
    run_earmark("index archive --db new.db")
    assert dump_index("old.db") == dump_index("new.db")
    assert run_earmark("search --label tone --db old.db").stderr.startswith("earmark: nothing")


def test_index_keeps_an_earlier_default_model_for_labels_and_signatures() -> None:
    create_earlier_index("old.db")
    shutil.copy("archive/a.wav", "archive/b.wav")
    summary = run_earmark("index archive --db old.db").stdout
    assert summary.startswith("1 indexed") and "2 of 2 have an earlier release's" in summary
    run_earmark("index archive --db new.db")
    embeddings = read_embeddings("old.db")
    assert embeddings[0] == embeddings[1] != read_embeddings("new.db")[0]
    expected_rows = run_earmark_csv("label archive/b.wav --model earlier.safetensors")
    assert [(row["end"], row["label"], row["confidence"]) for row in expected_rows] == [
        (row["end"], row["label"], row["confidence"])
        for row in run_earmark_csv("search --db old.db --path b.wav")
    ]


@pytest.mark.parametrize("option", ["--upgrade", "--model default"])
def test_upgrade_replaces_the_network_and_keeps_the_settings(option: str) -> None:
    create_earlier_index("old.db", "--smoothing 7")
    assert "earlier" not in run_earmark("index archive --db old.db", option).stdout
    assert run_earmark("index archive --db old.db", option).stdout.startswith("0 indexed")
    run_earmark("index archive --db new.db --smoothing 7")
    assert dump_index("old.db") == dump_index("new.db")
    assert read_networks("old.db") == {DEFAULT_NETWORK.read_bytes()}


def test_changed_builtin_model_is_reported_and_keeps_the_signatures() -> None:
    create_earlier_index("old.db")
    expected_embeddings = read_embeddings("old.db")
    execute_sql("old.db", "UPDATE methods SET model = 'scenes'")
    result = run_earmark("index archive --db old.db")
    assert "scenes has changed" in result.stderr and result.stdout.startswith("1 indexed")
    assert read_embeddings("old.db") == expected_embeddings


def test_merged_index_searches_each_file_with_its_own_network() -> None:
    create_earlier_index("old.db")
    shutil.copytree("archive", "other")
    run_earmark("index other --db new.db")
    summary = run_earmark("index --merge old.db new.db --db merged.db").stdout
    assert "1 of 2 have an earlier release's" in summary
    assert len(read_networks("merged.db")) == 2
    assert search_like("merged.db", "--path archive/a.wav") == search_like("old.db")
    # The threshold for a fingerprint match, which is each file's best, depends on the duration.
    matches = search_like("merged.db")
    assert [row for row in matches if "/other/" in row["file"]][1:] == search_like("new.db")[1:]
    assert [row for row in matches if "/other/" not in row["file"]][1:] == search_like("old.db")[1:]


@pytest.mark.parametrize("order", ["old.db new.db", "new.db old.db"])
def test_merge_prefers_the_default_network_for_one_version_of_a_file(order: str) -> None:
    create_earlier_index("old.db")
    run_earmark("index archive --db new.db")
    run_earmark("index --db merged.db --merge", order)
    assert dump_index("merged.db") == dump_index("new.db")
    assert read_networks("merged.db") == {DEFAULT_NETWORK.read_bytes()}


def test_corrupt_stored_network_is_reported_and_replaced_by_upgrade() -> None:
    create_earlier_index("old.db")
    execute_sql("old.db", "UPDATE networks SET model = substr(model, 1, 50000)")
    message = run_expecting_error("search --like example.wav --db old.db")
    assert "cannot load the stored network" in message and "truncated" in message
    assert run_earmark_csv("search --db old.db")
    run_earmark("index archive --db old.db --upgrade")
    assert float(search_like("old.db")[0]["start"]) == pytest.approx(2, abs=0.13)


def test_models_that_differ_only_in_their_classifier_are_stored_separately() -> None:
    create_earlier_index("old.db", source_path=DEFAULT_NETWORK, tensor_prefix="classifier.")
    earlier_model = Path("earlier.safetensors").read_bytes()
    shutil.copytree("archive", "other")
    run_earmark("index other --db new.db")
    assert read_embeddings("old.db") != read_embeddings("new.db")
    assert "1 of 2 have" in run_earmark("index --merge old.db new.db --db merged.db").stdout
    assert read_networks("merged.db") == {earlier_model, DEFAULT_NETWORK.read_bytes()}
    assert search_like("merged.db", "--path other/a.wav") == search_like("new.db")
    assert search_like("merged.db", "--path archive/a.wav") == search_like("old.db")
    run_earmark("index archive --db old.db --upgrade")
    assert read_networks("old.db") == {DEFAULT_NETWORK.read_bytes()}
    assert read_embeddings("old.db") == read_embeddings("new.db")


def test_default_model_under_the_hash_of_its_network_is_current_and_keeps_that_key() -> None:
    _, network_hash = write_perturbed_model(Path("other.safetensors"), DEFAULT_NETWORK, "music.")
    run_earmark("index archive --db old.db")
    execute_sql("old.db", f"UPDATE networks SET hash = '{network_hash}'")
    execute_sql("old.db", f"UPDATE methods SET network_hash = '{network_hash}'")
    shutil.copy("archive/a.wav", "archive/b.wav")
    summary = run_earmark("index archive --db old.db --upgrade").stdout
    assert summary.startswith("1 indexed") and "earlier" not in summary
    assert execute_sql("old.db", "SELECT hash FROM networks") == [(network_hash,)]
    assert execute_sql("old.db", "SELECT network_hash FROM methods") == [(network_hash,)]


@pytest.mark.parametrize("source", ["scenes.db", "missing.db", "example.wav"])
def test_refused_merge_neither_migrates_nor_creates_its_target(source: str) -> None:
    shutil.copy(FORMAT_1_INDEX, "old.db")
    run_earmark("index archive --db scenes.db --model scenes")
    run_expecting_error("index --db old.db --merge", source)
    run_expecting_error("index --db new.db --merge old.db", source)
    assert Path("old.db").read_bytes() == FORMAT_1_INDEX.read_bytes()
    assert not Path("new.db").exists()


def test_index_finds_a_beep_that_ends_with_the_file() -> None:
    run_ffmpeg("-f lavfi -i sine=1000:d=0.15,adelay=1000 beep.wav")
    run_earmark("index beep.wav --db a.db")
    [row] = run_earmark_csv("search --label tone --db a.db")
    assert float(row["end"]) == pytest.approx(1.15, abs=0.001)
