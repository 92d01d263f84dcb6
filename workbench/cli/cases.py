"""Commands that create, populate, list, verify and purge a case."""

__lazy_modules__ = [
    "workbench.core.case",
    "workbench.core.case.cache",
    "workbench.core.case.case",
    "workbench.core.case.checks",
    "workbench.core.case.exhibit_metadata",
    "workbench.core.case.verification",
    "workbench.core.casework",
    "workbench.core.casework.opening.case_setup",
    "workbench.core.casework.opening.demo_case",
]

import sys
from dataclasses import asdict, replace
from pathlib import Path

import click

from workbench.cli.output import (
    PATH_TYPE,
    case_argument,
    json_option,
    open_case,
    print_json,
    print_message,
    print_table,
    sanitize_for_terminal,
    show_progress,
)
from workbench.cli.passwords import unlock_files
from workbench.core.case import intake, requests
from workbench.core.case.cache import page_cache
from workbench.core.case.case import Case
from workbench.core.case.checks import checker
from workbench.core.case.exhibit_metadata import validate_metadata
from workbench.core.case.verification import verifier
from workbench.core.casework import document_purge
from workbench.core.casework.opening.case_setup import NewCaseOptions, create_case
from workbench.core.casework.opening.demo_case import create_demo
from workbench.core.vocabulary import Role


@click.command()
@case_argument
def demo(path: Path) -> None:
    """Write the demo case, of synthetic pages."""
    with show_progress("Adding the demo pages") as progress:
        create_demo(path, progress=progress)
    print_message(f"Wrote the demo case to {path}. Its pages are synthetic.")


@click.command()
@case_argument
@click.option("--number", default="", help="The case number.")
@click.option("--examiner", default="", help="Who will sign the report.")
@click.option("--blind", is_flag=True, help="Hide names and results until they are revealed.")
def new(path: Path, number: str, examiner: str, blind: bool) -> None:
    """Create an empty case."""
    create_case(path, NewCaseOptions(number, examiner, blind=blind))
    print_message(f"Created {path}.")


@click.command()
@case_argument
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=PATH_TYPE)
@click.option("--writer", metavar="NAME", help="Enroll each PATH as this writer's known writing.")
@click.option("--questioned", is_flag=True, help="Add each PATH as questioned writing.")
@click.option("--unlabeled", is_flag=True, help="Add each PATH as unlabeled writing.")
@click.option("--writer-folders", metavar="DIR", type=PATH_TYPE, help="One sub-folder a writer.")
@click.option("--manifest", metavar="FILE.csv", type=PATH_TYPE, help="Columns: file, role, writer.")
@click.option("--obtained", type=click.Choice(("requested", "collected")), help="Of known writing.")
@click.option(
    "--form", type=click.Choice(("original", "copy", "photograph")), help="What was scanned."
)
@click.option("--received", metavar="DATE", help="When the exhibits were received.")
@click.option("--returned", metavar="DATE", help="When they were returned.")
@json_option
def add(
    path: Path,
    paths: tuple[Path, ...],
    writer: str | None,
    questioned: bool,
    unlabeled: bool,
    writer_folders: Path | None,
    manifest: Path | None,
    obtained: str | None,
    as_json: bool,
    **metadata_options: str | None,
) -> None:
    """Add documents. A PATH is a file or a folder."""
    mode_flags = [writer is not None, questioned, unlabeled, bool(writer_folders), bool(manifest)]
    if sum(mode_flags) != 1:
        raise click.UsageError(
            "Give exactly one of --writer, --questioned, --unlabeled, --writer-folders, --manifest."
        )
    if bool(paths) == bool(writer_folders or manifest):
        raise click.UsageError("A PATH goes with --writer, --questioned or --unlabeled, only.")

    metadata = validate_metadata({name: text for name, text in metadata_options.items() if text})
    case = open_case(path)
    if manifest:
        intake_requests = requests.from_manifest(manifest)
    elif writer_folders:
        intake_requests = requests.from_writer_folders(writer_folders)
    else:
        role = Role.QUESTIONED if questioned else Role.UNLABELED if unlabeled else Role.KNOWN
        intake_requests = requests.from_paths(paths, role, writer)
    intake_requests = [
        replace(request, obtained=obtained or "", metadata=metadata) for request in intake_requests
    ]
    keys = unlock_files(request.path for request in intake_requests if not request.skip_reason)
    with show_progress("Adding documents") as progress:
        receipt = intake.add(case, intake_requests, progress, decryption_keys=keys)
        findings = (
            checker.check_added_samples(case, receipt.added, progress) if receipt.added else []
        )
    notes = [*receipt.manifest_notices, *receipt.warnings]
    notices_by_prefix = {"Note on": notes, "Skipped": receipt.skipped, "Refused": receipt.refused}
    for prefix, notices in notices_by_prefix.items():
        for notice in notices:
            print_message(f"{prefix} {notice}")
    for finding in findings:
        print_message(f"Warning: {finding.sentence}")
    print_message(receipt)
    if as_json:
        print_json(
            {
                "added": [sample.id for sample in receipt.added],
                "notes": [vars(notice) for notice in notes],
                "skipped": [vars(notice) for notice in receipt.skipped],
                "refused": [vars(notice) for notice in receipt.refused],
                "findings": [asdict(finding) for finding in findings],
            }
        )
    sys.exit(1 if receipt.refused else 0)


@click.command("list")
@case_argument
@json_option
def list_documents(path: Path, as_json: bool) -> None:
    """List a case's documents and samples."""
    case = open_case(path, allow_damaged=True)
    snapshot = case.get_snapshot()
    with show_progress("Analysing") as progress:
        summaries = page_cache.load_all_summaries(case, snapshot, progress)
    documents_json = [
        {
            "file": snapshot.get_file_display_name(document),
            "sha256": document.sha256,
            "exhibit": document.exhibit,
            "pages": document.pages,
            "synthetic": document.synthetic,
            "warnings": list(page_cache.summarize_document(summaries, document).warnings),
            "samples": [
                {
                    "id": sample.id,
                    "role": sample.role,
                    "writer": snapshot.get_writer_display_name(sample.writer) or None,
                    "page": None if sample.page is None else sample.page + 1,
                    "box": sample.box,
                    "kind": sample.kind,
                }
                for sample in snapshot.get_document_samples(document.sha256)
            ],
        }
        for document in snapshot.documents.values()
    ]
    if as_json:
        print_json({"documents": documents_json})
        return
    print_table(
        ("Sample", "Exhibit and file", "Role", "Writer", "Document"),
        (
            (
                sample.id,
                snapshot.get_title(sample),
                sample.role,
                snapshot.get_writer_display_name(sample.writer),
                page_cache.summarize_document(summaries, snapshot.documents[sample.document]),
            )
            for sample in snapshot.samples.values()
        ),
    )


@click.command()
@case_argument
@click.option("--rerun", is_flag=True, help="Also repeat each stored run from the originals.")
@json_option
def verify(path: Path, rerun: bool, as_json: bool) -> None:
    """Check that originals and audit trail are intact.

    The exit status is 1 if the case was altered or a result disagrees, and 3 if a result could not
    be repeated, as when it needs another release.
    """
    case = Case.open(path, read_only=True)
    with show_progress("Verifying") as progress:
        result = verifier.verify_case(case, progress, rerun=rerun)
    if as_json:
        repeats_json = [{**asdict(repeat), "agrees": repeat.agrees} for repeat in result.repeats]
        summary_json = {
            "intact": not result.faults,
            "headline": result.headline,
            "verdict": result.verdict,
        }
        print_json(summary_json | asdict(result) | {"repeats": repeats_json})
    else:
        click.echo("\n".join(map(sanitize_for_terminal, (result.headline, *result.details))))
    sys.exit(1 if not result.has_passed else 0 if result.is_complete else 3)


@click.command()
@case_argument
@click.argument("document")
@click.option("--reason", required=True, help="Why. It stays in the audit trail.")
@click.option("--with-reports", is_flag=True, help="Also delete issued reports that may show it.")
def purge(path: Path, document: str, reason: str, with_reports: bool) -> None:
    """Take a file out of the case for good.

    DOCUMENT is its exhibit label, its file's name, or the start of its SHA-256. It may have been
    removed already. An image that was attached to a page can be purged in the same way.
    """
    case = open_case(path)
    stored_original = document_purge.find_stored_original(case, case.get_snapshot(), document)
    document_purge.purge_document(
        case, stored_original.record.sha256, reason, include_reports=with_reports
    )
    print_message(f"Purged {stored_original.title}. {document_purge.RETAINED_DATA_MESSAGE}")
