from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.stats import multivariate_normal

from tests.helpers.cli import run_cli_json
from tests.helpers.demo_scans import get_exhibit_sample, load_demo_image
from tests.helpers.numerals import create_numerals_case
from tests.helpers.synthetic_note import analyse_clean_note, analyse_pixels
from workbench.core.case import comparisons, edits, runs
from workbench.core.embedding.samples import EncodedSample
from workbench.core.examination.contribution_crops import set_word_text
from workbench.core.identification.base import IdentificationInput
from workbench.core.identification.methods.numerals.digits import compute_descriptor
from workbench.core.identification.methods.numerals.model import load_bundled_model
from workbench.core.identification.methods.numerals.plda import Plda
from workbench.core.identification.registry import create_method
from workbench.core.likelihood_ratio.results import Outcome, Ratio
from workbench.core.messages.numerals import NumeralsReason
from workbench.core.messages.withhold_reasons import WithholdReason
from workbench.core.utils.resources import get_resource_path
from workbench.core.vocabulary import Kind


@pytest.fixture(scope="module")
def method():
    return create_method("numerals")


@pytest.fixture(scope="module")
def samples(method):
    """The first row of B's slip as questioned; B's other rows and A's slip as known."""
    slip_a, slip_b = (
        analyse_pixels(np.array(load_demo_image(f"numerals-{name}"))).page_layout for name in "ab"
    )
    layouts = (
        replace(slip_b, lines=slip_b.lines[:1]),
        replace(slip_b, lines=slip_b.lines[1:]),
        slip_a,
    )
    return [
        EncodedSample(index, str(index), method.extract_features([layout]), writer, Kind.NUMERALS)
        for index, (layout, writer) in enumerate(zip(layouts, (None, "B", "A"), strict=True))
    ]


def select_digits(sample, digits):
    indices = np.flatnonzero(np.isin(sample.features.vectors[:, 0], digits))
    texts = tuple(sample.features.texts[index] for index in indices)
    features = replace(sample.features, vectors=sample.features.vectors[indices], texts=texts)
    return replace(sample, features=features)


def test_plda_equals_ratio_of_gaussian_densities():
    plda, one = Plda(np.zeros(1), np.eye(1), np.array([3.0])), np.ones(())
    same, different = (
        multivariate_normal.logpdf([-2, 2], cov=[[4, shared], [shared, 4]]) for shared in (3, 0)
    )
    log_lr = plda.compute_log_lrs(np.array([-2.0]), one, np.array([2.0]), one)
    assert log_lr == pytest.approx(same - different)


def test_many_examples_do_not_make_different_writers_alike():
    plda, rng = load_bundled_model().pldas[2], np.random.default_rng(0)
    writers = rng.normal(size=(2, 500, len(plda.between_variances))) * plda.between_variances**0.5
    counts = np.full(500, 100)
    assert np.mean(plda.compute_log_lrs(writers[0], counts, writers[1], counts) > 0) < 0.1


def test_descriptor_depends_on_shape_more_than_on_size_and_pen():
    def describe(points, scale, thickness):
        image = np.zeros((200, 200), np.uint8)
        cv2.polylines(image, [scale * np.array(points, np.int32) + 20], False, 255, thickness)
        return compute_descriptor(image)

    seven = [(0, 0), (24, 0), (8, 40)]
    reference = describe(seven, 1, 2)
    assert reference @ describe(seven, 3, 14) > 0.93
    assert reference @ describe([(0, 8), (0, 0), (24, 0), (24, 40)], 1, 2) < 0.85


def test_writer_is_supported_and_contributions_sum_to_score(method, samples):
    (ranking,) = method.rank_writers(IdentificationInput(samples[1:], samples[:1]))
    writer, other = ranking.candidates
    assert (writer.writer, ranking.outcome) == ("B", Outcome.CANDIDATE)
    assert other.ratio.log10 < 0
    assert sum(row.log10 or 0 for row in writer.contributions) == pytest.approx(writer.score, 1e-2)
    assert method.compare(samples[1:2], samples[:1]).score == pytest.approx(writer.score)
    assert method.get_error_rates(samples[0].features, writer.ratio)


def test_single_digit_is_bounded(method, samples):
    digit = select_digits(samples[0], [2])
    bound = load_bundled_model().bounds[1, 1]
    assert method.compare([digit], [replace(digit, sample_id=9)]).ratio == Ratio(bound, True)
    assert bound < 2 and not method.get_error_rates(digit.features, Ratio(bound))


def test_ratio_is_withheld_without_valid_evidence(method, samples):
    questioned, known, _ = samples
    text = replace(known, features=method.extract_features([analyse_clean_note().page_layout]))
    damaged = replace(known.features, scalars={**known.features.scalars, "damage": 1})
    for sample_a, sample_b, expected_code in (
        (text, known, NumeralsReason.NO_DIGITS),
        (questioned, text, NumeralsReason.NO_SHARED_DIGITS),
        (
            select_digits(questioned, [2]),
            select_digits(known, [3]),
            NumeralsReason.NO_SHARED_DIGITS,
        ),
        (questioned, replace(known, features=damaged), WithholdReason.DEGRADED),
        (replace(questioned, duplicate_ids=frozenset([1])), known, WithholdReason.DUPLICATE),
    ):
        candidate = method.compare([sample_a], [sample_b])
        assert candidate.ratio.reason_code == expected_code
        assert all(row.log10 is None for row in candidate.contributions)


def test_run_records_labels_and_typing_makes_it_stale(tmp_path):
    case = create_numerals_case(tmp_path)
    amount, slip = (get_exhibit_sample(case, label) for label in ("Q1", "K2"))
    edits.update_samples(case, [slip], kind=Kind.MIXTURE)
    (result,) = runs.identify(case)
    comparison = comparisons.compare_samples(case, slip, amount)
    assert result.run.method == comparison.method == "numerals" and comparison.contributions
    assert result.ranking.supported == "Boris"
    occurrence = result.ranking.candidates[0].contributions[0].questioned[0]

    set_word_text(case, case.get_snapshot(), occurrence, "?" * len(occurrence.word))
    stored = runs.load_result(case, case.get_snapshot(), result.run, amount)
    assert stored.stale_reason and stored.ranking == result.ranking
    assert not comparisons.is_current(case, case.get_snapshot(), comparison)
    rows = runs.identify(case)[0].ranking.candidates[0].contributions
    assert occurrence.box not in [item.box for row in rows for item in row.questioned]


def test_compare_command_weighs_numerals():
    paths = (get_resource_path("demo", f"synthetic-numerals-{name}.png") for name in "ab")
    assert run_cli_json("compare", *paths, "--kind", "numerals")["log10_lr"] < 0
