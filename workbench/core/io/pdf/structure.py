"""Page data that PDFium does not expose, read with qpdf: UserUnit, masks and annotations."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, BinaryIO

import pikepdf

from workbench.core.io.errors import DamagedFileError
from workbench.core.io.pdf import layers
from workbench.core.io.pdf.annotations import (
    AnnotationClass,
    classify_annotations,
    get_appearance_stream,
)
from workbench.core.io.pdf.object_graph import (
    CORRUPTION_ERRORS,
    as_list,
    get_resources,
    serialize_pdf,
)
from workbench.core.io.pdf.streams import check_page_streams
from workbench.core.messages.base import Message
from workbench.core.messages.files import FileWarning

PixelSize = tuple[int, int]

_RENDERED_CLASSES = AnnotationClass.FIELD, AnnotationClass.HANDWRITING
_WARNING_BY_ANNOTATION_CLASS = {
    AnnotationClass.FIELD: FileWarning.PDF_FIELDS,
    AnnotationClass.HANDWRITING: FileWarning.PDF_ANNOTATIONS_READ,
    AnnotationClass.COMMENT: FileWarning.PDF_ANNOTATIONS_OMITTED,
    AnnotationClass.HIDDEN: FileWarning.PDF_HIDDEN_ANNOTATIONS,
}


@dataclass(frozen=True)
class PdfPageInfo:
    """Structural information about one PDF page."""

    user_unit: float = 1.0
    """Points per page unit (UserUnit)."""
    mask_sizes: Mapping[PixelSize, list[PixelSize]] = field(default_factory=dict)
    """Maps an image size to the sizes of the masks that images of that size use."""
    stencil_sizes: frozenset[PixelSize] = frozenset()
    """Sizes of the images that are 1-bit stencils or are painted through one."""
    has_image_patterns: bool = False
    """Whether a fill pattern contains an image, which PDFium does not list."""
    single_page_pdf: bytes | None = None
    """A PDF of this page only, without annotations. None if the file is corrupt."""
    flattened_pdf: bytes | None = None
    """The same with form fields and handwritten annotations flattened; None without any."""
    warnings: tuple[Message, ...] = ()
    damage: DamagedFileError | None = None
    """The error for the page's first truncated or corrupt stream."""


class PdfStructure:
    """Reads the `PdfPageInfo` of each page of an open PDF file."""

    def __init__(self, file: BinaryIO, page_count: int) -> None:
        """Open `file`, treating it as corrupt unless it has PDFium's `page_count` pages.

        PDFium and qpdf repair corrupt files differently.
        """
        self._pages: list[pikepdf.Page] = []
        self.is_portfolio = self.has_signature_field = self.has_revisions = False
        self.attachments: list[pikepdf.Stream] = []
        """The embedded files, in the order of their names."""
        with suppress(*CORRUPTION_ERRORS):
            file.seek(0)
            self._pdf = pikepdf.open(file, access_mode=pikepdf.AccessMode.stream)
            self._pages = list(self._pdf.pages) if len(self._pdf.pages) == page_count else []
            self.is_portfolio = "/Collection" in self._pdf.Root
            self.has_revisions = "/Prev" in self._pdf.trailer
            self.has_signature_field = _has_signed_field(self._pdf)
            self.attachments = _list_attachments(self._pdf)

    def read_page_info(self, page_index: int) -> PdfPageInfo:
        if self._pages:
            with (
                suppress(*CORRUPTION_ERRORS),
                _extract_page(self._pdf, self._pages[page_index]) as single_page_pdf,
            ):
                page_info = _inspect_page(single_page_pdf)
                return replace(page_info, damage=_find_damage(single_page_pdf.pages[0]))
        return PdfPageInfo(warnings=(FileWarning.PDF_REPAIRED.create(),))


def _has_signed_field(pdf: pikepdf.Pdf) -> bool:
    return any(
        form_field.field_type == "/Sig" and "/ByteRange" in form_field.obj.get("/V", {})
        for form_field in pdf.acroform.fields
    )


def _list_attachments(pdf: pikepdf.Pdf) -> list[pikepdf.Stream]:
    file_specs: list[Any] = [spec.obj for spec in pdf.attachments.values()] + [
        annotation.get("/FS")
        for page in pdf.pages
        for annotation in as_list(page.obj.get("/Annots"))
        if isinstance(annotation, pikepdf.Dictionary)
    ]
    streams: Iterator[Any] = (
        spec.get(pikepdf.NamePath.EF.F)
        for spec in file_specs
        if isinstance(spec, pikepdf.Dictionary)
    )
    return list(
        {stream.objgen: stream for stream in streams if isinstance(stream, pikepdf.Stream)}.values()
    )


def _find_damage(page: pikepdf.Page) -> DamagedFileError | None:
    try:
        check_page_streams(page)
    except DamagedFileError as error:
        return error
    except CORRUPTION_ERRORS:
        return DamagedFileError("the dictionary of an embedded image is invalid")
    return None


def _extract_page(pdf: pikepdf.Pdf, page: pikepdf.Page) -> pikepdf.Pdf:
    """Return a PDF that contains only `page`.

    PDFium loads all pages before the requested one and keeps them in memory.
    """
    single_page_pdf = pikepdf.new()
    single_page_pdf.pages.append(page)
    # Some PDF producers list the images of all pages in every page's resources.
    if len(pdf.pages) > 1:
        single_page_pdf.pages[0].remove_unreferenced_resources()
    if "/OCProperties" in pdf.Root:
        single_page_pdf.Root.OCProperties = single_page_pdf.copy_foreign(
            pdf.make_indirect(pdf.Root.OCProperties)
        )
    return single_page_pdf


def _inspect_page(pdf: pikepdf.Pdf) -> PdfPageInfo:
    (page,) = pdf.pages
    annotations = classify_annotations(page)
    rendered_annotations = [
        annotation for annotation, category in annotations if category in _RENDERED_CLASSES
    ]
    class_counts = Counter(
        category
        for annotation, category in annotations
        if not layers.list_hidden_layers(pdf, [annotation.get("/OC")])
    )
    warnings = [
        code.create(count=class_counts[category])
        for category, code in _WARNING_BY_ANNOTATION_CLASS.items()
        if class_counts[category]
    ]
    if layer_names := layers.list_hidden_layers(
        pdf, [page.obj.get("/Resources"), *(annotation.get("/OC") for annotation, _ in annotations)]
    ):
        warnings.append(FileWarning.PDF_HIDDEN_LAYERS.create(names=layer_names))
    mask_sizes: dict[PixelSize, list[PixelSize]] = defaultdict(list)
    stencil_sizes = set()
    for image in _iter_images([page.obj, *map(get_appearance_stream, rendered_annotations)]):
        soft_mask, stencil_mask = image.get("/SMask"), image.get("/Mask")
        mask_sizes[_get_image_size(image)] += [
            _get_image_size(mask)
            for mask in (soft_mask, stencil_mask)
            if isinstance(mask, pikepdf.Stream)
        ]
        if image.get("/ImageMask") is True or isinstance(stencil_mask, pikepdf.Stream):
            stencil_sizes.add(_get_image_size(image))
    has_image_patterns = bool(
        list(_iter_images(list(get_resources(page.obj, "/Pattern").values())))
    )
    user_unit = float(page.obj.get("/UserUnit", 1))
    page.obj.Annots = pikepdf.Array()
    single_page_pdf, flattened_pdf = serialize_pdf(pdf), None
    if rendered_annotations:
        page.obj.Annots = pikepdf.Array(rendered_annotations)
        for annotation in rendered_annotations:
            layers.move_layer_to_appearance(pdf, annotation)
        # Strokes without an appearance stream remain annotations, which PDFium renders.
        pdf.flatten_annotations("screen")
        flattened_pdf = serialize_pdf(pdf)
    user_unit = user_unit if user_unit > 0 else 1.0
    return PdfPageInfo(
        user_unit,
        mask_sizes,
        frozenset(stencil_sizes),
        has_image_patterns,
        single_page_pdf,
        flattened_pdf,
        tuple(warnings),
    )


def _get_image_size(image: Any) -> PixelSize:
    return int(image.get("/Width", 1)), int(image.get("/Height", 1))


def _iter_images(owners: list[Any]) -> Iterator[Any]:
    """Yield the images in the resources of the pages or forms `owners`, recursively."""
    pending, visited = [owner for owner in owners if owner is not None], set()
    while pending:
        for xobject in get_resources(pending.pop(), "/XObject").values():
            if isinstance(xobject, pikepdf.Stream) and xobject.objgen not in visited:
                visited.add(xobject.objgen)
                if xobject.get("/Subtype") == "/Image":
                    yield xobject
                else:
                    pending.append(xobject)
