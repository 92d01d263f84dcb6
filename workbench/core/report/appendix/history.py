"""Appendix of every opinion and review as recorded, and of the order of work."""

from collections.abc import Iterator

from workbench.core.case.records import BlindModeSetting
from workbench.core.casework import disclosure, document_observations, opinions, reviews
from workbench.core.casework.document_observations import DocumentObservation
from workbench.core.casework.opinions import Opinion
from workbench.core.examination import observations
from workbench.core.examination.observations import Observation
from workbench.core.report.context import ReportContext, get_all_runs
from workbench.core.report.document_model import (
    Block,
    CellContent,
    Heading,
    Text,
    create_bullet_list,
    create_table,
)
from workbench.core.report.sections.answers import format_opinion_label
from workbench.core.utils.text import format_list


def build_history_appendix(context: ReportContext) -> Iterator[Block]:
    """Yield the order of work, all recorded opinions, and the scope of each lapsed review."""
    snapshot = context.snapshot
    yield from _build_blind_mode_paragraphs(context)
    current_opinions = opinions.list_active_opinions(snapshot)
    if all_opinions := disclosure.list_historical_records(context.case, snapshot, Opinion):
        yield Text(
            "Every opinion recorded in the case is listed with the exhibits and writers as they "
            "then were.",
            keep=True,
        )
        yield create_table(
            (2.0, 4.5, 1.6),
            ("Recorded", "Opinion", "State"),
            (
                _build_opinion_row(context, opinion, is_current=opinion in current_opinions)
                for opinion in all_opinions
            ),
        )
    yield from _build_removed_observations(context)
    yield from _build_removed_document_observations(context)
    for review in snapshot.get_records(reviews.Review):
        if review not in context.current_reviews:
            yield from _build_review_table(context, review)


def _build_blind_mode_paragraphs(context: ReportContext) -> Iterator[Block]:
    snapshot = context.snapshot
    setting = snapshot.get_latest_record(BlindModeSetting)
    if setting and setting.examine_first:
        end_phrase = f"until {setting.revealed}" if setting.revealed else "and it still does"
        text = (
            f"On {setting.chosen} the examiner chose to examine first. The program then showed "
            f"writers by code and held back its results, {end_phrase}."
        )
        if context.get_snapshot_at_creation(setting).writers:
            text += " The names may have been seen before that choice, as exhibits were added."
        yield Text(text)
    elif setting:
        yield Text(f"On {setting.chosen} the examiner chose to see the program’s results at once.")
    if snapshot.visibility.can_see_names and (codes := snapshot.visibility.codes):
        code_list = format_list((f"{code} was {name}" for name, code in codes.items()), 60)
        yield Text(f"Notes made during blind work may use the codes: {code_list}.")
    if all_runs := get_all_runs(snapshot):
        yield Text(f"The program’s first result is of {all_runs[0].time}.")


def _build_opinion_row(
    context: ReportContext, opinion: Opinion, *, is_current: bool
) -> list[CellContent]:
    past_snapshot = context.get_snapshot_at_last_change(opinion)
    opinion_cell: list[str | Text] = [format_opinion_label(past_snapshot, opinion)]
    if not is_current:
        opinion_cell.append(Text(f"Reasons given: {opinion.basis}", "quiet"))
    stale_reason = is_current and opinions.get_opinion_stale_reason(context.snapshot, opinion)
    state_cell: list[str | Text] = [
        "Out of date" if stale_reason else "Stands" if is_current else "No longer stands"
    ]
    if all_runs := get_all_runs(context.snapshot):
        order = "Before" if opinion.id < all_runs[0].id else "After"
        state_cell.append(Text(f"{order} the first result", "quiet"))
    return [[opinion.time, Text(opinion.who, "quiet")], opinion_cell, state_cell]


def _build_removed_observations(context: ReportContext) -> Iterator[Block]:
    """Yield the deleted observations, which are disclosed as they may contradict an opinion."""
    current_ids = {observation.id for observation in context.snapshot.get_records(Observation)}
    all_observations = disclosure.list_historical_records(
        context.case, context.snapshot, Observation
    )
    if removed_observations := [
        observation for observation in all_observations if observation.id not in current_ids
    ]:
        yield Heading("Observations that were recorded and then removed")
        yield create_bullet_list(
            observations.format_observation_pair(
                context.get_snapshot_at_last_change(observation), observation
            )
            + f": {observation.habit}, {observation.finding_text}. {observation.note}".rstrip()
            for observation in removed_observations
        )


def _build_removed_document_observations(context: ReportContext) -> Iterator[Block]:
    """Yield the observations on a current exhibit that no question lists any longer."""
    snapshot = context.snapshot
    current_ids = {
        observation.id
        for question in context.questions
        for observation in document_observations.list_observations(snapshot, question)
    }
    all_observations = disclosure.list_historical_records(
        context.case, snapshot, DocumentObservation
    )
    if messages := [
        document_observations.format_observation(snapshot, observation)
        for observation in all_observations
        if observation.id not in current_ids and observation.document in snapshot.documents
    ]:
        yield Heading("Observations on a document that were recorded and no longer stand")
        yield create_bullet_list(messages)


def _build_review_table(context: ReportContext, review: reviews.Review) -> Iterator[Block]:
    past_snapshot = context.get_snapshot_at_last_change(review)
    verdicts = (
        (opinion, reviews.get_verdict(review, opinion))
        for opinion in opinions.list_active_opinions(past_snapshot)
    )
    yield Heading(f"What {review.reviewer} reviewed on {review.time}")
    yield create_table(
        (5, 3),
        ("Opinion", "Verdict"),
        (
            (
                format_opinion_label(past_snapshot, opinion),
                ["Agreed" if verdict.agrees else "Did not agree", verdict.remark],
            )
            for opinion, verdict in verdicts
            if verdict
        ),
    )
