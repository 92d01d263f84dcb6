from dataclasses import replace

import numpy as np
import pytest

from tests.helpers.messages import get_note_values
from workbench.core.case.external.standalone_files import analyse_file
from workbench.core.errors import WorkbenchError
from workbench.core.identification.base import IdentificationInput
from workbench.core.identification.methods.vlad import scoring
from workbench.core.identification.methods.vlad.explanation import compute_word_contributions
from workbench.core.likelihood_ratio import error_rates
from workbench.core.likelihood_ratio.decision import compute_candidate_threshold
from workbench.core.likelihood_ratio.model_file import EmbeddingModel
from workbench.core.likelihood_ratio.results import Outcome
from workbench.core.messages.notes import DecisionNote
from workbench.core.messages.withhold_reasons import WithholdReason
from workbench.core.segmentation.layout import Line
from workbench.core.vocabulary import Kind


@pytest.fixture
def known_samples(create_demo_sample):
    return [create_demo_sample(f"writer-{writer}-1", writer) for writer in "abcd"]


def rank_sample(method, known, questioned, unlabeled=(), external_writer_count=0):
    return method.rank_writers(
        IdentificationInput(known, [questioned], unlabeled, external_writer_count)
    )[0]


def get_lr_by_writer(ranking):
    return {candidate.writer: candidate.ratio for candidate in ranking.candidates}


def replace_scalars(sample, **scalars):
    features = replace(sample.features, scalars={**sample.features.scalars, **scalars})
    return replace(sample, features=features)


def test_enrolled_writer_is_supported_and_impostor_is_not(
    method, create_demo_sample, known_samples
):
    ranking = rank_sample(method, known_samples, create_demo_sample("writer-b-2"))
    assert (ranking.outcome, ranking.supported) == (Outcome.CANDIDATE, "b")
    assert rank_sample(method, known_samples, create_demo_sample("writer-e-1")).supported is None
    assert rank_sample(method, known_samples[:1], create_demo_sample("writer-a-2")).supported == "a"


def test_lr_depends_only_on_the_compared_samples(method, create_demo_sample, known_samples):
    questioned = create_demo_sample("writer-b-2")
    large_gallery = [
        *known_samples,
        create_demo_sample("writer-e-1", "e"),
        create_demo_sample("writer-e-2", "e"),
    ]
    lr_by_writer = get_lr_by_writer(
        rank_sample(method, large_gallery, questioned, [create_demo_sample("unlabeled-1")])
    )
    for known_sample in known_samples:
        pair_lr = method.compare([questioned], [known_sample]).ratio
        assert lr_by_writer[known_sample.writer].log10 == pytest.approx(pair_lr.log10, abs=0.002)
        assert method.compare([known_sample], [questioned]).ratio.log10 == pytest.approx(
            pair_lr.log10
        )


def test_candidate_threshold_increases_with_writer_count(method, create_demo_sample, known_samples):
    assert (
        2
        == compute_candidate_threshold(1)
        < compute_candidate_threshold(20)
        < compute_candidate_threshold(1000)
    )
    ranking = rank_sample(
        method, known_samples, create_demo_sample("writer-b-2"), external_writer_count=100_000
    )
    assert ranking.outcome == Outcome.INCONCLUSIVE
    assert DecisionNote.THRESHOLD_UNREACHABLE in get_note_values(ranking)


def test_short_sample_is_inconclusive_despite_high_lr(
    method, create_demo_sample, known_samples, load_demo_layout
):
    page = load_demo_layout("writer-a-2")
    short_layout = replace(page, lines=(Line(page.lines[1].words[:4]),))
    ranking = rank_sample(
        method, known_samples, create_demo_sample(short_layout, kind=Kind.RUNNING)
    )
    assert ranking.candidates[0].writer == "a" and get_lr_by_writer(ranking)["a"].log10 > 1.5
    assert (
        ranking.outcome == Outcome.INCONCLUSIVE
        and DecisionNote.TOO_FEW_WORDS in get_note_values(ranking)
    )


def test_writer_enrolled_twice_is_inconclusive(method, create_demo_sample, known_samples):
    ranking = rank_sample(
        method,
        [*known_samples, create_demo_sample("writer-b-3", "alias")],
        create_demo_sample("writer-b-2"),
    )
    assert ranking.outcome == Outcome.INCONCLUSIVE


def test_top_writer_without_lr_makes_outcome_inconclusive(
    method, create_demo_sample, known_samples
):
    ineligible_sample = create_demo_sample("writer-b-2", "closer", kind=Kind.SIGNATURE)
    ranking = rank_sample(
        method, [*known_samples, ineligible_sample], create_demo_sample("writer-b-2")
    )
    assert ranking.candidates[0].writer == "closer" and get_lr_by_writer(ranking)["b"].log10 > 3
    assert (ranking.outcome, ranking.supported) == (Outcome.INCONCLUSIVE, None)


@pytest.mark.parametrize(
    ("kind", "known_kind", "reason"),
    [
        (Kind.SIGNATURE, Kind.SIGNATURE, WithholdReason.SIGNATURE_AGAINST_TEXT),
        (Kind.UNSTATED, Kind.NUMERALS, WithholdReason.UNCALIBRATED_KIND),
        (Kind.DISGUISED, Kind.CURSIVE, WithholdReason.UNCALIBRATED_KIND),
        (Kind.PRINT, Kind.CURSIVE, WithholdReason.KIND_MISMATCH),
    ],
)
def test_incomparable_kinds_withhold_lr_with_reason(
    method, create_demo_sample, kind, known_kind, reason
):
    pair = (
        [create_demo_sample("writer-a-1", kind=kind)],
        [create_demo_sample("writer-b-1", "b", kind=known_kind)],
    )
    likelihood_ratio = method.compare(*pair).ratio
    assert likelihood_ratio.log10 is None and likelihood_ratio.reason_code == reason


def test_style_mismatch_gives_no_support_for_different_writers(method, create_demo_sample):
    sample_a, sample_b = create_demo_sample("writer-a-1"), create_demo_sample("writer-d-1", "d")
    for cursiveness, min_log10_lr, max_log10_lr in ((0.3, -9, -1), (1.2, -0.31, 0)):
        pair = (
            [replace_scalars(sample_a, joining=0.3)],
            [replace_scalars(sample_b, joining=cursiveness)],
        )
        assert min_log10_lr < method.compare(*pair).ratio.log10 < max_log10_lr


def test_writer_with_several_styles_matches_without_biasing_ranking(
    method, create_demo_sample, known_samples
):
    mixed_samples = [
        create_demo_sample(f"writer-{name}", "many")
        for name in ("a-1", "a-2", "a-3", "e-1", "f-1", "f-2")
    ]
    for page, writer in (("writer-e-2", "many"), ("writer-c-2", "c"), ("writer-d-2", "d")):
        assert (
            rank_sample(method, [*mixed_samples, *known_samples[1:]], create_demo_sample(page))
            .candidates[0]
            .writer
            == writer
        )


def test_large_gallery_fallback_matches_ridge_score(
    method, create_demo_sample, known_samples, monkeypatch
):
    known_samples, questioned = (
        [*known_samples, create_demo_sample("writer-b-3", "b")],
        create_demo_sample("writer-b-2"),
    )
    ridge_candidate = rank_sample(method, known_samples, questioned).candidates[0]
    monkeypatch.setattr(scoring, "_MAX_RIDGE_SAMPLE_COUNT", 0)
    cosine_candidate = rank_sample(method, known_samples, questioned).candidates[0]
    assert cosine_candidate.writer == "b" and cosine_candidate.score == pytest.approx(
        ridge_candidate.score, abs=0.05
    )


def test_unlabeled_pages_by_true_writer_do_not_lower_score(
    method, create_demo_sample, known_samples
):
    questioned, unlabeled = (
        create_demo_sample("writer-b-2"),
        [create_demo_sample("writer-b-3") for _ in range(40)],
    )
    baseline_candidate, candidate_with_unlabeled = (
        rank_sample(method, known_samples, questioned, unlabeled_samples).candidates[0]
        for unlabeled_samples in ((), unlabeled)
    )
    assert (
        candidate_with_unlabeled.writer == "b"
        and candidate_with_unlabeled.score > baseline_candidate.score - 0.03
    )


def test_word_contributions_favour_true_writer(method, create_demo_sample, load_demo_layout):
    page = load_demo_layout("writer-b-2")
    line = replace(page, lines=(Line(page.lines[1].words),))
    true_writer_weight, impostor_weight = (
        np.mean(
            [
                word.weight
                for word in compute_word_contributions(
                    method, [line], [create_demo_sample(name, "w")]
                )
            ]
        )
        for name in ("writer-b-1", "writer-c-1")
    )
    assert true_writer_weight > 0.3 and impostor_weight < 0


def test_arabic_gets_cautious_lrs(method, create_demo_sample, real_data):
    paths = sorted((real_data / "khatt").glob("*.png"))[:4]
    pages = [
        create_demo_sample(next(analyse_file(path)).page_layout, path.name.split("_")[0])
        for path in paths
    ]
    ranking = rank_sample(method, pages[:1] + pages[2:], pages[1])
    assert ranking.candidates[0].writer == pages[0].writer
    assert all(candidate.ratio.log10 < 0.3 for candidate in ranking.candidates[1:])
    assert DecisionNote.OUT_OF_DOMAIN in {message.code for message in ranking.messages}


def test_model_round_trips_and_invalid_data_is_rejected(method):
    data = method.model.to_bytes()
    assert EmbeddingModel.from_bytes(data).sha256 == method.model.sha256
    for invalid_data in (b"", b"PK\x03\x04", data[: len(data) // 2]):
        with pytest.raises(WorkbenchError, match="not a model"):
            EmbeddingModel.from_bytes(invalid_data)


def test_bundled_error_rates_match_bundled_model(method):
    amounts = [
        error_rates.get_measured_rates(method.model, word_count).amount
        for word_count in (1, 10, 80)
    ]
    assert amounts == ["one word", "one sentence", "one page"]
    assert error_rates.get_measured_rates(replace(method.model, name="Another"), 80) is None
