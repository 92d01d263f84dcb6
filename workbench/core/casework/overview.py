"""Table models for the case overview: result grids and the exhibit register."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from workbench.core.case import comparisons, grouping_runs, runs
from workbench.core.case.case import Case
from workbench.core.case.records import Document, Sample
from workbench.core.case.snapshot import ROLE_ORDER, CaseSnapshot
from workbench.core.casework import opinions, questions
from workbench.core.casework.opinions import Opinion
from workbench.core.casework.question_kinds import ComparisonTarget
from workbench.core.identification import messages as identification_messages
from workbench.core.identification.registry import load_method_class
from workbench.core.likelihood_ratio.results import Outcome, Ratio
from workbench.core.utils.text import format_list, natural_sort_key
from workbench.core.vocabulary import Kind, Role

_STALE_OPINION_TEXT, _STALE_RESULT_TEXT = "Out of date", "result out of date"
REGISTER_HEADINGS = (
    "Exhibit", "Role", "Writer or series", "Obtained", "Scanned from", "Pages",
    "Received", "Returned", "File", "Description",
)  # fmt: skip


@dataclass(frozen=True)
class OverviewCell:
    opinion: str = ""
    result: str = ""
    """The automated result, in one or two words."""
    format_details: Callable[[], str] = str
    """Returns the opinion and the result as full sentences."""


class OverviewGrid:
    """Table with one row per questioned sample, whose cells are computed on demand."""

    headings: list[str]

    def __init__(self, snapshot: CaseSnapshot, *, with_opinions: bool) -> None:
        self.snapshot = snapshot
        self.rows = questions.sort_samples(snapshot, snapshot.get_samples_by_role(Role.QUESTIONED))
        self._opinions_by_sample: dict[int, list[Opinion]] = defaultdict(list)
        active_opinions = opinions.list_active_opinions(snapshot) if with_opinions else []
        self._stale_opinion_ids = {
            opinion.id
            for opinion in active_opinions
            if opinions.get_opinion_stale_reason(snapshot, opinion)
        }
        for opinion in active_opinions:
            for sample_id in (*opinion.item_ids, *opinion.known):
                self._opinions_by_sample[sample_id].append(opinion)

    def get_column_samples(self, column: int) -> Sequence[Sample]:
        """Return the samples that `column` represents."""
        raise NotImplementedError(f"{type(self).__name__} must implement get_column_samples")

    def get_cell(self, row: int, column: int) -> OverviewCell:
        raise NotImplementedError(f"{type(self).__name__} must implement get_cell")

    def _build_cell(
        self, row: int, column: int, likelihood_ratio: Ratio | None, stale_reason: str | None
    ) -> OverviewCell:
        sample_id = self.rows[row].id
        reference_ids = {reference.id for reference in self.get_column_samples(column)} - {
            sample_id
        }
        cell_opinions = [
            opinion
            for opinion in self._opinions_by_sample[sample_id]
            if opinion.covers_pair({sample_id}, reference_ids)
        ]
        step_names = (
            _STALE_OPINION_TEXT if opinion.id in self._stale_opinion_ids else opinion.step.name
            for opinion in cell_opinions
        )
        result = (
            ""
            if likelihood_ratio is None
            else _STALE_RESULT_TEXT
            if stale_reason
            else identification_messages.format_lr_value(likelihood_ratio)
        )

        def format_details() -> str:
            messages = [
                opinions.format_conclusion(self.snapshot, opinion)
                for opinion in cell_opinions
                if opinion.id not in self._stale_opinion_ids
            ]
            if likelihood_ratio:
                messages.append(
                    stale_reason
                    or f"Likelihood ratio: "
                    f"{identification_messages.format_lr_message(likelihood_ratio)}"
                )
            return "\n".join(messages)

        return OverviewCell("; ".join(dict.fromkeys(step_names)), result, format_details)


class WritersGrid(OverviewGrid):
    """Grid with the automated outcome in column 0, then one column per writer."""

    def __init__(self, case: Case, snapshot: CaseSnapshot, *, with_opinions: bool = True) -> None:
        super().__init__(snapshot, with_opinions=with_opinions)
        writers_by_display_name = snapshot.writers_by_display_name
        self.headings, self._writers = (
            ["The program’s outcome", *writers_by_display_name],
            ["", *writers_by_display_name.values()],
        )
        latest_results = sorted(
            runs.get_latest_results(case, snapshot), key=lambda result: result.run.id
        )
        self._results = {
            result.ranking.sample: result
            for result in latest_results
            if load_method_class(result.run.method).supports_likelihood_ratios
        }
        self._get_row_ratios = lru_cache(maxsize=64)(self._read_ratios)

    def get_column_samples(self, column: int) -> Sequence[Sample]:
        return self.snapshot.writers.get(self._writers[column], ())

    def get_cell(self, row: int, column: int) -> OverviewCell:
        result = self._results.get(self.rows[row].id)
        if column == 0:
            return self._build_outcome_cell(result)
        likelihood_ratio = self._get_row_ratios(row).get(self._writers[column]) if result else None
        return self._build_cell(
            row, column, likelihood_ratio, result.stale_reason if result else None
        )

    def _read_ratios(self, row: int) -> dict[str, Ratio]:
        return {
            candidate.writer: candidate.ratio
            for candidate in self._results[self.rows[row].id].ranking.candidates
        }

    def _build_outcome_cell(self, result: runs.IdentificationResult | None) -> OverviewCell:
        if result is None:
            return OverviewCell(
                result="not run" if self.snapshot.visibility.can_see_results else "hidden"
            )
        if result.stale_reason:
            return OverviewCell("", _STALE_RESULT_TEXT, lambda: result.stale_reason or "")
        ranking = result.ranking
        # Avoid "none of these": an unusual signature may be the writer's own, disguised.
        is_signature = self.snapshot.samples[ranking.sample].kind == Kind.SIGNATURE
        outcome_text = {
            Outcome.CANDIDATE: f"{'natural signature of' if is_signature else 'points to'} "
            f"{ranking.supported}",
            Outcome.NONE: "not the natural signature" if is_signature else "none of these",
            Outcome.INCONCLUSIVE: "inconclusive",
        }[ranking.outcome]
        return OverviewCell(
            "",
            outcome_text,
            lambda: "\n".join((identification_messages.format_outcome(ranking), *ranking.notes)),
        )


class PairsGrid(OverviewGrid):
    """Grid with a column per questioned sample and per sample surrounding an entry."""

    def __init__(self, case: Case, snapshot: CaseSnapshot, *, with_opinions: bool = True) -> None:
        super().__init__(snapshot, with_opinions=with_opinions)
        entry_questions = (
            question
            for question in questions.list_questions(snapshot)
            if question.kind_spec.comparison_target == ComparisonTarget.THE_REST
        )
        surrounding_samples = (
            sample
            for question in entry_questions
            for sample in questions.list_reference_samples(snapshot, question)
        )
        self._columns = [
            *self.rows,
            *dict.fromkeys(
                sample for sample in surrounding_samples if sample.role != Role.QUESTIONED
            ),
        ]
        self.headings = [snapshot.get_label(sample) for sample in self._columns]
        self._ratios: dict[frozenset[int], tuple[Ratio, str | None]] = {}
        if grouping := grouping_runs.get_latest_grouping(case, snapshot):
            self._ratios = {
                frozenset(id_pair): (likelihood_ratio, grouping.stale_reason)
                for id_pair, likelihood_ratio in grouping.links.items()
            }
        for comparison in snapshot.get_records(comparisons.Comparison):
            pair = frozenset((comparison.first, comparison.second))
            if comparisons.is_current(case, snapshot, comparison):
                self._ratios[pair] = comparison.ratio, None
            else:
                self._ratios.setdefault(pair, (comparison.ratio, "The comparison is out of date."))

    def get_column_samples(self, column: int) -> Sequence[Sample]:
        return [self._columns[column]]

    def get_cell(self, row: int, column: int) -> OverviewCell:
        if row == column:
            return OverviewCell(result="–")
        pair = frozenset((self.rows[row].id, self._columns[column].id))
        return self._build_cell(row, column, *self._ratios.get(pair, (None, None)))


def build_exhibit_register(
    snapshot: CaseSnapshot, column: int = 0, *, descending: bool = False
) -> list[tuple[Document, tuple[str, ...]]]:
    """Return each document with its `REGISTER_HEADINGS` cells, sorted by `column`.

    Column 0 sorts questioned exhibits first. Empty cells sort last in either direction.
    """

    def get_label_sort_key(document: Document) -> tuple[int, str]:
        role_indices = (
            ROLE_ORDER.index(sample.role)
            for sample in snapshot.get_document_samples(document.sha256)
        )
        return min(role_indices, default=0), natural_sort_key(document.exhibit)

    rows = [
        (document, _build_register_row(snapshot, document))
        for document in sorted(snapshot.documents.values(), key=get_label_sort_key)
    ]
    if column == 0:
        return rows[::-1] if descending else rows
    rows.sort(key=lambda row: natural_sort_key(row[1][column]), reverse=descending)
    return sorted(rows, key=lambda row: not row[1][column])


def _build_register_row(snapshot: CaseSnapshot, document: Document) -> tuple[str, ...]:
    samples = snapshot.get_document_samples(document.sha256)
    is_hidden = snapshot.visibility.should_hide_metadata(samples)

    def format_distinct(values: Sequence[str]) -> str:
        return format_list(dict.fromkeys(filter(None, values)), 3)

    def format_custody(date_text: str, preposition: str, person: str) -> str:
        return (
            f"{date_text} {preposition} {person}".strip() if person and not is_hidden else date_text
        )

    return (
        document.exhibit,
        format_distinct([sample.role for sample in samples]),
        format_distinct(
            [snapshot.get_writer_display_name(sample.writer) or sample.series for sample in samples]
        ),
        format_distinct([sample.obtained for sample in samples]),
        document.form,
        str(document.pages),
        format_custody(document.received, "from", document.received_from),
        format_custody(document.returned, "to", document.returned_to),
        snapshot.get_file_display_name(document),
        "" if is_hidden else " ".join(document.description.split()),
    )
