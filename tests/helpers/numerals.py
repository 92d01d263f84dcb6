"""A case with the demo cheque's amount as questioned numerals."""

from workbench.core.case import intake
from workbench.core.case.case import Case
from workbench.core.case.requests import IntakeRequest
from workbench.core.demo import CHEQUE_AMOUNT_BOX, CHEQUE_FILE_NAME
from workbench.core.utils.resources import get_resource_path
from workbench.core.vocabulary import Kind, Role


def create_numerals_case(directory):
    """K1 and K2 are the slips of Anna and Boris. Boris wrote Q1."""
    case = Case.create(directory / "numerals.case", "An Examiner")
    for letter, writer in (("a", "Anna"), ("b", "Boris")):
        slip = get_resource_path("demo", f"synthetic-numerals-{letter}.png")
        intake.add(case, [IntakeRequest(slip, Role.KNOWN, writer, kind=Kind.NUMERALS)])
    cheque, outline = get_resource_path("demo", CHEQUE_FILE_NAME), CHEQUE_AMOUNT_BOX.corners
    intake.add(case, [IntakeRequest(cheque, Role.QUESTIONED, None, 0, outline, Kind.NUMERALS)])
    return case
