"""Glyph sets from CSAFE pages, labelled by forced alignment of the prompt texts."""

import csv
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from tools.training.reader.glyphs import GlyphSet
from workbench.core.corrections.pipeline import analyse_page
from workbench.core.htr.charset import CHARACTERS, merge_letter_cases
from workbench.core.htr.forced_alignment import UNALIGNED, find_letter_boundaries, force_align
from workbench.core.htr.line_strips import SUPERSAMPLING, LineStrip, normalize_lines
from workbench.core.htr.network import Emissions, compute_emissions
from workbench.core.io import read_page

# CSAFE's writers copied the London Letter (after Osborn), a passage by L. Frank Baum and a saying.
PROMPTS = {
    "LND": "Our London business is good, but Vienna and Berlin are quiet. Mr. D. Lloyd has gone to "
    "Switzerland and I hope for good news. He will be there for a week at 1496 Zermott Street and "
    "then goes to Turin and Rome and will join Colonel Parry and arrive at Athens, Greece, "
    "November 27 or December 2. Letters there should be addressed King James Blvd. 3580. We expect "
    "Charles E. Fuller Tuesday. Dr. L. McQuaid and Robert Unger, Esq., left on the 'Y. X.' Express "
    "tonight.",
    "WOZ": "Within a short time she was walking briskly toward the Emerald City, her silver shoes "
    "tinkling merrily on the hard, yellow roadbed. The sun shone bright and the birds sang sweet "
    "and Dorothy did not feel nearly as bad as you might think a little girl would who had been "
    "suddenly whisked away from her own country and set down in the midst of a strange land.",
    "PHR": "The early bird may get the worm, but the second mouse gets the cheese.",
}
_MAX_PAGES_PER_WRITER = 6
# A word needs the first value as its mean letter probability. Below the second, a punctuation mark
# counts as missing and a letter is not reused in other words.
_MIN_WORD_PROBABILITY, _MIN_CHARACTER_PROBABILITY = 0.3, 0.05
# These letters differ in shape from their capitals, so they identify all-capitals writers.
_CASE_DISTINCT_LETTERS = "abdeghnrt"


@dataclass(frozen=True)
class PromptPage:
    """The line strips of one CSAFE page, with its writer and prompt text."""

    writer: str
    text: str
    strips: list[LineStrip]


def load_prompt_pages(directory: Path) -> list[PromptPage]:
    """Segment the pages of the `fit` writers, at most six per writer."""
    rows = defaultdict(list)
    with (directory / "pages.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            if row["split"] == "fit":
                rows[row["writer"]].append(row)
    return [
        PromptPage(
            writer, PROMPTS[row["prompt"]], normalize_lines(_load_lines(directory / row["file"]))
        )
        for writer, writer_rows in rows.items()
        for row in writer_rows[:: -(-len(writer_rows) // _MAX_PAGES_PER_WRITER)]
    ]


def _load_lines(path: Path) -> Sequence:
    return analyse_page(read_page(path.read_bytes(), 0)).page_layout.lines


def extract_glyph_sets(pages: Sequence[PromptPage], network: cv2.dnn.Net) -> list[GlyphSet]:
    """Return each writer's glyphs as aligned by `network`, for writers with 20 words or more."""
    glyph_sets = defaultdict(GlyphSet)
    for page in pages:
        _extract_page_glyphs(
            page,
            compute_emissions([strip.image for strip in page.strips], network),
            glyph_sets[page.writer],
        )
    return [glyph_set for glyph_set in glyph_sets.values() if len(glyph_set.words) >= 20]


def _extract_page_glyphs(page: PromptPage, lines: Sequence[Emissions], glyph_set: GlyphSet) -> None:
    log_probabilities = np.concatenate([line.log_probabilities for line in lines])
    starts = np.cumsum([0, *(len(line.log_probabilities) for line in lines)])
    labels = np.array([CHARACTERS.index(character) for character in page.text])
    frames = force_align(labels, log_probabilities, allow_skips=True)
    probability = np.exp(merge_letter_cases(log_probabilities)[frames, labels]) * (
        frames != UNALIGNED
    )
    distinct_indices = [
        index for index, character in enumerate(page.text) if character in _CASE_DISTINCT_LETTERS
    ]
    lowercase_fraction = (
        np.exp(log_probabilities[frames[distinct_indices], labels[distinct_indices]]).sum()
        / probability[distinct_indices].sum()
    )
    text = page.text if lowercase_fraction > 0.4 else page.text.upper()
    padded_frames = np.array([0, *frames, starts[-1]])
    for match in re.finditer(r"\S+", text):
        indices = [
            index
            for index in range(*match.span())
            if text[index].isalnum() or probability[index] > _MIN_CHARACTER_PROBABILITY
        ]
        first_line, last_line = (
            np.searchsorted(starts, frames[[indices[0], indices[-1]]], side="right") - 1
        )
        if first_line == last_line >= 0 and probability[indices].mean() > _MIN_WORD_PROBABILITY:
            # The adjacent spaces keep the boundaries from extending into neighbouring words.
            space_frames = padded_frames[[match.start(), match.end() + 1]].clip(
                starts[first_line], starts[first_line + 1] - 1
            )
            line_frames = np.sort([*space_frames, *frames[indices]]) - starts[first_line]
            boundaries = (
                SUPERSAMPLING * find_letter_boundaries(line_frames, lines[first_line])[1:-1]
            )
            uncertain_indices = np.flatnonzero(
                probability[indices] < _MIN_CHARACTER_PROBABILITY
            ).tolist()
            glyph_set.add_word(
                page.strips[first_line].supersampled,
                "".join(text[index] for index in indices),
                boundaries,
                uncertain_indices,
            )
