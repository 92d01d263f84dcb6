"""Commands that add a case's questions and list their outstanding items."""

__lazy_modules__ = [
    "workbench.core.case.records",
    "workbench.core.case.snapshot",
    "workbench.core.casework",
    "workbench.core.casework.checks.completeness",
    "workbench.core.casework.question_kinds",
    "workbench.core.errors",
    "workbench.core.vocabulary",
]

from pathlib import Path

import click

from workbench.cli.output import (
    case_argument,
    json_option,
    open_case,
    print_json,
    print_message,
    sanitize_for_terminal,
)
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.casework import opinions, question_edits, questions
from workbench.core.casework.checks.completeness import find_outstanding_items
from workbench.core.casework.question_kinds import QUESTION_KINDS
from workbench.core.errors import WorkbenchError
from workbench.core.utils.text import casefold_name
from workbench.core.vocabulary import Role


@click.command()
@case_argument
@click.argument("kind")
@click.option("--wording", default="", help="The question in the submitter's words.")
@click.option(
    "--item",
    "items",
    metavar="EXHIBIT",
    multiple=True,
    help="Such as Q1, or “Q2, Payee”. With none, all the questioned writing that fits.",
)
def ask(path: Path, kind: str, wording: str, items: tuple[str, ...]) -> None:
    """Add a question.

    KIND is "writer" (who wrote it?), "series" (did one person write these?), "entry" (was this
    entry added by another hand?), "signature" (is this signature genuine?), "alteration" (was this
    document altered?) or "other", which needs --wording.
    """
    if kind not in QUESTION_KINDS:
        raise click.UsageError(f"KIND is one of {', '.join(QUESTION_KINDS)}.")
    case = open_case(path)
    snapshot = case.get_snapshot()
    sample_ids = tuple(
        dict.fromkeys(
            sample_id for item in items for sample_id in _find_questioned_sample_ids(snapshot, item)
        )
    )
    question = questions.Question(kind=kind, question=wording, picked=sample_ids or None)
    stored_question = question_edits.add_question(case, question)
    print_message(
        f"Added question {stored_question.number}: "
        f"{questions.format_question(snapshot, stored_question)}"
    )


def _find_questioned_sample_ids(snapshot: CaseSnapshot, label: str) -> list[int]:
    """Return the ids of the questioned samples whose sample or exhibit label is `label`."""
    sample_ids = [
        sample.id
        for sample in snapshot.get_samples_by_role(Role.QUESTIONED)
        if casefold_name(label)
        in (casefold_name(snapshot.get_label(sample)), snapshot.documents[sample.document].label)
    ]
    if not sample_ids:
        raise WorkbenchError(f"The case has no questioned writing called {label}.")
    return sample_ids


@click.command("questions")
@case_argument
@json_option
def list_questions(path: Path, as_json: bool) -> None:
    """List the questions, their opinions, and what they need."""
    case = open_case(path)
    snapshot = case.get_snapshot()
    outstanding, questions_json, lines = find_outstanding_items(case, snapshot), [], []
    for question in questions.list_questions(snapshot):
        recorded_opinions = opinions.list_question_opinions(snapshot, question)
        current_opinions = (
            opinion
            for opinion in recorded_opinions
            if not opinions.get_opinion_stale_reason(snapshot, opinion)
        )
        conclusions = [
            opinions.format_conclusion(snapshot, opinion) for opinion in current_opinions
        ]
        question_messages = [item.message for item in outstanding.question_items[question.number]]
        questions_json.append(
            {
                "number": question.number,
                "kind": question.kind,
                "question": questions.format_question(snapshot, question),
                "items": [sample.id for sample in questions.list_items(snapshot, question)],
                "propositions": questions.format_propositions(snapshot, question),
                "opinions": conclusions,
                "needs": question_messages,
            }
        )
        lines.append(f"Question {question.number}: {questions.format_question(snapshot, question)}")
        lines += [f"  Opinion: {line}" for line in conclusions] + [
            f"  To do: {line}" for line in question_messages
        ]
    case_messages = [item.message for item in outstanding.case_items]
    if as_json:
        print_json({"questions": questions_json, "needs": case_messages})
        return
    lines += ["The case"] * bool(case_messages) + [f"  To do: {line}" for line in case_messages]
    click.echo("\n".join(map(sanitize_for_terminal, lines)))
