import numpy as np
import pytest
from pikepdf import Dictionary, Name

from tests.helpers.pdf_builder import (
    PdfBuilder,
    create_path_operators,
    create_stroke_image,
    create_text_operators,
)
from workbench.core.io import read_page
from workbench.core.io.pdf import _open_page
from workbench.core.io.pdf.objects import PageObjects
from workbench.core.io.pdf.rendering import render_preview
from workbench.core.io.pdf.structure import PdfPageInfo
from workbench.core.messages.files import FileWarning

PAGE_SIZE = 120, 96
SCAN = create_stroke_image()
BLANK_SCAN = np.full_like(SCAN, 240)
STROKES = create_path_operators(SCAN)
HIDDEN_CONTENT = FileWarning.PDF_HIDDEN_CONTENT.create()
# The page without its middle row of strokes.
CLIP_WITH_HOLE = "0 0 120 96 re 0 38 120 20 re W* n"


def read_first_page(pdf):
    return read_page(bytes(pdf), 0)


def create_middle_row_mask():
    mask = np.full_like(SCAN, 255)
    mask[160:240] = 0
    return mask


def set_graphics_state(pdf, **entries):
    pdf.resources.ExtGState = Dictionary(G=Dictionary(**entries))
    return pdf.add_operators("/G gs")


def set_group_mask(pdf):
    group = pdf.create_form_xobject("1 g 0 0 120 38 re f")
    group.Group = Dictionary(S=Name.Transparency, CS=Name.DeviceGray)
    return set_graphics_state(pdf, SMask=Dictionary(S=Name.Luminosity, G=group))


def add_layer(pdf, name="Draft", is_on=False):
    layer = pdf.pdf.make_indirect(Dictionary(Type=Name.OCG, Name=name))
    pdf.pdf.Root.OCProperties = Dictionary(OCGs=[layer], D={"/ON" if is_on else "/OFF": [layer]})
    return layer


HIDING_EDITS = {
    "clip with a hole": lambda pdf: pdf.add_operators(CLIP_WITH_HOLE).add_image(SCAN),
    "triangular clip": lambda pdf: pdf.add_operators("0 0 m 120 0 l 0 96 l W n").add_image(SCAN),
    "clipped strokes": lambda pdf: pdf.add_operators(CLIP_WITH_HOLE).add_form_xobject(STROKES),
    "scan off the page": lambda pdf: pdf.add_image(SCAN, at=(0, 40)),
    "text off the page": lambda pdf: pdf.add_operators(create_text_operators(origin=(5, 200))),
    "soft mask": lambda pdf: pdf.add_image(
        SCAN, SMask=pdf.create_image_stream(create_middle_row_mask())
    ),
    "stencil mask": lambda pdf: pdf.add_image(
        SCAN, Mask=pdf.create_image_stream(create_middle_row_mask() > 0)
    ),
    "colour key mask": lambda pdf: pdf.add_image(SCAN, Mask=[0, 239]),
    "group mask": lambda pdf: set_group_mask(pdf).add_image(SCAN),
    "zero opacity": lambda pdf: set_graphics_state(pdf, ca=0, CA=0).add_operators(STROKES),
    "white strokes": lambda pdf: pdf.add_operators(STROKES.replace("0 g", "1 g 1 G")),
    "white stencil": lambda pdf: pdf.add_operators("1 g").add_image(SCAN < 150),
    "white text": lambda pdf: pdf.add_operators("1 g " + create_text_operators(origin=(5, 50))),
    "white box on strokes": lambda pdf: pdf.add_operators(f"{STROKES} 1 g 0 38 120 20 re f"),
    "black box on strokes": lambda pdf: pdf.add_operators(
        "20 44 m 50 50 l 90 44 l S 0 36 120 24 re f"
    ),
    "scan under a scan": lambda pdf: pdf.add_image(SCAN).add_image(create_stroke_image(seed=1)),
}
ORDINARY_EDITS = {
    "scan": lambda pdf: pdf.add_image(SCAN),
    "bilevel scan": lambda pdf: pdf.add_image(SCAN < 150),
    "pale scan": lambda pdf: pdf.add_image(SCAN // 3 + 160),
    "clipped margins": lambda pdf: pdf.add_operators("9 9 102 78 re W n").add_image(SCAN),
    "white background": lambda pdf: pdf.add_operators(f"1 g 0 0 120 96 re f {STROKES}"),
    "broad marker": lambda pdf: pdf.add_operators("0.6 G 16 w 20 40 m 50 50 l 90 44 l S"),
    "invisible OCR text": lambda pdf: pdf.add_image(BLANK_SCAN).add_operators(
        create_text_operators(origin=(20, 44), render_mode=3)
    ),
    "OCR text under the scan": lambda pdf: pdf.add_operators(
        create_text_operators(origin=(20, 44))
    ).add_image(SCAN),
    "transparent paper": lambda pdf: pdf.add_image(
        SCAN, SMask=pdf.create_image_stream((SCAN < 200) * np.uint8(255))
    ),
    "compact scan": lambda pdf: pdf.add_image(
        np.random.default_rng(0).integers(0, 120, (20, 25), np.uint8),
        15,
        Mask=pdf.create_image_stream(SCAN < 150),
    ),
}


@pytest.mark.parametrize("rotation", [0, 90])
@pytest.mark.parametrize("name", HIDING_EDITS)
def test_hidden_marks_give_warning(name, rotation):
    pdf = HIDING_EDITS[name](PdfBuilder(PAGE_SIZE, Rotate=rotation))
    assert HIDDEN_CONTENT in read_first_page(pdf).warnings


@pytest.mark.parametrize("rotation", [0, 90])
@pytest.mark.parametrize("name", ORDINARY_EDITS)
def test_ordinary_page_gives_no_warning(name, rotation):
    pdf = ORDINARY_EDITS[name](PdfBuilder(PAGE_SIZE, Rotate=rotation))
    assert read_first_page(pdf).warnings == ()


def test_crop_box_over_strokes_gives_warning():
    pdf = PdfBuilder(PAGE_SIZE, CropBox=[0, 38, 120, 96]).add_image(SCAN)
    assert read_first_page(pdf).warnings == (HIDDEN_CONTENT,)


def add_marked_content(pdf, layer):
    pdf.resources.Properties = Dictionary(L=layer)
    pdf.add_operators(f"/OC /L BDC {STROKES} EMC")


LAYER_EDITS = {
    "marked content": add_marked_content,
    "image": lambda pdf, layer: pdf.add_image(SCAN, OC=layer),
    "annotation": lambda pdf, layer: pdf.add_annotation("Ink", STROKES, OC=layer),
    "membership dictionary": lambda pdf, layer: pdf.add_annotation(
        "Stamp", STROKES, OC=Dictionary(Type=Name.OCMD, OCGs=[layer])
    ),
    "annotation without appearance": lambda pdf, layer: pdf.add_annotation(
        "Ink", InkList=[[10, 10, 60, 90, 110, 10]], C=[0, 0, 0], OC=layer
    ),
}


@pytest.mark.parametrize("name", LAYER_EDITS)
def test_layer_is_read_only_if_switched_on(name):
    scans = []
    for is_on in (False, True):
        pdf = PdfBuilder(PAGE_SIZE)
        LAYER_EDITS[name](pdf, add_layer(pdf, is_on=is_on))
        scans.append(read_first_page(pdf))
    off_scan, on_scan = scans
    warning = FileWarning.PDF_HIDDEN_LAYERS.create(names=["Draft"])
    assert (off_scan.pixels.min(), warning in off_scan.warnings) == (255, True)
    assert on_scan.pixels.min() < 100
    assert not {warning, HIDDEN_CONTENT} & set(on_scan.warnings)
    assert off_scan.pixels.shape == on_scan.pixels.shape


def add_field_with_widget(pdf):
    field = pdf.pdf.make_indirect(Dictionary(FT=Name.Tx, T="Status", V="Paid"))
    field.Kids = list(pdf.add_annotation("Widget", Parent=field).page.Annots)
    pdf.pdf.Root.AcroForm.Fields = [field]
    return pdf


@pytest.mark.parametrize(
    "add_annotation",
    [
        lambda pdf: pdf.add_annotation("Widget", FT=Name.Tx, V="Paid"),
        add_field_with_widget,
        lambda pdf: pdf.add_annotation("Stamp", pdf.create_image_operators(SCAN), F=2),
        lambda pdf: pdf.add_annotation("Ink", STROKES, F=32),
    ],
    ids=["field without appearance", "inherited value", "hidden stamp", "strokes for print only"],
)
def test_hidden_annotation_gives_warning(add_annotation):
    scan = read_first_page(add_annotation(PdfBuilder(PAGE_SIZE).add_image(BLANK_SCAN)))
    assert np.array_equal(scan.pixels, BLANK_SCAN)
    assert scan.warnings == (FileWarning.PDF_HIDDEN_ANNOTATIONS.create(count=1),)


def test_attachments_give_warning():
    pdf = PdfBuilder(PAGE_SIZE).add_image(SCAN)
    pdf.pdf.attachments["letter.txt"] = b"letter"
    file_spec = Dictionary(EF=Dictionary(F=pdf.pdf.make_stream(b"note")))
    scan = read_first_page(pdf.add_annotation("FileAttachment", FS=file_spec, F=2))
    assert scan.warnings == (FileWarning.PDF_ATTACHMENTS.create(count=2),)


def test_hide_objects_restores_them_after_error():
    with _open_page(bytes(PdfBuilder(PAGE_SIZE).add_operators(STROKES)), 0) as page:
        page_objects = PageObjects(page, PdfPageInfo())
        with pytest.raises(MemoryError), page_objects.hide_objects(page_objects.vector_objects):
            raise MemoryError
        assert render_preview(page_objects, 3).min() < 100
