"""Downloads a Git commit or a Debian package into a cache, and lists its audio files."""

import re
import shutil
import subprocess
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

FileReaders = dict[str, Callable[[], bytes]]  # By path inside the source.

AUDIO_PATH_PATTERN = re.compile(
    r"\.(aac|aiff?|au|caf|flac|g722|gsm|it|m4a|mod|mp[234]|og[ag]|opus|s3m|sph|spx|wav|webm|wma|wv"
    r"|xm|3gp)$",
    re.IGNORECASE,
)
ZIP_SUFFIXES = {".zip", ".pk3", ".dpk"}
# By default larger blobs are ignored, so that a clone filtered by blob size gives the same corpus.
BLOB_SIZE_LIMIT_BYTES = 4 << 20


@contextmanager
def create_directory_atomically(directory: Path, staging_directory: Path) -> Iterator[None]:
    """Creates an empty `staging_directory`, which replaces `directory` if the block succeeds."""
    shutil.rmtree(staging_directory, ignore_errors=True)
    staging_directory.mkdir(parents=True)
    try:
        yield
        shutil.rmtree(directory, ignore_errors=True)
        directory.parent.mkdir(parents=True, exist_ok=True)
        staging_directory.rename(directory)
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)


def run_git(repository: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    return subprocess.check_output(["git", f"--git-dir={repository}", *arguments], input=stdin)


def list_blobs(repository: Path, revision: str, include_large: bool) -> dict[str, bytes]:
    """Returns the object ID of each regular audio file, by path."""
    object_ids = {}
    for entry in run_git(repository, "ls-tree", "-rz", revision).split(b"\0")[:-1]:
        mode, _, object_id, path_bytes = re.split(rb"[ \t]", entry, maxsplit=3)
        path = path_bytes.decode(errors="replace")
        if mode.startswith(b"100") and AUDIO_PATH_PATTERN.search(path):
            object_ids[path] = object_id
    if include_large:
        return object_ids
    headers = run_git(
        repository, "cat-file", "--batch-check", stdin=b"\n".join(object_ids.values())
    ).splitlines()
    return {
        path: object_id
        for (path, object_id), size in zip(object_ids.items(), (h.split()[-1] for h in headers))
        if size != b"missing" and int(size) < BLOB_SIZE_LIMIT_BYTES
    }


def fetch_commit(url: str, revision: str, cache_directory: Path) -> Path:
    """Returns a bare repository that has `revision`."""
    repository = cache_directory / f"{revision}.git"
    if not repository.exists():
        staging_directory = cache_directory / f"{revision}.partial"
        with create_directory_atomically(repository, staging_directory):
            run_git(staging_directory, "init", "--quiet", "--bare")
            run_git(staging_directory, "fetch", "--quiet", "--depth=1", "--", url, revision)
    return repository


@contextmanager
def open_git_commit(
    url: str, revision: str, include_large: bool, cache_directory: Path
) -> Iterator[FileReaders]:
    repository = fetch_commit(url, revision, cache_directory)
    command = ["git", f"--git-dir={repository}", "cat-file", "--batch"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def read_blob(object_id: bytes) -> bytes:
            assert process.stdin and process.stdout
            process.stdin.write(object_id + b"\n")
            process.stdin.flush()
            size = process.stdout.readline().split()[-1]
            if size == b"missing":
                raise FileNotFoundError(f"{repository} has no blob {object_id.decode()}")
            return process.stdout.read(int(size) + 1)[:-1]  # A newline follows the content.

        object_ids = list_blobs(repository, revision, include_large)
        yield {path: partial(read_blob, object_id) for path, object_id in object_ids.items()}


@contextmanager
def open_debian_package(package: str, cache_directory: Path) -> Iterator[FileReaders]:
    """A member of a ZIP archive in the package has the path ARCHIVE/MEMBER."""
    root = cache_directory / package
    if not root.exists():
        staging_directory = cache_directory / f"{package}.partial"
        with create_directory_atomically(root, staging_directory):
            subprocess.check_call(["apt-get", "-qq", "download", package], cwd=staging_directory)
            (package_path,) = staging_directory.glob("*.deb")
            subprocess.check_call(["dpkg-deb", "--extract", package_path, staging_directory])
            package_path.unlink()
    with ExitStack() as archives:
        readers: FileReaders = {}
        for path in root.rglob("*"):
            if path.is_symlink() or not path.is_file():
                continue
            relative_path = path.relative_to(root).as_posix()
            readers[relative_path] = path.read_bytes
            if path.suffix in ZIP_SUFFIXES and zipfile.is_zipfile(path):
                archive = archives.enter_context(zipfile.ZipFile(path))
                for member in archive.namelist():
                    readers[f"{relative_path}/{member}"] = partial(archive.read, member)
        yield {path: read for path, read in readers.items() if AUDIO_PATH_PATTERN.search(path)}


@contextmanager
def open_source(
    source: str, revision: str, include_large: bool, cache_directory: Path
) -> Iterator[FileReaders]:
    """`source` is debian:PACKAGE or a Git URL."""
    with (
        open_debian_package(source.removeprefix("debian:"), cache_directory)
        if source.startswith("debian:")
        else open_git_commit(source, revision, include_large, cache_directory)
    ) as readers:
        yield readers
