"""Parser for manifests: CSV files that list one sample per row."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import lru_cache
from itertools import islice
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.utils.geometry import Box
from workbench.core.utils.text import format_list, normalize_text, remove_invisible_characters
from workbench.core.vocabulary import Kind, Role, SignatureGroundTruth

_COLUMNS = {
    *("file", "role", "writer", "document", "page", "kind", "text", "fold", "group", "split"),
    *("truth", *Box._fields),
}
# Common aliases of the columns that select a row's writing. Ignoring such a column would select the
# wrong writing, so a heading that matches an alias is rejected.
_COLUMN_ALIASES = {
    "page": "pages p pg pp pagenumber pageno pagenr sheet folio frame seite blatt pagina página",
    "x": "left right x0 x1 x2 xmin xmax box bbox region rect rectangle crop roi coordinates",
    "y": "top bottom y0 y1 y2 ymin ymax",
    "width": "w",
    "height": "h",
    "kind": "kinds",
    "role": "roles",
}
_DELIMITERS = ",;\t|"
# Maps a word processor's typographic apostrophes and dashes to ASCII.
_ASCII_PUNCTUATION = str.maketrans("‘’–—", "''--")
# A terminal's control sequence, such as a colour code, and Excel's escape for a control character.
_ESCAPED_CONTROL_PATTERN = re.compile(r"(?:\x1b\[|\x9b)[0-9;:?]*[A-Za-z]|_x00[01][0-9A-F]_")
# Control characters other than the tab and line breaks.
_CONTROL_PATTERN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_VALUE_ALIASES = {"unlabelled": "unlabeled", "running": "running writing", "mixed": "mixture"}
# A title and a few notes may precede the header row.
_MAX_PREAMBLE_LINES = 30
# About 500,000 rows. A larger file is not a manifest, and was selected by mistake.
_MAX_FILE_SIZE_BYTES = 50_000_000
# A spreadsheet may write 62 as 62.00. Three zeros are rejected, because 1.000 may mean 1000.
_INTEGER_PATTERN = re.compile(r"\+?([0-9]{1,7})(?:[.,]0{1,2})?")


@dataclass(frozen=True)
class ManifestRow:
    """One sample of a manifest. The existence of `path` is not checked."""

    line_number: int
    """One-based line number in the manifest."""
    path: Path
    role: Role | None = None
    writer: str | None = None
    """For a questioned or unlabeled row, the ground truth: only evaluation may read it."""
    document: str = ""
    box: Box | None = None
    page: int | None = None
    """Zero-based page index; None for every page."""
    fold: str | None = None
    group: str | None = None
    split: str | None = None
    text: str = ""
    kind: Kind = Kind.UNSTATED
    truth: SignatureGroundTruth | None = None
    ignored_columns: tuple[str, ...] = ()
    """Headings of this row's non-empty cells in unrecognised columns."""


class _RowError(Exception):
    """An error in the line being parsed. `read_manifest` adds the line number."""


def read_manifest(path: Path) -> list[ManifestRow]:
    """Parse the manifest; raise `WorkbenchError` with the first invalid line and its cause."""
    lines = io.StringIO(_read_text(path)).readlines()
    header_index, delimiter = _find_header(lines, path)
    directory = path.resolve().parent
    rows: list[ManifestRow] = []
    headings: list[str] = []
    column_names: list[str] = []
    first_rows_by_writer: dict[str, ManifestRow] = {}
    reader = csv.reader(
        lines[header_index:], delimiter=delimiter, skipinitialspace=True, strict=True
    )
    line_number = header_index + 1
    try:
        for record in reader:
            cells = [_strip_cell(cell) for cell in record]
            if not column_names:
                headings, column_names = (
                    [normalize_text(cell) for cell in cells],
                    _parse_header(cells),
                )
            elif any(cells) and [_normalize_heading(cell) for cell in cells] != column_names:
                row = _parse_row(line_number, _map_cells_to_columns(cells, column_names), directory)
                ignored_columns = _find_ignored_columns(cells, headings, column_names)
                rows.append(
                    replace(
                        row,
                        writer=_canonicalize_writer(row, first_rows_by_writer),
                        ignored_columns=ignored_columns,
                    )
                )
            line_number = header_index + reader.line_num + 1
    except csv.Error as error:
        raise WorkbenchError(
            f"{path.name}, line {line_number}: {error}. Check the quotation marks."
        ) from error
    except _RowError as row_error:
        raise WorkbenchError(f"{path.name}, line {line_number}: {row_error}") from None
    if not rows:
        raise WorkbenchError(f"{path.name} lists no files under its headings.")
    return rows


def describe_ignored_columns(rows: Iterable[ManifestRow]) -> list[str]:
    """Return a list with one message that names the ignored columns, or [] if none."""
    headings = dict.fromkeys(heading for row in rows for heading in row.ignored_columns)
    if not headings:
        return []
    noun = "column" if len(headings) == 1 else "columns"
    return [f"Nothing was taken from the manifest's {noun} {format_list(headings)}."]


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > _MAX_FILE_SIZE_BYTES:
            raise WorkbenchError(
                f"{path.name} is over {_MAX_FILE_SIZE_BYTES // 10**6} MB: not a manifest."
            )
        return _ESCAPED_CONTROL_PATTERN.sub("", path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise WorkbenchError(f"{path.name} could not be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise WorkbenchError(
            f"{path.name}, line {line_number}: this is not UTF-8 text. Save the sheet as “CSV "
            f"UTF-8”."
        ) from error


def _find_header(lines: Sequence[str], path: Path) -> tuple[int, str]:
    """Return the header row's zero-based line index and its delimiter."""
    candidates = list(_find_header_candidates(lines))
    if not candidates:
        raise WorkbenchError(
            f"{path.name} has no column headed “file”. Line 1 should name the columns, "
            "such as: file, role, writer."
        )
    _, header_index, delimiter = max(candidates, key=lambda candidate: candidate[0])
    return header_index, delimiter


def _find_header_candidates(lines: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """Yield (known column count, line index, delimiter) for each possible header row."""
    for header_index, line in enumerate(islice(lines, _MAX_PREAMBLE_LINES)):
        for delimiter in _DELIMITERS:
            cells = {
                _normalize_heading(_normalize_heading(cell).strip('"'))
                for cell in line.split(delimiter)
            }
            if "file" in cells:
                yield len(cells & _COLUMNS), header_index, delimiter


def _strip_cell(cell: str) -> str:
    """Strip whitespace and invisible characters, which pasted names and paths often have."""
    return cell.strip(
        "".join(
            character
            for character in set(cell)
            if not remove_invisible_characters(character).strip()
        )
    )


def _normalize_heading(heading: str) -> str:
    return remove_invisible_characters(heading).strip().casefold()


def _parse_header(cells: Sequence[str]) -> list[str]:
    column_names = [_normalize_heading(cell) for cell in cells]
    for name in sorted(_COLUMNS):
        if column_names.count(name) > 1:
            raise _RowError(f"two columns are headed “{name}”. Remove or rename one.")
    return column_names


def _map_cells_to_columns(cells: Sequence[str], column_names: Sequence[str]) -> dict[str, str]:
    if any(cells[len(column_names) :]):
        raise _RowError(
            "there are more cells than headings. Put a cell that holds the separator "
            "in quotation marks."
        )
    return dict.fromkeys(_COLUMNS, "") | dict(zip(column_names, cells, strict=False))


def _find_ignored_columns(
    cells: Sequence[str], headings: Sequence[str], column_names: list[str]
) -> tuple[str, ...]:
    ignored_columns = []
    for column_number, (cell, heading, name) in enumerate(
        zip(cells, headings, column_names, strict=False), 1
    ):
        if not cell or name in _COLUMNS:
            continue
        intended_column = _guess_intended_column(name)
        # A page or coordinate is numeric, so “left-handed: yes” and “region: north” are not
        # aliases.
        if (
            intended_column
            and intended_column not in column_names
            and (intended_column in ("kind", "role") or re.search(r"\d", cell))
        ):
            advice = (
                "Give a box as x, y, width and height, in pixels"
                if intended_column in Box._fields
                else f"Head it “{intended_column}” if it means that"
            )
            raise _RowError(
                f"the column “{heading}” is not understood. {advice}, or else remove it."
            )
        ignored_columns.append(f"“{heading}”" if heading else f"number {column_number}")
    return tuple(ignored_columns)


@lru_cache(maxsize=256)
def _guess_intended_column(name: str) -> str | None:
    """Return the column that a heading such as "Page no.", "left" or "hieght" may mean."""
    for word in re.findall(r"[^\W_]+", name):
        for column, aliases in _COLUMN_ALIASES.items():
            if word == column or word in aliases.split():
                return column
    close_matches = get_close_matches(name, _COLUMN_ALIASES, cutoff=0.75)
    return next((column for column in close_matches if len(column) <= len(name)), None)


def _parse_row(line_number: int, cells: Mapping[str, str], directory: Path) -> ManifestRow:
    if not cells["file"] or "\0" in cells["file"]:
        raise _RowError("no file is named. Fill in the “file” column or remove the row.")
    relative_path = Path(os.path.normpath(cells["file"].replace("\\", "/")))
    role = _parse_enum(Role, "role", cells["role"])
    writer = _parse_label(cells["writer"])
    if role is Role.KNOWN and writer is None:
        raise _RowError("a known sample needs a name in the “writer” column.")
    return ManifestRow(
        line_number=line_number,
        path=Path(os.path.normpath(directory / relative_path)),
        role=role,
        writer=writer,
        document=_parse_label(cells["document"])
        or _CONTROL_PATTERN.sub("", relative_path.as_posix()),
        box=_parse_box(cells),
        page=_parse_integer("page", cells["page"], minimum=1) - 1 if cells["page"] else None,
        fold=_parse_label(cells["fold"].casefold()),
        group=_parse_label(cells["group"].casefold()),
        split=_parse_label(cells["split"].casefold()),
        text=_CONTROL_PATTERN.sub("", cells["text"]),
        kind=_parse_enum(Kind, "kind", cells["kind"]) or Kind.UNSTATED,
        truth=_parse_enum(SignatureGroundTruth, "truth", cells["truth"]),
    )


def _parse_label(cell: str) -> str | None:
    return normalize_text(cell) or None


def _parse_enum[Choice: (Role, Kind, SignatureGroundTruth)](
    enum_type: type[Choice], column: str, cell: str
) -> Choice | None:
    value = _parse_label(cell.casefold())
    if value is None:
        return None
    try:
        return enum_type(_VALUE_ALIASES.get(value, value))
    except ValueError:
        raise _RowError(
            f"“{normalize_text(cell)}” is not a {column}. Use one of: {', '.join(enum_type)}."
        ) from None


def _parse_box(cells: Mapping[str, str]) -> Box | None:
    missing_columns = [name for name in Box._fields if not cells[name]]
    if len(missing_columns) == len(Box._fields):
        return None
    if missing_columns:
        raise _RowError(
            f"a box needs x, y, width and height, and “{missing_columns[0]}” is missing."
        )
    return Box(
        _parse_integer("x", cells["x"], minimum=0),
        _parse_integer("y", cells["y"], minimum=0),
        _parse_integer("width", cells["width"], minimum=1),
        _parse_integer("height", cells["height"], minimum=1),
    )


def _parse_integer(column: str, cell: str, minimum: int) -> int:
    match = _INTEGER_PATTERN.fullmatch(cell)
    if not match or int(match[1]) < minimum:
        raise _RowError(
            f"{column} is “{normalize_text(cell)}”. "
            f"Type a whole number of {minimum} or more, in digits alone."
        )
    return int(match[1])


def _canonicalize_writer(
    row: ManifestRow, first_rows_by_writer: dict[str, ManifestRow]
) -> str | None:
    """Return the row's writer as spelled in that writer's first row.

    Visually identical names are one writer. Names that differ only in case or dash style may be a
    typo or two people, and are rejected.
    """
    if row.writer is None:
        return None
    visible_name = normalize_text(remove_invisible_characters(row.writer))
    first_row = first_rows_by_writer.setdefault(
        visible_name.casefold().translate(_ASCII_PUNCTUATION), row
    )
    if normalize_text(remove_invisible_characters(first_row.writer or "")) != visible_name:
        raise _RowError(
            f"the writer “{row.writer}” is spelled “{first_row.writer}” on line "
            f"{first_row.line_number}. "
            "Use one spelling, or clearly different names for different people."
        )
    return first_row.writer
