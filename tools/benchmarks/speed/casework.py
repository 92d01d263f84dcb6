"""Speed of manual casework in the GUI, on cases of 20 exhibits and of 1,000 lines."""

from functools import partial

from tools.benchmarks.speed import cases
from tools.benchmarks.speed.gui import open_gui, time_action


@cases.requires_cases(cases.build_twenty_exhibit_case)
def measure_comparing(data_directory, directory):
    with open_gui(
        cases.copy_case(cases.build_twenty_exhibit_case(data_directory, directory))
    ) as driver:
        yield from time_manual_comparison(driver)
        driver.trigger_menu_action("Charts")
        propose = partial(
            driver.click_button, "Propose rows…", driver.create_form_handler("Add the ticked crops")
        )
        yield time_action("propose a chart's rows, and draw them", propose)
        driver.open_view("Validation")
        driver.drop_files([data_directory / "trials/iam-forms.csv"])
        yield time_action("validate on 40 forms", lambda: driver.click_button("Validate"))


def time_manual_comparison(driver):
    driver.open_view("Compare")
    pane, label_suffix = driver.view.left, f"among {len(driver.snapshot.samples):,} samples"
    word = pane.loaded_page.page_layout.lines[0].words[1]
    yield time_action(
        f"search for a word {label_suffix}", lambda: driver.drag_mouse(pane.canvas, [word.centroid])
    )
    yield time_action("overlay two samples", lambda: driver.trigger_menu_action("Overlay"))
    yield time_action("open the worksheet", lambda: driver.trigger_menu_action("Observations"))


@cases.requires_cases(cases.build_case_with_opinions)
def measure_thousand_lines_in_the_window(data_directory, directory):
    path = cases.copy_case(cases.build_case_with_opinions(data_directory, directory))
    with open_gui() as driver:
        label = "open 1,000 lines with 100 opinions, until the overview is whole"
        yield time_action(label, lambda: driver.open_case(path, None))
        driver.open_view("Identify")
        identify = partial(driver.click_button, "Identify")
        yield time_action("identify them", identify, lambda: driver.workspace.changed)
        driver.open_view("Writers")
        yield time_action("group them", lambda: driver.trigger_menu_action("Find groups"))
        yield from time_manual_comparison(driver)
        yield from time_opinions_and_report(driver)


def time_opinions_and_report(driver):
    def fill_opinion_dialog():
        driver.click_row(driver.find_widget("Items"), 1)
        driver.click_row(driver.find_widget("Compared with"), 0)
        driver.create_form_handler("Record", Opinion="No conclusion", Basis="Too little.")()

    yield time_action("open Opinions", lambda: driver.open_view("Opinions"))
    yield time_action(
        "record one more", lambda: driver.click_button("Record an opinion…", fill_opinion_dialog)
    )
    begin_handler = driver.create_form_handler("Begin", Reviewer="R. Two", **{"Begin by": "Read"})
    review = partial(
        driver.click_button, "Review…", begin_handler, driver.create_form_handler("Cancel")
    )
    yield time_action("open the form for their review", review)
    yield time_action("preview their report", lambda: driver.open_view("Report"))
    for label, fields in (("issue it", {}), ("amend it", {"Reason for amending": "A slip."})):
        issue = partial(
            driver.trigger_menu_action,
            "Issue the report",
            driver.create_form_handler("Issue", **fields),
        )
        yield time_action(label, issue, lambda: driver.workspace.changed)


BENCHMARKS = (measure_comparing, measure_thousand_lines_in_the_window)
