"""Propose chart rows from the words that two sources share, by text and then by shape."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain, count, islice

from workbench.core.case.case import Case
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.errors import WorkbenchError
from workbench.core.examination import crops
from workbench.core.examination.alphabet.page_text import TranscribedWord
from workbench.core.examination.charts import Chart, ChartRow
from workbench.core.examination.search.shared_words import seed_matching
from workbench.core.examination.search.shared_words.query_expansion import expand_seeds
from workbench.core.examination.search.shared_words.word_index import (
    WordIndex,
    overlaps_any,
)
from workbench.core.examination.sources import (
    WritingSource,
    get_crop_sample_page,
)
from workbench.core.utils.parallel import ProgressCallback, create_stage_progress, ignore_progress

# Rows per request, limited to what an examiner can check at once.
MAX_PROPOSED_ROWS = 10


def propose_rows(
    case: Case,
    snapshot: CaseSnapshot,
    sample_a: Sample,
    sample_b: Sample,
    chart: Chart | None = None,
    progress: ProgressCallback = ignore_progress,
) -> list[ChartRow]:
    """Propose rows with all found occurrences, followed by a few low-confidence ones.

    Words that `chart` already has for both sources are skipped.
    """
    if crops.is_same_group(sample_a, sample_b):
        raise WorkbenchError("Both sides show one writer or exhibit. Choose another for one side.")
    pair = sample_a, sample_b
    sources = [
        WordIndex.from_source(
            case,
            snapshot,
            WritingSource.from_sample(snapshot, sample),
            create_stage_progress(progress, index, 3),
        )
        for index, sample in enumerate(pair)
    ]
    labels = [row.label for row in chart.rows] if chart else []
    rows = iter_shared_word_rows(
        sources,
        _list_charted_occurrences(case, snapshot, chart, pair),
        labels,
        create_stage_progress(progress, 2, 3),
    )
    return list(islice(rows, MAX_PROPOSED_ROWS))


def iter_shared_word_rows(
    sources: Sequence[WordIndex],
    charted_occurrences: Sequence[TranscribedWord] = (),
    used_labels: Collection[str] = (),
    progress: ProgressCallback = ignore_progress,
) -> Iterator[ChartRow]:
    """Yield a row per word shared by the two `sources`, skipping `charted_occurrences`.

    A row without text gets a numbered label that is not in `used_labels`.
    """
    used_occurrences = list(charted_occurrences)
    unused_labels = (label for number in count(1) if (label := f"Word {number}") not in used_labels)
    for index, shared_word in enumerate(
        chain(
            seed_matching.find_seeds_by_text(sources),
            seed_matching.find_seeds_by_shape(sources, progress),
        )
    ):
        if any(
            overlaps_any(seed, used_occurrences)
            for source_seeds in shared_word.seeds_by_source
            for seed in source_seeds
        ):
            continue
        progress(min(index, MAX_PROPOSED_ROWS), MAX_PROPOSED_ROWS)
        matches_by_source = [
            expand_seeds(*pair, shared_word.text)
            for pair in zip(sources, shared_word.seeds_by_source, strict=True)
        ]
        confident = [
            occurrence
            for matches in matches_by_source
            for occurrence in matches.confident
            if not overlaps_any(occurrence, used_occurrences)
        ]
        low_confidence = [
            occurrence
            for matches in matches_by_source
            for occurrence in matches.low_confidence
            if not overlaps_any(occurrence, used_occurrences)
        ]
        used_occurrences += confident
        row_crops = tuple(
            occurrence.sample_page.create_crop(occurrence.box)
            for occurrence in confident + low_confidence
        )
        text_matches = [
            occurrence
            for occurrence in confident
            if shared_word.text and occurrence.text == shared_word.text
        ]
        yield ChartRow(
            shared_word.text or next(unused_labels),
            row_crops,
            row_crops[: len(confident)],
            by_shape=len(text_matches) < len(confident),
            by_reading=not all(occurrence.is_typed for occurrence in text_matches),
        )


def _list_charted_occurrences(
    case: Case, snapshot: CaseSnapshot, chart: Chart | None, pair: Sequence[Sample]
) -> list[TranscribedWord]:
    """Return the occurrences in those rows of `chart` that cover both samples of `pair`."""
    used_occurrences = []
    for row in chart.rows if chart else ():
        resolved_crops = crops.resolve_crops(case, snapshot, (*row.crops, *row.found))
        if all(
            any(
                crops.is_same_group(resolved_crop.sample, sample)
                for resolved_crop in resolved_crops
            )
            for sample in pair
        ):
            used_occurrences += [
                TranscribedWord.from_box(
                    get_crop_sample_page(case, snapshot, resolved_crop),
                    resolved_crop.box,
                )
                for resolved_crop in resolved_crops
            ]
    return used_occurrences
