import cv2
import numpy as np
import pytest
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from tools.training.train_degradation import create_page_layout
from workbench.core.embedding.augmentation import Augmentation
from workbench.core.messages.withhold_reasons import WithholdReason
from workbench.core.quality.font_detection import (
    MIN_HANDWRITING_VARIATION,
    compute_letter_variation,
)

TEXT = "Leave the money under the bench\nat the end of the garden and tell\nnobody that we have met"


def render_font_page(font_size):
    """Render `TEXT` as ink, bypassing ink detection as a convincing handwriting font would."""
    page = Image.new("L", (20 * font_size, 7 * font_size))
    font = ImageFont.truetype(font_manager.findfont("DejaVu Sans:oblique"), font_size)
    ImageDraw.Draw(page).multiline_text((font_size, font_size), TEXT, 255, font, spacing=font_size)
    return create_page_layout(np.array(page.rotate(0.7, Image.Resampling.BILINEAR)) > 127)


@pytest.mark.parametrize("font_size", [50, 90])
def test_font_is_detected_at_any_size(font_size):
    assert compute_letter_variation([render_font_page(font_size)]) < MIN_HANDWRITING_VARIATION


def test_font_is_detected_in_a_fax():
    page = render_font_page(70)
    faxed = create_page_layout(Augmentation(is_faxed=True).apply(page.ink))
    assert compute_letter_variation([faxed]) < MIN_HANDWRITING_VARIATION


def test_smoothly_warped_font_is_detected():
    ink = np.pad(render_font_page(70).ink, 20)
    y, x = np.indices(ink.shape, np.float32)
    warped = cv2.remap(ink * np.float32(1), x + 3 * np.sin(y / 29), y + 3 * np.sin(x / 37), 1) > 0.5
    assert compute_letter_variation([create_page_layout(warped)]) < MIN_HANDWRITING_VARIATION


@pytest.mark.parametrize("writer", "abcdef")
def test_varying_letters_are_not_detected_as_font(load_demo_layout, writer):
    assert (
        compute_letter_variation([load_demo_layout(f"writer-{writer}-1")])
        > MIN_HANDWRITING_VARIATION
    )


def test_lr_is_withheld_for_two_pages_in_one_font(method, create_demo_sample):
    likelihood_ratio = method.compare(
        [create_demo_sample(render_font_page(60))],
        [create_demo_sample(render_font_page(70), "known")],
    ).ratio
    assert likelihood_ratio.reason_code == WithholdReason.FONT
