import base64
import hashlib
import io
import re
import struct
import zlib

import imagecodecs
import numpy as np
import pikepdf
import pytest
from pikepdf import Dictionary, Name
from PIL import Image, TiffImagePlugin

from tests.helpers.pdf_builder import PdfBuilder, create_path_operators, create_stroke_image
from tests.helpers.synthetic_note import encode_image
from workbench.core.io import PageReader, read_page
from workbench.core.io.errors import DamagedFileError, PasswordRequiredError
from workbench.core.io.pdf.encryption import derive_key
from workbench.core.messages.files import FileWarning

PAGE_SIZE = 120, 96
SCAN = create_stroke_image() - np.random.default_rng(0).integers(0, 8, (400, 500), np.uint8)
SAVE_OPTIONS = {"compress_streams": False, "stream_decode_level": pikepdf.StreamDecodeLevel.none}


def encode_fax(compression):
    data = encode_image(Image.fromarray(SCAN < 150), "TIFF", compression=compression)
    return data[8:][: Image.open(io.BytesIO(data)).tag_v2[TiffImagePlugin.STRIPBYTECOUNTS][0]]


def encode_jbig2():
    """Return a page information segment and a generic region in MMR coding."""
    page = struct.pack(">IIIIBH", 500, 400, 0, 0, 0, 0)
    region = struct.pack(">IIIIBB", 500, 400, 0, 0, 0, 1) + encode_fax("group4")
    return b"".join(
        struct.pack(">IBBBI", number, segment_type, 0, 1, len(data)) + data
        for number, (segment_type, data) in enumerate(((48, page), (38, region)))
    )


def create_fax_entries(**parameters):
    return {
        "Filter": Name.CCITTFaxDecode,
        "BitsPerComponent": 1,
        "DecodeParms": Dictionary(Columns=500, **parameters),
    }


ENCODINGS = {
    "JPEG": lambda: (encode_image(SCAN, "JPEG"), {"Filter": Name.DCTDecode}),
    "JPEG in Flate": lambda: (
        zlib.compress(encode_image(SCAN, "JPEG")),
        {"Filter": [Name.FlateDecode, Name.DCTDecode]},
    ),
    "JPEG 2000": lambda: (encode_image(SCAN, "JPEG2000"), {"Filter": Name.JPXDecode}),
    "Flate": lambda: (zlib.compress(SCAN), {"Filter": Name.FlateDecode}),
    "Flate with predictor": lambda: (
        zlib.compress(np.pad(SCAN, ((0, 0), (1, 0)))),
        {"Filter": Name.FlateDecode, "DecodeParms": Dictionary(Predictor=15, Columns=500)},
    ),
    "Flate in ASCII85": lambda: (
        base64.a85encode(zlib.compress(SCAN)) + b"~>",
        {"Filter": [Name.ASCII85Decode, Name.FlateDecode]},
    ),
    "Group 4": lambda: (encode_fax("group4"), create_fax_entries(K=-1)),
    "Group 3": lambda: (encode_fax("group3"), create_fax_entries(EndOfLine=True)),
    "modified Huffman": lambda: (
        encode_fax("tiff_ccitt"),
        create_fax_entries(EncodedByteAlign=True),
    ),
    "JBIG2": lambda: (encode_jbig2(), {"Filter": Name.JBIG2Decode, "BitsPerComponent": 1}),
    "LZW": lambda: (imagecodecs.lzw_encode(SCAN.tobytes()), {"Filter": Name.LZWDecode}),
    "run length": lambda: (
        imagecodecs.packbits_encode(SCAN.tobytes()),
        {"Filter": Name.RunLengthDecode},
    ),
    "none": lambda: (SCAN.tobytes(), {}),
}
# In these, zeros are valid data.
ENCODINGS_WITHOUT_REDUNDANCY = "LZW", "run length", "none"


def create_encoded_pdf(data, entries):
    pdf = PdfBuilder(PAGE_SIZE).add_image(SCAN)
    image = pdf.resources.XObject.X0
    image.write(data)
    for key, value in entries.items():
        image[f"/{key}"] = value
    return pdf.serialize(**SAVE_OPTIONS)


@pytest.mark.parametrize("name", ENCODINGS)
def test_image_stream_is_refused_only_if_damaged(name):
    data, entries = ENCODINGS[name]()
    scan, middle = read_page(create_encoded_pdf(data, entries), 0), len(data) // 2
    assert np.mean((scan.pixels < 150) == (SCAN < 150)) > 0.99
    assert scan.warnings == ()
    damaged_streams = [data[:middle], b""]
    if name not in ENCODINGS_WITHOUT_REDUNDANCY:
        damaged_streams.append(data[:middle] + bytes(512) + data[middle + 512 :])
    for damaged_data in damaged_streams:
        with pytest.raises(DamagedFileError):
            read_page(create_encoded_pdf(damaged_data, entries), 0)


def test_flate_image_without_checksum_is_read():
    data = create_encoded_pdf(zlib.compress(SCAN)[:-4], {"Filter": Name.FlateDecode})
    assert np.array_equal(read_page(data, 0).pixels, SCAN)


def test_truncated_mask_is_refused():
    pdf = PdfBuilder(PAGE_SIZE)
    mask = pdf.create_image_stream(SCAN)
    mask.write(zlib.compress(SCAN)[:9000], filter=Name.FlateDecode)
    with pytest.raises(DamagedFileError):
        read_page(pdf.add_image(SCAN, SMask=mask).serialize(**SAVE_OPTIONS), 0)


def test_truncated_inline_image_is_refused():
    def create_pdf(pixels):
        image = f"BI /W 50 /H 40 /CS /G /BPC 8 /F /AHx ID {pixels.tobytes().hex()}> EI"
        return bytes(PdfBuilder(PAGE_SIZE).add_operators(f"120 0 0 96 0 0 cm {image}"))

    assert np.array_equal(read_page(create_pdf(SCAN[::10, ::10]), 0).pixels, SCAN[::10, ::10])
    with pytest.raises(DamagedFileError):
        read_page(create_pdf(SCAN[:200:10, ::10]), 0)


def test_truncated_strokes_are_refused():
    pdf = PdfBuilder(PAGE_SIZE).add_form_xobject("")
    data = zlib.compress(create_path_operators(SCAN).encode())
    pdf.resources.XObject.X0.write(data[: len(data) // 2], filter=Name.FlateDecode)
    with pytest.raises(DamagedFileError):
        read_page(pdf.serialize(**SAVE_OPTIONS), 0)


def test_missing_image_is_refused():
    with pytest.raises(DamagedFileError):
        read_page(bytes(PdfBuilder(PAGE_SIZE).add_operators("/Scan Do")), 0)


def test_damaged_stored_original_keeps_its_grid_with_warning():
    data, entries = ENCODINGS["JPEG"]()
    reader = PageReader(create_encoded_pdf(data[: len(data) // 2], entries), tolerate_damage=True)
    scan = reader.read_page(0)
    assert (scan.pixels.shape, len(scan.warnings)) == (SCAN.shape, 1)


def create_signed_pdf():
    """Return a PDF whose signature has a correct byte range and digest, but no certificate."""
    pdf = PdfBuilder(PAGE_SIZE).add_image(SCAN)
    signature = Dictionary(ByteRange=[0, *[10**9] * 3], Contents=pikepdf.String(bytes(64)))
    pdf.add_annotation("Widget", FT=Name.Sig, T="S", V=pdf.pdf.make_indirect(signature))
    data = pdf.serialize(**SAVE_OPTIONS)
    start, end = re.search(rb"<0{128}>", data).span()
    data = data.replace(b"1000000000 " * 3, b"%10d %10d %10d " % (start, end, len(data) - end))
    digest = hashlib.sha256(data[:start] + data[end:]).hexdigest()
    contents = f"06092a864886f70d01090431220420{digest}".ljust(128, "0")
    return data[: start + 1] + contents.encode() + data[end - 1 :]


def append_revision(data, object_number, body):
    with pikepdf.open(io.BytesIO(data)) as pdf:
        root_number, size = pdf.Root.objgen[0], max(pdf.trailer.Size, object_number + 1)
    previous_offset = int(data.rsplit(b"startxref", 1)[1].split()[0])
    update = b"%d 0 obj\n%b\nendobj\n" % (object_number, body)
    xref = b"xref\n%d 1\n%010d 00000 n \n" % (object_number, len(data))
    trailer = b"trailer\n<< /Root %d 0 R /Size %d /Prev %d >>\n" % (
        root_number,
        size,
        previous_offset,
    )
    return data + update + xref + trailer + b"startxref\n%d\n%%%%EOF\n" % len(data + update)


def move_scan_in_revision(data):
    content = b"120 0 0 96 0 1 cm /X0 Do"
    with pikepdf.open(io.BytesIO(data)) as pdf:
        object_number = pdf.pages[0].Contents.objgen[0]
    body = b"<< /Length %d >>\nstream\n%b\nendstream" % (len(content), content)
    return append_revision(data, object_number, body)


def remove_signature_in_revision(data):
    with pikepdf.open(io.BytesIO(data)) as pdf:
        object_number = pdf.pages[0].Annots[0].V.objgen[0]
    return append_revision(data, object_number, b"null")


def save_again(data):
    output = io.BytesIO()
    with pikepdf.open(io.BytesIO(data)) as pdf:
        pdf.save(output, linearize=True)
    return output.getvalue()


def test_unchanged_signed_pdf_gives_no_warning():
    assert read_page(create_signed_pdf(), 0).warnings == ()


@pytest.mark.parametrize(
    ("edit", "expected_code"),
    [
        (move_scan_in_revision, FileWarning.PDF_PAGE_CHANGED_AFTER_SIGNING),
        (remove_signature_in_revision, FileWarning.PDF_REVISED_AFTER_SIGNING),
        (lambda data: append_revision(data, 50, b"<< >>"), FileWarning.PDF_REVISED_AFTER_SIGNING),
        (lambda data: data.replace(b"0.00 cm", b"1.00 cm"), FileWarning.PDF_SIGNATURE_BROKEN),
        (save_again, FileWarning.PDF_SIGNATURE_BROKEN),
    ],
)
def test_change_after_signing_gives_warning(edit, expected_code):
    assert read_page(edit(create_signed_pdf()), 0).warnings == (expected_code.create(),)


@pytest.mark.parametrize("revision", [3, 4, 6])
def test_key_from_either_password_decrypts_pdf(revision):
    encryption = pikepdf.Encryption(
        user="clé", owner="owner", R=revision, aes=revision > 3, metadata=revision > 3
    )
    data = PdfBuilder(PAGE_SIZE).add_image(SCAN).serialize(encryption=encryption)
    with pytest.raises(PasswordRequiredError):
        PageReader(data)
    with pytest.raises(PasswordRequiredError):
        derive_key(io.BytesIO(data), "wrong 密码")
    for password in ("clé", "owner"):
        scan = PageReader(data, decryption_key=derive_key(io.BytesIO(data), password)).read_page(0)
        assert np.array_equal(scan.pixels, SCAN)
        assert scan.warnings == ()
