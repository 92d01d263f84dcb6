"""The alphabet sheet: one column per source, one row per letter or digit."""

import string
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count

from workbench.core.case.case import Case
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.errors import WorkbenchError
from workbench.core.examination import charts, crops
from workbench.core.examination.alphabet.alphabets import Alphabet, LetterEntry
from workbench.core.examination.alphabet.page_text import TextOccurrence, build_chart_row
from workbench.core.examination.charts import Chart, ChartRow
from workbench.core.examination.sources import WritingSource, get_source_key
from workbench.core.features.letterforms import clustering
from workbench.core.utils.parallel import ProgressCallback, ignore_progress

_CHART_TITLE = "Letterforms"
# Crops per source in a chart row; exceeded if needed to show one crop per form.
_CHART_CROPS_PER_SOURCE = 4


@dataclass(frozen=True)
class AlphabetGaps:
    """Letters of one source that have no form in another."""

    missing: list[str]
    """Letters with no low-confidence occurrence either."""
    low_confidence: list[str]
    """Letters that have low-confidence occurrences."""


@dataclass(frozen=True, eq=False)
class AlphabetSheet:
    """Alphabets of several sources, aligned by letter."""

    columns: Sequence[Alphabet]
    """The first is the examined writing; the second, if any, is the comparison writing."""
    letters: Sequence[str]
    """Row labels: each letter present in any column, and all ten digits. Empty if none is."""

    @staticmethod
    def from_sources(
        case: Case,
        snapshot: CaseSnapshot,
        sources: Sequence[WritingSource],
        *,
        sort_by_distance: bool = False,
        include_low_confidence: bool = False,
        progress: ProgressCallback = ignore_progress,
    ) -> AlphabetSheet:
        """Build the sheet with rows in the order lowercase, uppercase, digits.

        With `sort_by_distance`, rows are sorted by descending distance between the first two
        sources. Rows that cannot be compared follow in the default order.
        """
        columns = [Alphabet.from_source(case, snapshot, source, progress) for source in sources]
        present_letters = {
            letter
            for column in columns
            for letter, entry in column.entries.items()
            if entry.forms or entry.rejected or include_low_confidence
        }
        present_letters.update(string.digits if present_letters else "")
        letters = sorted(present_letters, key=_get_letter_sort_key)
        if sort_by_distance and columns[1:]:
            snapshot.visibility.require_results("An order by dissimilarity")
            distances = compute_letter_distances(*columns[:2])
            letters.sort(key=lambda letter: (letter not in distances, -distances.get(letter, 0)))
        return AlphabetSheet(columns, letters)

    @property
    def gaps(self) -> AlphabetGaps:
        """The letters of the first column that have no form in the second."""
        alphabet_a, alphabet_b = self.columns[:2]
        absent_letters = sorted(
            (
                letter
                for letter, entry in alphabet_a.entries.items()
                if entry.forms and not alphabet_b[letter].forms
            ),
            key=_get_letter_sort_key,
        )
        low_confidence = [letter for letter in absent_letters if alphabet_b[letter].low_confidence]
        return AlphabetGaps(
            [letter for letter in absent_letters if letter not in low_confidence], low_confidence
        )

    def build_chart_row(self, letter: str) -> ChartRow:
        """Return a chart row of each form's most typical crops, counting all confident ones."""
        entries = [column[letter] for column in self.columns]
        occurrences = [occurrence for entry in entries for occurrence in entry.confident]
        return build_chart_row(
            letter,
            (occurrence for entry in entries for occurrence in _select_typical_occurrences(entry)),
            occurrences,
        )


def _get_letter_sort_key(letter: str) -> tuple[bool, bool, str]:
    return letter.isdigit(), letter.isupper(), letter


def compute_letter_distances(alphabet_a: Alphabet, alphabet_b: Alphabet) -> dict[str, float]:
    """Return the descriptor distance for each letter that has forms in both alphabets."""
    return {
        letter: clustering.compute_letter_distance(
            entry.descriptors, alphabet_b[letter].descriptors
        )
        for letter, entry in alphabet_a.entries.items()
        if entry.forms and alphabet_b[letter].forms
    }


def _select_typical_occurrences(entry: LetterEntry) -> list[TextOccurrence]:
    """Select one occurrence per form, then more in proportion to each form's size."""
    quotas = [1] * len(entry.forms)
    while sum(quotas) < min(_CHART_CROPS_PER_SOURCE, entry.count):
        quotas[
            max(range(len(quotas)), key=lambda index: (len(entry.forms[index]) - 1) / quotas[index])
        ] += 1
    return [
        occurrence
        for form, quota in zip(entry.forms, quotas, strict=True)
        for occurrence in form[:quota]
    ]


def find_letterform_chart(snapshot: CaseSnapshot, sources: Sequence[WritingSource]) -> Chart | None:
    """Return the latest letterform chart that contains only crops of `sources`, or None."""
    keys = {source.key for source in sources}
    for chart in reversed(snapshot.get_records(Chart)):
        if chart.title.startswith(_CHART_TITLE):
            samples = (
                crops.find_crop_sample(snapshot, crop) for row in chart.rows for crop in row.crops
            )
            if all(get_source_key(sample) in keys for sample in samples if sample):
                return chart
    return None


def add_to_chart(
    case: Case, snapshot: CaseSnapshot, sources: Sequence[WritingSource], row: ChartRow
) -> Chart:
    """Add `row` to the letterform chart of `sources`, or to a new chart if that is full.

    `snapshot` must be current and contain only visible charts.
    """
    if not row.crops:
        raise WorkbenchError(f"No “{row.label}” here was read surely, so there is none to chart.")
    chart = find_letterform_chart(snapshot, sources)
    if (
        not chart
        or sum(len(existing_row.crops) for existing_row in (*chart.rows, row))
        > charts.MAX_CROP_COUNT
    ):
        used_titles = {existing_chart.title for existing_chart in snapshot.get_records(Chart)}
        titles = chain([_CHART_TITLE], (f"{_CHART_TITLE} {number}" for number in count(2)))
        chart = Chart(title=next(title for title in titles if title not in used_titles))
    return charts.add_rows(case, chart, [row])
