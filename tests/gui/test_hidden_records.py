"""The window's handling of records that blind work hides or whose exhibit was removed."""

from PySide6.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QTextEdit,
)

from tests.helpers.demo_scans import get_exhibit_sample
from tests.helpers.reports import record_test_opinion
from workbench.core.case import edits, runs
from workbench.core.casework import reviews
from workbench.core.examination.crops import Crop
from workbench.core.examination.overlays import Overlay
from workbench.core.utils.geometry import Box
from workbench.gui.views import VIEW_ENTRIES


def collect_text(window):
    """Return the text of all labels, fields, lists and tables, including those of hidden tabs."""
    texts = [widget.text() for kind in (QLabel, QLineEdit) for widget in window.findChildren(kind)]
    texts += [
        box.toPlainText()
        for kind in (QPlainTextEdit, QTextEdit)
        for box in window.findChildren(kind)
    ]
    for kind in (QAbstractItemView, QComboBox):
        for model in filter(None, (widget.model() for widget in window.findChildren(kind))):
            for row in range(model.rowCount()):
                column = 0
                while (index := model.index(row, column)).isValid():
                    texts.append(str(index.data()))
                    column += 1
    return "\n".join(texts)


def test_no_view_shows_blind_reviewer_a_name_or_opinion(driver, small_case):
    runs.identify(small_case)
    record_test_opinion(small_case, "Probable", "Writer B")
    reviews.begin_blind_review(small_case, "A Reviewer")
    driver.open_case(small_case.path, "Overview")
    for entry in VIEW_ENTRIES:
        driver.open_view(entry.title)
    text = collect_text(driver.window)
    assert driver.snapshot.visibility.codes["Writer B"] in text
    hidden_texts = ("Writer A", "Writer B", "writer-b-1", "Probable", "points to")
    assert [line for line in text.splitlines() if any(map(line.count, hidden_texts))] == []


def test_overlays_of_removed_exhibits_are_deleted_from_menu(driver, small_case):
    corners = Box(0, 0, 300, 200).corners
    questioned, *known_crops = (
        Crop(get_exhibit_sample(small_case, label).document, 0, corners)
        for label in ("Q1", "K1", "K2")
    )
    with small_case.begin_transaction("Added overlays.") as transaction:
        _, retained_overlay = (
            transaction.add_record(Overlay(red=questioned, blue=crop, laid=corners))
            for crop in known_crops
        )
    edits.remove_samples(small_case, [get_exhibit_sample(small_case, "K1")])
    driver.open_case(small_case.path, "Compare")
    driver.trigger_menu_action("Overlay")
    driver.trigger_menu_action("Delete overlays of removed exhibits")
    assert driver.snapshot.get_records(Overlay) == [retained_overlay]
