"""Filled copies of a synthetic form."""

from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from tests.helpers.demo_scans import load_demo_image

_FONT_PATH = font_manager.findfont("DejaVu Sans")
ORDER_FORM = (
    "Please complete this order form in ink, and return it to the office",
    ("Name", "Address", "Remarks"),
    "Goods remain our property until they have been paid for in full",
)
OTHER_FORM = (
    "Application for membership of the lending library (page one)",
    ("Name", "Occupation", "Referee"),
    "Books may be borrowed for three weeks, and renewed twice",
)


def write_form(path, form=ORDER_FORM, page="writer-b-1", *, entry_width=700, angle=0, shift=(0, 0)):
    """Write `form` with a line of the demo `page` beside each label, as scanned askew."""
    heading, labels, footer = form
    image, font = Image.new("L", (1600, 950), 250), ImageFont.truetype(_FONT_PATH, 38)
    draw, writing = ImageDraw.Draw(image), load_demo_image(page)
    draw.text((80, 70), heading, 30, font)
    draw.text((80, 840), footer, 30, font)
    for index, label in enumerate(labels):
        baseline, source_baseline = 290 + 210 * index, 202 + 142 * index
        draw.text((80, baseline), label, 30, font, "ls")
        box = (100, source_baseline - 90, 100 + entry_width, source_baseline + 45)
        image.paste(writing.crop(box), (420, baseline - 90))
    image = image.rotate(angle, Image.Resampling.BICUBIC, translate=shift, fillcolor=250)
    image.save(path, dpi=(300, 300))
    return path
