"""Notes assembled from rescaled and rotated words of the demo pages."""

import cv2
import numpy as np
from PIL import Image

from tests.helpers.demo_scans import load_demo_image
from tests.helpers.synthetic_note import analyse_pixels


def cut_words(page_name, word_count):
    """Return `word_count` long words of a demo page, in reverse order and slightly transformed."""
    pixels = np.array(load_demo_image(page_name))
    layout = analyse_pixels(pixels).page_layout
    words = sorted(layout.words, key=lambda word: -word.area)[:word_count]
    tiles = []
    for index, word in enumerate(sorted(words, key=layout.words.index, reverse=True)):
        crop = pixels[layout.transform.to_original_box(word.box).slices]
        crop = np.pad(crop, 30, constant_values=int(np.median(pixels)))
        centre = (crop.shape[1] / 2, crop.shape[0] / 2)
        matrix = cv2.getRotationMatrix2D(centre, 4 * (-1) ** index, 0.85 + 0.05 * (index % 4))
        tiles.append(
            cv2.warpAffine(crop, matrix, crop.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
        )
    return tiles


def save_pasted_note(path, tiles, genuine_page_name=None):
    """Save `tiles` as JPEG in lines of five, below the demo page `genuine_page_name` if given."""
    top = load_demo_image(genuine_page_name) if genuine_page_name else Image.new("L", (0, 0))
    size = (max(top.width, 2200), top.height + 170 * -(-len(tiles) // 5) + 120)
    note = Image.new("L", size, int(np.median(tiles[0][0])))
    note.paste(top)
    for row, start in enumerate(range(0, len(tiles), 5)):
        x = 60
        for tile in tiles[start : start + 5]:
            note.paste(Image.fromarray(tile), (x, top.height + 140 + 170 * row - len(tile) // 2))
            x += tile.shape[1]
    note.save(path, quality=60, dpi=(300, 300))
    return path
