"""Registry of question kinds. To add a kind, add an entry to `QUESTION_KINDS`."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.casework.scales import (
    ALTERATION_CONCLUSIONS,
    TRANSFERRED_STEP,
    ConclusionScale,
    adapt_to_signatures,
)
from workbench.core.errors import WorkbenchError
from workbench.core.vocabulary import Kind


class ComparisonTarget(Enum):
    """What a question's items are compared with. Branch on this, never on `QuestionKind.key`."""

    WRITERS = auto()
    """The known samples of each writer."""
    EACH_OTHER = auto()
    THE_REST = auto()
    """The surrounding writing on the same document."""
    NONE = auto()
    """No writing is compared. Each item stands for its whole document."""


def _accept_any_sample(snapshot: CaseSnapshot, sample: Sample) -> bool:
    return True


def _is_marked_part(snapshot: CaseSnapshot, sample: Sample) -> bool:
    """Return True for a region, or else a single page, of a document with other samples."""
    siblings = snapshot.get_document_samples(sample.document)
    if sample.outline:
        return len(siblings) > 1
    has_remainder = any(sibling.page is None for sibling in siblings)
    return (
        sample.page is not None
        and has_remainder
        and not any(sibling.outline for sibling in siblings)
    )


@dataclass(frozen=True)
class QuestionKind:
    """Default texts, item selection and conclusion scale of one kind of question."""

    key: str
    """Stable identifier, stored in cases and used on the command line."""
    title: str
    comparison_target: ComparisonTarget
    question_template: str
    first_proposition: str
    second_proposition: str
    """Default proposition. Here and in the other templates, "{items}" is the item labels."""
    missing_items_advice: str
    """Shown while the question has fewer than `min_item_count` items."""
    accepts_sample: Callable[[CaseSnapshot, Sample], bool] = _accept_any_sample
    """Predicate that selects the questioned samples that are items by default."""
    adapt_scale: Callable[[ConclusionScale], ConclusionScale] = tuple
    """Maps the laboratory's scale to that of this kind."""
    conclusions: ConclusionScale = ()
    """Conclusions besides the scale's steps. They say nothing about who wrote an item."""
    cautions: tuple[str, ...] = ()
    """Caveats that the report prints once for this kind."""
    plural_question_template: str = ""
    """Replaces `question_template` for several items, if not empty."""
    exclusive_writing_kind: Kind | None = None
    """The only kind of writing that it accepts, which other questions then exclude by default."""

    @property
    def min_item_count(self) -> int:
        return 2 if self.comparison_target == ComparisonTarget.EACH_OTHER else 1

    @property
    def concerns_documents(self) -> bool:
        return self.comparison_target == ComparisonTarget.NONE

    @property
    def is_free_form(self) -> bool:
        """True if the examiner words the question and its conclusion."""
        return self.concerns_documents and not self.conclusions


WRITER_QUESTION = QuestionKind(
    key="writer",
    title="Who wrote it?",
    comparison_target=ComparisonTarget.WRITERS,
    question_template="Did any of the known writers write {items}?",
    first_proposition="The known writer wrote {items}.",
    second_proposition="Someone else wrote {items}.",
    missing_items_advice="Add the questioned writing.",
)
SERIES_QUESTION = QuestionKind(
    key="series",
    title="Did one person write these?",
    comparison_target=ComparisonTarget.EACH_OTHER,
    question_template="Did one person write {items}?",
    first_proposition="One person wrote the items that are compared.",
    second_proposition="Different people wrote them.",
    missing_items_advice="Add at least two questioned items.",
    cautions=("Finding that items share a writer does not say who that writer is.",),
)
ENTRY_QUESTION = QuestionKind(
    key="entry",
    title="Was this entry added by another hand?",
    comparison_target=ComparisonTarget.THE_REST,
    # Phrased as a same-writer question, so that the scale's "did not" means "no".
    question_template="Did the writer of the surrounding writing also write {items}?",
    first_proposition="The writer of the surrounding writing also wrote {items}.",
    second_proposition="Someone else wrote {items}.",
    missing_items_advice="Add the document, and then mark the entry on it.",
    accepts_sample=_is_marked_part,
    cautions=(
        "Handwriting alone does not show when an entry was made: one writer may add to their own "
        "page later.",
    ),
)
SIGNATURE_QUESTION = QuestionKind(
    key="signature",
    title="Is this signature genuine?",
    comparison_target=ComparisonTarget.WRITERS,
    question_template="Is the signature on {items} genuine?",
    plural_question_template="Are the signatures on {items} genuine?",
    first_proposition="The signature on {items} is the known writer’s natural signature.",
    second_proposition="It is not: it is simulated, traced, transferred, or disguised by that "
    "person.",
    missing_items_advice="Add the questioned signature, and give it the kind “signature”.",
    adapt_scale=adapt_to_signatures,
    conclusions=(TRANSFERRED_STEP,),
    cautions=(
        "A simulation seldom shows who made it, and a person may disguise their own signature in "
        "order to deny it later. An opinion against a natural signature does not exclude that.",
        "A signature changes with age, health and circumstances, so the known ones should be of "
        "about the questioned one’s date. A copy cannot show that a signature was written on the "
        "document that bears it.",
    ),
    exclusive_writing_kind=Kind.SIGNATURE,
)
ALTERATION_QUESTION = QuestionKind(
    key="alteration",
    title="Was this document altered?",
    comparison_target=ComparisonTarget.NONE,
    question_template="Was {items} altered?",
    plural_question_template="Were {items} altered?",
    first_proposition="What was first written on {items} has been added to or changed.",
    second_proposition="It is as it was first written.",
    missing_items_advice="Add the questioned document.",
    conclusions=ALTERATION_CONCLUSIONS,
    cautions=(
        "An alteration does not show who made it, when or why. A writer may change pens, or "
        "correct their own entry.",
        "A scan records visible colour only. Inks that are not told apart in it may still differ, "
        "and an erasure may leave no visible trace.",
    ),
)
FREE_FORM_QUESTION = QuestionKind(
    key="other",
    title="Another question",
    comparison_target=ComparisonTarget.NONE,
    question_template="",
    first_proposition="",
    second_proposition="",
    missing_items_advice="Add the questioned document.",
)

QUESTION_KINDS = {
    kind.key: kind
    for kind in (
        WRITER_QUESTION,
        SERIES_QUESTION,
        ENTRY_QUESTION,
        SIGNATURE_QUESTION,
        ALTERATION_QUESTION,
        FREE_FORM_QUESTION,
    )
}


def get_question_kind(key: str) -> QuestionKind:
    """Return the kind registered as `key`; raise `WorkbenchError` if it is unknown."""
    if key not in QUESTION_KINDS:
        raise WorkbenchError(
            "The case holds a kind of question that this version does not know. Update the program."
        )
    return QUESTION_KINDS[key]
