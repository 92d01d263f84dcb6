import json
from dataclasses import replace

import pytest
from click.testing import CliRunner

from tests.helpers.demo_scans import get_exhibit_sample, import_files
from workbench.cli import workbench
from workbench.core.case import runs
from workbench.core.identification.base import IdentificationInput
from workbench.core.segmentation.layout import Line
from workbench.core.vocabulary import Kind, Role


@pytest.fixture
def known_samples(create_demo_sample):
    return [create_demo_sample(f"writer-{writer}-1", writer) for writer in "abcd"]


@pytest.fixture
def short_sample(create_demo_sample, load_demo_layout):
    page = load_demo_layout("writer-b-2")
    return create_demo_sample(
        replace(page, lines=(Line(page.lines[1].words[:3]),)), kind=Kind.RUNNING
    )


def get_candidates_by_writer(method, known, questioned, unlabeled=()):
    (ranking,) = method.rank_writers(IdentificationInput(known, [questioned], unlabeled))
    return {candidate.writer: candidate for candidate in ranking.candidates}


def test_pseudo_label_raises_score_without_changing_lr(
    method, create_demo_sample, known_samples, short_sample
):
    page, impostor = create_demo_sample("writer-b-3"), create_demo_sample("writer-e-1")
    baseline_candidates = get_candidates_by_writer(method, known_samples, short_sample, [impostor])
    candidates = get_candidates_by_writer(method, known_samples, short_sample, [page, impostor])
    assert {
        writer: candidate.helped_by
        for writer, candidate in candidates.items()
        if candidate.helped_by
    } == {"b": (page.sample_id,)}
    assert candidates["b"].score > baseline_candidates["b"].score
    assert all(
        (candidates[writer].ratio, candidates[writer].closest)
        == (candidate.ratio, candidate.closest)
        for writer, candidate in baseline_candidates.items()
    )


def test_impostor_pages_are_never_pseudo_labeled(
    method, create_demo_sample, known_samples, short_sample
):
    impostors = [create_demo_sample(page) for page in ("writer-e-1", "writer-f-1", "unlabeled-1")]
    for enrolled in (known_samples, known_samples[1:2]):
        assert not any(
            candidate.helped_by
            for candidate in get_candidates_by_writer(
                method, enrolled, short_sample, impostors
            ).values()
        )


def test_page_matching_two_writers_is_not_pseudo_labeled(
    method, create_demo_sample, known_samples, short_sample
):
    enrolled = [*known_samples, create_demo_sample("writer-a-2", "alias")]
    candidates = get_candidates_by_writer(
        method, enrolled, short_sample, [create_demo_sample("writer-a-3")]
    )
    assert not any(candidate.helped_by for candidate in candidates.values())


def test_ineligible_page_is_not_pseudo_labeled(
    method, create_demo_sample, known_samples, short_sample
):
    disguised = create_demo_sample("writer-b-3", kind=Kind.DISGUISED)
    assert not get_candidates_by_writer(method, known_samples, short_sample, [disguised])[
        "b"
    ].helped_by


def test_copy_or_document_of_questioned_sample_is_not_used(
    method, create_demo_sample, known_samples, short_sample
):
    full_page, copy = create_demo_sample("writer-b-2"), create_demo_sample("writer-b-2")
    for questioned, page in (
        (full_page, copy),
        (short_sample, replace(copy, document=short_sample.document)),
    ):
        baseline_candidate, candidate = (
            get_candidates_by_writer(method, known_samples, questioned, unlabeled)["b"]
            for unlabeled in ([], [page])
        )
        assert not candidate.helped_by and candidate.score == pytest.approx(
            baseline_candidate.score, abs=0.03
        )


def test_pseudo_labeled_page_is_reported_and_keeps_its_role(small_case, demo_directory):
    (page,) = import_files(
        small_case, demo_directory / "synthetic-writer-b-3.png", role=Role.UNLABELED
    ).added
    output = CliRunner().invoke(workbench, ["identify", str(small_case.path), "--json"]).stdout
    (pseudo_label,) = json.loads(output)["results"][0]["candidates"][0]["helped_by"]
    assert pseudo_label == {"sample": page.id, "file": "synthetic-writer-b-3.png", "exhibit": "U2"}
    snapshot = small_case.get_snapshot()
    stored_result = runs.get_latest_result(
        small_case, snapshot, get_exhibit_sample(small_case, "Q1"), "default"
    )
    assert stored_result.ranking.candidates[0].helped_by == (page.id,)
    assert snapshot.samples[page.id].role == Role.UNLABELED
