import errno
import struct
import zlib
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from tests.helpers.synthetic_note import (
    EXPECTED_WORD_COUNTS,
    TEST_FILES_DIRECTORY,
    analyse_clean_note,
    analyse_file_bytes,
    count_words_per_line,
    encode_image,
    load_note,
)
from workbench.core.errors import WorkbenchError
from workbench.core.io import count_pages, limits, read_page, read_pages
from workbench.core.io.errors import (
    DamagedFileError,
    LimitExceededError,
    OutOfMemoryError,
    UnsupportedFormatError,
)


def create_note_image(mode="L"):
    return Image.fromarray(load_note()).convert(mode)


def convert_to_bilevel(pixels):
    return Image.fromarray(np.asarray(pixels) > 170)


def create_exif_rotated_jpeg():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return encode_image(create_note_image().transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif)


def create_transparent_png():
    pixels = np.zeros((*load_note().shape, 4), np.uint8)
    pixels[..., 3] = 255 - load_note()
    return encode_image(pixels, "PNG")


def resize_note(dpi_x, dpi_y):
    image = create_note_image()
    return image.resize((image.width * dpi_x // 300, image.height * dpi_y // 300), Image.LANCZOS)


FILE_FACTORIES = {
    "png": lambda: encode_image(create_note_image("RGB"), "PNG"),
    "jpeg": lambda: encode_image(create_note_image("RGB"), "JPEG"),
    "cmyk": lambda: encode_image(create_note_image("CMYK"), "JPEG"),
    "exif rotation": create_exif_rotated_jpeg,
    "16 bits": lambda: encode_image(load_note().astype(np.uint16) * 257, "TIFF"),
    "12 bits in 16": lambda: encode_image(load_note().astype(np.uint16) * 16, "PNG"),
    "floating point": lambda: encode_image(load_note() / np.float32(255), "TIFF"),
    "group 4": lambda: encode_image(convert_to_bilevel(load_note()), "TIFF", compression="group4"),
    "fax": lambda: encode_image(
        convert_to_bilevel(resize_note(204, 98)), "TIFF", compression="group3", dpi=(204, 98)
    ),
    "pdf": lambda: encode_image(create_note_image(), "PDF", resolution=300),
    "heic": (TEST_FILES_DIRECTORY / "note.heic").read_bytes,
    "avif": lambda: encode_image(create_note_image("RGB"), "AVIF", speed=10),
    "pgm": lambda: encode_image(create_note_image(), "PPM"),
    "webp": lambda: encode_image(create_note_image("RGB"), "WEBP", method=0),
    "bmp": lambda: encode_image(create_note_image(), "BMP"),
    "palette": lambda: encode_image(create_note_image("RGB").quantize(16), "GIF"),
    "jpeg 2000": lambda: encode_image(create_note_image(), "JPEG2000"),
    "transparent": create_transparent_png,
    "negative": lambda: encode_image(255 - load_note(), "PNG"),
    "150 dpi": lambda: encode_image(resize_note(150, 150), "PNG", dpi=(150, 150)),
    "1200 dpi": lambda: encode_image(
        convert_to_bilevel(resize_note(1200, 1200)), "TIFF", compression="group4", dpi=(1200, 1200)
    ),
    "false 72 dpi": lambda: encode_image(create_note_image(), "JPEG", dpi=(72, 72)),
}


@pytest.mark.parametrize("file_format", FILE_FACTORIES)
def test_all_formats_give_same_layout_and_scale(file_format):
    page = analyse_file_bytes(FILE_FACTORIES[file_format]())
    assert count_words_per_line(page) == EXPECTED_WORD_COUNTS
    assert page.page_layout.box[2:] == pytest.approx(
        analyse_clean_note().page_layout.box[2:], rel=0.03
    )


@pytest.mark.parametrize("file_format", ["TIFF", "PDF"])
def test_pages_are_read_in_order(file_format):
    first_page, *remaining_pages = (
        Image.new("L", (90, 60), gray_level) for gray_level in (50, 120, 200)
    )
    data = encode_image(first_page, file_format, save_all=True, append_images=remaining_pages)
    assert count_pages(data) == 3
    assert [scan.pixels.mean() for scan in read_pages(data)] == pytest.approx([50, 120, 200], abs=2)
    with pytest.raises(WorkbenchError, match="no page 4"):
        read_page(data, 3)


def test_pdf_is_read_at_native_scan_resolution():
    scan = read_page(encode_image(create_note_image(), "PDF", resolution=200), 0)
    assert scan.pixels.shape == load_note().shape
    assert scan.tagged_dpi == (200, 200)


def create_encrypted_pdf():
    password_hash = b"<" + b"ab" * 32 + b">"
    encrypt_dictionary = b"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O %b /U %b >>" % (
        password_hash,
        password_hash,
    )
    data = encode_image(Image.new("L", (9, 9)), "PDF")
    return data.replace(b"/Root", encrypt_dictionary + b" /ID [<01> <01>] /Root")


def create_png_with_declared_size(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    data = encode_image(Image.new("L", (1, 1)), "PNG")
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize(
    ("create_file", "expected_error"),
    [
        (bytes, UnsupportedFormatError),
        (lambda: b"Dear neighbour", UnsupportedFormatError),
        (lambda: encode_image(create_note_image(), "JPEG")[:5000], DamagedFileError),
        (lambda: create_png_with_declared_size(20_000, 20_000), LimitExceededError),
        (lambda: create_png_with_declared_size(90_000, 90_000), LimitExceededError),
    ],
)
def test_invalid_file_raises_error_with_cause(create_file, expected_error):
    with pytest.raises(expected_error):
        read_page(create_file(), 0)


@pytest.mark.parametrize(
    ("create_file", "expected_message"),
    [
        (lambda: encode_image(create_note_image(), "PDF")[:300], "damaged"),
        (create_encrypted_pdf, "password"),
    ],
)
def test_invalid_pdf_raises_error_with_cause(create_file, expected_message):
    with pytest.raises(WorkbenchError, match=expected_message):
        read_page(create_file(), 0)


@pytest.mark.parametrize(
    ("target", "raised_error", "expected_error"),
    [
        ("workbench.core.io.raster.flatten_to_array", TypeError, TypeError),
        ("workbench.core.io.raster.flatten_to_array", ValueError, ValueError),
        ("workbench.core.io.raster.flatten_to_array", MemoryError, OutOfMemoryError),
        ("PIL.ImageFile.ImageFile.load", MemoryError, OutOfMemoryError),
        ("PIL.ImageFile.ImageFile.load", OSError(errno.EIO, "I/O error"), WorkbenchError),
    ],
)
def test_bug_or_system_failure_is_not_reported_as_damage(
    monkeypatch, target, raised_error, expected_error
):
    data = encode_image(Image.new("L", (9, 9)), "PNG")
    monkeypatch.setattr(target, Mock(side_effect=raised_error))
    with pytest.raises(expected_error) as error_info:
        read_page(data, 0)
    assert error_info.type is expected_error


def test_limits_admit_realistic_documents():
    assert count_pages(create_png_with_declared_size(14_032, 19_843)) == 1
    limits.check_page_count(500)
    with pytest.raises(LimitExceededError):
        limits.check_page_count(limits.MAX_PAGE_COUNT + 1)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(
    st.sampled_from(["PNG", "JPEG", "TIFF", "GIF", "WEBP", "JPEG2000", "PDF"]),
    st.integers(0, 2**32),
)
def test_corrupt_file_is_decoded_or_raises_workbench_error(file_format, seed):
    rng = np.random.default_rng(seed)
    data = np.frombuffer(encode_image(load_note()[60:120, 60:200], file_format), np.uint8).copy()
    data[rng.integers(len(data), size=4)] = rng.integers(256, size=4)
    try:
        assert read_page(data.tobytes(), 0).pixels.dtype == np.uint8
    except WorkbenchError as error:
        assert str(error).endswith(".")
