"""Simulated conditions that pages by different writers can share: paper, form, copier, camera.

Each condition takes a greyscale page at 300 dpi and a random generator, and returns a scan. Printed
content is identical for every page; only the noise is resampled.
"""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from workbench.core.io.scan import Scan
from workbench.core.utils.arrays import Array, Pixels
from workbench.core.utils.resources import get_resource_path

Random = np.random.Generator
Condition = Callable[[Pixels, Random], Scan]

_FORM_TEXT = (
    "The hirer agrees to bring back each item clean and dry by the day that is shown below,",
    "and to pay for whatever is lost or broken. No part of the deposit earns any interest.",
    "Please write clearly, keep the yellow copy, and quote its number in every enquiry.",
)


def soften_binary_page(page: Pixels) -> Pixels:
    """Give a binary page the soft edges and grey ink of a real scan; return others unchanged."""
    return (
        _to_uint8(70 + _blur_image(page, 0.8) * (180 / 255)) if len(np.unique(page)) <= 2 else page
    )


def _to_uint8(values: Array) -> Pixels:
    return values.clip(0, 255).astype(np.uint8)


def _blur_image(page: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(page.astype(np.float32), (0, 0), sigma)


def _generate_noise(shape: tuple[int, ...], rng: Random, grain_px: float = 1) -> Array:
    """Return noise of about unit standard deviation, correlated over `grain_px` pixels."""
    coarse = rng.standard_normal([int(side / grain_px) + 1 for side in shape], np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def _compute_darkness(page: Pixels) -> Array:
    """Return the darkness per pixel: 0 for paper, 1 for the centre of a typical stroke."""
    background = float(np.median(page[::4, ::4]))
    darkness = background - page.astype(np.float32)
    return darkness / np.percentile(darkness[darkness > 30], 80)


def _create_scan(page: Array, dpi: float | None = 300) -> Scan:
    return Scan(_to_uint8(page), (dpi, dpi) if dpi else None)


def _resample_page(page: Array, dpi_x: float, dpi_y: float | None = None) -> Array:
    scales = {"fx": dpi_x / 300, "fy": (dpi_y or dpi_x) / 300}
    return cv2.resize(page, None, interpolation=cv2.INTER_AREA, **scales)


def _compress_jpeg(page: Array, quality: int) -> Pixels:
    encoded = cv2.imencode(".jpg", _to_uint8(page), (cv2.IMWRITE_JPEG_QUALITY, quality))[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE), np.uint8)


def _render_text(width: int, lines: tuple[str, ...], size: int, font: str) -> Pixels:
    """Render `lines` in black on white, in an image whose height fits the text."""
    image = Image.new("L", (width, int(1.5 * size * (len(lines) + 1))), 255)
    face = ImageFont.truetype(font_manager.findfont(font), size)
    ImageDraw.Draw(image).multiline_text((40, size), "\n".join(lines), 30, face, spacing=size // 2)
    return np.array(image)


def _overprint_pattern(page: Pixels, pattern: Array, darkness: float) -> Scan:
    """Overprint `page` with `pattern` (values 0 to 1), tiled to the page size."""
    repeats = [
        -(-side // tile_side) for side, tile_side in zip(page.shape, pattern.shape, strict=True)
    ]
    tiled = np.tile(pattern, repeats)[: page.shape[0], : page.shape[1]]
    return _create_scan(page * (1 - darkness * _blur_image(tiled, 0.7)))


def _prepend_header(page: Pixels, header: Pixels) -> Scan:
    return _create_scan(np.vstack([header * (np.median(page[::4, ::4]) / 255), page]))


def simulate_graph_paper(page: Pixels, rng: Random) -> Scan:
    return _overprint_pattern(page, np.pad(np.zeros((57, 57)), (0, 2), constant_values=1), 0.4)


def simulate_printed_form(page: Pixels, rng: Random) -> Scan:
    ruled = _overprint_pattern(
        page, np.pad(np.zeros((117, 1)), ((0, 3), (0, 0)), constant_values=1), 0.8
    )
    return _prepend_header(
        ruled.pixels, _render_text(page.shape[1], _FORM_TEXT * 3, 40, "DejaVu Serif:italic")
    )


def simulate_stamp(page: Pixels, rng: Random) -> Scan:
    stamp = 255 - _render_text(620, ("RECEIVED 12 MAY", "Accounts office"), 56, "DejaVu Sans:bold")
    cv2.rectangle(stamp, (15, 25), (605, 230), 225, 6)
    rotation = cv2.getRotationMatrix2D((310, 0), 12, 1) + np.array([[0, 0, 300], [0, 0, 220]])
    marks = cv2.warpAffine(stamp, rotation, (1300, 900)) / 225
    return _overprint_pattern(page, marks * (_generate_noise(marks.shape, rng, 4) > -1), 0.55)


def simulate_security_pattern(page: Pixels, rng: Random) -> Scan:
    angles = np.linspace(0, 2 * np.pi, 4000)
    curve = (150 * np.exp(1j * angles) + 70 * np.exp(19j * angles) + 240 + 240j).astype(
        np.complex64
    )
    marks = np.zeros((480, 480), np.uint8)
    cv2.polylines(marks, [curve.view(np.float32).reshape(-1, 2).astype(np.int32)], True, 1, 2)
    return _overprint_pattern(page, marks, 0.3)


def simulate_music_paper(page: Pixels, rng: Random) -> Scan:
    rows = np.arange(230)[:, None]
    return _overprint_pattern(page, (rows % 22 < 2) & (rows < 100), 0.5)


def simulate_facsimile_heading(page: Pixels, rng: Random) -> Scan:
    """Add a printed letterhead in a typeface that imitates handwriting."""
    demo = np.array(Image.open(get_resource_path("demo") / "synthetic-writer-b-1.png").convert("L"))
    header = np.pad(demo, ((0, 0), (0, page.shape[1])), "maximum")[
        : len(page) // 3, : page.shape[1]
    ]
    return _prepend_header(page, header)


def simulate_show_through(page: Pixels, rng: Random) -> Scan:
    reverse_side = (
        1 - _render_text(page.shape[1], _FORM_TEXT * 2, 46, "DejaVu Serif:bold")[:, ::-1] / 255
    )
    return _overprint_pattern(page, _blur_image(reverse_side, 1.5), 0.22)


def simulate_crumpling(page: Pixels, rng: Random) -> Scan:
    folds = np.abs(_generate_noise(page.shape, rng, 170))
    y, x = np.indices(page.shape, np.float32)
    warped = cv2.remap(page, x + 3 * folds, y + 5 * folds, cv2.INTER_LINEAR, None, 1)
    return _create_scan(warped * (0.85 + 7 * np.gradient(folds, axis=1) - 0.2 * (folds < 0.012)))


def simulate_highlighter(page: Pixels, rng: Random) -> Scan:
    strokes = np.zeros((260, 1100))
    strokes[70:135, 100:800] = 1
    return _overprint_pattern(page, strokes, 0.3)


def simulate_toner_specks(page: Pixels, rng: Random) -> Scan:
    return _overprint_pattern(page, _generate_noise(page.shape, rng, 3) > 2.7, 0.9)


def simulate_table_photograph(page: Pixels, rng: Random) -> Scan:
    sheet = np.pad(page, 100, constant_values=np.median(page[::4, ::4]))
    shape = sheet.shape[0] + 400, sheet.shape[1] + 400
    grain = cv2.resize(_generate_noise((shape[0], 60), np.random.default_rng(0), 5), shape[::-1])
    table = 105 + 22 * grain
    table[200:-200, 200:-200] = sheet
    illuminated = table * np.linspace(0.95, 0.6, shape[1], dtype=np.float32)
    photograph = _resample_page(_blur_image(illuminated, 1), 220)
    return _create_scan(
        _compress_jpeg(photograph + 3 * _generate_noise(photograph.shape, rng), 85), None
    )


def simulate_screen_photograph(page: Pixels, rng: Random) -> Scan:
    """Simulate a photograph of a monitor, with moiré."""
    displayed = cv2.resize(
        _resample_page(page, 170), page.shape[::-1], interpolation=cv2.INTER_NEAREST
    )
    y, x = np.ogrid[: page.shape[0], : page.shape[1]]
    moire = 0.88 + 0.05 * np.sin(x / 5 + y / 23) + 0.04 * np.sin(y / 1.1)
    return _create_scan(_compress_jpeg(_blur_image(displayed, 0.8) * moire, 85), None)


def simulate_office_scan(page: Pixels, rng: Random) -> Scan:
    return _create_scan(_compress_jpeg(_resample_page(page, 150), 60), 150)


def simulate_scanner_app(page: Pixels, rng: Random) -> Scan:
    """Simulate a phone's document mode, which sharpens and whitens the image."""
    blurred = _resample_page(_blur_image(_compute_darkness(page), 1.2), 200)
    return _create_scan(
        _compress_jpeg(290 - 330 * (2.2 * blurred - 1.2 * _blur_image(blurred, 2)), 75), None
    )


def simulate_photocopy(page: Pixels, rng: Random, threshold: float, generation_count: int) -> Scan:
    """Simulate repeated photocopying; a low `threshold` thickens strokes, a high one erodes."""
    ink = _compute_darkness(page)
    for _ in range(generation_count):
        ink = _blur_image(ink, 1.1) + 0.07 * _generate_noise(page.shape, rng, 2) > threshold
    return _create_scan(255 * ~ink)


def simulate_carbon_copy(page: Pixels, rng: Random) -> Scan:
    return _create_scan(
        235
        - 130
        * _blur_image(_compute_darkness(page), 1.3)
        * (1 + 0.3 * _generate_noise(page.shape, rng, 2))
    )


def simulate_defocus(page: Pixels, rng: Random) -> Scan:
    return _create_scan(_blur_image(page, 2.2) + 2 * _generate_noise(page.shape, rng))


def simulate_motion_blur(page: Pixels, rng: Random) -> Scan:
    return _create_scan(
        cv2.filter2D(page, -1, np.eye(7) / 7) + 2 * _generate_noise(page.shape, rng)
    )


def simulate_fax(page: Pixels, rng: Random, dpi_y: int, threshold: float) -> Scan:
    ink = _resample_page(_compute_darkness(page), 204, dpi_y)
    return Scan(
        _to_uint8(255 * (ink + 0.06 * _generate_noise(ink.shape, rng) < threshold)), (204, dpi_y)
    )


def simulate_halftone(page: Pixels, rng: Random) -> Scan:
    y, x = np.ogrid[: page.shape[0], : page.shape[1]]
    screen = 0.5 + 0.25 * (np.cos((x + y) * np.pi / 3) + np.cos((x - y) * np.pi / 3))
    return _create_scan(255 * (0.7 * _blur_image(_compute_darkness(page), 0.8) < screen + 0.04))


def simulate_dithering(page: Pixels, rng: Random) -> Scan:
    grey = _to_uint8(262 - 170 * _compute_darkness(page))
    return _create_scan(255 * np.array(Image.fromarray(grey).convert("1")))


def simulate_upsampling(page: Pixels, rng: Random, dpi: int = 96) -> Scan:
    """Simulate a page that was downsampled to `dpi`, then upsampled and tagged as 300 dpi."""
    return _create_scan(
        cv2.resize(_resample_page(page, dpi), page.shape[::-1], interpolation=cv2.INTER_CUBIC)
    )


def simulate_heavy_jpeg(page: Pixels, rng: Random) -> Scan:
    return _create_scan(_compress_jpeg(_resample_page(page, 150), 8), 150)


CONDITIONS: dict[str, Condition] = {
    "graph paper": simulate_graph_paper,
    "printed form": simulate_printed_form,
    "stamped": simulate_stamp,
    "security pattern": simulate_security_pattern,
    "music paper": simulate_music_paper,
    "facsimile heading": simulate_facsimile_heading,
    "show-through": simulate_show_through,
    "crumpled": simulate_crumpling,
    "highlighted": simulate_highlighter,
    "toner specks": simulate_toner_specks,
    "on a table": simulate_table_photograph,
    "screen photograph": simulate_screen_photograph,
    "office scan": simulate_office_scan,
    "scanner app": simulate_scanner_app,
    "dark photocopy": partial(simulate_photocopy, threshold=0.3, generation_count=2),
    "pale photocopy": partial(simulate_photocopy, threshold=0.6, generation_count=1),
    "carbon copy": simulate_carbon_copy,
    "out of focus": simulate_defocus,
    "shaken": simulate_motion_blur,
    "fine fax": partial(simulate_fax, dpi_y=196, threshold=0.4),
    "poor fax": partial(simulate_fax, dpi_y=98, threshold=0.5),
    "halftone": simulate_halftone,
    "dithered": simulate_dithering,
    "96 dpi enlarged": simulate_upsampling,
    "heavy JPEG": simulate_heavy_jpeg,
}
HELD_OUT_CONDITIONS = (
    *("music paper", "facsimile heading", "crumpled", "highlighted", "screen photograph"),
    *("carbon copy", "shaken", "halftone"),
)
"""Conditions that the ink detection network was not trained on."""
