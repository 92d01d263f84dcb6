"""Recognised text is computed once per page, authenticated, and purged with its page."""

from dataclasses import replace

import pytest

from tests.helpers.examination import get_page_layout, get_page_state, get_sample, transcribe_words
from workbench.core.case import edits
from workbench.core.case.cache import page_cache, text_cache
from workbench.core.case.checks import checker
from workbench.core.case.verification import verifier
from workbench.core.casework import document_purge
from workbench.core.htr import recognizer, serialization
from workbench.core.vocabulary import Role


@pytest.fixture(autouse=True)
def recognition_calls(monkeypatch, _memoized_results={}):  # noqa: B006
    """Record each call to the recogniser, and memoise its results across tests."""
    calls, recognize = [], recognizer.recognize_text

    def record_call(page_layout):
        calls.append(key := tuple((word.box, word.text) for word in page_layout.words))
        if key not in _memoized_results:
            _memoized_results[key] = recognize(page_layout)
        return _memoized_results[key]

    monkeypatch.setattr(recognizer, "recognize_text", record_call)
    monkeypatch.setattr(text_cache, "_memory_cache", {})
    return calls


def test_recognized_text_round_trips_in_under_8_kb(small_case):
    recognized_text = recognizer.recognize_text(get_page_layout(small_case, "Q1"))
    serialized = serialization.serialize_recognized_text(recognized_text)
    assert len(serialized) < 8000
    for original_word, restored_word in zip(
        recognized_text.words,
        serialization.deserialize_recognized_text(serialized).words,
        strict=True,
    ):
        assert replace(original_word, letters=()) == replace(restored_word, letters=())
        for original_letter, restored_letter in zip(
            original_word.letters, restored_word.letters, strict=True
        ):
            assert (original_letter.character, original_letter.box) == (
                restored_letter.character,
                restored_letter.box,
            )
            assert (original_letter.left, original_letter.confidence) == pytest.approx(
                (restored_letter.left, restored_letter.confidence)
            )


def test_cache_is_invalidated_only_by_correction_or_recognizer_version(
    small_case, recognition_calls, monkeypatch
):
    q1_state, entry_id = get_page_state(small_case, "Q1"), small_case.get_last_entry_id()
    assert text_cache.get_cached_text(small_case, q1_state) is None
    assert text_cache.load_page_text(small_case, q1_state) == text_cache.load_page_text(
        small_case, q1_state
    )
    checker.check_case(small_case, small_case.get_snapshot())
    assert (len(recognition_calls), small_case.get_last_entry_id()) == (1, entry_id)
    assert verifier.verify_case(small_case).has_passed

    transcribe_words(small_case, "Q1", {(1, 2): "thy"})
    typed_word = text_cache.load_page_text(
        small_case, q1_state := get_page_state(small_case, "Q1")
    ).words[1]
    assert (typed_word.text, typed_word.is_typed, len(typed_word.letters)) == ("thy", True, 3)
    assert not text_cache.filter_uncached_states(small_case, [q1_state])
    monkeypatch.setattr(recognizer, "get_recognizer_version", lambda: "later")
    assert text_cache.filter_uncached_states(small_case, [q1_state]) == [q1_state]


def test_modified_or_swapped_row_is_a_cache_miss(small_case):
    states = [get_page_state(small_case, label) for label in ("Q1", "K1")]
    for page_state in states:
        text_cache.load_page_text(small_case, page_state)
    with small_case.write_transaction() as database:
        rows = database.execute("SELECT * FROM cached_checks WHERE subject LIKE '~%'").fetchall()
        (first_subject, *first_values), (second_subject, tag, _) = rows
        forged_rows = [(second_subject, *first_values), (first_subject, tag, b"forged")]
        database.executemany("REPLACE INTO cached_checks VALUES (?, ?, ?)", forged_rows)
    assert text_cache.filter_uncached_states(small_case, states) == states


def test_purge_deletes_only_that_documents_text(small_case):
    states = [get_page_state(small_case, label) for label in ("Q1", "K1")]
    serialized_texts = [
        serialization.serialize_recognized_text(text_cache.load_page_text(small_case, page_state))
        for page_state in states
    ]
    page_layout = get_page_layout(small_case, "Q1")
    document_purge.purge_document(small_case, states[0].document_sha256, "Misfiled.")
    text_cache._store_text(
        small_case,
        states[0],
        serialization.serialize_recognized_text(recognizer.recognize_text(page_layout)),
    )
    assert text_cache.filter_uncached_states(small_case, states) == states[:1]
    assert [
        serialized[:200] in small_case.path.read_bytes() for serialized in serialized_texts
    ] == [False, True]


def test_read_only_case_caches_text_in_memory(small_case, recognition_calls):
    case, original_bytes = replace(small_case, read_only=True), small_case.path.read_bytes()
    q1_state = get_page_state(case, "Q1")
    assert text_cache.load_page_text(case, q1_state) == text_cache.get_cached_text(case, q1_state)
    assert len(recognition_calls) == 1 and case.path.read_bytes() == original_bytes


def test_region_retains_only_its_own_words_and_letters(small_case):
    q1 = get_sample(small_case, "Q1")
    page = get_page_state(small_case, "Q1")
    layout_and_text = (
        page_cache.load_page_layout(small_case, page),
        text_cache.load_page_text(small_case, page),
    )
    full_page = text_cache.crop_recognized_page(
        *layout_and_text, *small_case.get_snapshot().get_extents(q1)
    )
    longest_word = max(full_page.recognized_text.lines[0], key=lambda word: len(word.letters))
    box = full_page.page_layout.lines[0].box.expand(8)
    left_box = box._replace(width=longest_word.letters[-2].box.x - box.x)
    outline = full_page.page_layout.transform.to_original_polygon(left_box)
    region = edits.mark_sample(small_case, q1.document, 0, outline, Role.QUESTIONED)

    page = text_cache.crop_recognized_page(
        *layout_and_text, *small_case.get_snapshot().get_extents(region)
    )
    assert all(word.box == recognized_word.box for word, recognized_word in page.words)
    *complete_words, truncated_word = page.recognized_text.words
    assert complete_words == list(full_page.recognized_text.words[: len(complete_words)])
    assert (
        longest_word.text.startswith(truncated_word.text)
        and truncated_word.text != longest_word.text
        and truncated_word.confidence == 0
    )
