"""The amendment notice: changes to the case since the last issued report."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from workbench import __version__
from workbench.core.case.records import ChangeReason, Document, Sample, StoredCorrection, WriterCode
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.case.storage.audit_log import StoredRow
from workbench.core.casework import opinions, questions, reviews
from workbench.core.casework.case_details import DETAIL_LABELS, get_details
from workbench.core.casework.issued_reports import IssuedReport
from workbench.core.casework.notes.bench_notes import BenchNote
from workbench.core.casework.notes.exemplar_requests import ExemplarRequest
from workbench.core.casework.opinions import Opinion
from workbench.core.report.context import ReportContext
from workbench.core.report.document_model import Block, Panel, Text
from workbench.core.report.sections.answers import format_opinion_label
from workbench.core.utils.text import format_count, format_list

# Record types whose changes are described individually or omitted. All others are counted.
_UNCOUNTED_RECORD_TYPES = {
    *(
        record_type.TYPE
        for record_type in (Document, Sample, StoredCorrection, ChangeReason, WriterCode, Opinion)
    ),
    *(record_type.TYPE for record_type in (questions.Question, reviews.Review, IssuedReport)),
    *(record_type.TYPE for record_type in (BenchNote, ExemplarRequest)),
    "details",
}
_RECORD_TYPE_NOUNS = {
    "run": "ranking run",
    "laboratory": "record of the laboratory’s particulars",
    "grouping": "grouping run",
}


def build_amendment_notice(context: ReportContext) -> Iterator[Block]:
    """Yield a panel that names the last issued report, if any, and lists the changes since."""
    previous_report = context.snapshot.get_latest_record(IssuedReport)
    if previous_report is None:
        return
    previous_label = f"report {previous_report.name}, issued {previous_report.time[:10]}"
    if context.issued_report:
        paragraphs = [
            Text(
                f"Amendment {context.issued_report.amendment}. This replaces {previous_label}.",
                "caution",
            ),
            Text(f"Reason: {context.issued_report.reason}"),
        ]
    else:
        paragraphs = [Text(f"This draft does not replace {previous_label}.", "caution")]
    if changes := describe_changes(context, previous_report):
        paragraphs += [
            Text("What has changed since:"),
            *(Text(change, "item") for change in changes),
        ]
    else:
        paragraphs.append(Text("Nothing in the case record has changed since."))
    yield Panel(paragraphs, caution=True)


def describe_changes(context: ReportContext, report: IssuedReport) -> list[str]:
    """Return one sentence per difference between the case at `report` and its current state."""
    old_snapshot, new_snapshot = context.get_snapshot_at_last_change(report), context.snapshot
    return [
        *_describe_opinion_changes(context, old_snapshot),
        *_describe_question_changes(old_snapshot, new_snapshot),
        *_describe_writer_changes(old_snapshot, new_snapshot),
        *(
            reassignment.message
            for reassignment in context.reassignments
            if reassignment.entry_id > old_snapshot.entry_id and not reassignment.is_undone
        ),
        *_describe_exhibit_changes(old_snapshot, new_snapshot),
        *_describe_review_changes(context, old_snapshot),
        *_describe_case_detail_changes(old_snapshot, new_snapshot),
        *_describe_record_counts(context, old_snapshot.entry_id),
        *_describe_version_change(context, old_snapshot),
    ]


def _describe_opinion_changes(context: ReportContext, old_snapshot: CaseSnapshot) -> Iterator[str]:
    new_snapshot = context.snapshot
    old_opinions, current_opinions = (
        opinions.list_active_opinions(old_snapshot),
        opinions.list_active_opinions(new_snapshot),
    )
    added_opinions = [opinion for opinion in current_opinions if opinion not in old_opinions]

    for old_opinion in (opinion for opinion in old_opinions if opinion not in current_opinions):
        # Take the best match: an exhibit that was reassigned can overlap two opinions.
        candidates = [opinion for opinion in added_opinions if opinion.overlaps(old_opinion)]
        successor = max(
            candidates,
            key=lambda candidate: _compute_sample_overlap(candidate, old_opinion),
            default=None,
        )
        if successor is None:
            yield f"The opinion {format_opinion_label(old_snapshot, old_opinion)} no longer stands."
            continue
        added_opinions.remove(successor)
        successor_text = format_opinion_label(new_snapshot, successor)
        if format_opinion_label(old_snapshot, old_opinion) != successor_text:
            yield (
                f"The opinion {format_opinion_label(old_snapshot, old_opinion)} is replaced by "
                f"{successor_text}."
            )
        else:
            reasons_qualifier = "the same" if successor.basis == old_opinion.basis else "other"
            yield (
                f"The opinion {successor_text} was recorded again, with {reasons_qualifier} "
                f"reasons."
            )
    yield from (
        f"The opinion {format_opinion_label(new_snapshot, opinion)} is new."
        for opinion in added_opinions
    )


def _compute_sample_overlap(opinion_a: Opinion, opinion_b: Opinion) -> float:
    """Return the Jaccard index of the sample ids of `opinion_a` and `opinion_b`."""
    ids_a, ids_b = ({*opinion.item_ids, *opinion.known} for opinion in (opinion_a, opinion_b))
    return len(ids_a & ids_b) / len(ids_a | ids_b)


def _describe_question_changes(
    old_snapshot: CaseSnapshot, new_snapshot: CaseSnapshot
) -> Iterator[str]:
    old_questions = {
        question.number: question for question in questions.list_questions(old_snapshot)
    }
    for question in questions.list_questions(new_snapshot):
        if (old_question := old_questions.pop(question.number, None)) is None:
            yield f"Question {question.number} is new."
            continue
        field_labels = questions.TEXT_FIELD_LABELS.items()
        changed_fields = [
            f"“{label}”"
            for field_name, label in field_labels
            if getattr(old_question, field_name) != getattr(question, field_name)
        ]
        changed_fields += ["its kind"] * (old_question.kind != question.kind)
        selections = (
            (version.picked, version.picked_against) for version in (old_question, question)
        )
        changed_fields += ["its items"] * (len(set(selections)) > 1)
        if changed_fields:
            yield f"Changed in question {question.number}: {format_list(changed_fields)}."
    for number, old_question in old_questions.items():
        yield (
            f"Question {number}, “{questions.format_question(old_snapshot, old_question)}”, "
            f"was removed."
        )


def _describe_writer_changes(
    old_snapshot: CaseSnapshot, new_snapshot: CaseSnapshot
) -> Iterator[str]:
    """Describe added and removed writers; a renamed writer with the same samples is neither."""

    def find_missing_writers(reference_snapshot: CaseSnapshot, snapshot: CaseSnapshot) -> list[str]:
        known_ids = {sample.id for sample in reference_snapshot.samples.values() if sample.writer}
        return [
            name
            for name, writer_samples in snapshot.writers.items()
            if name not in reference_snapshot.writers
            and known_ids.isdisjoint(sample.id for sample in writer_samples)
        ]

    compared_ids = (
        sample_id
        for opinion in opinions.list_active_opinions(new_snapshot)
        for sample_id in opinion.known
    )
    writers_with_opinion = {
        sample.writer for sample in questions.get_existing_samples(new_snapshot, compared_ids)
    }
    added_writers = find_missing_writers(old_snapshot, new_snapshot)
    for writers, qualifier in (
        ([name for name in added_writers if name in writers_with_opinion], ""),
        (
            [name for name in added_writers if name not in writers_with_opinion],
            ", on whom the examiner gives no opinion",
        ),
    ):
        if writers:
            names = format_list(
                opinions.format_writer_with_exhibits(new_snapshot, name) for name in writers
            )
            yield f"New among the known writers{qualifier}: {names}."
    if removed_writers := find_missing_writers(new_snapshot, old_snapshot):
        yield (
            f"No longer among the known writers: "
            f"{format_list(map(old_snapshot.get_writer_display_name, removed_writers))}."
        )


def _describe_exhibit_changes(
    old_snapshot: CaseSnapshot, new_snapshot: CaseSnapshot
) -> Iterator[str]:
    labels_by_change = defaultdict(list)
    for sha256, document in old_snapshot.documents.items():
        if sha256 not in new_snapshot.documents:
            labels_by_change["Exhibits removed"].append(document.exhibit)
    for sha256, document in new_snapshot.documents.items():
        old_document, label = old_snapshot.documents.get(sha256), document.exhibit
        if old_document is None:
            labels_by_change["Exhibits added"].append(label)
            continue
        if old_document.exhibit != label:
            labels_by_change["Labels changed"].append(f"{old_document.exhibit} is now {label}")
        if _get_ink_fingerprints(old_snapshot, sha256) != _get_ink_fingerprints(
            new_snapshot, sha256
        ):
            labels_by_change["Corrections or marked parts changed"].append(label)
        if _get_exhibit_metadata(old_snapshot, sha256) != _get_exhibit_metadata(
            new_snapshot, sha256
        ):
            labels_by_change["Description, source or custody changed"].append(label)
    yield from (
        f"{change}: {format_list(labels, 60)}." for change, labels in labels_by_change.items()
    )


def _get_ink_fingerprints(snapshot: CaseSnapshot, document: str) -> set[str]:
    return {
        snapshot.compute_fingerprint(sample, with_text=True)
        for sample in snapshot.get_document_samples(document)
    }


def _get_exhibit_metadata(snapshot: CaseSnapshot, sha256: str) -> object:
    """Return the exhibit's examiner-entered metadata, except its label, role and writer."""
    field_names = ("name", "kind", "written", "obtained", "provenance", "series")
    default_sample = Sample(document="", role=snapshot.get_document_samples(sha256)[0].role)
    return replace(snapshot.documents[sha256], id=0, exhibit="", added=""), {
        (sample.page, sample.outline, name, getattr(sample, name))
        for sample in snapshot.get_document_samples(sha256)
        for name in field_names
        if getattr(sample, name) != getattr(default_sample, name)
    }


def _describe_review_changes(context: ReportContext, old_snapshot: CaseSnapshot) -> Iterator[str]:
    case, new_snapshot = context.case, context.snapshot
    for review in reviews.list_current_reviews(case, old_snapshot):
        if reviews.get_lapse_reason(case, new_snapshot, review):
            yield f"The review by {review.reviewer} that the earlier report gave has lapsed."
    for review in new_snapshot.get_records(reviews.Review)[
        len(old_snapshot.get_records(reviews.Review)) :
    ]:
        lapse_suffix = ", but that review has lapsed" * bool(
            reviews.get_lapse_reason(case, new_snapshot, review)
        )
        yield f"{review.reviewer} reviewed the opinions on {review.time[:10]}{lapse_suffix}."


def _describe_case_detail_changes(
    old_snapshot: CaseSnapshot, new_snapshot: CaseSnapshot
) -> Iterator[str]:
    for name, label in DETAIL_LABELS.items():
        old_value, new_value = (
            getattr(get_details(snapshot), name) for snapshot in (old_snapshot, new_snapshot)
        )
        if old_value != new_value:
            old_value, new_value = (
                f"“{text}”" if text else "not stated" for text in (old_value, new_value)
            )
            yield f"“{label}” was {old_value}, and is now {new_value}."


def _describe_version_change(context: ReportContext, old_snapshot: CaseSnapshot) -> Iterator[str]:
    if (old_version := context.audit_entries[old_snapshot.entry_id - 1].software) != __version__:
        yield f"The program was updated from release {old_version} to {__version__}."


def _describe_record_counts(context: ReportContext, start_entry: int) -> Iterator[str]:
    """Yield counts by type of the other records added, changed or removed after `start_entry`."""
    initial_rows: dict[int, StoredRow | None] = {}
    final_rows: dict[int, StoredRow | None] = {}
    for entry in context.audit_entries[start_entry:]:
        for change in entry.decode_changes():
            initial_rows.setdefault(change.record, change.before)
            final_rows[change.record] = change.after
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for record_id, initial_row in initial_rows.items():
        final_row = final_rows[record_id]
        if (
            initial_row != final_row
            and (row := initial_row or final_row)
            and row[0] not in _UNCOUNTED_RECORD_TYPES
        ):
            counts["Changed" if initial_row and final_row else "Added" if final_row else "Removed"][
                row[0]
            ] += 1
    for verb, type_counts in counts.items():
        summary = format_list(
            format_count(count, _RECORD_TYPE_NOUNS.get(record_type, record_type))
            for record_type, count in type_counts.items()
        )
        yield f"{verb}: {summary}."
