import io
from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest
from PIL import Image

from tests.helpers.examination import get_page_layout, get_sample, transcribe_words
from tests.helpers.transcripts import QUESTIONED_LETTER_TEXT
from workbench.core.case import blind_mode, edits, undo
from workbench.core.case.cache import text_cache
from workbench.core.case.visibility import HiddenError
from workbench.core.errors import WorkbenchError
from workbench.core.examination import charts, crops
from workbench.core.examination.alphabet import alphabet_sheet, alphabets, letter_overrides
from workbench.core.examination.alphabet.alphabet_sheet import AlphabetSheet
from workbench.core.examination.alphabet.alphabets import Alphabet, LetterEntry
from workbench.core.examination.crops import Crop
from workbench.core.examination.search import text_search
from workbench.core.htr import recognizer
from workbench.core.htr.resegmentation import resegment_words
from workbench.core.plots.marks import HIGHLIGHT_COLOUR
from workbench.core.report import chart_export
from workbench.core.segmentation.layout import Line
from workbench.core.vocabulary import Kind, Role


def get_sources(case, *names):
    sources_by_name = {
        source.name: source for source in alphabets.list_alphabet_sources(case.get_snapshot())
    }
    return [sources_by_name[name] for name in names]


def build_sheet(case, *names, **options):
    return AlphabetSheet.from_sources(
        case, case.get_snapshot(), get_sources(case, *names), **options
    )


def find_occurrences(case, text, group_label="Q1"):
    groups = text_search.search_by_text(case, case.get_snapshot(), text).groups
    return [
        occurrence
        for group in groups
        if group.label == group_label
        for occurrence in group.occurrences
    ]


def test_text_search_finds_letter_bigram_word_and_phrase(recognized_case):
    for text in ("g", "th"):
        expected_count = QUESTIONED_LETTER_TEXT.count(text)
        assert (
            0.7 * expected_count
            <= len(occurrences := find_occurrences(recognized_case, text))
            <= expected_count + 2
        )
        assert all(
            occurrence.text == text and occurrence.crop.letters for occurrence in occurrences
        )
    assert {occurrence.text for occurrence in find_occurrences(recognized_case, "T")} == {"T"}
    word, *_ = find_occurrences(recognized_case, "THE")
    assert word.word.text == "the" and not word.crop.letters
    (phrase,) = find_occurrences(recognized_case, "that the")
    assert phrase.crop.outline[1][0] - phrase.crop.outline[0][0] > 1.5 * phrase.word.box.width
    assert not find_occurrences(recognized_case, ".*")


def test_selecting_one_letter_searches_for_that_letter(recognized_case):
    letter = next(
        occurrence
        for occurrence in find_occurrences(recognized_case, "g")
        if occurrence.is_confident and occurrence.start
    )
    crop = Crop.from_box(letter.word.document, letter.word.page_layout, letter.box.expand(2))
    result = text_search.search_by_selection(
        recognized_case, recognized_case.get_snapshot(), crop, 5
    )
    assert (
        result.text == "g" and result.groups[0].crops[0].crop == result.example.crop == letter.crop
    )
    assert {"Q1", "Writer B"} <= {group.label for group in result.groups}


def test_selected_word_is_listed_once_and_text_matches_first(recognized_case):
    query = next(
        occurrence
        for occurrence in find_occurrences(recognized_case, "the")
        if occurrence.is_confident
    )
    result = text_search.search_by_selection(
        recognized_case, recognized_case.get_snapshot(), query.crop, 3
    )
    text_match_crops = {
        occurrence.crop for occurrence in find_occurrences(recognized_case, "the", "Writer B")
    }
    groups = {group.label: group.crops for group in result.groups}
    assert (
        len(groups["Writer B"]) == 3
        and {hit.crop for hit in groups["Writer B"]} <= text_match_crops
    )
    assert len({hit.caption for hit in groups["Q1"]}) == 4


def test_unrecognized_pages_are_counted_without_running_recognition(small_case):
    result = text_search.search_by_text(small_case, small_case.get_snapshot(), "e")
    assert (result.groups, result.pending_page_count) == ([], 6)
    (column,) = build_sheet(small_case, "Writer B").columns
    assert (column.page_count, column.pending_page_count, column.count) == (0, 2, 0)


def test_row_of_typed_text_is_not_flagged_as_recognized(recognized_case):
    transcribe_words(recognized_case, "Q1", {(1, 3): "zecretary"})
    (state,) = text_cache.get_page_states(
        recognized_case.get_snapshot(), [get_sample(recognized_case, "Q1")]
    )
    text_cache.load_page_text(recognized_case, state)
    for text, expected_by_reading in ("zec", False), ("e", True):
        result = text_search.search_by_text(recognized_case, recognized_case.get_snapshot(), text)
        assert (
            result.to_chart_row(text, result.groups[0].crops[:1]).by_reading == expected_by_reading
        )


def test_typed_fragments_merge_only_into_valid_word(small_case):
    page = get_page_layout(small_case, "Q1")
    texts = "a", "way", "the secre", "t", "ary,", "Lloyd"
    words = (
        replace(word, text=text) for word, text in zip(page.lines[0].words, texts, strict=False)
    )
    page = replace(page, lines=(Line(tuple(words)),))
    merged_words = resegment_words(page, recognizer.recognize_text(page))[1].words
    assert [word.text for word in merged_words] == ["a", "way", "the", "secretary,", "Lloyd"]
    assert all(word.is_typed and word.confidence == 1 for word in merged_words)


def test_typical_selection_includes_rare_form_once():
    assert alphabet_sheet._select_typical_occurrences(LetterEntry(["aaaaaaaaaaaa", "bbb"])) == list(
        "aaab"
    )
    assert alphabet_sheet._select_typical_occurrences(LetterEntry(["aa", "b"])) == list("aab")
    assert alphabet_sheet._select_typical_occurrences(LetterEntry()) == []


@pytest.mark.parametrize(("period", "expects_text"), [(4, True), (10, False)])
def test_page_with_few_confident_letters_gets_zero_confidence(
    small_case, monkeypatch, period, expects_text
):
    page = get_page_layout(small_case, "Q1")
    page = replace(page, lines=page.lines[:2])
    confidences = cycle([0.99] + [0.5] * (period - 1))

    def fake_letter_confidences(evidence):
        return np.array([next(confidences) for _ in evidence.frame_probabilities])

    monkeypatch.setattr(recognizer, "predict_letter_confidences", fake_letter_confidences)
    words = recognizer.recognize_text(page).words
    assert words and all(bool(word.text) == expects_text and not word.confidence for word in words)
    assert not any(letter.confidence for word in words for letter in word.letters)


def test_rows_sort_lowercase_first_and_exclude_signatures(recognized_case):
    letters = build_sheet(recognized_case, "Q1", "Writer B").letters
    assert letters[:5] == list("abcde") and letters.index("y") < letters.index("T")
    edits.update_samples(recognized_case, [get_sample(recognized_case, "K1")], kind=Kind.SIGNATURE)
    names = [
        source.name for source in alphabets.list_alphabet_sources(recognized_case.get_snapshot())
    ]
    assert names == ["Q1", "Writer B", "Writer C"]
    assert not find_occurrences(recognized_case, "e", "Writer A")


def test_marked_region_partitions_letter_occurrences(recognized_case):
    page, document = (
        get_page_layout(recognized_case, "Q1"),
        get_sample(recognized_case, "Q1").document,
    )
    total_count = len(find_occurrences(recognized_case, "e"))
    outline = crops.convert_to_original(page.transform, page.lines[0].box.expand(5).corners)
    edits.mark_sample(
        recognized_case, document, 0, outline, Role.KNOWN, "Writer Z", reason="Another ink."
    )
    part_count, rest_count = (
        len(find_occurrences(recognized_case, "e", group_label))
        for group_label in ("Writer Z", "Q1, the rest")
    )
    assert part_count > 2 and part_count + rest_count == total_count


def test_true_writer_has_smallest_letter_distance(recognized_case):
    questioned, true_writer, *impostors = build_sheet(
        recognized_case, "Q1", "Writer B", "Writer A", "Writer C"
    ).columns
    true_distance = np.median(
        list(alphabet_sheet.compute_letter_distances(questioned, true_writer).values())
    )
    assert all(
        true_distance
        < np.median(list(alphabet_sheet.compute_letter_distances(questioned, impostor).values()))
        for impostor in impostors
    )
    sorted_sheet = build_sheet(recognized_case, "Q1", "Writer A", sort_by_distance=True)
    distances = alphabet_sheet.compute_letter_distances(*sorted_sheet.columns)
    assert sorted_sheet.letters[: len(distances)] == sorted(
        distances, key=distances.get, reverse=True
    )


def test_blind_mode_shows_codes_and_rejects_distance_sort(recognized_case):
    blind_mode.set_blind_mode(recognized_case, examine_first=True)
    snapshot = recognized_case.get_snapshot()
    sources = alphabets.list_alphabet_sources(snapshot)
    assert [source.name for source in sources] == [
        "Q1",
        *sorted(snapshot.visibility.codes.values()),
    ]
    with pytest.raises(HiddenError):
        AlphabetSheet.from_sources(recognized_case, snapshot, sources[:2], sort_by_distance=True)


def test_low_confidence_letter_is_not_reported_missing(recognized_case):
    questioned, known = build_sheet(recognized_case, "Q1", "Writer B").columns
    entries = {
        **known.entries,
        "a": LetterEntry(),
        "e": LetterEntry(low_confidence=known["e"].confident),
    }
    gaps = AlphabetSheet([questioned, replace(known, entries=entries)], ()).gaps
    assert "a" in gaps.missing and "e" in gaps.low_confidence
    assert not {"e", "o"} & set(gaps.missing)


def test_letter_overrides_apply_without_changing_fingerprint(recognized_case):
    def build_alphabet():
        return Alphabet.from_source(
            recognized_case, recognized_case.get_snapshot(), *get_sources(recognized_case, "Q1")
        )

    q1, before = get_sample(recognized_case, "Q1"), build_alphabet()
    fingerprint, match_count = (
        recognized_case.get_snapshot().compute_fingerprint(q1),
        len(find_occurrences(recognized_case, "e")),
    )
    rejected_location, relabeled_location = (
        occurrence.location for occurrence in before["e"].confident[:2]
    )
    letter_overrides.reject_letters(recognized_case, [rejected_location], "e")
    letter_overrides.relabel_letters(recognized_case, [relabeled_location], "e\u0301")
    after = build_alphabet()
    assert len(after["e"].confident) == len(before["e"].confident) - 2
    assert [
        occurrence.location for occurrence in (*after["e"].rejected, *after["é"].confident)
    ] == [rejected_location, relabeled_location]
    assert len(find_occurrences(recognized_case, "e")) == match_count - 2
    assert recognized_case.read_audit_log()[-1].message == "Identified 1 letter as “é” on Q1."
    assert recognized_case.get_snapshot().compute_fingerprint(q1) == fingerprint

    letter_overrides.relabel_letters(recognized_case, [rejected_location], "e")
    assert not build_alphabet()["e"].rejected
    undo.revert_step(recognized_case, undo.get_undo_state(recognized_case).undo_step)
    assert build_alphabet()["e"].rejected
    for text in ("", "th", "?"):
        with pytest.raises(WorkbenchError, match="one letter"):
            letter_overrides.relabel_letters(recognized_case, [rejected_location], text)


def test_every_letter_location_round_trips(recognized_case):
    source = get_sources(recognized_case, "Q1")[0]
    entries = Alphabet.from_source(
        recognized_case, recognized_case.get_snapshot(), source
    ).entries.values()
    locations = [
        occurrence.location
        for entry in entries
        for occurrence in (*entry.confident, *entry.low_confidence)
    ]
    letter_overrides.reject_letters(recognized_case, locations, "")
    entries = Alphabet.from_source(
        recognized_case, recognized_case.get_snapshot(), source
    ).entries.values()
    assert sum(len(entry.rejected) for entry in entries) == len(locations) > 200


def test_letter_row_is_highlighted_and_captioned_as_recognized(recognized_case):
    letter_sheet, pair = (
        build_sheet(recognized_case, "Q1", "Writer B"),
        get_sources(recognized_case, "Q1", "Writer B"),
    )
    for letter in "ge":
        chart = alphabet_sheet.add_to_chart(
            recognized_case,
            recognized_case.get_snapshot(),
            pair,
            letter_sheet.build_chart_row(letter),
        )
    assert [row.label for row in chart.rows] == ["g", "e"]
    layout = charts.build_chart_layout(recognized_case, recognized_case.get_snapshot(), chart.rows)
    assert (
        layout.rows[1].count_text
        == f"8 of {sum(len(column['e'].confident) for column in letter_sheet.columns)} as read"
    )
    assert "the program’s reading" in layout.caption
    png = chart_export.export_chart(recognized_case, recognized_case.get_snapshot(), chart, ".png")
    pixels = np.asarray(Image.open(io.BytesIO(png))).astype(int)
    assert (np.abs(pixels - HIGHLIGHT_COLOUR).max(axis=2) < 15).sum() > 5000

    other_row = build_sheet(recognized_case, "Q1", "Writer C").build_chart_row("e")
    pair = get_sources(recognized_case, "Q1", "Writer C")
    assert (
        alphabet_sheet.add_to_chart(
            recognized_case, recognized_case.get_snapshot(), pair, other_row
        ).id
        != chart.id
    )


def test_sheet_lists_all_digits_and_counts_typed_ones(recognized_case):
    sheet = build_sheet(recognized_case, "Q1", "Writer B")
    assert sheet.letters[-10:] == list("0123456789") and not sheet.columns[0].has_digits
    transcribe_words(recognized_case, "Q1", {(1, 2): "47"})
    (state,) = text_cache.get_page_states(
        recognized_case.get_snapshot(), [get_sample(recognized_case, "Q1")]
    )
    text_cache.load_page_text(recognized_case, state)
    sheet = build_sheet(recognized_case, "Q1", "Writer B")
    assert sheet.columns[0]["4"].count == sheet.columns[0]["7"].count == 1
    assert {"4", "7"} <= set(sheet.gaps.missing)
