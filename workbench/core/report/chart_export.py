"""Export one chart as a PDF at a paper or poster size, or as a lossless image."""

import io
import json
from collections.abc import Mapping

from PIL import Image

from workbench.core.case.cache.page_images import encode_png
from workbench.core.case.case import Case
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.casework.case_details import get_details
from workbench.core.errors import WorkbenchError
from workbench.core.examination.charts import Chart
from workbench.core.examination.charts.composition import ChartComposer
from workbench.core.examination.charts.figure import ChartFigure
from workbench.core.plots.chart_packing import SHEET_WIDTH_MM
from workbench.core.plots.charts import stack_images
from workbench.core.plots.text_rendering import TextSpec, compile_pdf_a, render_texts
from workbench.core.report.document_model import PaperSize, escape_unprintable
from workbench.core.report.observation_numbers import format_key_entry, number_observations
from workbench.core.report.writers.pdf import extract_pictures
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.utils.resources import get_resource_path

PAPER_SIZES_MM: dict[str, tuple[float, float]] = {
    **{paper.value: paper.size_mm for paper in PaperSize},
    "A3": (297, 420),
    "Tabloid": (279.4, 431.8),
    "A2": (420, 594),
    "A1": (594, 841),
    "A0": (841, 1189),
    "24 × 36 in": (609.6, 914.4),
    "36 × 48 in": (914.4, 1219.2),
}
# The smallest page that holds a sheet: the width of A4 and the height of Letter.
_BASE_PAGE_MM = 210, 279.4
_IMAGE_FORMATS = {".png": "png", ".tif": "tiff", ".tiff": "tiff"}
_TITLE_FONT_MM, _TEXT_FONT_MM, _IMAGE_MARGIN_MM = 6, 3.2, 4


def export_chart(
    case: Case,
    snapshot: CaseSnapshot,
    chart: Chart,
    suffix: str,
    paper: str = PaperSize.A4,
    progress: ProgressCallback = ignore_progress,
) -> bytes:
    """Encode `chart` in the format of the file `suffix`. A PDF has the size `paper`."""
    is_pdf = suffix.lower() == ".pdf"
    if not is_pdf and suffix.lower() not in _IMAGE_FORMATS:
        raise WorkbenchError(
            "A chart is saved without loss, so its name must end in .pdf, .png or .tif."
        )
    numbers = number_observations(snapshot)
    composer = ChartComposer(_compute_print_scale(paper) if is_pdf else 1)
    if not (figure := composer.compose(case, snapshot, chart, numbers, progress)):
        raise WorkbenchError("The chart has no crops yet.")
    key = {
        number: format_key_entry(snapshot, observation, number)
        for observation, number in numbers.items()
    }
    if is_pdf:
        case_name = get_details(snapshot).number or case.path.stem
        return _encode_pdf(figure, key, paper, f"Case {case_name}", progress)
    return _encode_image(figure, key, _IMAGE_FORMATS[suffix.lower()])


def _compute_print_scale(paper: str) -> float:
    """Return the size of a sheet on `paper`, relative to its size on A4."""
    width, height = PAPER_SIZES_MM[paper]
    return min(width / _BASE_PAGE_MM[0], height / _BASE_PAGE_MM[1])


def _encode_pdf(
    figure: ChartFigure, key: Mapping[int, str], paper: str, footer: str, progress: ProgressCallback
) -> bytes:
    (width, height), scale, sheets = PAPER_SIZES_MM[paper], _compute_print_scale(paper), []
    for index, sheet in enumerate(figure.sheets):
        progress(index, len(figure.sheets))
        pixels = figure.render_sheet(sheet)
        sheets.append(
            {
                "png": encode_png(pixels),
                "width_mm": sheet.width,
                "height_mm": sheet.width * pixels.shape[0] / pixels.shape[1],
                "key": [escape_unprintable(key[number]) for number in figure.list_numbers(sheet)],
            }
        )
    caption = figure.format_caption(scale, paper)
    texts = {"title": figure.chart.title, "caption": caption, "footer": footer}
    files = {"main.typ": get_resource_path("chart.typ").read_bytes()}
    data = {
        **{name: escape_unprintable(text) for name, text in texts.items()},
        "width": width,
        "height": height,
        "scale": scale,
        "sheet_width": SHEET_WIDTH_MM,
        "sheets": extract_pictures(sheets, files),
    }
    return compile_pdf_a(files | {"chart.json": json.dumps(data).encode()})


def _encode_image(figure: ChartFigure, key: Mapping[int, str], image_format: str) -> bytes:
    """Encode all sheets as one image, with a life-size dpi tag if the scale is known."""
    title_size, text_size, margin, width = (
        round(length * figure.pixels_per_mm)
        for length in (_TITLE_FONT_MM, _TEXT_FONT_MM, _IMAGE_MARGIN_MM, SHEET_WIDTH_MM)
    )
    lines = [*(key[number] for number in figure.list_numbers()), figure.caption]
    title = TextSpec(figure.chart.title, title_size, width, bold=True)
    caption = TextSpec("\n".join(lines), text_size, width)
    texts, buffer = render_texts([title, caption]), io.BytesIO()
    images = [texts[title], *map(figure.render_sheet, figure.sheets), texts[caption]]
    dpi = round(figure.pixels_per_mm * figure.magnification * 25.4)
    save_options = {"dpi": (dpi, dpi)} if figure.is_to_scale else {}
    Image.fromarray(stack_images(images, margin)).save(
        buffer, image_format, compression="tiff_lzw", **save_options
    )
    return buffer.getvalue()
