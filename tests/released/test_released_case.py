"""Every release's case loads completely. These tests check stored values, never new scores."""

import json
import math

import numpy as np
import pytest

from tests.helpers.releases import (
    RELEASES,
    assert_contains,
    get_record_classes,
    load_exhibit_layout,
)
from tests.helpers.reports import extract_pdf_page_texts
from workbench.core.case import runs
from workbench.core.case.cache.feature_cache import load_case_model
from workbench.core.case.records import decode_records, encode_record
from workbench.core.case.verification.verifier import verify_case
from workbench.core.casework import issued_reports, opinions, reviews
from workbench.core.examination import annotations, charts, observations
from workbench.core.segmentation.hit_testing import find_word_at


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    directory = tmp_path_factory.mktemp("released")
    return {version: release.open_copy(directory) for version, release in RELEASES.items()}


@pytest.fixture(params=RELEASES)
def version(request):
    return request.param


@pytest.fixture
def case(cases, version):
    return cases[version]


@pytest.fixture
def snapshot(case):
    return case.get_snapshot()


@pytest.fixture
def expected(version):
    return RELEASES[version].expected


def test_case_verifies_with_original_audit_log(case, expected):
    assert verify_case(case).faults == ()
    assert case.read_audit_log()[expected["entries"] - 1].hash == expected["last_hash"]


def test_record_counts_are_unchanged(snapshot, expected):
    record_classes = get_record_classes()
    assert expected["records"] == {
        name: len(snapshot.get_records(record_classes[name])) for name in expected["records"]
    }


def test_every_stored_field_round_trips(case):
    record_classes = get_record_classes()
    changes = (change for entry in case.read_audit_log() for change in entry.decode_changes())
    rows = [change.after for change in changes if change.after]
    assert len(rows) > 50
    for record_type, _, _, body in rows:
        (record,) = decode_records(record_classes[record_type], [body])
        stored_json = json.loads(body)
        stored_json.pop("reviewed", None)  # The audit log now records what a review covered.
        assert_contains(json.loads(encode_record(record)), stored_json)


def test_sample_labels_writers_and_fingerprints_are_unchanged(snapshot, expected):
    assert expected["samples"] == [
        [
            sample.id,
            snapshot.get_label(sample),
            sample.role,
            sample.writer,
            snapshot.compute_fingerprint(sample),
        ]
        for sample in snapshot.samples.values()
    ]


def test_stored_rankings_are_unchanged(case, snapshot, expected):
    stored_runs = snapshot.get_records(runs.IdentificationRun)
    for run, expected_run in zip(stored_runs, expected["runs"], strict=True):
        assert (run.method, run.version) == (expected_run["method"], expected_run["version"])
        expected_rankings = [
            {key: value for key, value in ranking.items() if key != "outcome_text"}
            for ranking in expected_run["rankings"]
        ]
        assert_contains(list(runs.load_rankings(case, run).values()), expected_rankings)


def test_opinions_and_reviews_remain_valid(version, case, snapshot, expected):
    active_opinions = opinions.list_active_opinions(snapshot)
    for opinion, expected_opinion in zip(active_opinions, expected["opinions"], strict=True):
        # Release 0.1.0 showed the label of the opinion's only sample.
        item_label = (
            snapshot.get_label(snapshot.samples[opinion.sample])
            if version == "0.1.0"
            else opinions.format_opinion_items(snapshot, opinion)
        )
        actual = {
            "question": opinion.question,
            "on": item_label,
            "writers": opinions.list_opinion_writers(snapshot, opinion),
            "step": opinion.step.name,
            "basis": opinion.basis,
            "conclusion": opinions.format_conclusion(snapshot, opinion),
            "out_of_date": opinions.get_opinion_stale_reason(snapshot, opinion),
        }
        assert_contains(actual, expected_opinion)
    assert [review[:2] for review in expected["reviews"]] == [
        [review.remarks, not reviews.get_lapse_reason(case, snapshot, review)]
        for review in snapshot.get_records(reviews.Review)
    ]


def test_charts_are_unchanged(case, snapshot, expected):
    stored_charts = snapshot.get_records(charts.Chart)
    for chart, expected_chart in zip(stored_charts, expected["charts"], strict=True):
        layout = charts.build_chart_layout(case, snapshot, chart.rows)
        assert layout.columns == expected_chart["columns"]
        assert len(layout.crops) == expected_chart["crops"]
        assert [[row.row.label, row.count_text] for row in layout.rows] == expected_chart["rows"]


def test_observations_and_annotations_are_unchanged(case, snapshot, expected):
    assert expected["observations"] == [
        [
            observations.format_observation_pair(snapshot, observation),
            observation.habit,
            observation.finding,
            observation.note,
        ]
        for observation in observations.list_sorted_observations(snapshot)
    ]
    page_layout = load_exhibit_layout(case, snapshot, "Q1")
    assert expected["readings"] == [
        annotation.format_caption(page_layout)
        for annotation in snapshot.get_records(annotations.Annotation)
    ]


def test_custom_model_has_same_hash(case, snapshot, expected):
    assert load_case_model(case, snapshot).sha256 == expected["model"]


def test_issued_reports_are_preserved(case, snapshot, expected):
    reports = snapshot.get_records(issued_reports.IssuedReport)
    assert [[report.name, *report.file_hashes] for report in reports] == expected["reports"]
    pdf = issued_reports.read_issued_pdf(case, snapshot, reports[0])
    assert reports[0].name in extract_pdf_page_texts(pdf)[0]


def compute_ink_fraction(page_layout, points):
    """Return the fraction of `points`, in original pixels, that lie on ink."""
    ink = np.zeros((page_layout.transform.height, page_layout.transform.width), bool)
    ink[page_layout.box.slices] = page_layout.ink
    x, y = page_layout.transform.to_working(np.add(points, 0.5)).astype(int).T
    return ink[y, x].mean()


@pytest.mark.parametrize(
    ("version", "page"),
    [
        pytest.param(version, page, id=f"{version}-{page['exhibit']}-{page['page'] + 1}")
        for version, release in RELEASES.items()
        for page in release.expected["pages"]
    ],
)
def test_corrections_replay_to_same_page(case, snapshot, page):
    page_layout = load_exhibit_layout(case, snapshot, page["exhibit"], page["page"])
    (cosine, _), (sine, _) = page_layout.transform.matrix[:2, :2]
    angle_error = math.degrees(math.atan2(sine, cosine)) - page["degrees"]
    assert abs((angle_error + 180) % 360 - 180) < 1.5
    assert page_layout.resolution.dpi == pytest.approx(page["dpi"])
    assert len(page_layout.lines) == len(page["words"])
    assert compute_ink_fraction(page_layout, page["kept"]) > 0.97
    assert not page["excluded"] or compute_ink_fraction(page_layout, page["excluded"]) < 0.03
    assert [find_word_at(page_layout, (x, y)).text for x, y, _ in page["typed"]] == [
        text for *_, text in page["typed"]
    ]
