import io
import struct
import tracemalloc

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from tests.helpers.image_files import (
    DEPTH_CONVERTERS,
    assert_reads_as,
    create_color_image,
    create_gray_image,
    create_noisy_image,
    encode_tiff,
    zero_block,
)
from tests.helpers.synthetic_note import encode_image
from workbench.core.imaging.preprocessing import compute_pixel_aspect
from workbench.core.io import PageReader, count_pages, read_page
from workbench.core.io.errors import DamagedFileError, UnsupportedFormatError
from workbench.core.messages.files import FileWarning

TAG = ExifTags.Base


@pytest.mark.parametrize("depth", DEPTH_CONVERTERS)
@given(
    is_colour=st.booleans(),
    planes=st.booleans(),
    file=st.fixed_dictionaries({"byteorder": st.sampled_from("<>"), "bigtiff": st.booleans()}),
    blocks=st.sampled_from([{}, {"rowsperstrip": 7}, {"tile": (16, 32)}]),
    packing=st.sampled_from([{}, {"compression": "zlib"}]),
)
def test_tiff_of_any_depth_and_layout_gives_same_pixels(
    depth, is_colour, planes, file, blocks, packing
):
    pixels = (create_color_image() if is_colour else create_gray_image()).copy()
    pixels[0, 0] = 255
    samples, options = DEPTH_CONVERTERS[depth](pixels), blocks | packing
    if packing and samples.dtype.kind != "f":
        options["predictor"] = True
    if is_colour:
        options |= {"photometric": "rgb", "planarconfig": "separate" if planes else "contig"}
        samples = np.moveaxis(samples, 2, 0) if planes else samples
    assert_reads_as(encode_tiff((samples, options), **file), pixels)


@pytest.mark.parametrize("depth", ["16 bits", "floats"])
def test_high_depth_tiff_with_lzw_and_predictor_is_read(depth):
    predictor = 3 if depth == "floats" else 2
    options = [cv2.IMWRITE_TIFF_COMPRESSION, 5, cv2.IMWRITE_TIFF_PREDICTOR, predictor]
    data = cv2.imencode(".tif", DEPTH_CONVERTERS[depth](create_color_image()[..., ::-1]), options)[
        1
    ].tobytes()
    assert_reads_as(data, create_color_image())


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_bit_packed_samples_are_read(bits):
    samples = (
        (create_color_image().astype(">u2") << 8)
        .astype(">u2")
        .reshape(len(create_gray_image()), -1, 1)
    )
    rows = np.packbits(np.unpackbits(samples.view("u1"), axis=2)[..., :bits].reshape(61, -1), 1)
    file = io.BytesIO(encode_tiff((rows, {})))
    with tifffile.TiffFile(file) as tiff_file:
        tag_overrides = {"ImageWidth": 143, "SamplesPerPixel": 3, "BitsPerSample": bits}
        for name, value in {**tag_overrides, "PhotometricInterpretation": 2}.items():
            tiff_file.pages[0].tags[name].overwrite(value)
    assert_reads_as(file.getvalue(), create_color_image(), tolerance=2)


@pytest.mark.parametrize("depth", ["8 bits", "16 bits", "32 bits"])
def test_white_is_zero_at_any_depth(depth):
    faint_image = create_gray_image() // 4 + 190
    assert_reads_as(
        encode_tiff((DEPTH_CONVERTERS[depth](255 - faint_image), {"photometric": "miniswhite"})),
        faint_image,
    )


def test_16_bit_cmyk_is_read():
    cmyk = np.dstack((255 - create_color_image(), 0 * create_gray_image())).astype("u2") * 257
    assert_reads_as(encode_tiff((cmyk, {"photometric": "separated"})), create_color_image())


@pytest.mark.parametrize("depth", ["8 bits", "16 bits"])
@pytest.mark.parametrize("extra", ["assocalpha", "unassalpha", "unspecified"])
def test_tiff_extra_sample_is_alpha_only_if_declared(depth, extra):
    ink = create_gray_image() if extra == "unspecified" else 0 * create_gray_image()
    samples = DEPTH_CONVERTERS[depth](np.dstack((ink, 255 - create_gray_image())))
    assert_reads_as(
        encode_tiff((samples, {"photometric": 1, "extrasamples": [extra]})), create_gray_image()
    )


@pytest.mark.parametrize(
    ("mode", "compression", "tolerance"),
    [
        *(("RGB", name, 0) for name in ("tiff_lzw", "packbits", "tiff_adobe_deflate")),
        ("RGB", "jpeg", 30),
        ("YCbCr", "jpeg", 45),
        ("CMYK", "tiff_lzw", 0),
        ("RGBA", "tiff_lzw", 0),
        ("P", "raw", 52),
    ],
)
def test_second_tiff_page_is_read_in_any_mode(mode, compression, tolerance):
    page = Image.fromarray(create_color_image()).convert(mode)
    data = encode_image(page.rotate(180), "TIFF", compression=compression, append_images=[page])
    assert np.abs(read_page(data, 1).pixels.astype(int) - create_color_image()).max() <= tolerance


def test_old_style_jpeg_tiff_with_dangling_pointers_is_read():
    jpeg, offset = encode_image(create_gray_image(), "JPEG", quality=98), 5000
    tags = {256: 143, 257: 61, 258: 8, 259: 6, 262: 1, 273: offset, 277: 1, 278: 61, 279: len(jpeg)}
    tags |= {330: 10**8, 513: offset, 514: len(jpeg), 34665: 10**8}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    header = struct.pack("<2sHIH", b"II", 42, 8, len(tags)) + entries
    assert_reads_as(header.ljust(offset, b"\0") + jpeg, create_gray_image(), tolerance=8)


def test_rotated_fax_has_swapped_dpi():
    data = encode_image(create_gray_image(), "TIFF", dpi=(204, 98), tiffinfo={TAG.Orientation: 6})
    assert read_page(data, 0).tagged_dpi == (98, 204)


def test_resolution_per_centimeter_is_converted_to_dpi():
    data = encode_tiff((create_gray_image(), {"resolution": (118.11, 118.11), "resolutionunit": 3}))
    assert read_page(data, 0).tagged_dpi == (300, 300)


PREVIEW_OPTIONS = {"subfiletype": 1}


def test_previews_are_not_pages():
    preview = create_gray_image()[::4, ::4]
    for data in (
        encode_tiff(
            (preview, PREVIEW_OPTIONS), (create_gray_image(), {}), (preview, PREVIEW_OPTIONS)
        ),
        encode_tiff((preview, PREVIEW_OPTIONS | {"subifds": 1}), (create_gray_image(), {})),
        encode_tiff((create_gray_image(), {"subifds": 1}), (preview, PREVIEW_OPTIONS)),
    ):
        assert count_pages(data) == 1
        assert_reads_as(data, create_gray_image())
    assert read_page(encode_tiff((preview, PREVIEW_OPTIONS)), 0).warnings == (
        FileWarning.TIFF_PREVIEW.create(),
    )


def create_raw_file(*tags):
    sensor = create_gray_image().astype("u2"), {"photometric": "cfa"}
    return encode_tiff(
        (create_gray_image()[::4, ::4], PREVIEW_OPTIONS | {"subifds": 1, "extratags": tags}), sensor
    )


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("depth", ["8 bits", "16 bits"])
def test_truncated_tiff_raises(depth, compression):
    data = encode_tiff(
        (
            DEPTH_CONVERTERS[depth](create_gray_image()),
            {"compression": compression, "rowsperstrip": 8},
        )
    )
    with pytest.raises(DamagedFileError):
        read_page(data[:-400], 0)


@pytest.mark.parametrize("tags", [(), ((TAG.DNGVersion, "B", 4, (1, 4, 0, 0)),)])
def test_raw_file_is_refused(tags):
    with pytest.raises(UnsupportedFormatError):
        count_pages(create_raw_file(*tags))


def build_tiff(tags, data, next_offset=0):
    """Return a TIFF of one strip of `data`, with `tags` as lists of 16-bit values."""
    tags = {TAG.StripOffsets: [8], TAG.StripByteCounts: [len(data)], **tags}
    body, entries = data + bytes(len(data) % 2), b""
    for tag, values in sorted(tags.items()):
        value = struct.pack(f"<{len(values)}H", *values)
        if len(value) > 4:
            value, body = struct.pack("<I", 8 + len(body)), body + value
        entries += struct.pack("<HHI4s", tag, 3, len(values), value)
    header = struct.pack("<2sHI", b"II", 42, 8 + len(body))
    return header + body + struct.pack("<H", len(tags)) + entries + struct.pack("<I", next_offset)


GRAY_TAGS = {
    TAG.ImageWidth: [143],
    TAG.ImageLength: [61],
    TAG.BitsPerSample: [8],
    TAG.PhotometricInterpretation: [1],
}


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize(
    ("compression", "encode"), [(1, bytes), (32773, imagecodecs.packbits_encode)]
)
def test_predictor_is_ignored_where_libtiff_ignores_it(bits, compression, encode):
    samples = DEPTH_CONVERTERS[f"{bits} bits"](create_gray_image())
    tags = {TAG.BitsPerSample: [bits], TAG.Compression: [compression], TAG.Predictor: [2]}
    assert_reads_as(build_tiff(GRAY_TAGS | tags, encode(samples.tobytes())), create_gray_image())


@pytest.mark.parametrize("entry_scale", [1, 256, 257])
def test_color_map_of_8_or_16_bits_is_read(entry_scale):
    levels = np.arange(256)
    color_map = np.concatenate((levels, levels // 2 + 100, levels // 4 + 190)) * entry_scale
    tags = {TAG.PhotometricInterpretation: [3], TAG.ColorMap: color_map.tolist()}
    data = build_tiff(GRAY_TAGS | tags, create_gray_image().tobytes())
    assert_reads_as(data, create_color_image(), tolerance=0)


@pytest.mark.parametrize("bits", [1, 2, 4])
@pytest.mark.parametrize("photometric", [0, 1])
def test_low_depth_gray_is_scaled_to_full_range(bits, photometric):
    samples = create_gray_image() >> (8 - bits)
    levels = samples.astype(int) * 255 // (2**bits - 1)
    data = encode_tiff((samples, {"bitspersample": bits, "photometric": photometric}))
    assert_reads_as(data, levels if photometric else 255 - levels, tolerance=0)


def test_thunderscan_is_read():
    samples = create_gray_image() >> 4
    tags = {TAG.BitsPerSample: [4], TAG.Compression: [32809]}
    assert_reads_as(build_tiff(GRAY_TAGS | tags, (samples | 0xC0).tobytes()), samples * 17)


@pytest.mark.parametrize("subsampling", [(1, 1), (2, 1), (2, 2), (4, 2)])
@pytest.mark.parametrize(("compression", "encode"), [(1, bytes), (5, imagecodecs.lzw_encode)])
@pytest.mark.parametrize("orientation", [1, 3])
def test_subsampled_ycbcr_is_read(subsampling, compression, encode, orientation):
    luma, (block_width, block_height) = create_gray_image()[:60, :140] // 2 + 60, subsampling
    blocks = luma.reshape(-1, block_height, 140 // block_width, block_width).swapaxes(1, 2)
    blocks = blocks.reshape(-1, block_width * block_height)
    units = np.hstack((blocks, np.full((len(blocks), 2), (110, 150), np.uint8)))
    tags = {
        TAG.ImageWidth: [140],
        TAG.ImageLength: [60],
        TAG.BitsPerSample: [8, 8, 8],
        TAG.Compression: [compression],
        TAG.PhotometricInterpretation: [6],
        TAG.Orientation: [orientation],
        TAG.SamplesPerPixel: [3],
        TAG.YCbCrSubSampling: subsampling,
    }
    # ITU-R BT.601 for Cb = 110 and Cr = 150.
    expected = luma[..., np.newaxis] + np.array([31, -10, -32])
    data = build_tiff(tags, encode(units.tobytes()))
    assert_reads_as(data, expected if orientation == 1 else expected[::-1, ::-1])


def test_resolution_without_unit_gives_aspect_but_no_dpi():
    options = {"resolution": (204, 98), "resolutionunit": 1}
    scan = read_page(encode_tiff((create_gray_image(), options)), 0)
    assert scan.tagged_dpi is None
    assert compute_pixel_aspect(scan) == pytest.approx(204 / 98)


@pytest.mark.parametrize("next_offset", [1, 100, 10**8])
def test_dangling_directory_pointer_gives_page_and_warning(next_offset):
    data = build_tiff(GRAY_TAGS, create_gray_image().tobytes(), next_offset)
    assert count_pages(data) == 1
    assert_reads_as(data, create_gray_image(), tolerance=0)
    assert read_page(data, 0).warnings == (FileWarning.TIFF_MISSING_PAGES.create(),)


def test_file_with_fewer_pages_than_it_declares_is_damaged():
    tags = GRAY_TAGS | {TAG.PageNumber: [0, 3]}
    assert read_page(build_tiff(tags, create_gray_image().tobytes()), 0).warnings == ()
    with pytest.raises(DamagedFileError):
        count_pages(build_tiff(tags, create_gray_image().tobytes(), next_offset=10**8))


def test_circular_directory_chain_is_read_once():
    data = create_gray_image().tobytes()
    assert count_pages(build_tiff(GRAY_TAGS, data, next_offset=8 + len(data) + 1)) == 1


@pytest.mark.parametrize(
    "compression",
    ["group3", "group4", "tiff_ccitt", "tiff_lzw", "tiff_adobe_deflate", "packbits", "jpeg"],
)
def test_zeroed_block_is_damage(compression):
    image = Image.fromarray(create_noisy_image())
    if compression in ("group3", "group4", "tiff_ccitt"):
        image = image.convert("1")
    data = encode_image(image, "TIFF", compression=compression)
    assert_reads_as(data, np.asarray(image.convert("L")), 40 if compression == "jpeg" else 0)
    with pytest.raises(DamagedFileError):
        read_page(zero_block(data, 1000), 0)


@pytest.mark.parametrize(("compression", "encode"), [(1, bytes), (5, imagecodecs.lzw_encode)])
def test_single_strip_without_byte_count_is_read(compression, encode):
    tags = GRAY_TAGS | {TAG.Compression: [compression], TAG.StripByteCounts: [0]}
    assert_reads_as(build_tiff(tags, encode(create_gray_image().tobytes())), create_gray_image())


def test_unknown_compression_is_unsupported():
    with pytest.raises(UnsupportedFormatError):
        read_page(build_tiff(GRAY_TAGS | {TAG.Compression: [9999]}, bytes(99)), 0)


@pytest.mark.parametrize(
    ("mode", "compression"), [("1", "group4"), ("L", "tiff_lzw"), ("RGB", "raw")]
)
def test_decoding_needs_at_most_twice_the_page_memory(mode, compression):
    data = encode_image(Image.new(mode, (3000, 3000), "white"), "TIFF", compression=compression)
    reader = PageReader(data)
    tracemalloc.start()
    pixels = reader.read_page(0).pixels
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 2.1 * pixels.nbytes
