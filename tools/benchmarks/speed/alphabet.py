"""Speed of the alphabet sheet with twenty recognised pages in three columns."""

import csv
from collections import Counter

from tools.benchmarks.speed import cases
from tools.benchmarks.speed.gui import open_gui, time_action
from workbench.core.case import intake
from workbench.core.case.cache import text_cache
from workbench.core.case.case import Case
from workbench.core.case.requests import IntakeRequest
from workbench.core.vocabulary import Role


def build_recognized_case(data_directory, directory):
    """Build a case of ten IAM pages by each of two writers; the first page is questioned."""
    path = directory / "read.case"
    if not path.exists():
        rows = list(csv.DictReader((data_directory / "iam" / "pages.csv").read_text().splitlines()))
        writers = dict(Counter(row["writer"] for row in rows).most_common(2))
        first_request, *known = (
            IntakeRequest(data_directory / "iam" / row["file"], Role.KNOWN, row["writer"])
            for row in rows
            if row["writer"] in writers
        )
        intake.add(
            case := Case.create(path), [IntakeRequest(first_request.path, Role.QUESTIONED), *known]
        )
        snapshot = case.get_snapshot()
        for state in text_cache.get_page_states(snapshot, snapshot.samples.values()):
            text_cache.load_page_text(case, state)
    return Case.open(path)


@cases.requires_cases(build_recognized_case)
def measure_alphabet_sheet(data_directory, directory):
    with open_gui(cases.copy_case(build_recognized_case(data_directory, directory))) as driver:
        yield time_action(
            "first open Alphabet, of 20 read pages", lambda: driver.open_view("Alphabet")
        )
        assert sum(column.page_count for column in driver.view.table.sheet.columns) == 20
        yield time_action(
            "sort it by dissimilarity",
            lambda: driver.select_option("Order of the rows", "Least similar"),
        )
