"""Visibility of records during a blind review, and their attribution in the report."""

import pytest

from tests.helpers.demo_scans import get_exhibit_sample
from tests.helpers.examination import get_page_layout
from tests.helpers.reports import get_report_text, record_chart_and_observation, record_test_opinion
from workbench.core.case.visibility import HiddenError
from workbench.core.casework import disclosure, evidence, questions, reviews
from workbench.core.casework.checks.completeness import find_outstanding_items
from workbench.core.casework.opening import case_setup
from workbench.core.examination import annotations, worksheet
from workbench.core.examination.charts import Chart
from workbench.core.examination.observations import Assessment, Observation
from workbench.core.report import csv_export


@pytest.fixture
def examined_case(case):
    record_chart_and_observation(case)
    record_test_opinion(case, "Probable", "Anna")
    return case


def test_blind_review_hides_observations_charts_and_opinions(examined_case):
    reviews.begin_blind_review(examined_case, "A Reviewer")
    snapshot = examined_case.get_snapshot()
    assert snapshot.samples and not snapshot.visibility.can_see_names
    assert snapshot.get_writer_display_name("Anna") == snapshot.visibility.codes["Anna"]
    assert not snapshot.get_records(Observation) and not snapshot.get_records(Chart)
    audit_text = " ".join(
        line.message for line in disclosure.format_audit_log(examined_case, snapshot)
    )
    assert "More upright" not in audit_text and "Probable" not in audit_text
    with pytest.raises(HiddenError):
        csv_export.export_measurements_csv(examined_case)


def test_reviewer_observation_is_separate_and_attributed(examined_case):
    blind_review = reviews.begin_blind_review(examined_case, "A Reviewer")
    reviewer_case, pair = (
        case_setup.open_case(examined_case.path),
        [get_exhibit_sample(examined_case, label) for label in ("Q1", "K2")],
    )
    worksheet.set_cell_finding(
        reviewer_case,
        reviewer_case.get_snapshot(),
        *pair,
        "slant",
        Assessment.SIMILAR,
    )
    assert reviewer_case.read_audit_log()[-1].user == "A Reviewer"
    reviews.end_blind_review(examined_case, blind_review)
    findings = [
        observation.finding for observation in examined_case.get_snapshot().get_records(Observation)
    ]
    assert findings == [Assessment.DIFFERENT, Assessment.SIMILAR]
    before, after = get_report_text(examined_case).split(
        "This was recorded by the reviewer, A Reviewer."
    )
    assert before.rstrip().endswith("Slant: similar") and "by the reviewer," not in after
    snapshot = examined_case.get_snapshot()
    count_text = evidence.format_evidence_counts(snapshot, questions.list_questions(snapshot)[0])
    assert count_text == "1 different, 1 by a reviewer, 1 chart"


def test_outstanding_items_do_not_reveal_hidden_opinions(examined_case):
    def format_outstanding_items(**options):
        return " ".join(
            item.message
            for item in find_outstanding_items(examined_case, snapshot, **options).question_items[1]
        )

    snapshot = examined_case.get_snapshot()
    assert (
        "opinion on Q1 against K1" in format_outstanding_items()
        and "Boris" in format_outstanding_items()
    )
    assert "opinion" not in format_outstanding_items(with_opinions=False)


def test_reviewer_annotation_is_attributed(examined_case):
    def add_arrow(text):
        page = (
            get_exhibit_sample(examined_case, "Q1").document,
            get_page_layout(examined_case, "Q1"),
        )
        annotations.add_annotation(
            examined_case, *page, annotations.AnnotationShape.ARROW, ((90, 90), (200, 200)), text
        )

    add_arrow("A hook")
    blind_review = reviews.begin_blind_review(examined_case, "A Reviewer")
    add_arrow("No hook")
    reviews.end_blind_review(examined_case, blind_review)
    report = get_report_text(examined_case)
    assert "“A hook”\n" in report and "“No hook” This was recorded by the reviewer" in report
