"""Typed text and stored opinions are printed as they were recorded."""

from dataclasses import replace

import pytest

from tests.helpers.demo_scans import get_exhibit_sample
from tests.helpers.reports import get_report_text, record_test_opinion
from workbench.core.casework import opinions
from workbench.core.casework.opinion_edits import record_opinion
from workbench.core.casework.scales import NINE_STEP_SCALE, ScaleStep, compute_support
from workbench.core.examination.observations import Assessment, Observation, add_observation


@pytest.mark.parametrize(
    ("habit", "expected"),
    [("Form of G in McGregor",) * 2, ("g descender",) * 2, ("slant", "Slant")],
)
def test_typed_habit_keeps_letter_case(case, habit, expected):
    first, second = (get_exhibit_sample(case, label).id for label in ("Q1", "K2"))
    add_observation(
        case, Observation(first=first, second=second, habit=habit, finding=Assessment.SIMILAR)
    )
    assert f"1. {expected}: similar" in get_report_text(case)


def test_opinion_with_earlier_wording_stays_current_and_prints_as_stored(case):
    opinion = record_test_opinion(case, "Probable", "Boris")
    assert "Boris (exhibit K2) probably wrote Q1.\n" in get_report_text(case)
    stored_step = ScaleStep(
        "Probable", "The known writer probably wrote it; this falls short of near certainty."
    )
    opinion = record_opinion(
        case, case.get_snapshot(), replace(opinion, id=0, step=stored_step), opinion
    )
    assert opinions.get_opinion_stale_reason(case.get_snapshot(), opinion) is None
    assert compute_support(NINE_STEP_SCALE, stored_step) == 0.5
    assert "probably wrote Q1; this falls short of near certainty." in get_report_text(case)
