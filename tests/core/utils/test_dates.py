from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.core.errors import WorkbenchError
from workbench.core.utils.dates import parse_earliest_date, validate_date

DATE_FORMATS = ("%Y-%m-%d", "%Y/%m/%d", "%d %B %Y", "%d-%b-%Y", "%B %d, %Y", "%A %d %b %Y at 10:30")


@given(st.dates(date(1950, 1, 1), date(2025, 1, 1)), st.sampled_from(DATE_FORMATS))
def test_date_round_trips_in_every_format(expected_date, date_format):
    assert (
        validate_date(f" {expected_date.strftime(date_format)} ", "It") == expected_date.isoformat()
    )


@pytest.mark.parametrize("text", ["14/03/2025", "3/14/25", "14.3.2025", "14th of March 2025"])
def test_unambiguous_date_is_accepted(text):
    assert validate_date(text, "It") == "2025-03-14"


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("03/04/2025", "2025-03-04 or 2025-04-03"),
        ("2025-02-30", "not a date"),
        ("last spring", "not a date"),
        ("2999-01-01", "in the future"),
    ],
)
def test_ambiguous_invalid_or_future_date_is_rejected(text, expected_message):
    with pytest.raises(WorkbenchError, match=expected_message):
        validate_date(text, "It")


@pytest.mark.parametrize("text", ["11/2020", "2020-11", "November 2020", "Nov. 2020", "1 Nov 2020"])
def test_month_parses_to_its_first_day(text):
    assert parse_earliest_date(text) == date(2020, 11, 1)


def test_year_parses_to_january_first_and_other_text_to_none():
    assert parse_earliest_date("spring 2020") == parse_earliest_date("2020-21") == date(2020, 1, 1)
    assert parse_earliest_date("undated") is None
