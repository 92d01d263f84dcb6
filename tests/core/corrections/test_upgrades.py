"""Stored corrections remain valid when the automatic analysis changes."""

from dataclasses import replace

import numpy as np
import pytest

from tests.helpers.synthetic_note import analyse_clean_note, analyse_pixels, load_note
from workbench.core.corrections import correction_types, page_geometry, pipeline
from workbench.core.corrections.pipeline import analyse_page, apply_correction
from workbench.core.corrections.replay import replay_corrections
from workbench.core.imaging.pixel_classes import PixelClass
from workbench.core.messages.page_warnings import PageWarning
from workbench.core.segmentation.hit_testing import find_word_at, get_anchor_point
from workbench.core.segmentation.layout import Line, join_words

TEXT = "Dear neighbour, the parcel for number"


def get_word(line_index, word_index):
    return analyse_clean_note().page_layout.lines[line_index].words[word_index]


def get_word_point(line_index, word_index):
    return get_anchor_point(analyse_clean_note().page_layout, get_word(line_index, word_index))


def apply_and_round_trip(*corrections):
    """Return the corrected page, and its corrections after a JSON round trip."""
    page = analyse_clean_note()
    for correction in corrections:
        page = apply_correction(page, correction)
    return page, [
        correction_types.from_json(correction_types.to_json(correction))
        for correction in page.corrections
    ]


def merge_word_pairs(lines):
    pairs = (zip(line.words[::2], line.words[1::2], strict=True) for line in lines)
    return [Line(tuple(map(join_words, row))) for row in pairs]


def split_words_in_half(lines):
    def split_word(word):
        is_left = np.arange(word.box.width) < word.box.width // 2
        return word.crop_to_mask(word.ink & is_left), word.crop_to_mask(word.ink & ~is_left)

    return [Line(tuple(half for word in line.words for half in split_word(word))) for line in lines]


def merge_all_lines(lines):
    return [
        Line(
            tuple(
                sorted((word for line in lines for word in line.words), key=lambda word: word.box.x)
            )
        )
    ]


def split_lines_in_half(lines):
    return [Line(words) for line in lines for words in (line.words[:3], line.words[3:])]


@pytest.fixture
def replay_with_layout(monkeypatch):
    """Return a function that replays corrections on a different segmentation of the same ink."""

    def replay(regroup, corrections):
        lines = tuple(regroup(analyse_clean_note().page_layout.lines))
        monkeypatch.setattr(pipeline, "find_block_lines", lambda *_: lines)
        return analyse_page(analyse_clean_note().scan, corrections)

    return replay


@pytest.mark.parametrize(
    "regroup", [merge_word_pairs, split_words_in_half, merge_all_lines, split_lines_in_half]
)
def test_deletions_and_texts_survive_resegmentation(replay_with_layout, regroup):
    original_page, stored_corrections = apply_and_round_trip(
        correction_types.SetLineText(get_word_point(0, 0), TEXT),
        correction_types.SetWordText(get_word_point(1, 1), "Tuesday"),
        correction_types.DeleteWords((get_word_point(1, 3),)),
        correction_types.DeleteLines((get_word_point(2, 0),)),
    )
    replayed_page = replay_with_layout(regroup, stored_corrections)
    assert not replayed_page.stale_corrections
    assert (
        replayed_page.ink.handwriting_mask != original_page.ink.handwriting_mask
    ).sum() < 0.002 * replayed_page.page_layout.ink.sum()
    assert [
        find_word_at(replayed_page.page_layout, get_word_point(0, index)).text for index in range(6)
    ] == TEXT.split()
    typed_word = find_word_at(replayed_page.page_layout, get_word_point(1, 1))
    assert (typed_word.text, typed_word.box) == ("Tuesday", get_word(1, 1).box)


def test_legacy_word_texts_survive_word_merge(replay_with_layout):
    legacy_corrections = [
        correction_types.SetWordText(get_word_point(0, 0), "Dear"),
        correction_types.SetWordText(get_word_point(0, 1), "neighbour"),
    ]
    first, second, *_ = (
        replay_with_layout(merge_word_pairs, legacy_corrections).page_layout.lines[0].words
    )
    assert (first.text, second.text, first.box) == ("Dear", "neighbour", get_word(0, 0).box)


@pytest.mark.parametrize("regroup", [merge_word_pairs, split_words_in_half])
def test_legacy_word_deletion_is_resolved_by_centroid(replay_with_layout, regroup):
    original_page, _ = apply_and_round_trip(
        correction_types.DeleteWords((get_word_point(0, 1), get_word_point(1, 2)))
    )
    replayed_page = replay_with_layout(
        regroup, [correction_types.DeleteWords((get_word_point(0, 1), get_word_point(1, 2)))]
    )
    assert (
        np.array_equal(replayed_page.ink.handwriting_mask, original_page.ink.handwriting_mask)
        and not replayed_page.stale_corrections
    )


@pytest.mark.parametrize(
    "create_correction",
    [
        lambda point: correction_types.DeleteWords((point,)),
        lambda point: correction_types.SetWordText(point, "neighbour"),
    ],
)
def test_legacy_anchor_of_slightly_different_word_is_reported(create_correction):
    page, word = analyse_clean_note(), get_word(0, 1)
    # The earlier release's word lacked the last 12 columns of ink.
    legacy_word = word.crop_to_mask(word.ink & (np.arange(word.box.width) < word.box.width - 12))
    correction = create_correction(get_anchor_point(page.page_layout, legacy_word))
    *_, stale_corrections = replay_corrections(page.scan, page.ink, page.page_layout, [correction])
    assert [stale.is_partial for stale in stale_corrections] == [True]


def test_legacy_line_anchor_merges_split_line(replay_with_layout):
    first_anchor, _, last_anchor = (
        get_anchor_point(analyse_clean_note().page_layout, line)
        for line in analyse_clean_note().page_layout.lines
    )
    legacy_corrections = [
        correction_types.SetLineText(first_anchor, TEXT),
        correction_types.DeleteLines((last_anchor,)),
    ]
    lines = replay_with_layout(split_lines_in_half, legacy_corrections).page_layout.lines
    assert [len(line.words) for line in lines] == [6, 3, 3]
    assert [word.text for word in lines[0].words] == TEXT.split()


def test_legacy_manual_line_split_is_preserved():
    gap = (get_word(1, 2).box.right + get_word(1, 3).box.x) / 2, get_word_point(1, 2)[1]
    page = analyse_page(
        analyse_clean_note().scan,
        [
            correction_types.SplitLine(gap, gap),
            correction_types.DeleteLines((get_word_point(1, 1),)),
        ],
    )
    assert [len(line.words) for line in page.page_layout.lines] == [6, 3, 6]


def test_legacy_deletion_of_excluded_mark_keeps_adjacent_word():
    page, (x, y) = (
        analyse_clean_note(),
        (get_word(1, 2).box.right + 8, int(get_word(1, 2).centroid[1])),
    )
    pixel_classes = page.ink.pixel_classes.copy()
    pixel_classes[y - 2 : y + 3, x - 2 : x + 3] = PixelClass.MARK
    legacy_correction = correction_types.DeleteWords(
        (tuple(page.ink.transform.to_original((x, y))),)
    )
    _, page_layout, stale_corrections = replay_corrections(
        page.scan,
        replace(page.ink, pixel_classes=pixel_classes),
        page.page_layout,
        [legacy_correction],
    )
    assert page_layout.words == page.page_layout.words and len(stale_corrections) == 1


def test_correction_with_missing_ink_is_reported_stale_and_others_apply():
    _, stored_corrections = apply_and_round_trip(
        correction_types.SetLineText(get_word_point(0, 0), TEXT),
        correction_types.SetWordText(get_word_point(1, 1), "Tuesday"),
        correction_types.Exclude(get_word(2, 1).box.expand(4).corners),
    )
    pixels = load_note()
    for erased_word in (get_word(0, 3), get_word(1, 1), get_word(2, 1)):
        pixels[erased_word.box.expand(3).slices] = np.median(pixels)
    page = analyse_page(analyse_pixels(pixels).scan, stored_corrections)
    assert [word.text for word in page.page_layout.lines[0].words] == TEXT.replace(
        "parcel", ""
    ).split()
    assert [stale.index for stale in page.stale_corrections] == [0, 1]
    assert (
        "Correction 2 (Typed a word's text: “Tuesday”) no longer applies"
        in page.ink.warnings[1].text
    )


def patch_orientation_error(monkeypatch, degrees, *, is_confident=True):
    """Patch preprocessing to add `degrees` to the automatic orientation."""
    original_preprocess = page_geometry.preprocess_page

    def preprocess_with_error(scan, settings):
        preprocessed = original_preprocess(
            scan, replace(settings, degrees=(settings.degrees + degrees) % 360)
        )
        return replace(preprocessed, is_orientation_confident=is_confident)

    monkeypatch.setattr(page_geometry, "preprocess_page", preprocess_with_error)


@pytest.mark.parametrize("degrees", [180, 90, 2])
def test_stored_orientation_overrides_automatic_orientation(monkeypatch, degrees):
    original_page, stored_corrections = apply_and_round_trip(
        correction_types.Rotate(90), correction_types.SetResolution(280)
    )
    patch_orientation_error(monkeypatch, degrees)
    replayed_page = analyse_page(original_page.scan, stored_corrections)
    assert np.allclose(
        replayed_page.ink.transform.matrix, original_page.ink.transform.matrix, atol=0.01
    )
    rotated_page = apply_correction(replayed_page, correction_types.Rotate(-90))
    assert rotated_page.corrections[-1].turn % 360 == pytest.approx(0, abs=0.01)
    assert np.array_equal(
        analyse_page(original_page.scan, rotated_page.corrections).ink.pixel_classes,
        rotated_page.ink.pixel_classes,
    )


def test_legacy_rotation_warns_when_applied_or_dropped(monkeypatch):
    upright_matrix = analyse_clean_note().ink.transform.matrix
    page = analyse_page(analyse_clean_note().scan, [correction_types.Rotate(180)])
    assert (
        np.allclose(page.ink.transform.matrix, upright_matrix)
        and page.ink.warnings[0].code == PageWarning.STALE_CORRECTION
    )
    patch_orientation_error(monkeypatch, 180, is_confident=False)
    page = analyse_page(analyse_clean_note().scan, [correction_types.Rotate(180)])
    assert (
        np.allclose(page.ink.transform.matrix, upright_matrix)
        and page.ink.warnings[0].code == PageWarning.LEGACY_ROTATION
    )


def test_serialized_correction_names_are_stable():
    assert " ".join(correction_types.CORRECTION_TYPES) == (
        "Rotate Straighten SetResolution MarkLength SetThreshold KeepColour DropColour "
        "SeparateInks Include "
        "Exclude Erase Restore SplitWord SplitLine MergeWords MergeLines AddWord AddLine "
        "SetDirection "
        "DeleteWords DeleteLines ResizeWord ResizeLine MoveWord SetWordText SetLineText SetTexts"
    )
