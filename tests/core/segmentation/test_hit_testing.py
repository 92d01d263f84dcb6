import numpy as np
import pytest
from PIL import Image

from tests.helpers.synthetic_note import load_note
from workbench.core.corrections.pipeline import analyse_page
from workbench.core.io.scan import Scan
from workbench.core.segmentation.hit_testing import compute_original_box
from workbench.core.segmentation.serialization import deserialize_layout, serialize_layout
from workbench.core.utils.geometry import Box


@pytest.mark.parametrize("dpi", [200, 450])
def test_boxes_of_ink_cut_by_the_edges_lie_within_the_scan(dpi):
    image = Image.fromarray(load_note()).rotate(3, Image.BICUBIC, fillcolor=255)
    ink_box = Box.from_points(np.argwhere(np.asarray(image) < 128)[:, ::-1]).expand(-30)
    image = image.crop((ink_box.x, ink_box.y, ink_box.right, ink_box.bottom))
    image = image.resize((image.width * dpi // 300, image.height * dpi // 300), Image.LANCZOS)
    page = analyse_page(Scan(np.asarray(image), (dpi, dpi)))
    layout = deserialize_layout(serialize_layout(page.page_layout))
    boxes = [compute_original_box(layout, element) for element in (*layout.lines, *layout.words)]
    assert Box.union(boxes) == Box(0, 0, *image.size)
