"""Transcriptions never affect a likelihood ratio, and invalidate only text-based runs."""

from tests.helpers.examination import get_sample, transcribe_words
from tests.helpers.transcripts import recognize_text_stub
from workbench.core.case import edits, runs
from workbench.core.htr import recognizer
from workbench.core.identification.registry import create_all_methods
from workbench.core.vocabulary import Role


def test_only_numerals_method_bases_ratios_on_text():
    assert [
        method.name
        for method in create_all_methods()
        if method.supports_likelihood_ratios and method.uses_text
    ] == ["numerals"]


def test_transcription_makes_only_word_svm_run_stale(small_case, monkeypatch):
    monkeypatch.setattr(recognizer, "recognize_text", recognize_text_stub)
    edits.remove_samples(small_case, [get_sample(small_case, label) for label in ("K3", "U1")])
    (original_result,) = runs.identify(small_case)
    runs.identify(small_case, "word-svm")
    fingerprints = [
        small_case.get_snapshot().compute_fingerprint(get_sample(small_case, label))
        for label in ("Q1", "K2")
    ]
    for exhibit in ("K2", "Q1"):
        transcribe_words(small_case, exhibit, {(1, 1): "Dear", (2, 2): "the"})
        default_result, word_svm_result = runs.get_latest_results(
            small_case, small_case.get_snapshot()
        )
        assert default_result.stale_reason is None and "has changed" in word_svm_result.stale_reason
    snapshot = small_case.get_snapshot()
    assert fingerprints == [
        snapshot.compute_fingerprint(get_sample(small_case, label)) for label in ("Q1", "K2")
    ]

    method = runs.create_case_method(small_case, snapshot, "default")
    questioned = snapshot.get_samples_by_role(Role.QUESTIONED)
    assert runs.compute_rankings(
        small_case, snapshot, method, questioned, {}, bypass_cache=True
    ) == [original_result.ranking]


def test_word_svm_uses_recognized_text_and_default_method_does_not(small_case, monkeypatch):
    edits.remove_samples(
        small_case, [get_sample(small_case, label) for label in ("K3", "K4", "U1")]
    )
    (result,) = runs.identify(small_case, "word-svm")
    assert result.ranking.candidates[0].writer == "Writer B"
    assert result.ranking.notes[0].startswith("Like words") and None in result.ranking.votes.writers
    version = recognizer.get_recognizer_version()
    assert version in result.ranking.notes[1] and version in result.run.version

    monkeypatch.setattr(recognizer, "recognize_text", None)
    monkeypatch.setattr(recognizer, "get_recognizer_version", lambda: "later")
    runs.identify(small_case)
    default_result, word_svm_result = runs.get_latest_results(small_case, small_case.get_snapshot())
    assert (
        default_result.stale_reason is None
        and "another model or version" in word_svm_result.stale_reason
    )
    assert default_result.ranking.candidates[0].ratio.log10 > 1
