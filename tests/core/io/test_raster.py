import io

import cv2
import imagecodecs
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps, PngImagePlugin

from tests.helpers.image_files import (
    DEPTH_CONVERTERS,
    assert_reads_as,
    create_color_image,
    create_gray_image,
    create_noisy_image,
    zero_block,
)
from tests.helpers.synthetic_note import encode_image
from workbench.core.io import PageReader, count_pages, read_page
from workbench.core.io.errors import DamagedFileError, UnsupportedFormatError

TAG = ExifTags.Base


@pytest.mark.parametrize("suffix", [".png", ".ppm"])
@pytest.mark.parametrize("depth", ["12 bits in 16", "16 bits"])
def test_high_depth_color_png_and_ppm_are_read(suffix, depth):
    assert_reads_as(
        cv2.imencode(suffix, DEPTH_CONVERTERS[depth](create_color_image()[..., ::-1]))[1].tobytes(),
        create_color_image(),
    )


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_applied_once(file_format, orientation):
    corner = np.full((64, 96, 3), 255, np.uint8)
    corner[:32, :32] = 0
    image = Image.fromarray(corner)
    image.getexif()[TAG.Orientation] = orientation
    exif = image.getexif().tobytes()
    expected = np.asarray(ImageOps.exif_transpose(image))
    assert_reads_as(
        encode_image(Image.fromarray(corner), file_format, exif=exif), expected, tolerance=100
    )


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize(
    ("tags", "dpi"),
    [
        ({TAG.ExposureTime: 0.01, TAG.FNumber: 4.0}, None),
        ({TAG.FileSource: b"\3"}, None),
        ({TAG.ColorSpace: 1}, (350, 350)),
    ],
    ids=["camera", "camera without exposure", "scanner"],
)
def test_camera_dpi_is_ignored(file_format, tags, dpi):
    exif = Image.Exif()
    exif[TAG.Make] = "A maker of cameras and scanners"
    exif.get_ifd(ExifTags.IFD.Exif).update(tags)
    data = encode_image(create_gray_image(), file_format, dpi=(350, 350), exif=exif.tobytes())
    assert read_page(data, 0).tagged_dpi == dpi


def test_screenshot_dpi_is_ignored():
    png_info = PngImagePlugin.PngInfo()
    png_info.add_itxt("XML:com.adobe.xmp", "<exif:UserComment>Screenshot</exif:UserComment>")
    assert (
        read_page(
            encode_image(create_gray_image(), "PNG", dpi=(144, 144), pnginfo=png_info), 0
        ).tagged_dpi
        is None
    )


def test_white_ink_on_transparency_is_composited_on_black():
    white_ink = np.dstack((np.full_like(create_gray_image(), 255), 255 - create_gray_image()))
    assert_reads_as(encode_image(white_ink, "PNG"), 255 - create_gray_image())


def test_all_zero_alpha_is_ignored():
    assert_reads_as(
        encode_image(np.dstack((create_color_image(), 0 * create_gray_image())), "PNG"),
        create_color_image(),
    )


def test_image_containing_pdf_magic_is_read_as_image():
    comment = "Converted from %PDF-1.4"
    png_info = PngImagePlugin.PngInfo()
    png_info.add_text("Comment", comment)
    assert_reads_as(encode_image(create_gray_image(), "PNG", pnginfo=png_info), create_gray_image())
    assert_reads_as(
        encode_image(create_gray_image(), "TIFF", description=comment), create_gray_image()
    )
    assert_reads_as(
        encode_image(create_gray_image(), "JPEG", comment=comment, quality=98),
        create_gray_image(),
        tolerance=8,
    )


@pytest.mark.parametrize(
    ("create_file", "expected_message"),
    [
        (lambda: b"\0\0\0\x18ftypcrx " + bytes(99), r"raw file \(CR3\)"),
        (lambda: b"IIRO\x08\0\0\0" + bytes(99), r"raw file \(ORF\)"),
        (
            lambda: b"FUJIFILMCCD-RAW " + encode_image(create_gray_image(), "JPEG"),
            r"raw file \(RAF\)",
        ),
        (lambda: b"II\xbc\x01" + bytes(99), "JPEG XR"),
        (lambda: b"PK\3\4" + bytes(40) + encode_image(create_gray_image(), "PDF"), "archive"),
    ],
)
def test_unsupported_format_error_names_format(create_file, expected_message):
    with pytest.raises(UnsupportedFormatError, match=expected_message):
        count_pages(create_file())


class ByteCountingStream(io.BytesIO):
    bytes_read = 0

    def read(self, size=-1):
        data = super().read(size)
        self.bytes_read += len(data)
        return data

    def readinto(self, buffer):
        self.bytes_read += (count := super().readinto(buffer))
        return count


@pytest.mark.parametrize(
    ("file_format", "options"), [("TIFF", {"compression": "tiff_lzw"}), ("PDF", {})]
)
def test_reading_one_page_skips_other_pages(file_format, options):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 255, (400, 400), np.uint8))
    data = encode_image(noise, file_format, save_all=True, append_images=[noise] * 39, **options)
    file = ByteCountingStream(data)
    read_page(file, 30)
    assert file.bytes_read < len(data) / 5


def test_16_bit_gray_png_with_transparent_level_has_white_paper():
    is_ink = create_gray_image() < 128
    data = encode_image(is_ink * np.uint16(10 * 257), "PNG", transparency=0)
    assert_reads_as(data, np.where(is_ink, 10, 255))


def test_16_bit_color_png_with_transparent_color_has_white_paper():
    is_ink = create_gray_image()[..., np.newaxis] < 128
    png = imagecodecs.png_encode(is_ink * np.array([5, 5, 12], np.uint16) * 257)
    chunk = io.BytesIO()
    PngImagePlugin.putchunk(chunk, b"tRNS", bytes(6))
    assert_reads_as(png[:33] + chunk.getvalue() + png[33:], np.where(is_ink, (5, 5, 12), 255))


@pytest.mark.parametrize("color_count", [1, 3])
@pytest.mark.parametrize(
    "encode", [imagecodecs.png_encode, imagecodecs.jpeg2k_encode, imagecodecs.jpegxl_encode]
)
def test_dark_16_bit_ink_with_alpha_stays_dark(color_count, encode):
    is_ink = create_gray_image() < 128
    ink = np.full((*is_ink.shape, color_count), 15 * 257, np.uint16)
    pixels = read_page(encode(np.dstack((ink, is_ink * np.uint16(0xFFFF)))), 0).pixels
    assert (np.atleast_3d(pixels) == np.where(is_ink, 15, 255)[..., np.newaxis]).all()


@pytest.mark.parametrize("is_compressed", [False, True])
def test_png_with_large_xmp_is_read(is_compressed):
    png_info = PngImagePlugin.PngInfo()
    png_info.add_itxt("XML:com.adobe.xmp", "<rdf:li>0</rdf:li>" * 200_000, zip=is_compressed)
    assert_reads_as(encode_image(create_gray_image(), "PNG", pnginfo=png_info), create_gray_image())


def test_png_with_zeroed_block_is_damaged():
    data = encode_image(create_noisy_image(), "PNG")
    for offset in range(1000, len(data) - 1000, 5000):
        with pytest.raises(DamagedFileError):
            read_page(zero_block(data, offset), 0)


@pytest.mark.parametrize("depth", ["8 bits", "16 bits", "floats"])
@pytest.mark.parametrize("create_image", [create_gray_image, create_color_image])
@pytest.mark.parametrize("has_container", [False, True])
def test_jpeg_xl_is_read(depth, create_image, has_container):
    samples = np.ascontiguousarray(DEPTH_CONVERTERS[depth](create_image()))
    data = imagecodecs.jpegxl_encode(samples, effort=1, usecontainer=has_container)
    assert_reads_as(data, create_image())
    with pytest.raises(DamagedFileError):
        read_page(data[: len(data) // 2], 0)


def test_jpeg_xl_frames_are_pages():
    frames = np.stack((create_color_image(), 255 - create_color_image()))
    reader = PageReader(imagecodecs.jpegxl_encode(frames, effort=1))
    assert len(reader) == 2
    assert np.array_equal(reader.read_page(1).pixels, frames[1])
