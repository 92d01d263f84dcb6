import numpy as np
import pikepdf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from tests.helpers.pdf_builder import A4, PdfBuilder, create_path_operators, create_text_operators
from tests.helpers.synthetic_note import (
    EXPECTED_WORD_COUNTS,
    analyse_clean_note,
    analyse_file_bytes,
    count_words_per_line,
    encode_image,
    load_note,
)
from workbench.core.io import read_page
from workbench.core.messages.files import FileWarning
from workbench.core.messages.page_warnings import PageWarning
from workbench.core.segmentation import serialization
from workbench.core.utils.geometry import Box

SMALL_PAGE_SIZE = (150.1, 120.3)


def create_noise_image(height=400, width=500, seed=0):
    """Return noise that any resampling changes, with no white so it can be located on a page."""
    return np.random.default_rng(seed).integers(0, 200, (height, width), np.uint8)


def read_first_page(pdf):
    return read_page(bytes(pdf), 0)


def crop_to_content(scan):
    return scan.pixels[Box.from_points(np.argwhere(scan.pixels < 255)[:, ::-1] + 0.5).slices]


def create_note_sized_pdf():
    """Return a PDF with a page slightly larger than the test note."""
    return PdfBuilder((load_note().shape[1] * 0.24 + 40, load_note().shape[0] * 0.24 + 60))


def get_full_page_matrix(pdf):
    width, height = map(float, pdf.page.MediaBox.as_list()[2:])
    return width, 0, 0, height, 0, 0


def create_uniform_image(height, width):
    return np.full((height, width), 240, np.uint8)


def test_a4_scan_is_not_resampled():
    pixels = np.tile(create_noise_image(877, 620), (4, 4))
    scan = read_first_page(PdfBuilder(A4).add_image(pixels, matrix=(A4[0], 0, 0, A4[1], 0, 0)))
    assert np.array_equal(scan.pixels, pixels)
    assert (scan.tagged_dpi, scan.warnings) == ((300, 300), ())


@given(
    st.sampled_from([96, 150, 200, 300, 600]),
    st.tuples(st.floats(0, 20), st.floats(0, 20)),
    st.sampled_from([0, 90, 180, 270]),
)
def test_single_scan_is_not_resampled_at_any_offset(dpi, offset, rotation):
    pixels = create_noise_image(101, 133)
    scan = read_first_page(
        PdfBuilder(SMALL_PAGE_SIZE, Rotate=rotation).add_image(pixels, dpi, offset)
    )
    assert np.array_equal(scan.pixels, np.rot90(pixels, -rotation // 90))
    assert scan.tagged_dpi == (dpi, dpi)


@pytest.mark.parametrize(
    ("matrix", "expected_transform"),
    [
        ((0, 120, -96, 0, 110, 0.1), np.rot90),
        ((120, 0, 0, -96, 7, 100), np.flipud),
        ((119.98, 2.09, -1.68, 95.99, 10, 10), np.asarray),
    ],
    ids=["sideways", "mirrored", "askew"],
)
def test_rotated_or_mirrored_scan_is_not_resampled(matrix, expected_transform):
    assert np.array_equal(
        read_first_page(
            PdfBuilder(SMALL_PAGE_SIZE).add_image(create_noise_image(), matrix=matrix)
        ).pixels,
        expected_transform(create_noise_image()),
    )


@pytest.mark.parametrize(("rows", "columns"), [(8, 500), (128, 128), (399, 500)])
def test_strips_and_tiles_join_without_seams(rows, columns):
    pdf, pixels = PdfBuilder(SMALL_PAGE_SIZE), create_noise_image()
    for top in range(0, 400, rows):
        for left in range(0, 500, columns):
            tile = pixels[top : top + rows, left : left + columns]
            pdf.add_image(tile, at=(3.1 + left * 0.24, 103.07 - (top + len(tile)) * 0.24))
    scan = read_first_page(pdf)
    assert np.array_equal(scan.pixels, pixels)
    assert scan.warnings == ()


def test_strips_with_rounded_heights_form_one_scan():
    pdf, pixels = PdfBuilder(SMALL_PAGE_SIZE), create_noise_image()
    for top in range(0, 400, 4):
        bottom, edge = (round(100 - row * 0.24, 1) for row in (top + 4, top))
        pdf.add_image(pixels[top : top + 4], matrix=(120, 0, 0, edge - bottom, 3, bottom))
    assert np.array_equal(read_first_page(pdf).pixels, pixels)


def test_scan_in_form_xobject_with_ocr_layer_is_not_resampled():
    pdf = PdfBuilder(SMALL_PAGE_SIZE).add_operators(create_text_operators(origin=(30, 50)))
    pdf.add_form_xobject(
        pdf.create_image_operators(create_noise_image(), 600, (2, 3)), "2 0 0 2 1.1 1.3"
    )
    scan = read_first_page(pdf.add_operators(create_text_operators(origin=(30, 70), render_mode=3)))
    assert np.array_equal(scan.pixels, create_noise_image())
    assert (scan.tagged_dpi, scan.warnings) == ((300, 300), ())


def test_page_number_or_high_resolution_logo_does_not_resample_scan():
    pdf = (
        PdfBuilder(SMALL_PAGE_SIZE)
        .add_image(create_noise_image(200, 300), 200, (20.2, 30.3))
        .add_operators(create_text_operators("7", (5, 5)))
    )
    scan = read_first_page(pdf.add_image(create_noise_image(), 2400, (130, 2)))
    assert np.array_equal(scan.pixels[50:250, 56:356], create_noise_image(200, 300))
    assert (scan.tagged_dpi, scan.warnings) == ((200, 200), ())


def test_multiple_scans_use_highest_resolution():
    pdf = (
        PdfBuilder((130, 200))
        .add_image(create_noise_image(), 300, (5, 100))
        .add_image(create_noise_image(200, 250), 150, (5, 2))
    )
    scan = read_first_page(pdf)
    assert np.array_equal(scan.pixels[17:417, 21:521], create_noise_image())
    assert [enlargement.factor for enlargement in scan.enlargements] == [2]


def test_user_unit_is_applied():
    scan = read_first_page(
        PdfBuilder(SMALL_PAGE_SIZE, UserUnit=2).add_image(create_noise_image(), 600)
    )
    assert (scan.pixels.shape, scan.tagged_dpi) == ((400, 500), (300, 300))
    scan = read_first_page(
        PdfBuilder((72, 36), UserUnit=2).add_operators(create_text_operators(origin=(5, 5)))
    )
    assert (scan.pixels.shape, scan.tagged_dpi) == ((300, 600), (300, 300))


def test_fax_keeps_non_square_pixels():
    scan = read_first_page(
        PdfBuilder(SMALL_PAGE_SIZE).add_image(
            create_noise_image(98, 204), matrix=(72, 0, 0, 72, 0, 0)
        )
    )
    assert (scan.pixels.shape, scan.tagged_dpi) == ((98, 204), (204, 98))


def test_fitted_image_and_photograph_have_no_dpi():
    assert (
        read_first_page(
            PdfBuilder(SMALL_PAGE_SIZE).add_image(create_noise_image(), 240.1 * 1.08)
        ).tagged_dpi
        is None
    )
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FNumber] = 2.8
    for tags, dpi in ((exif, None), (Image.Exif(), (300, 300))):
        pdf = PdfBuilder(SMALL_PAGE_SIZE).add_image(
            create_noise_image(), jpeg=encode_image(create_noise_image(), "JPEG", exif=tags)
        )
        assert read_first_page(pdf).tagged_dpi == dpi


def test_image_pattern_fill_has_no_dpi():
    pdf = PdfBuilder(SMALL_PAGE_SIZE)
    tile = pdf.create_form_xobject(pdf.create_image_operators(create_noise_image(100, 100), 96))
    tile.PatternType = tile.PaintType = tile.TilingType = 1
    tile.XStep, tile.YStep = SMALL_PAGE_SIZE
    pdf.resources.Pattern = pikepdf.Dictionary(P=tile)
    assert (
        read_first_page(pdf.add_operators("/Pattern cs /P scn 0 0 75 75 re f")).tagged_dpi is None
    )


def test_huge_vector_page_is_limited_to_max_working_pixels():
    assert (
        read_first_page(
            PdfBuilder((14400, 7200)).add_operators(create_text_operators())
        ).pixels.size
        < 41_000_000
    )


def create_mixed_raster_pdf(mask_type):
    pdf, ink = create_note_sized_pdf(), load_note() < 150
    pdf.add_image(create_uniform_image(80, 200), matrix=get_full_page_matrix(pdf))
    placement = {"matrix": (ink.shape[1] * 0.24, 0, 0, len(ink) * 0.24, 20, 20)}
    if mask_type == "stencils":
        half = len(ink) // 2
        return pdf.add_image(ink[half:], at=(20, 20)).add_image(
            ink[:half], at=(20, 20 + (len(ink) - half) * 0.24)
        )
    mask = (
        {"Mask": pdf.create_image_stream(ink)}
        if mask_type == "mask"
        else {"SMask": pdf.create_image_stream(255 - load_note())}
    )
    return pdf.add_image(create_uniform_image(2, 2) // 9, **placement, **mask)


def create_tablet_pdf(background):
    pdf = create_note_sized_pdf()
    return pdf.add_image(background, matrix=get_full_page_matrix(pdf)).add_operators(
        create_path_operators(load_note(), (20, 20))
    )


def create_annotated_pdf(subtype, **entries):
    pdf = create_note_sized_pdf().add_operators(create_text_operators(origin=(5, 5)))
    return pdf.add_annotation(
        subtype, pdf.create_image_operators(load_note(), at=(20.1, 30.1)), **entries
    )


PDF_FACTORIES = {
    "compact, in stencils": lambda: create_mixed_raster_pdf("stencils"),
    "compact, through a mask": lambda: create_mixed_raster_pdf("mask"),
    "compact, through a soft mask": lambda: create_mixed_raster_pdf("soft mask"),
    "tablet on a picture of paper": lambda: create_tablet_pdf(create_uniform_image(100, 300)),
    "tablet on a stretched fill": lambda: create_tablet_pdf(create_uniform_image(1, 2)),
    "signature field": lambda: create_annotated_pdf("Widget", FT=pikepdf.Name.Sig),
    "strokes in an annotation": lambda: create_note_sized_pdf().add_annotation(
        "Square", create_path_operators(load_note(), (20, 20))
    ),
}


@pytest.mark.parametrize("variant", PDF_FACTORIES)
def test_handwriting_is_read_at_native_resolution(variant):
    page = analyse_file_bytes(bytes(PDF_FACTORIES[variant]()))
    assert count_words_per_line(page) == EXPECTED_WORD_COUNTS
    assert page.page_layout.box[2:] == pytest.approx(
        analyse_clean_note().page_layout.box[2:], rel=0.03
    )
    assert FileWarning.PDF_HIDDEN_CONTENT.create() not in page.scan.warnings
    assert page.page_layout.resolution.dpi == 300
    assert page.page_layout.source_dpi == pytest.approx(300)


@pytest.mark.parametrize(
    ("subtype", "expected_code"),
    [("Widget", FileWarning.PDF_FIELDS), ("Stamp", FileWarning.PDF_ANNOTATIONS_READ)],
)
def test_image_in_field_or_stamp_is_not_resampled(subtype, expected_code):
    pdf = PdfBuilder(SMALL_PAGE_SIZE)
    scan = read_first_page(
        pdf.add_annotation(
            subtype, pdf.create_image_operators(create_noise_image(), at=(10.1, 7.7))
        )
    )
    assert np.array_equal(crop_to_content(scan), create_noise_image())
    assert scan.warnings == (expected_code.create(count=1),)


def test_field_is_rendered_over_scan_in_inherited_resources():
    pdf = PdfBuilder(SMALL_PAGE_SIZE).add_image(create_noise_image(100, 500))
    pdf.add_annotation(
        "Widget", pdf.create_image_operators(create_noise_image(300, 500, 1), at=(0, 24))
    )
    pdf.pdf.Root.Pages.Resources = pdf.resources
    del pdf.page.Resources
    owner_encrypted_pdf = pdf.serialize(encryption=pikepdf.Encryption(owner="clerk"))
    expected = np.vstack((create_noise_image(300, 500, 1), create_noise_image(100, 500)))
    assert np.array_equal(crop_to_content(read_page(owner_encrypted_pdf, 0)), expected)


def test_ink_annotation_without_appearance_stream_is_rendered():
    scan = read_first_page(
        PdfBuilder(SMALL_PAGE_SIZE).add_annotation(
            "Ink", InkList=[[10, 10, 60, 100, 110, 10]], C=[0, 0, 0]
        )
    )
    assert crop_to_content(scan).shape == pytest.approx((375, 417), abs=12)


@pytest.mark.parametrize("subtype", ["Square", "Highlight", "FreeText", "Stamp"])
def test_comment_annotation_is_omitted_with_warning(subtype):
    scan = read_first_page(
        PdfBuilder(SMALL_PAGE_SIZE)
        .add_image(create_noise_image())
        .add_annotation(subtype, "1 1 0.6 rg 0 0 150 60 re f")
    )
    assert np.array_equal(scan.pixels, create_noise_image())
    assert scan.warnings == (FileWarning.PDF_ANNOTATIONS_OMITTED.create(count=1),)


def test_links_empty_fields_and_hidden_comments_are_ignored():
    pdf = (
        PdfBuilder(SMALL_PAGE_SIZE)
        .add_image(create_noise_image())
        .add_annotation("Link")
        .add_annotation("Widget")
    )
    scan = read_first_page(pdf.add_annotation("Square", "0 0 150 60 re f", F=2))
    assert np.array_equal(scan.pixels, create_noise_image())
    assert scan.warnings == ()


def test_shape_over_scan_gives_warning():
    pdf = PdfBuilder(SMALL_PAGE_SIZE).add_image(create_uniform_image(400, 500))
    scan = read_first_page(pdf.add_operators("0 g 20 20 40 9 re f"))
    assert scan.warnings == (FileWarning.PDF_VECTOR_OVERLAY.create(),)


def test_image_over_scan_gives_warning():
    pdf = PdfBuilder(SMALL_PAGE_SIZE).add_image(create_uniform_image(400, 500))
    scan = read_first_page(pdf.add_image(create_noise_image(40, 90), at=(30, 30)))
    assert scan.warnings == (FileWarning.PDF_OVERLAPPING_IMAGES.create(),)


def test_crop_box_is_applied():
    scan = read_first_page(
        PdfBuilder(SMALL_PAGE_SIZE, CropBox=[0, 24, 150, 120]).add_image(create_noise_image())
    )
    assert np.array_equal(scan.pixels, create_noise_image()[:300])


def create_low_resolution_note():
    image = Image.fromarray(load_note())
    return np.asarray(image.resize((image.width // 3, image.height // 3), Image.LANCZOS))


def test_adjacent_text_does_not_upsample_image():
    scan = read_first_page(
        create_note_sized_pdf()
        .add_operators(create_text_operators(origin=(5, 5)))
        .add_image(create_low_resolution_note(), 100, (20, 30))
    )
    assert (scan.tagged_dpi, scan.enlargements) == ((100, 100), ())


def test_handwriting_in_upsampled_image_has_source_resolution():
    pdf = (
        create_note_sized_pdf()
        .add_image(create_low_resolution_note(), 100, (20, 30))
        .add_image(create_uniform_image(40, 40), 300, (2, 2))
    )
    page = analyse_file_bytes(bytes(pdf))
    assert page.scan.tagged_dpi == (300, 300)
    assert page.page_layout.resolution.dpi is None
    assert PageWarning.ENLARGED_IMAGE.create(dpi=100) in page.ink.warnings
    assert serialization.deserialize_layout(
        serialization.serialize_layout(page.page_layout)
    ).source_dpi == pytest.approx(100, rel=0.01)


def test_pdf_with_leading_bytes_is_read():
    data = b"Content-Type: application/pdf\r\n\r\n" + bytes(
        PdfBuilder(SMALL_PAGE_SIZE).add_image(create_noise_image())
    )
    scan = read_page(data, 0)
    assert np.array_equal(scan.pixels, create_noise_image())
    assert scan.warnings == ()
