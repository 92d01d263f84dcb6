"""The format-independent document model that the PDF and DOCX writers render.

The blocks are passed as JSON to `report.typ`, which reads their class and field names.
"""

import io
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import Literal

import msgspec
from PIL import Image

TextStyle = Literal["plain", "strong", "quiet", "caution", "hash", "lead", "item", "end"]
""""lead" opens a section, "item" has a bullet, and "end" is the report's last line."""

MARGIN_MM = 20
TEXT_WIDTH_MM = 170
"""Width between the margins of A4, which is narrower than Letter."""
MAX_PICTURE_HEIGHT_MM = 205
"""Leaves space for a heading and a caption on Letter, which is shorter than A4."""
PICTURE_GAP_MM = 4
_MAX_UNSPLIT_ROWS = 20
RTL_LETTER_PATTERN = r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
# Bidirectional controls, which reorder the following text, and characters that PDF/A forbids.
_ESCAPED_CHARACTERS = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\ufeff\ufffe\uffff"
# Control, surrogate, private-use and unassigned characters, for which no font exists.
_ESCAPED_CATEGORIES = ("Cc", "Cs", "Co", "Cn")


class PaperSize(StrEnum):
    A4 = "A4"
    LETTER = "Letter"

    @property
    def size_mm(self) -> tuple[float, float]:
        return (210, 297) if self == PaperSize.A4 else (215.9, 279.4)


def escape_unprintable(text: str) -> str:
    """Return `text` with tabs as spaces and unprintable characters as "[U+XXXX]"."""
    if text.isprintable():
        return text
    lines = text.replace("\t", " ").splitlines()
    return "\n".join(
        "".join(
            f"[U+{ord(character):04X}]"
            if character in _ESCAPED_CHARACTERS
            or unicodedata.category(character) in _ESCAPED_CATEGORIES
            else character
            for character in line
        )
        for line in lines
    )


class _Block(msgspec.Struct, tag=True, kw_only=True):
    keep: bool = False
    """Keep this block on the same page as the next."""

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            if type(value := getattr(self, name)) is str:
                setattr(self, name, escape_unprintable(value))


class Text(_Block):
    """A paragraph, in which line breaks are preserved."""

    text: str
    look: TextStyle = "plain"


class Heading(_Block):
    text: str
    level: Literal[1, 2] = 2
    new_page: bool = False


class Picture(_Block):
    png: bytes
    width_mm: float
    height_mm: float
    description: str
    """Alternative text for screen readers."""
    caption: str = ""
    framed: bool = False

    @staticmethod
    def fit_to_size(
        png: bytes,
        description: str,
        width_mm: float = TEXT_WIDTH_MM,
        height_mm: float = MAX_PICTURE_HEIGHT_MM,
        *,
        caption: str = "",
        framed: bool = False,
    ) -> Picture:
        """Return the largest picture that fits `width_mm` by `height_mm` at the PNG's aspect
        ratio.
        """
        with Image.open(io.BytesIO(png), formats=("PNG",)) as image:
            width, height = image.size
        scale = min(width_mm / width, height_mm / height)
        return Picture(png, width * scale, height * scale, description, caption, framed)


Cell = list[Text | Picture]


class Table(_Block):
    shares: Sequence[float]
    """Relative width of each column."""
    headings: list[Text]
    rows: list[list[Cell]]
    ruled: bool = True
    whole: bool = False
    """Do not split the table across pages."""


class Bullets(_Block):
    items: list[Text]


class Panel(_Block):
    """A shaded box of paragraphs, for an opinion or a caution."""

    parts: list[Text]
    caution: bool = False


class Signatures(_Block):
    signers: list[list[Text]]
    """For each signer, the paragraphs below the signature line."""


class Overview(_Block):
    """A table of contents, with page numbers if the output format supports them."""

    entries: list[tuple[str, int]]
    """Pairs of section title and 0-based index among the level-1 headings."""


Block = Text | Heading | Picture | Table | Bullets | Panel | Signatures | Overview


class Report(_Block):
    """The root of the document model."""

    title: str
    identifier: str
    laboratory: str
    address: str
    logo: Picture | None
    mark: str
    """A notice in the header of every page, such as the draft notice."""
    paper: PaperSize
    blocks: list[Block]
    footer_label: str = "Report"
    """Precedes `identifier` in the footer."""


CellContent = str | Text | Picture | Sequence[str | Text | Picture]


def create_table(
    column_weights: Sequence[float],
    headings: Sequence[str],
    rows: Iterable[Sequence[CellContent]],
    *,
    has_rules: bool = True,
    keep_together: bool = False,
) -> Table:
    """Return a table whose column widths are proportional to `column_weights`.

    Empty strings in cells are dropped. `keep_together` applies up to `_MAX_UNSPLIT_ROWS` rows.
    """
    cells = [[_create_cell(cell_content) for cell_content in row] for row in rows]
    return Table(
        column_weights,
        [Text(heading) for heading in headings],
        cells,
        has_rules,
        keep_together and len(cells) <= _MAX_UNSPLIT_ROWS,
    )


def create_key_value_table(rows: Iterable[tuple[str, CellContent]]) -> Table:
    """Return a two-column table of (label, value) `rows`, without rules."""
    return create_table(
        (1, 3.4), (), ((Text(label, "quiet"), value) for label, value in rows), has_rules=False
    )


def create_bullet_list(items: Iterable[str]) -> Bullets:
    return Bullets([Text(item) for item in items])


def create_picture_rows(pictures: Sequence[Picture], min_width_mm: float = 0) -> list[Table]:
    """Wrap `pictures` into single-row tables that each fit `TEXT_WIDTH_MM`."""

    def get_column_width(picture: Picture) -> float:
        return max(picture.width_mm, min_width_mm) + PICTURE_GAP_MM

    rows: list[list[Picture]] = []
    for picture in pictures:
        if not rows or sum(map(get_column_width, [*rows[-1], picture])) > TEXT_WIDTH_MM + 0.01:
            rows.append([])
        rows[-1].append(picture)
    remaining_widths = (max(TEXT_WIDTH_MM - sum(map(get_column_width, row)), 0.01) for row in rows)
    return [
        create_table(
            [*map(get_column_width, row), remaining_width], (), [[*row, ""]], has_rules=False
        )
        for row, remaining_width in zip(rows, remaining_widths, strict=True)
    ]


def iter_leaf_blocks(blocks: object) -> Iterator[Text | Heading | Picture]:
    """Yield every `Text`, `Heading` and `Picture` in a block or list of blocks, in order."""
    if isinstance(blocks, Text | Heading | Picture):
        yield blocks
    elif isinstance(blocks, _Block | list):
        for child in blocks if isinstance(blocks, list) else msgspec.structs.astuple(blocks):
            yield from iter_leaf_blocks(child)


def _create_cell(content: CellContent) -> Cell:
    parts = [content] if isinstance(content, str | Text | Picture) else content
    return [Text(part) if isinstance(part, str) else part for part in parts if part != ""]
