"""Create or open a case with the correct user name for its audit log."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from workbench.core.case import blind_mode
from workbench.core.case.case import Case
from workbench.core.case.enrolment import validate_name
from workbench.core.casework import case_details, question_edits, reviews
from workbench.core.casework.laboratory import Laboratory, get_laboratory, set_laboratory
from workbench.core.casework.questions import Question
from workbench.core.errors import WorkbenchError


@dataclass(frozen=True)
class NewCaseOptions:
    """Initial settings of a new case. All are optional and can be set later."""

    number: str = ""
    examiner: str = ""
    question: Question | None = None
    blind: bool = False
    laboratory: Laboratory = field(default_factory=Laboratory)
    logo: bytes = b""

    def validate(self) -> NewCaseOptions:
        """Return a validated, normalized copy, so that errors are raised before a file exists."""
        examiner = self.examiner.strip() and validate_name(self.examiner, "The examiner's name")
        case_laboratory = self.laboratory
        if examiner and examiner != case_laboratory.examiner:
            # Clear the previous examiner's qualifications, which must not appear under another
            # name.
            case_laboratory = replace(
                case_laboratory, examiner=examiner, qualifications="", experience=""
            )
        return replace(
            self,
            number=case_details.validate_details(number=self.number)["number"],
            examiner=examiner,
            question=self.question and question_edits.validate_question(self.question),
            laboratory=case_laboratory,
        )


def create_case(path: Path, options: NewCaseOptions) -> Case:
    """Create a case from `options`, with its examiner as the user of the first audit entry."""
    options = options.validate()
    case = Case.create(path, options.examiner)
    if options.blind:
        blind_mode.set_blind_mode(case, examine_first=True)
    if options.laboratory.examiner:
        set_laboratory(case, options.laboratory, options.logo)
    if options.number:
        case_details.set_details(case, number=options.number)
    if options.question:
        question_edits.add_question(case, options.question)
    return case


def open_case(path: Path, examiner: str = "") -> Case:
    """Open a case as `examiner`, or by default as the user recorded in the case.

    The default is the reviewer during a blind review, otherwise the laboratory's examiner,
    otherwise the login name.
    """
    case = Case.open(path, examiner and validate_name(examiner, "The examiner's name"))
    if not examiner:
        # Ignore a damaged case here: later operations report the damage, and some can salvage data.
        with suppress(WorkbenchError):
            snapshot = case.get_snapshot_for_writers([])
            review = reviews.get_active_blind_review(snapshot)
            user_name = review.reviewer if review else get_laboratory(snapshot).examiner
            case = replace(case, examiner=user_name or case.examiner)
    return case
