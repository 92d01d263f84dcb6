"""Synthetic signatures, as input for the signature method and for a case."""

from functools import cache

import cv2
import numpy as np
from PIL import Image

from tools.docs.demo_signatures import generate_signature
from workbench.core.case import intake
from workbench.core.case.case import Case
from workbench.core.case.requests import IntakeRequest
from workbench.core.embedding.samples import EncodedSample
from workbench.core.examination import signature_extraction
from workbench.core.identification.methods.signature.feature_extraction import (
    extract_signature_features,
)
from workbench.core.imaging.pixel_classes import Resolution, ResolutionSource
from workbench.core.segmentation.layout import Line, PageLayout, Word
from workbench.core.utils.geometry import Box, PageTransform
from workbench.core.vocabulary import Kind, Role

DEFAULT_SIGNER = 3
SHEET_SLOPE_DEG = 6


def create_signature_layout(image):
    """Threshold the 300 dpi grey `image` into a one-word layout, bypassing page analysis."""
    box = Box(0, 0, *image.shape[::-1])
    ink = image < (255 + int(image.min())) / 2
    word = Word(box, ink).crop_to_mask(ink)
    transform = PageTransform(np.eye(3), box.width, box.height)
    return PageLayout((Line((word,)),), transform, Resolution(ResolutionSource.TAG, 300))


def encode_signature(image, sample_id=99, writer=None):
    return EncodedSample(
        sample_id,
        str(sample_id),
        extract_signature_features([create_signature_layout(image)]),
        writer,
        Kind.SIGNATURE,
    )


@cache
def create_known_signatures(count=8, signer=DEFAULT_SIGNER, writer="Anna"):
    return tuple(
        encode_signature(generate_signature(signer, index), 100 * signer + index, writer)
        for index in range(count)
    )


def save_image(image, path):
    Image.fromarray(image).save(path, dpi=(300, 300))
    return path


def rotate_anticlockwise(image, degrees):
    image = np.pad(image, ((150, 150), (40, 40)), constant_values=255)
    size = image.shape[::-1]
    matrix = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), degrees, 1)
    return cv2.warpAffine(image, matrix, size, borderValue=255)


def create_sloping_case(directory):
    """A row of known signatures that rises, and the first of them unrotated as Q1."""
    case = Case.create(directory / "sloping.case")
    images = [generate_signature(DEFAULT_SIGNER, index) for index in range(3)]
    sheet = rotate_anticlockwise(np.hstack(images), SHEET_SLOPE_DEG)
    (sheet_sample,) = import_signatures(case, [sheet], Role.KNOWN, "Anna")
    candidates = signature_extraction.find_signature_candidates(
        case, case.get_snapshot(), sheet_sample
    )
    signature_extraction.create_signature_samples(
        case, sheet_sample, [candidate.resolved_crop.crop for candidate in candidates]
    )
    import_signatures(case, images[:1], Role.QUESTIONED)
    return case


def import_signatures(case, images, role, writer=None, kind=Kind.SIGNATURE):
    """Import each of `images` as a document, and return the new samples."""
    first_index = len(case.get_snapshot().documents)
    paths = [
        save_image(image, case.path.with_name(f"{index}.png"))
        for index, image in enumerate(images, first_index)
    ]
    return intake.add(case, [IntakeRequest(path, role, writer, kind=kind) for path in paths]).added
