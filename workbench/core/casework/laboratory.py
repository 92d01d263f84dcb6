"""Laboratory details. Each case stores a copy, so its report is the same on any machine."""

import io
from dataclasses import dataclass, replace
from pathlib import Path

from PIL import Image, ImageOps

from workbench.core.case.case import Case
from workbench.core.case.enrolment import validate_name
from workbench.core.case.records import Record
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.casework.case_details import validate_text
from workbench.core.casework.scales import (
    CUSTOM_SCALE_TITLE,
    NINE_STEP_SCALE,
    SCALE_TITLES,
    ConclusionScale,
)
from workbench.core.errors import WorkbenchError

# (width, height): about 600 dpi at the letterhead size of 45 x 20 mm.
_MAX_LOGO_SIZE_PX = (1080, 480)
# In characters; limited by the space in the letterhead and the signature block.
_MAX_FIELD_LENGTH = 500


@dataclass(frozen=True, kw_only=True)
class Laboratory(Record):
    TYPE = "laboratory"
    name: str = ""
    address: str = ""
    examiner: str = ""
    qualifications: str = ""
    """Printed under the examiner's signature."""
    experience: str = ""
    """The examiner's training and experience, in paragraphs."""
    declaration: str = ""
    """Expert declaration required by the laboratory or its courts."""
    sha256: str = ""
    """SHA-256 of the logo, a PNG stored in the case."""
    own_scale: ConclusionScale = ()
    """The conclusion scale in use; empty means `NINE_STEP_SCALE`."""

    @property
    def scale(self) -> ConclusionScale:
        return self.own_scale or NINE_STEP_SCALE

    @property
    def scale_title(self) -> str:
        return SCALE_TITLES.get(self.scale, CUSTOM_SCALE_TITLE)


def get_laboratory(snapshot: CaseSnapshot) -> Laboratory:
    """Return the case's laboratory, or an empty record if none is stored."""
    return snapshot.get_latest_record(Laboratory) or Laboratory()


def validate_laboratory(laboratory: Laboratory) -> Laboratory:
    """Validate and normalize `laboratory`. `examiner` is required and `name` is optional."""
    name = laboratory.name.strip()
    return replace(
        laboratory,
        name=name and validate_name(name, "The laboratory's name"),
        examiner=validate_name(laboratory.examiner, "The examiner's name"),
        address=validate_text(laboratory.address, _MAX_FIELD_LENGTH),
        qualifications=validate_text(laboratory.qualifications, _MAX_FIELD_LENGTH),
        experience=validate_text(laboratory.experience),
        declaration=validate_text(laboratory.declaration),
    )


def set_laboratory(case: Case, laboratory: Laboratory, logo: bytes = b"") -> None:
    """Store `laboratory` and the PNG `logo` in the case, replacing any earlier ones."""
    laboratory = validate_laboratory(laboratory)
    laboratory_text = f"the laboratory “{laboratory.name}” and " if laboratory.name else ""
    with case.begin_transaction(
        f"Set {laboratory_text}the examiner “{laboratory.examiner}”."
    ) as transaction:
        record = replace(laboratory, sha256=transaction.store_file(logo) if logo else "")
        fields = {name: value for name, value in vars(record).items() if name != "id"}
        transaction.update_record(
            next(iter(transaction.get_records(Laboratory)), None) or transaction.add_record(record),
            **fields,
        )


def read_logo(path: Path) -> bytes:
    """Return a PNG or JPEG file as PNG bytes, downscaled to fit `_MAX_LOGO_SIZE_PX`."""
    png = io.BytesIO()
    try:
        with Image.open(path, formats=("PNG", "JPEG")) as image:
            logo = ImageOps.exif_transpose(image).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise WorkbenchError("That logo cannot be read. Choose a PNG or JPEG picture.") from error
    logo.thumbnail(_MAX_LOGO_SIZE_PX)
    logo.save(png, "PNG", icc_profile=None)
    return png.getvalue()
