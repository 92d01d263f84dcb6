"""Commands that write a case's report and its disclosure exports."""

__lazy_modules__ = [
    "workbench.core.case.case",
    "workbench.core.casework",
    "workbench.core.errors",
    "workbench.core.report",
    "workbench.core.report.context",
    "workbench.core.report.document_model",
]

from pathlib import Path

import click

from workbench.cli.output import PATH_TYPE, case_argument, open_case, print_message, show_progress
from workbench.core.case.case import UNAUDITED_MESSAGE, Case
from workbench.core.casework import disclosure, issued_reports
from workbench.core.errors import WorkbenchError
from workbench.core.report import builder, case_notes, csv_export
from workbench.core.report.context import ReportOptions, ReportSection
from workbench.core.report.document_model import PaperSize

_SECTION_NAMES = ("pictures", "observations", "charts", "results", "features", "corrections")
_TABLE_NAMES = ("results", "measurements", "trail")

out_argument = click.argument("out", type=PATH_TYPE)
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace OUT if it exists.")
paper_option = click.option(
    "--paper",
    type=click.Choice(["A4", "Letter"], case_sensitive=False),
    default="A4",
    show_default=True,
    help="The paper size of a PDF or DOCX.",
)


@click.command()
@case_argument
@out_argument
@paper_option
@click.option(
    "--without", type=click.Choice(_SECTION_NAMES), multiple=True, help="Leave a section out."
)
@click.option("--known-pages", is_flag=True, help="Print every page of known writing in full.")
@click.option("--plots", is_flag=True, help="Add plots of the measurements.")
@click.option("--trail", is_flag=True, help="Print the audit trail in full.")
@click.option("--removed-names", is_flag=True, help="Print the names of removed files.")
@click.option("--short", is_flag=True, help="Write the short version, for the client.")
@click.option("--issue", is_flag=True, help="Issue the PDF and keep it in the case.")
@click.option("--reason", default="", help="With --issue: why an issued report is amended.")
@click.option("--issued", "name", metavar="NAME", help="Write a report that was issued before.")
@overwrite_option
def report(
    path: Path,
    out: Path,
    paper: str,
    without: tuple[str, ...],
    known_pages: bool,
    plots: bool,
    trail: bool,
    removed_names: bool,
    short: bool,
    issue: bool,
    reason: str,
    name: str | None,
    overwrite: bool,
) -> None:
    """Write the report as OUT.pdf or OUT.docx.

    It is marked as a draft unless it is issued.
    """
    suffixes = (".pdf",) if issue or name else (".pdf", ".docx")
    if out.suffix.lower() not in suffixes:
        raise click.UsageError(f"OUT must end in {' or '.join(suffixes)}.")
    if name and (issue or without or known_pages or plots or trail or removed_names):
        raise click.UsageError(
            "--issued writes a report as it was issued, so it cannot be changed."
        )
    if reason and not issue:
        raise click.UsageError("--reason goes with --issue.")

    case = open_case(path)
    # Issuing is irreversible, so the output path is validated first.
    if out.exists() and not overwrite:
        raise WorkbenchError(f"{out.name} already exists. Choose another name, or add --overwrite.")
    if not out.parent.is_dir():
        raise WorkbenchError(f"There is no folder {out.parent}.")
    added_names = ["known pages"] * known_pages + ["plots"] * plots + ["trail"] * trail
    sections = frozenset(map(ReportSection, {*_SECTION_NAMES, *added_names} - {*without}))
    options = ReportOptions(sections, PaperSize(paper), short, include_removed_names=removed_names)
    if not name and (removed := disclosure.list_removed_documents(case, case.get_snapshot())):
        labels = ", ".join(document.exhibit for document in removed)
        # The audit trail has the name of every file that was ever added.
        if issue and trail and not removed_names:
            raise WorkbenchError(
                f"--trail would print the names of removed files: {labels}. Add --removed-names "
                "to accept that, or leave out --trail."
            )
        details = "name" if removed_names or trail else "label and hash"
        click.echo(f"The report lists these removed files by {details}: {labels}.", err=True)
    with show_progress("Writing the report") as progress:
        issued_report = (
            None if name is None else issued_reports.get_report_by_name(case.get_snapshot(), name)
        )
        if issue:
            issued_report = builder.issue_report(case, options, reason, progress)
            print_message(f"Issued {issued_report.name}, which is kept in the case.")
        if issued_report:
            data = issued_reports.read_issued_pdf(
                case, case.get_snapshot(), issued_report, short=short
            )
        else:
            data = builder.serialize_report(
                builder.build_draft(case, options, progress), out.suffix[1:].lower()
            )
    description = issued_reports.format_report_name(issued_report, short=short)
    case.export_file(out, data, description, overwrite=overwrite)
    print_message(f"Wrote {description} to {out}.")
    _warn_if_unaudited(case)


@click.command("export")
@case_argument
@click.argument("what", type=click.Choice(("originals", "notes", *_TABLE_NAMES)))
@out_argument
@click.option("--removed", is_flag=True, help="With originals: removed and undone files too.")
@paper_option
@overwrite_option
def export_from_case(
    path: Path, what: str, out: Path, removed: bool, paper: str, overwrite: bool
) -> None:
    """Write the originals to a new folder, the case notes as PDF, or a table as CSV."""
    if what == "notes" and out.suffix.lower() != ".pdf":
        raise click.UsageError("OUT must end in .pdf.")
    if removed and what != "originals":
        raise click.UsageError("--removed goes with originals.")

    case = open_case(path, allow_damaged=what in ("originals", "trail"))
    with show_progress("Exporting") as progress:
        if what == "originals":
            disclosure.export_originals(case, out, progress, removed=removed)
        elif what == "notes":
            pdf = case_notes.render_case_notes(case, PaperSize(paper), progress)
            case.export_file(out, pdf, case_notes.DESCRIPTION, overwrite=overwrite)
        else:
            description, build_table = csv_export.CSV_EXPORTERS[what]
            case.export_file(out, build_table(case, progress), description, overwrite=overwrite)
    print_message(f"Wrote the {what} to {out}.")
    _warn_if_unaudited(case)


def _warn_if_unaudited(case: Case) -> None:
    if case.read_only:
        click.echo(UNAUDITED_MESSAGE, err=True)
