"""Small scans for fast tests, cropped from the demo pages."""

import numpy as np
import pikepdf
from PIL import Image

from tests.helpers.pdf_builder import PdfBuilder
from workbench.core.case import intake, requests
from workbench.core.utils.resources import get_resource_path
from workbench.core.vocabulary import Role


def load_demo_image(name):
    return Image.open(get_resource_path("demo", f"synthetic-{name}.png")).convert("L")


def write_demo_crop(path, page_name="writer-a-1", left_offset=0):
    """Write the top lines of a demo page to `path`, and return `path`.

    Each `left_offset` gives a different file with the same handwriting.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    load_demo_image(page_name).crop((left_offset, 0, 1200, 520)).save(path, dpi=(300, 300))
    return path


def write_locked_pdf(path, password):
    """Write the top lines of a demo page to `path` as an encrypted PDF, and return `path`."""
    pdf = PdfBuilder((288, 125)).add_image(np.asarray(load_demo_image("writer-a-1"))[:520, :1200])
    path.write_bytes(pdf.serialize(encryption=pikepdf.Encryption(user=password, owner="owner")))
    return path


def import_files(case, *paths, role=Role.QUESTIONED, writer=None):
    return intake.add(case, requests.from_paths(paths, Role.KNOWN if writer else role, writer))


def get_exhibit_sample(case, label):
    """Return the first sample of the document whose exhibit label is `label`."""
    snapshot = case.get_snapshot()
    (document,) = (
        document for document in snapshot.documents.values() if document.exhibit == label
    )
    return snapshot.get_document_samples(document.sha256)[0]
