"""Microscope, infrared, ultraviolet and indentation images, attached to a page of an exhibit."""

from dataclasses import dataclass
from pathlib import Path

from workbench.core.case import file_access
from workbench.core.case.case import Case
from workbench.core.case.inks.records import AuxiliaryImage, Figure, Modality
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.errors import WorkbenchError
from workbench.core.examination import crops
from workbench.core.examination.inks.numbering import get_next_number
from workbench.core.io import PageReader
from workbench.core.utils.arrays import Array, Pixels
from workbench.core.utils.text import format_list


@dataclass(frozen=True, eq=False)
class ImageFile:
    """A decoded file that is about to be attached."""

    name: str
    data: bytes
    pixels: Pixels


def read_image_file(path: Path) -> ImageFile:
    """Read and decode a file of one image; raise `WorkbenchError` with its name otherwise."""
    name = file_access.get_file_name(path)
    try:
        with file_access.open_file(path) as file:
            data = file.read()
        if len(pages := PageReader(data)) != 1:
            raise WorkbenchError("It has several pages. Save each image as a file of its own.")
        return ImageFile(name, data, pages.read_page(0).pixels)
    except WorkbenchError as error:
        raise WorkbenchError(f"{name}: {error}") from error


def attach_image(
    case: Case,
    document: str,
    page: int,
    image_file: ImageFile,
    modality: Modality,
    matrix: Array,
    point_count: int = 0,
) -> AuxiliaryImage:
    """Store `image_file` byte for byte. `matrix` maps its pixels to the page's original pixels."""
    page_label = crops.format_page_label(case.get_snapshot(), document, page)
    with case.begin_transaction("") as transaction:
        image = transaction.add_record(
            AuxiliaryImage(
                document=document,
                page=page,
                number=get_next_number(transaction, AuxiliaryImage),
                modality=modality,
                sha256=transaction.store_file(image_file.data),
                file_name=image_file.name,
                matrix=tuple(map(tuple, matrix.tolist())),
                point_count=point_count,
            )
        )
        transaction.message = (
            f"Attached {image.title.lower()} to {page_label}, with SHA-256 {image.sha256}."
        )
        return image


def remove_image(case: Case, image: AuxiliaryImage) -> None:
    """Detach `image`, whose file stays in the case. It must not be in any figure."""
    case.get_snapshot().visibility.require_opinions("Removing an image")
    with case.begin_transaction(f"Removed {image.title.lower()}.") as transaction:
        figures = transaction.get_document_records(Figure, image.document)
        if titles := [figure.title for figure in figures if figure.image_id == image.id]:
            raise WorkbenchError(
                f"{image.title} is shown in {format_list(titles)}. Remove its figures first."
            )
        transaction.remove_record(image.id)


def list_images(snapshot: CaseSnapshot, document: str, page: int) -> list[AuxiliaryImage]:
    return [
        image
        for image in snapshot.get_records(AuxiliaryImage)
        if (image.document, image.page) == (document, page)
    ]


def format_registration(image: AuxiliaryImage) -> str:
    if image.point_count:
        return f"registered by {image.point_count} points that the examiner marked"
    return "registered by automatically matched features"
