"""One sample's observations as a habit-by-writer table, derived from the stored records."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from workbench.core.case.case import Case
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.errors import WorkbenchError
from workbench.core.examination import observations
from workbench.core.examination.observations import HABITS, Assessment, Observation, Significance
from workbench.core.vocabulary import Role

_ColumnKey = str | int
"""A writer's name, or the id of a sample that has no writer."""


@dataclass(frozen=True)
class Worksheet:
    item: Sample
    habits: list[str]
    """Row labels: `HABITS`, then any other habit recorded for the item."""
    columns: list[list[Sample]]
    """Each writer's samples, sorted by display name, then one column per other sample."""
    _cells: dict[tuple[_ColumnKey, str], list[Observation]]

    @staticmethod
    def from_sample(
        snapshot: CaseSnapshot, item: Sample, extra_sample: Sample | None = None
    ) -> Worksheet:
        """Build the worksheet of `item`.

        An unlabeled sample gets a column only if it has an observation with `item` or is
        `extra_sample`.
        """
        cells = _index_observations(snapshot, item)
        required_keys = {column_key for column_key, _ in cells} | {
            extra_sample.id if extra_sample else 0
        }
        writers = snapshot.writers_by_display_name.values()
        columns = [
            [sample for sample in snapshot.writers[writer] if sample.id != item.id]
            for writer in writers
        ]
        columns += [
            [sample]
            for sample in snapshot.samples.values()
            if not sample.writer
            and sample.id != item.id
            and (sample.role == Role.QUESTIONED or sample.id in required_keys)
        ]
        habits = list(dict.fromkeys((*HABITS, *(habit for _, habit in cells))))
        return Worksheet(item, habits, [column for column in columns if column], cells)

    def get_cell(self, reference: Sample, habit: str) -> list[Observation]:
        """Return the observations of `habit` against `reference` or any sample of its writer."""
        return self._cells.get((_get_column_key(reference), habit), [])

    def find_column_index(self, reference: Sample) -> int | None:
        column_keys = [_get_column_key(column[0]) for column in self.columns]
        return (
            column_keys.index(_get_column_key(reference))
            if _get_column_key(reference) in column_keys
            else None
        )


def format_cell(cell: Sequence[Observation]) -> str:
    """Return one finding, as "different (high)", or counts, as "2 similar, 1 different"."""
    if len(cell) == 1:
        significance = cell[0].significance
        return cell[0].finding.short_name + (f" ({significance})" if significance else "")
    finding_counts = Counter(observation.finding for observation in cell)
    return ", ".join(
        f"{finding_counts[finding]} {finding.short_name}"
        for finding in Assessment
        if finding_counts[finding]
    )


def set_cell_finding(
    case: Case,
    snapshot: CaseSnapshot,
    item: Sample,
    reference: Sample,
    habit: str,
    finding: Assessment | None,
) -> None:
    """Set a cell's finding, keeping its note and crops; None removes the observation.

    A significance applies to one finding, so a change of finding clears it. `snapshot` must be
    current, because key presses can arrive before the view refreshes.
    """
    existing = _find_cell_observation(snapshot, item, reference, habit)
    if existing and finding is None:
        observations.remove_observation(case, existing)
    elif existing and finding and finding != existing.finding:
        updated = replace(existing, finding=finding, significance=None)
        observations.update_observation(case, existing, updated)
    elif finding and not existing:
        new_observation = Observation(
            first=item.id, second=reference.id, habit=habit, finding=finding
        )
        observations.add_observation(case, new_observation)


def set_cell_significance(
    case: Case,
    snapshot: CaseSnapshot,
    item: Sample,
    reference: Sample,
    habit: str,
    significance: Significance | None,
) -> None:
    """Set or clear the significance of a cell's finding. `snapshot` must be current."""
    existing = _find_cell_observation(snapshot, item, reference, habit)
    if not existing or existing.finding == Assessment.NOT_ASSESSABLE:
        raise WorkbenchError(f"Record a finding on {habit} before giving its significance.")
    observations.update_observation(case, existing, replace(existing, significance=significance))


def _find_cell_observation(
    snapshot: CaseSnapshot, item: Sample, reference: Sample, habit: str
) -> Observation | None:
    """Return a cell's only observation, or None; raise `WorkbenchError` if it has several."""
    if not {item.id, reference.id} <= snapshot.samples.keys():
        raise WorkbenchError("One of the two samples is no longer in the case.")
    existing = _index_observations(snapshot, item).get(
        (_get_column_key(snapshot.samples[reference.id]), habit), []
    )
    if len(existing) > 1:
        raise WorkbenchError(
            f"There are {len(existing)} observations on {habit} here, so none was changed. "
            "Change them one by one in the list."
        )
    return next(iter(existing), None)


def _get_column_key(sample: Sample) -> _ColumnKey:
    return sample.writer or sample.id


def _index_observations(
    snapshot: CaseSnapshot, item: Sample
) -> dict[tuple[_ColumnKey, str], list[Observation]]:
    cells = defaultdict(list)
    for observation in snapshot.get_records(Observation):
        if item.id in (observation.first, observation.second):
            reference = snapshot.samples.get(
                observation.second if observation.first == item.id else observation.first
            )
            if reference:
                cells[_get_column_key(reference), observation.habit].append(observation)
    return dict(cells)
