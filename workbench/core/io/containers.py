"""Decoder for scans embedded in a Word document, an e-mail or a PDF portfolio."""

import codecs
import email
import email.message
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath
from typing import BinaryIO, cast
from xml.etree import ElementTree

from workbench.core.errors import WorkbenchError
from workbench.core.io.errors import (
    LimitExceededError,
    OutOfMemoryError,
    PasswordRequiredError,
    UnsupportedFormatError,
    report_as_damage,
)
from workbench.core.io.limits import check_page_count
from workbench.core.io.scan import Decoder, Scan
from workbench.core.messages.files import FileWarning
from workbench.core.utils.text import natural_sort_key

MAX_EMBEDDED_BYTES = 500 * 10**6
"""Limit on an e-mail, a Word document's contents or a portfolio's file, which are read whole."""

MemberLoader = Callable[[], bytes]
"""Returns the bytes of one embedded file."""

_ZIP_MAGIC = b"PK\x03\x04"
_ZIP_ERRORS = (
    zipfile.BadZipFile,
    ValueError,
    OSError,
    zlib.error,
    EOFError,
    RuntimeError,
    KeyError,
    ElementTree.ParseError,
)
_DOCX_BODY, _DOCX_RELATIONSHIPS = "word/document.xml", "word/_rels/document.xml.rels"
_DOCX_MEDIA_PATTERN = re.compile(r"(word/)?(media|embeddings)/.+")
_RELATIONSHIP_ID_PATTERN = re.compile(rb':(?:embed|id)="([^"]+)"')
# Any number of header lines, followed by one that only an e-mail has (RFC 5322).
_EMAIL_PATTERN = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:(?:From |[\w-]+:|[ \t]).*\n)*?"
    rb"(?:From|Received|Return-Path|Delivered-To|Message-ID|MIME-Version):",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class ContainerFormat:
    """The wording for one container format."""

    description: str
    extraction_advice: str


DOCX = ContainerFormat(
    "a Word document", "In Word, right-click a picture, choose Save as Picture, and add that file."
)
EMAIL = ContainerFormat("an e-mail", "Save its attachments from a mail program, and add those.")
PORTFOLIO = ContainerFormat(
    "a PDF portfolio", "Save its files from a PDF viewer's Attachments pane, and add those."
)


class ContainerDecoder:
    """Presents the pages of `cover`, if any, followed by those of each readable member.

    A member in another format is skipped with a warning, and so is a damaged one with
    `tolerate_damage`. Only one member is held in memory at a time.
    """

    def __init__(
        self,
        container_format: ContainerFormat,
        members: Sequence[MemberLoader],
        create_decoder: Callable[[BinaryIO], Decoder],
        tolerate_damage: bool,
        cover: Decoder | None = None,
    ) -> None:
        self._format, self._members, self._cover = container_format, members, cover
        self._create_decoder = create_decoder
        self._cached_decoders: dict[int, Decoder] = {}
        self._cover_page_count = len(cover) if cover else 0
        self._pages: list[tuple[int, int]] = []
        """The member index, and the page index in that member, of each page after the cover."""
        self._skipped_count = 0
        for member_index in range(len(members)):
            try:
                page_count = len(self._open_member(member_index))
                check_page_count(len(self) + page_count)
            except OutOfMemoryError:
                raise
            except WorkbenchError as error:
                is_unsupported = isinstance(error, UnsupportedFormatError | PasswordRequiredError)
                if not (is_unsupported or tolerate_damage):
                    raise
                self._skipped_count += 1
                continue
            self._pages += [(member_index, page_index) for page_index in range(page_count)]
        if not len(self):
            raise UnsupportedFormatError(
                f"It is {container_format.description} in which no scan could be read. "
                f"{container_format.extraction_advice}"
            )

    def __len__(self) -> int:
        return self._cover_page_count + len(self._pages)

    def read_page(self, page_index: int) -> Scan:
        warnings = []
        if self._cover and page_index < self._cover_page_count:
            scan = self._cover.read_page(page_index)
        else:
            member_index, member_page_index = self._pages[page_index - self._cover_page_count]
            scan = self._open_member(member_index).read_page(member_page_index)
            if member_page_index == 0:
                warnings.append(
                    FileWarning.EMBEDDED_PAGE.create(
                        number=member_index + 1, container=self._format.description
                    )
                )
        if page_index == 0 and self._skipped_count:
            warnings.append(
                FileWarning.EMBEDDED_FILES_SKIPPED.create(
                    count=self._skipped_count,
                    container=self._format.description,
                    advice=self._format.extraction_advice,
                )
            )
        return replace(scan, warnings=(*warnings, *scan.warnings))

    def _open_member(self, member_index: int) -> Decoder:
        if member_index not in self._cached_decoders:
            data = self._members[member_index]()
            self._cached_decoders = {member_index: self._create_decoder(io.BytesIO(data))}
        return self._cached_decoders[member_index]


def check_embedded_size(size_bytes: int) -> None:
    """Raise `LimitExceededError` if `size_bytes` exceeds `MAX_EMBEDDED_BYTES`."""
    if size_bytes > MAX_EMBEDDED_BYTES:
        raise LimitExceededError(
            f"Its embedded files are past the limit of {MAX_EMBEDDED_BYTES // 10**6} MB. "
            "Extract the scans, and add those."
        )


def list_members(
    file: BinaryIO, header: bytes
) -> tuple[ContainerFormat, list[MemberLoader]] | None:
    """Return the format and members of a Word document or an e-mail, or None for other files."""
    if header.startswith(_ZIP_MAGIC) and zipfile.is_zipfile(file):
        with report_as_damage(*_ZIP_ERRORS):
            archive = zipfile.ZipFile(file)
            if _DOCX_BODY in archive.namelist():
                return DOCX, _list_docx_members(archive)
    elif _EMAIL_PATTERN.match(header):
        return EMAIL, _list_email_members(file)
    return None


def _list_docx_members(archive: zipfile.ZipFile) -> list[MemberLoader]:
    """List the body's pictures in reading order, and then those of headers and other parts."""
    check_embedded_size(sum(entry.file_size for entry in archive.infolist()))
    media_names = sorted(
        filter(_DOCX_MEDIA_PATTERN.fullmatch, archive.namelist()), key=natural_sort_key
    )
    names_by_basename = {PurePosixPath(name).name: name for name in media_names}
    names_by_id = {
        relationship.get("Id"): names_by_basename.get(
            PurePosixPath(relationship.get("Target", "")).name
        )
        for relationship in ElementTree.fromstring(archive.read(_DOCX_RELATIONSHIPS))
    }
    body_names = (
        names_by_id.get(relationship_id.decode(errors="replace"))
        for relationship_id in _RELATIONSHIP_ID_PATTERN.findall(archive.read(_DOCX_BODY))
    )
    ordered_names = dict.fromkeys(filter(None, (*body_names, *media_names)))
    return [partial(_read_zip_entry, archive, name) for name in ordered_names]


def _read_zip_entry(archive: zipfile.ZipFile, name: str) -> bytes:
    with report_as_damage(*_ZIP_ERRORS):
        return archive.read(name)


def _list_email_members(file: BinaryIO) -> list[MemberLoader]:
    """List the attachments and inline pictures, including those of forwarded messages."""
    check_embedded_size(file.seek(0, io.SEEK_END))
    file.seek(0)
    with report_as_damage(RecursionError):
        parts = list(email.message_from_bytes(file.read().removeprefix(codecs.BOM_UTF8)).walk())
    return [
        partial(_read_email_part, part)
        for part in parts
        if not part.is_multipart()
        and (part.get_filename() or part.get_content_maintype() != "text")
    ]


def _read_email_part(part: email.message.Message) -> bytes:
    return cast("bytes", part.get_payload(decode=True))
