"""JPEG and JPEG 2000: damage is reported, and harmless quirks are not."""

import struct
from unittest.mock import Mock

import imagecodecs
import numpy as np
import pytest
from PIL import ExifTags, Image

from tests.helpers.demo_scans import import_files
from tests.helpers.image_files import (
    DEPTH_CONVERTERS,
    assert_reads_as,
    create_color_image,
    create_gray_image,
    create_noisy_image,
    zero_block,
)
from tests.helpers.synthetic_note import encode_image
from workbench.core.case.cache import page_cache
from workbench.core.case.case import Case
from workbench.core.io import read_page
from workbench.core.io.errors import DamagedFileError
from workbench.core.io.jpeg import check_jpeg
from workbench.core.io.jpeg2000 import check_jpeg2000


@pytest.mark.parametrize("header_height", [0, 0xFFFF])
def test_jpeg_height_is_read_from_dnl_segment(header_height):
    jpeg = encode_image(create_gray_image(), "JPEG")
    offset = jpeg.index(b"\xff\xc0") + 5
    dnl_segment = b"\xff\xdc\0\4" + jpeg[offset : offset + 2]
    dnl_jpeg = (
        jpeg[:offset]
        + struct.pack(">H", header_height)
        + jpeg[offset + 2 : -2]
        + dnl_segment
        + jpeg[-2:]
    )
    assert_reads_as(dnl_jpeg, read_page(jpeg, 0).pixels, tolerance=0)


JPEG_OPTIONS = [
    {},
    {"quality": 95},
    {"optimize": True},
    {"progressive": True},
    {"restart_marker_rows": 1},
]


@pytest.mark.parametrize("options", JPEG_OPTIONS, ids=str)
@pytest.mark.parametrize("channel_count", [1, 3])
def test_zeroed_or_truncated_jpeg_is_damaged(options, channel_count):
    data = encode_image(create_noisy_image(channel_count), "JPEG", **options)
    check_jpeg(data)
    middle = len(data) // 2
    for damaged_data in (
        zero_block(data, middle),
        data[:middle],
        data[:middle] + b"\xff\xd9",
        data[:middle].ljust(len(data), b"\0"),
    ):
        with pytest.raises(DamagedFileError):
            read_page(damaged_data, 0)


JPEG_QUIRKS = {
    "data after the end": lambda data: data + b"\xff\xd8 appended video",
    "zero padding": lambda data: data[:-2] + bytes(300) + data[-2:],
    "stray bytes at the end": lambda data: data[:-2] + b"0123456789ab" + data[-2:],
    "last byte not flushed": lambda data: data[:-3] + data[-2:],
    "stray bytes in the header": lambda data: data.replace(b"\xff\xdb", b"\0\0\xff\xdb", 1),
    "unknown JFIF version": lambda data: data.replace(b"JFIF\0\1", b"JFIF\0\2"),
    "zero scan parameters": lambda data: data.replace(b"\x11\0\x3f\0", b"\x11\0\0\0"),
}


@pytest.mark.parametrize("quirk", JPEG_QUIRKS)
def test_harmless_quirk_is_accepted_and_masks_no_damage(quirk):
    original = encode_image(create_noisy_image(3), "JPEG")
    data = JPEG_QUIRKS[quirk](original)
    assert data != original
    assert np.array_equal(read_page(data, 0).pixels[:-17], read_page(original, 0).pixels[:-17])
    with pytest.raises(DamagedFileError):
        check_jpeg(data[:1500] + data[2000:])


@pytest.mark.parametrize("is_progressive", [False, True])
def test_blank_paper_coded_as_zeros_is_accepted(is_progressive):
    page = np.pad(create_gray_image(), ((900, 0), (0, 900)), constant_values=255)
    data = encode_image(page, "JPEG", optimize=True, progressive=is_progressive)
    assert bytes(512) in data
    assert_reads_as(data, page, tolerance=40)


def test_damaged_file_is_refused_but_opens_with_warning_if_already_in_case(tmp_path, monkeypatch):
    path, case = tmp_path / "scan.jpg", Case.create(tmp_path / "a.case")
    path.write_bytes(zero_block(encode_image(create_noisy_image(), "JPEG"), 2000))
    assert len(import_files(case, path).refused) == 1
    with monkeypatch.context() as patch:
        patch.setattr("workbench.core.io.raster.check_jpeg", Mock())  # As in release 0.2.0.
        (sample,) = import_files(case, path).added
    scan = page_cache.load_scan(case, sample.document, 0)
    assert scan.pixels.shape == create_noisy_image().shape
    assert len(scan.warnings) == 1


def test_exif_resolution_without_unit_is_no_dpi():
    exif = Image.Exif()
    exif.update({ExifTags.Base.XResolution: 300, ExifTags.Base.ResolutionUnit: 1})
    assert read_page(encode_image(create_gray_image(), "JPEG", exif=exif), 0).tagged_dpi is None


@pytest.mark.parametrize("depth", ["8 bits", "12 bits in 16", "16 bits", "signed 16 bits"])
@pytest.mark.parametrize("create_image", [create_gray_image, create_color_image])
@pytest.mark.parametrize("container", ["jp2", "j2k"])
def test_jpeg_2000_of_any_depth_is_read(depth, create_image, container):
    pixels = create_image().copy()
    pixels[0, 0] = 255
    data = imagecodecs.jpeg2k_encode(DEPTH_CONVERTERS[depth](pixels), codecformat=container)
    assert_reads_as(data, pixels)


def test_cmyk_jpeg_2000_is_read():
    cmyk = Image.fromarray(create_color_image()).convert("CMYK")
    assert_reads_as(encode_image(cmyk, "JPEG2000"), create_color_image())


def create_box(box_type, payload):
    return struct.pack(">I4s", 8 + len(payload), box_type) + payload


@pytest.mark.parametrize(
    ("dpi_by_box_type", "expected_dpi"),
    [
        ({}, None),
        ({b"resd": (300, 200)}, (300, 200)),
        ({b"resc": (600, 600)}, (600, 600)),
        ({b"resd": (72, 72), b"resc": (600, 600)}, (600, 600)),
    ],
)
def test_jpeg_2000_resolution_is_capture_or_else_display(dpi_by_box_type, expected_dpi):
    data = encode_image(create_gray_image(), "JPEG2000")
    start, end = data.index(b"jp2h") - 4, data.index(b"jp2c") - 4
    boxes = b"".join(
        create_box(box_type, struct.pack(">4H2b", dpi_y, 254, dpi_x, 254, 4, 4))
        for box_type, (dpi_x, dpi_y) in dpi_by_box_type.items()
    )
    header = create_box(b"jp2h", data[start + 8 : end] + create_box(b"res ", boxes))
    assert read_page(data[:start] + header + data[end:], 0).tagged_dpi == expected_dpi


@pytest.mark.parametrize("options", [{}, {"tile_size": (128, 128), "no_jp2": True}], ids=str)
def test_zeroed_or_truncated_jpeg_2000_is_damaged(options):
    data = encode_image(create_noisy_image(), "JPEG2000", **options)
    check_jpeg2000(data)
    middle = len(data) // 2
    for damaged_data in (
        zero_block(data, middle),
        data[:middle],
        data[:middle].ljust(len(data), b"\0"),
    ):
        with pytest.raises(DamagedFileError):
            check_jpeg2000(damaged_data)
        with pytest.raises(DamagedFileError):
            read_page(damaged_data, 0)


def test_jpeg_2000_with_a_run_of_empty_packets_is_accepted():
    blank = np.full((256, 256), 128, np.uint8)
    data = encode_image(blank, "JPEG2000", precinct_size=(32, 32), no_jp2=True)
    start = data.index(b"\xff\x93") + 2
    packet_count = len(data) - 2 - start
    assert packet_count > 256
    assert_reads_as(data[:start] + bytes(packet_count) + data[-2:], blank, tolerance=0)
