"""Builds import requests from files, directories or a manifest."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from workbench.core.case.file_access import get_file_name
from workbench.core.errors import WorkbenchError
from workbench.core.io import SUPPORTED_SUFFIXES
from workbench.core.io.manifest import describe_ignored_columns, read_manifest
from workbench.core.utils.geometry import Polygon
from workbench.core.utils.text import natural_sort_key
from workbench.core.vocabulary import Kind, Role

# Metadata left by file managers and archivers, ignored silently. Any other skipped file is
# reported.
_IGNORED_FILE_NAMES = {"thumbs.db", "desktop.ini", "__macosx"}


@dataclass(frozen=True)
class FileNotice:
    """A message about one file. The field names are printed as JSON."""

    file: str
    message: str

    def __str__(self) -> str:
        return f"{self.file}: {self.message}"


@dataclass(frozen=True)
class IntakeRequest:
    """A request to import one sample."""

    path: Path
    role: Role
    writer: str | None = None
    page: int | None = None
    outline: Polygon | None = None
    kind: Kind = Kind.UNSTATED
    provenance: str = ""
    skip_reason: str | None = None
    """If set, the file is reported as skipped for this reason instead of being added."""
    manifest_notice: FileNotice | None = None
    """A notice about the manifest that lists this sample."""
    obtained: str = ""
    metadata: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Document fields to set, keyed as in `exhibit_metadata.FIELD_LABELS`."""


def from_paths(
    paths: Iterable[Path], role: Role, writer: str | None = None, provenance: str = ""
) -> list[IntakeRequest]:
    """Create a request for each file in `paths`, searching directories recursively."""
    requests = []
    for path in paths:
        if not path.is_dir():
            requests.append(IntakeRequest(path, role, writer))
            continue
        files = _list_files_recursively(path)
        if not any(map(_has_scan_suffix, files)):
            raise WorkbenchError(f"The folder {path.name} holds no scans.")
        requests += [_create_file_request(file, role, writer) for file in files]
    return [replace(request, provenance=provenance) for request in requests]


def from_writer_folders(directory: Path) -> list[IntakeRequest]:
    """Create known-sample requests, with each subdirectory's name as the writer."""
    if not directory.is_dir():
        raise WorkbenchError(f"{directory} is not a folder.")
    requests = []
    for child in _list_children(directory):
        files = _list_files_recursively(child, [directory]) if child.is_dir() else []
        requests += [_create_file_request(file, Role.KNOWN, child.name) for file in files]
        if not files:
            reason = "The folder is empty." if child.is_dir() else "It is in no writer's folder."
            requests.append(IntakeRequest(child, Role.KNOWN, skip_reason=reason))
    if all(request.skip_reason for request in requests):
        raise WorkbenchError(
            f"{directory.name} has no sub-folders with scans. Put each writer's scans in a folder "
            "named after the writer, and choose the folder that holds those."
        )
    return requests


def from_dropped_directories(directories: Sequence[Path]) -> list[IntakeRequest]:
    """Treat a directory of scans as one writer, and any other as one per subdirectory."""
    requests = []
    for directory in directories:
        if any(_has_scan_suffix(child) and child.is_file() for child in _list_children(directory)):
            files = _list_files_recursively(directory, directories)
            requests += [_create_file_request(file, Role.KNOWN, directory.name) for file in files]
        else:
            requests += from_writer_folders(directory)
    return requests


def are_writer_directories(paths: Sequence[Path]) -> bool:
    """Return whether `paths` are several directories, or one directory of directories."""
    return all(path.is_dir() for path in paths) and (
        len(paths) > 1 or _is_directory_of_directories(paths[0])
    )


def list_writer_names(directories: Iterable[Path]) -> list[str]:
    """Return the writer names that `from_dropped_directories` would assign."""
    child_lists = (
        _list_children(directory) if _is_directory_of_directories(directory) else [directory]
        for directory in directories
    )
    return [child.name for children in child_lists for child in children if child.is_dir()]


def _is_directory_of_directories(directory: Path) -> bool:
    children = _list_children(directory)
    has_scans = any(_has_scan_suffix(child) and child.is_file() for child in children)
    return not has_scans and any(child.is_dir() for child in children)


def from_manifest(path: Path) -> list[IntakeRequest]:
    """Create one request per manifest row. Only known rows retain their writer."""
    rows, requests = read_manifest(path), []
    manifest_notice = next(
        (FileNotice(get_file_name(path), message) for message in describe_ignored_columns(rows)),
        None,
    )
    for row in rows:
        if row.role is None:
            raise WorkbenchError(
                f"{path.name}, line {row.line_number}: the “role” column must say "
                f"{', '.join(Role)}."
            )
        requests.append(
            IntakeRequest(
                row.path,
                row.role,
                row.writer if row.role == Role.KNOWN else None,
                row.page,
                row.box.corners if row.box else None,
                row.kind,
                manifest_notice=manifest_notice,
            )
        )
    return requests


def _create_file_request(file: Path, role: Role, writer: str | None) -> IntakeRequest:
    skip_reason = None
    if file.is_dir():
        skip_reason = "It links to another part of this import, and was not followed."
    elif not _has_scan_suffix(file):
        skip_reason = "It is not named as a scan; add it by itself if it is one."
    return IntakeRequest(file, role, writer, skip_reason=skip_reason)


def _has_scan_suffix(file: Path) -> bool:
    return file.suffix.lower() in SUPPORTED_SUFFIXES


def _list_children(directory: Path) -> list[Path]:
    try:
        children = sorted(directory.iterdir(), key=lambda child: natural_sort_key(child.name))
    except OSError as error:
        raise WorkbenchError(f"{directory} could not be read: {error.strerror}.") from error
    return [
        child
        for child in children
        if not child.name.startswith(".") and child.name.lower() not in _IGNORED_FILE_NAMES
    ]


def _list_files_recursively(directory: Path, other_directories: Iterable[Path] = ()) -> list[Path]:
    """Return the files under `directory`, following each link to a directory at most once.

    A link is returned instead of followed if its target is inside or above `directory` or one of
    `other_directories`, or was already visited.
    """
    roots = [root.resolve() for root in (directory, *other_directories)]
    visited_directories: set[Path] = set()

    def walk(parent: Path) -> Iterator[Path]:
        for child in _list_children(parent):
            if not child.is_dir():
                yield child
                continue
            target = child.resolve()
            is_link = target != parent.resolve() / child.name
            if target in visited_directories or (
                is_link
                and any(
                    target.is_relative_to(root) or root.is_relative_to(target) for root in roots
                )
            ):
                yield child
            else:
                visited_directories.add(target)
                yield from walk(child)

    return list(walk(directory))
