#!/usr/bin/env python3
"""Builds the training corpus from the public sources that a manifest lists.

models/README.md describes the manifest and the output.
"""

import argparse
import hashlib
import json
import math
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from manifest import KINDS_BY_CLASS_DIRECTORY, MODELS_DIRECTORY, read_csv
from source_files import FileReaders, create_directory_atomically, open_source
from transcode import SAMPLE_RATE_HZ, DecodeError, Samples, decode_excerpt, encode_file

SILENCE_AMPLITUDE = 1e-4  # -80 dBFS.
PEAK_AMPLITUDE = 0.7
MIN_JOINED_SECONDS, MAX_JOINED_SECONDS = 30, 60
UTTERANCE_GAP_SECONDS = 0.2
GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


class CollectionError(Exception):
    pass


@dataclass(frozen=True)
class Collection:
    """The fields of a manifest row that determine its output."""

    directory: str
    source: str
    revision: str
    include: str
    exclude: str
    file_seconds: float
    minutes: float
    allowed_names: tuple[str, ...] | None  # None allows every recording.
    large_files: bool

    @property
    def is_speech(self) -> bool:
        return self.directory.startswith("train/speech/")

    @property
    def is_room(self) -> bool:
        return self.directory.startswith("rooms/")


def parse_row(row: dict[str, str], credited_names: dict[str, list[str]]) -> Collection:
    class_directory, _, name = row["directory"].rpartition("/")
    if class_directory not in KINDS_BY_CLASS_DIRECTORY or not re.fullmatch(r"\w[\w.+-]*", name):
        raise ValueError(
            f"directory is '{row['directory']}', expected a subdirectory of one of"
            f" {', '.join(KINDS_BY_CLASS_DIRECTORY)}"
        )
    if row["kind"] not in (kinds := KINDS_BY_CLASS_DIRECTORY[class_directory]):
        raise ValueError(f"kind is '{row['kind']}', expected one of {', '.join(kinds)}")
    if row["source"].startswith("debian:"):
        if not re.fullmatch(r"debian:[a-z0-9][a-z0-9.+-]+", row["source"]):
            raise ValueError(f"source is '{row['source']}', expected debian:PACKAGE")
    elif not re.fullmatch("[0-9a-f]{40}", row["revision"]):
        raise ValueError(f"revision is '{row['revision']}', expected 40 hexadecimal digits")
    for column in ("include", "exclude"):
        try:
            re.compile(row[column])
        except re.error as error:
            raise ValueError(f"{column} is not a regular expression: {error}") from error
    for column in ("file_seconds", "minutes"):
        if not re.fullmatch(r"\d*\.?\d+", row[column]) or float(row[column]) == 0:
            raise ValueError(f"{column} is '{row[column]}', expected a positive number")
    return Collection(
        row["directory"],
        row["source"],
        row["revision"],
        row["include"],
        row["exclude"],
        float(row["file_seconds"]),
        float(row["minutes"]),
        tuple(credited_names[row["directory"]]) if row.get("credited_only") == "yes" else None,
        row.get("large_files") == "yes",
    )


def read_manifest(manifest_path: Path, credits_path: Path, model: str | None) -> list[Collection]:
    """Validates every row, and returns those that `model` used, or all if it is None."""
    credited_names = defaultdict(list)
    for row in read_csv(credits_path):
        path = PurePosixPath(row["file"])
        credited_names[str(path.parent)].append(path.stem)
    collections, directories = [], set()
    for line_number, row in enumerate(read_csv(manifest_path), start=2):
        try:
            collection = parse_row(row, credited_names)
            if collection.directory in directories:
                raise ValueError(f"directory '{collection.directory}' is a duplicate")
        except KeyError as error:
            raise SystemExit(f"{manifest_path}: column {error} is missing") from error
        except ValueError as error:
            raise SystemExit(f"{manifest_path}:{line_number}: {error}") from error
        directories.add(collection.directory)
        if model is None or model in row.get("used_by", "").split():
            collections.append(collection)
    return collections


def make_slug(text: str) -> str:
    return re.sub("[^a-z0-9]+", "-", text.lower()).strip("-")[-120:] or "unnamed"


def group_paths(collection: Collection, paths: Iterable[str]) -> dict[str, list[str]]:
    """Returns the source paths of each selected recording by its name, in path order.

    The name is the `name` group of `include`, and the files that share it are consecutive parts of
    one recording. Without that group it is the path below the files' common directory.
    """
    matches = [
        match
        for path in sorted(paths)
        if (match := re.search(collection.include, path))
        and not (collection.exclude and re.search(collection.exclude, path))
    ]
    prefix_length = os.path.commonprefix([match.string for match in matches]).rfind("/") + 1
    groups: dict[str, list[str]] = {}
    for match in matches:
        if "name" in match.re.groupindex:
            name = make_slug(match["name"])
        else:
            name = make_slug(os.path.splitext(match.string[prefix_length:])[0])
            if name in groups:
                name += f"-{len(groups)}"
        groups.setdefault(name, []).append(match.string)
    if collection.allowed_names is None:
        return groups
    if missing_names := sorted(set(collection.allowed_names) - set(groups)):
        raise CollectionError(f"credited files are not in the source: {', '.join(missing_names)}")
    return {name: paths for name, paths in groups.items() if name in collection.allowed_names}


def decode_recording(collection: Collection, paths: list[str], readers: FileReaders) -> Samples:
    """Returns the excerpt without leading and trailing silence, at the standard peak amplitude."""
    from_middle = not (collection.is_speech or collection.is_room)
    downmix = not collection.is_room  # A sum of microphones is not a room's response.
    samples = np.concatenate(
        [
            decode_excerpt(path, readers[path](), collection.file_seconds, from_middle, downmix)
            for path in paths
        ]
    )
    audible_indices = np.flatnonzero(np.abs(samples) > SILENCE_AMPLITUDE)
    if not audible_indices.size:
        return samples[:0]
    if not collection.is_room:  # A quiet response's tail is below the threshold.
        samples = samples[audible_indices[0] : audible_indices[-1] + 1]
    return samples * np.float32(PEAK_AMPLITUDE / np.abs(samples).max())


def select_recordings(collection: Collection, readers: FileReaders) -> dict[str, Samples]:
    """Decodes distinct recordings until they total `minutes`, and returns them in path order."""
    groups = group_paths(collection, readers)
    names = list(groups)
    recordings: dict[str, Samples] = {}
    digests = set()
    remaining_sample_count = collection.minutes * 60 * SAMPLE_RATE_HZ
    # Every prefix of this low-discrepancy order is evenly spread over the paths.
    for index in sorted(range(len(names)), key=lambda index: index * GOLDEN_RATIO % 1):
        paths = groups[names[index]]
        try:
            samples = decode_recording(collection, paths, readers)
        except DecodeError as error:
            print(f"{collection.directory}: cannot decode {paths[0]}: {error}", file=sys.stderr)
            continue
        if not samples.size or (digest := hashlib.sha1(samples.data).digest()) in digests:
            continue
        digests.add(digest)
        recordings[names[index]] = samples
        remaining_sample_count -= samples.size
        if remaining_sample_count <= 0:
            break
    if not recordings:
        raise CollectionError(f"no usable audio in the {len(names)} files that match")
    return {name: recordings[name] for name in names if name in recordings}


def join_utterances(utterances: dict[str, Samples]) -> Iterator[tuple[str, Samples]]:
    """Joins consecutive utterances with short gaps. Each result has the name of its first."""
    gap = np.zeros(round(UTTERANCE_GAP_SECONDS * SAMPLE_RATE_HZ), np.float32)
    batches: list[tuple[str, list[Samples]]] = []
    batch_seconds = math.inf
    for name, samples in utterances.items():
        seconds = (samples.size + gap.size) / SAMPLE_RATE_HZ
        if batch_seconds >= MIN_JOINED_SECONDS or batch_seconds + seconds > MAX_JOINED_SECONDS:
            batches.append((name, []))
            batch_seconds = 0
        batches[-1][1].extend((samples, gap))
        batch_seconds += seconds
    return ((name, np.concatenate(parts)) for name, parts in batches)


def build_collection(collection: Collection, output_directory: Path, cache_directory: Path) -> str:
    """Builds the collection unless it is up to date, and returns a summary of its size."""
    directory = output_directory / collection.directory
    stamp_path = output_directory / ".stamps" / f"{collection.directory}.json"
    fingerprint = hashlib.sha1(repr(collection).encode()).hexdigest()
    stamp = json.loads(stamp_path.read_text()) if stamp_path.exists() else {}
    if not directory.exists() or stamp.get("fingerprint") != fingerprint:
        with open_source(
            collection.source, collection.revision, collection.large_files, cache_directory
        ) as readers:
            recordings = select_recordings(collection, readers)
        if collection.is_speech:
            recordings = dict(join_utterances(recordings))
        staging_directory = stamp_path.with_suffix(".partial")
        suffix = ".flac" if collection.is_room else ".opus"
        stamp_path.unlink(missing_ok=True)
        with create_directory_atomically(directory, staging_directory):
            for name, samples in recordings.items():
                encode_file(staging_directory / (name + suffix), samples)
        minutes = sum(map(len, recordings.values())) / SAMPLE_RATE_HZ / 60
        stamp = {"fingerprint": fingerprint, "file_count": len(recordings), "minutes": minutes}
        stamp_path.write_text(json.dumps(stamp))
    file_count = stamp["file_count"]
    return f"{file_count} file{'' if file_count == 1 else 's'}, {stamp['minutes']:.1f} min"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--manifest", type=Path, default=MODELS_DIRECTORY / "sources.csv")
    parser.add_argument("--credits", type=Path, default=MODELS_DIRECTORY / "credits.csv")
    parser.add_argument(
        "--cache", type=Path, help="directory for the sources (default: OUTPUT_DIRECTORY/.cache)"
    )
    parser.add_argument(
        "--only", default="", metavar="REGEX", help="build only the directories that match"
    )
    parser.add_argument("--used-by", metavar="MODEL", help="build only the collections of MODEL")
    arguments = parser.parse_args()
    try:
        collections = read_manifest(arguments.manifest, arguments.credits, arguments.used_by)
        collections = [c for c in collections if re.search(arguments.only, c.directory)]
    except OSError as error:
        parser.error(str(error))
    except re.error as error:
        parser.error(f"--only is not a regular expression: {error}")
    if not collections:
        parser.error(f"no row of {arguments.manifest} is selected")
    cache_directory = arguments.cache or arguments.output_directory / ".cache"
    error_count = 0
    for collection in collections:
        try:
            summary = build_collection(collection, arguments.output_directory, cache_directory)
            print(f"{collection.directory}: {summary}", flush=True)
        except (CollectionError, OSError, subprocess.CalledProcessError) as error:
            print(f"{collection.directory}: failed: {error}", file=sys.stderr)
            error_count += 1
    return 1 if error_count else 0


if __name__ == "__main__":
    sys.exit(main())
