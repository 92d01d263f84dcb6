import shutil
from pathlib import Path

import msgspec
import numpy as np
import pytest

from workbench.core.case import comparisons, runs
from workbench.core.case.case import Case
from workbench.core.identification.base import Candidate, Ranking
from workbench.core.likelihood_ratio.results import Ratio
from workbench.core.messages.base import Message, MessageCode
from workbench.core.messages.findings import FindingCode
from workbench.core.messages.notes import RunNote
from workbench.core.messages.released import UNKNOWN_CODE
from workbench.core.messages.withhold_reasons import WithholdReason

RELEASED_DIRECTORY = Path(__file__).parents[2] / "released"


def test_codes_are_unique_across_catalogues():
    codes = [
        member.value
        for catalogue in MessageCode.__subclasses__()
        for member in catalogue.__members__.values()
    ]
    assert len(codes) == len(set(codes)) > 0


def test_values_are_stored_as_python_numbers_and_are_not_templates():
    assert (
        type(RunNote.EXTERNAL_WRITERS.create(writer_count=np.int64(3)).values["writer_count"])
        is int
    )
    assert FindingCode.BLANK.create(label="{label}").text.startswith("{label} ")


def test_stored_ranking_keeps_codes_values_and_the_fields_of_earlier_releases():
    reason, note = WithholdReason.FONT.create(), RunNote.EXTERNAL_WRITERS.create(writer_count=3)
    encoded = msgspec.json.encode(
        Ranking(1, (Candidate("A", 0.5, Ratio(reason=reason)),), messages=(note,))
    )
    stored_json = msgspec.json.decode(encoded)
    assert stored_json["notes"] == [note.text]
    assert stored_json["candidates"][0]["ratio"]["withheld"] == reason.text
    ranking = msgspec.json.decode(encoded, type=Ranking)
    assert ranking.candidates[0].ratio.reason_code == WithholdReason.FONT
    assert (ranking.messages[0].code, ranking.messages[0].values) == (
        RunNote.EXTERNAL_WRITERS,
        {"writer_count": 3},
    )


@pytest.mark.parametrize("code", ["removed_since", WithholdReason.FONT])
def test_stored_text_survives_removal_or_rewording_of_its_code(code):
    encoded = msgspec.json.encode(Ratio(reason=Message(code, "Earlier wording.")))
    likelihood_ratio = msgspec.json.decode(encoded, type=Ratio)
    assert (likelihood_ratio.reason_code, likelihood_ratio.withheld) == (code, "Earlier wording.")


def test_unrecognised_sentence_is_preserved():
    likelihood_ratio = msgspec.json.decode(b'{"withheld": "Other."}', type=Ratio)
    assert (likelihood_ratio.reason_code, likelihood_ratio.withheld) == (UNKNOWN_CODE, "Other.")


@pytest.mark.parametrize(
    ("release", "expected_codes"),
    [
        ("0.1.0", {"thresholds", "ranking_only_method"}),
        ("0.2.0", {"duplicate", "degraded", "font", "kind_mismatch", "finding_multiple_writers"}),
    ],
)
def test_every_sentence_of_a_released_case_has_a_code(tmp_path, release, expected_codes):
    case = Case.open(shutil.copy(RELEASED_DIRECTORY / f"{release}.case", tmp_path))
    snapshot, messages = case.get_snapshot(), []
    for run in snapshot.get_records(runs.IdentificationRun):
        for ranking in runs.load_rankings(case, run).values():
            messages += [
                *ranking.messages,
                *(candidate.ratio.reason for candidate in ranking.candidates),
            ]
    for comparison in snapshot.get_records(comparisons.Comparison):
        messages += [*comparison.messages, comparison.ratio.reason]
    assert [message for message in messages if message and message.code == UNKNOWN_CODE] == []
    assert expected_codes <= {message.code for message in messages if message}
