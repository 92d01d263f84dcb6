import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from workbench.core.embedding.samples import SampleFeatures
from workbench.core.errors import WorkbenchError
from workbench.core.evaluation import messages, protocols
from workbench.core.evaluation.aggregation import aggregate_trial
from workbench.core.evaluation.sample_loading import TrialSample
from workbench.core.evaluation.trials import run_round, run_trial
from workbench.core.identification.base import Candidate, Ranking
from workbench.core.io.manifest import ManifestRow
from workbench.core.likelihood_ratio.results import Outcome, Ratio
from workbench.core.vocabulary import Role

KNOWN, QUESTIONED = {"role": Role.KNOWN}, {"role": Role.QUESTIONED}


class ScalarMethod:
    """Fake method on scalar samples, with log10 LR = 2 - distance."""

    name = title = version = "line"
    custom_model_name = None

    def rank_writers(self, identification_input, settings=None, progress=None):
        assert all(
            sample.writer is None
            for sample in (*identification_input.questioned, *identification_input.unlabeled)
        )
        return [
            self._create_ranking(sample, identification_input.known)
            for sample in identification_input.questioned
        ]

    def _create_ranking(self, sample, known):
        def compute_distance(known_sample):
            return abs(float(known_sample.features.vectors - sample.features.vectors))

        candidate_by_writer = {}
        for known_sample in sorted(known, key=compute_distance):
            likelihood_ratio = Ratio(2 - compute_distance(known_sample))
            candidate_by_writer.setdefault(
                known_sample.writer,
                Candidate(
                    known_sample.writer,
                    likelihood_ratio.log10,
                    likelihood_ratio,
                    known_sample.sample_id,
                ),
            )
        candidates = tuple(candidate_by_writer.values())
        if candidates[0].score < 2:
            return Ranking(sample.sample_id, candidates)
        return Ranking(sample.sample_id, candidates, Outcome.CANDIDATE, candidates[0].writer)


def test_verification_counts_claim_without_known_samples_as_withheld():
    questioned = TrialSample(1, "q", "q", "Ann", SampleFeatures(np.array(0.0)), 1)
    trial_round = protocols.TrialRound([], [questioned])
    protocol = protocols.TrialProtocol("", "", [trial_round], is_verification=True)
    (result,) = run_round(trial_round, protocol, ScalarMethod())
    assert (result.writers, result.withhold_reason_counts.total()) == (("Ann",), 1)


def create_samples(*rows):
    return [
        replace(
            TrialSample(
                index,
                f"{index}.png",
                f"document {index}",
                writer,
                None if position is None else SampleFeatures(np.array(position)),
                word_count=50,
            ),
            **fields,
        )
        for index, (writer, position, fields) in enumerate(rows)
    ]


def evaluate_protocol(protocol):
    validation = aggregate_trial(run_trial("trial.csv", protocol, ScalarMethod()))
    return json.loads(json.dumps(messages.to_json_dict(validation), allow_nan=False))


ENROLLED_ROWS = [("A", 0, KNOWN), ("B", 10, KNOWN)]


def test_blank_sample_is_a_miss_with_lrs_of_one():
    result = evaluate_protocol(
        protocols.create_manifest_protocol(
            create_samples(*ENROLLED_ROWS, ("A", 0, QUESTIONED), ("B", None, QUESTIONED))
        )
    )
    assert (result["top1"], result["top_k"], result["withheld"]) == (0.5, [0.5, 0.5], 0.5)
    assert result["cllr"] == pytest.approx((np.log2(1.01) + 2) / 4, abs=1e-6)
    assert "No handwriting was found in 1 of the questioned" in result["cautions"][0]


def test_writer_with_blank_known_page_counts_as_enrolled_miss():
    rows = [("A", 0, KNOWN), ("B", None, KNOWN), ("B", 10, QUESTIONED)]
    result = evaluate_protocol(protocols.create_manifest_protocol(create_samples(*rows)))
    assert (result["top1"], result["strangers"]) == (0, 0)


def test_unenrolled_writers_are_counted_separately():
    questioned = [("A", 0, QUESTIONED), ("X", 10, QUESTIONED), ("Y", 30, QUESTIONED)]
    result = evaluate_protocol(
        protocols.create_manifest_protocol(create_samples(*ENROLLED_ROWS, *questioned))
    )
    assert (result["top1"], result["strangers"], result["stranger_candidate"]) == (1, 2, 0.5)
    assert result["different_strongly_misleading"] == 1 / 5
    assert [
        (confusion["writer"], confusion["supported"]) for confusion in result["confusions"]
    ] == [("X", "B")]


def test_open_set_protocol_makes_each_sample_unenrolled_once():
    protocol = protocols.create_manifest_protocol(
        create_samples(*ENROLLED_ROWS, ("A", 0, QUESTIONED), ("B", 10, QUESTIONED))
    )
    result = evaluate_protocol(protocols.create_open_set_protocol(protocol))
    assert (result["strangers"], result["right_candidate"], result["stranger_candidate"]) == (
        2,
        1,
        0,
    )


def test_metrics_are_reported_by_word_count_band():
    questioned = [("A", 9, QUESTIONED | {"word_count": 1}), ("B", 9, QUESTIONED)]
    result = evaluate_protocol(
        protocols.create_manifest_protocol(create_samples(*ENROLLED_ROWS, *questioned))
    )
    top1 = {name: band["top1"] for name, band in result["by_amount"].items()}
    assert top1 == {"up to 2 words": 0, "40 or more": 1}


@pytest.mark.parametrize("shared_fields", [{"document": "one"}, {"sha256": "one file"}, {}])
def test_document_overlap_is_reported(shared_fields):
    rows = [("A", 0, KNOWN | shared_fields), ("B", 10, KNOWN), ("A", 0, QUESTIONED | shared_fields)]
    result = evaluate_protocol(protocols.create_manifest_protocol(create_samples(*rows)))
    assert result["document_on_both_sides"] == bool(shared_fields)
    assert any("both sides" in caution for caution in result["cautions"]) == bool(shared_fields)


def test_all_pairs_protocol_counts_each_pair_once():
    rows = [("A", 0, {}), ("A", 1, {}), ("B", 3, {}), ("B", 9, {}), ("C", 20, {})]
    result = evaluate_protocol(protocols.create_manifest_protocol(create_samples(*rows)))
    assert result["intervals"]["withheld"]["of"] == 10
    assert (result["top1"], result["strangers"]) == (0.75, 1)


def get_folds(samples):
    return {sample.fold for sample in samples}


def test_four_ungrouped_folds_use_next_fold_as_unlabeled():
    rows = [(writer, 0, {"fold": fold}) for writer in "AB" for fold in "1234"]
    last_round = protocols.create_manifest_protocol(create_samples(*rows)).rounds[-1]
    folds_by_role = [
        get_folds(samples)
        for samples in (last_round.questioned, last_round.unlabeled, last_round.known)
    ]
    assert folds_by_role == [{"4"}, {"1"}, {"2", "3"}]
    assert (
        not protocols.create_manifest_protocol(create_samples(*rows), unlabeled_fold=False)
        .rounds[0]
        .unlabeled
    )


def test_folds_rotate_within_their_group():
    rows = [
        (group + writer, 0, {"fold": fold, "group": group})
        for group in "xy"
        for writer in "AB"
        for fold in "1234"
    ]
    rounds = protocols.create_manifest_protocol(create_samples(*rows)).rounds
    assert len(rounds) == 8
    for trial_round in rounds:
        assert len({sample.group for sample in (*trial_round.known, *trial_round.questioned)}) == 1
        assert (
            len(trial_round.questioned),
            len(trial_round.known),
            len(trial_round.unlabeled),
        ) == (2, 6, 0)


@given(st.lists(st.tuples(st.sampled_from("ABC"), st.sampled_from("pqrstuv")), min_size=3))
def test_document_is_never_both_known_and_questioned(parts):
    writers = [writer for writer, _ in set(parts)]
    assume(1 < len(set(writers)) < len(writers))
    all_samples = create_samples(
        *((writer, 0, {"document": document}) for writer, document in parts)
    )
    rounds = protocols.create_document_protocol(all_samples).rounds
    for trial_round in rounds:
        assert not {sample.document for sample in trial_round.known} & {
            sample.document for sample in trial_round.questioned
        }
    questioned_samples = [sample for trial_round in rounds for sample in trial_round.questioned]
    assert all(
        questioned_samples.count(sample) == 1
        for sample in all_samples
        if writers.count(sample.writer) > 1
    )


def test_one_document_per_writer_is_rejected():
    samples = create_samples(*((writer, 0, {"document": writer}) for writer in "AABB"))
    with pytest.raises(WorkbenchError, match="No writer has two documents"):
        protocols.create_document_protocol(samples)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"writer": None}, "Line 3 .* has no writer"),
        ({"role": None}, "Line 3 .* has no role"),
        ({"role": Role.KNOWN}, "both known and questioned"),
        ({"writer": "A"}, "two writers"),
    ],
)
def test_invalid_trial_rows_are_rejected(overrides, message):
    rows = [
        ManifestRow(2, Path("a"), Role.KNOWN, "A"),
        ManifestRow(3, Path("b"), Role.QUESTIONED, "B"),
    ]
    with pytest.raises(WorkbenchError, match=message):
        protocols.validate_rows([rows[0], replace(rows[1], **overrides)])
