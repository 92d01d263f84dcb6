"""PDFs structured like the output of scanners, tablets and signing tools.

Coordinates are in points.
"""

import io
import zlib

import cv2
import numpy as np
import pikepdf
from pikepdf import Dictionary, Name

A4, LETTER = (595.28, 841.89), (612, 792)


class PdfBuilder:
    """Builds a one-page PDF; `bytes(builder)` returns the file."""

    def __init__(self, size=LETTER, **entries):
        self.pdf = pikepdf.new()
        self.page = self.pdf.add_blank_page(page_size=size).obj
        font = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica)
        self.resources = self.pdf.make_indirect(Dictionary(XObject={}, Font={"/F": font}))
        self.page.Resources, self.page.Annots = self.resources, []
        for key, value in entries.items():
            self.page[f"/{key}"] = value
        self.content = ""

    def create_image_stream(self, pixels, **entries):
        """Return an image XObject of grey or RGB `pixels`, or a stencil mask if they are
        boolean.
        """
        if pixels.dtype == bool:
            data, entries = np.packbits(~pixels, axis=1), {"ImageMask": True, **entries}
        else:
            colour_space = Name.DeviceGray if pixels.ndim == 2 else Name.DeviceRGB
            data, entries = pixels, {"ColorSpace": colour_space, "BitsPerComponent": 8, **entries}
        jpeg_data = entries.pop("jpeg", None)
        return self.pdf.make_stream(
            jpeg_data or zlib.compress(data.tobytes(), 1),
            Filter=Name.DCTDecode if jpeg_data else Name.FlateDecode,
            Subtype=Name.Image,
            Width=pixels.shape[1],
            Height=pixels.shape[0],
            **entries,
        )

    def create_image_operators(self, pixels, dpi=300, at=(0, 0), matrix=None, **entries):
        """Return the operators that paint `pixels` with the lower-left corner at `at`."""
        height, width = np.array(pixels.shape[:2]) * 72 / dpi
        matrix = " ".join(f"{number:.2f}" for number in matrix or (width, 0, 0, height, *at))
        return (
            f"q {matrix} cm "
            f"{self._register_xobject(self.create_image_stream(pixels, **entries))} Do Q "
        )

    def add_image(self, *arguments, **options):
        return self.add_operators(self.create_image_operators(*arguments, **options))

    def add_operators(self, operators):
        self.content += operators + " "
        return self

    def create_form_xobject(self, operators):
        return self.pdf.make_stream(
            operators.encode(), Subtype=Name.Form, BBox=self.page.MediaBox, Resources=self.resources
        )

    def add_form_xobject(self, operators, matrix="1 0 0 1 0 0"):
        return self.add_operators(
            f"q {matrix} cm {self._register_xobject(self.create_form_xobject(operators))} Do Q"
        )

    def add_annotation(self, subtype, operators=None, **entries):
        if operators:
            entries["AP"] = Dictionary(N=self.create_form_xobject(operators))
        annotation = Dictionary(Subtype=Name(f"/{subtype}"), Rect=self.page.MediaBox, **entries)
        self.page.Annots.append(self.pdf.make_indirect(annotation))
        if subtype == "Widget":
            self.pdf.Root.AcroForm = Dictionary(Fields=[self.page.Annots[-1]])
        return self

    def _register_xobject(self, stream):
        name = f"/X{len(self.resources.XObject)}"
        self.resources.XObject[name] = stream
        return name

    def serialize(self, **options):
        self.page.Contents = self.pdf.make_stream(self.content.encode())
        buffer = io.BytesIO()
        self.pdf.save(buffer, **options)
        return buffer.getvalue()

    def __bytes__(self):
        return self.serialize()


def create_stroke_image(seed=0):
    """Return a 500 x 400 pixel page with three rows of zigzag strokes."""
    pixels, rng = np.full((400, 500), 240, np.uint8), np.random.default_rng(seed)
    for y in (80, 200, 320):
        points = np.column_stack((np.arange(60, 440, 20), y + rng.integers(-25, 25, 19)))
        cv2.polylines(pixels, [points.astype(np.int32)], False, 40, 4, cv2.LINE_AA)
    return pixels


def create_text_operators(text="Loan slip", origin=(20, 770), render_mode=0):
    return f"BT /F 12 Tf {render_mode} Tr {origin[0]} {origin[1]} Td ({text}) Tj ET"


def create_path_operators(pixels, origin=(0, 0)):
    """Return operators that fill the ink contours of 300 dpi `pixels`, as a tablet exports."""
    contours, _ = cv2.findContours((pixels < 150).view(np.uint8), cv2.RETR_LIST, 2)
    operators = []
    for contour in contours:
        points = (contour[:, 0] * (1, -1) + (0, len(pixels))) * 0.24 + origin
        operators += [
            f"{x:.2f} {y:.2f} {'l' if index else 'm'}" for index, (x, y) in enumerate(points)
        ]
        operators.append("h")
    return f"q 0 g 0.2 w {' '.join(operators)} B* Q"
