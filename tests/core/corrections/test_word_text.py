"""Typed text stays attached to its word and never changes the ink, lines or words."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers.synthetic_note import analyse_clean_note
from workbench.core.corrections import correction_types, regrouping
from workbench.core.corrections.pipeline import apply_correction
from workbench.core.corrections.replay import replay_corrections
from workbench.core.corrections.word_text import apply_text_correction, create_text_correction
from workbench.core.errors import WorkbenchError
from workbench.core.segmentation.hit_testing import get_anchor_point
from workbench.core.segmentation.layout import Line, join_words


@given(st.dictionaries(st.integers(0, 10), st.sampled_from(["a", "Dear Sir,", "'\\", "في"])))
def test_set_texts_assigns_texts_and_preserves_ink(texts):
    page_layout = analyse_clean_note().page_layout
    texts |= {11: "end"}
    serialized = correction_types.to_json(
        create_text_correction(
            page_layout, {page_layout.words[index]: text for index, text in texts.items()}
        )
    )
    typed_layout, unmatched_count = apply_text_correction(
        page_layout, correction_types.from_json(serialized)
    )
    assert correction_types.is_text_only(serialized) and not unmatched_count
    assert [word.text for word in typed_layout.words] == [
        texts.get(index, "") for index in range(len(page_layout.words))
    ]
    assert all(
        new_word.ink is old_word.ink
        for new_word, old_word in zip(typed_layout.words, page_layout.words, strict=True)
    )


def test_unchanged_text_raises_no_op_error():
    page = analyse_clean_note()
    page = apply_correction(
        page, create_text_correction(page.page_layout, {page.page_layout.words[0]: " Dear "})
    )
    with pytest.raises(correction_types.NoOpCorrectionError):
        create_text_correction(page.page_layout, {page.page_layout.words[0]: "Dear"})


def test_merged_words_concatenate_texts():
    page_layout = analyse_clean_note().page_layout
    first, second, *other_words = page_layout.lines[0].words
    merged_layout = replace(page_layout, lines=(Line((join_words([first, second]), *other_words)),))
    typed_layout, unmatched_count = apply_text_correction(
        merged_layout, create_text_correction(page_layout, {second: "Sir", first: "Dear"})
    )
    assert (typed_layout.words[0].text, unmatched_count) == ("Dear Sir", 0)


def test_word_fragment_does_not_get_whole_word_text():
    page = analyse_clean_note()
    widest, second_widest = sorted(page.page_layout.words, key=lambda word: -word.box.width)[:2]
    point = get_anchor_point(page.page_layout, widest)
    split_layout = regrouping.split_word(page.page_layout, point, point)
    corrections = [
        create_text_correction(page.page_layout, texts)
        for texts in ({widest: "x", second_widest: "y"}, {widest: "z"})
    ]
    _, page_layout, stale_corrections = replay_corrections(
        page.scan, page.ink, split_layout, corrections
    )
    assert [word.text for word in page_layout.words if word.text] == ["y"]
    assert len(page_layout.words) == len(split_layout.words)
    assert [stale.is_partial for stale in stale_corrections] == [True, False] and "“z”" in str(
        stale_corrections[1]
    )


def test_from_json_rejects_text_without_word():
    with pytest.raises(WorkbenchError, match="damaged"):
        correction_types.from_json('{"kind": "SetTexts", "words": [], "texts": ["Dear"]}')
