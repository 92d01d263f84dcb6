"""Capture the manual's screenshots from the demo case into docs/images.

python -m tools.docs.screenshots

It operates the real window off screen, with the tests' GUI driver and default preferences.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QApplication

from tests.helpers.gui_driver import GuiDriver
from workbench.core.casework.opening.demo_case import create_demo
from workbench.gui import preferences, theme

PROJECT_ROOT = Path(__file__).resolve().parents[2]


def capture_screenshot(driver: GuiDriver, name: str) -> None:
    driver.wait_until_idle()
    driver.save_screenshot(PROJECT_ROOT / "docs" / "images" / f"{name}.png")


def capture_all_views(driver: GuiDriver) -> None:
    capture_screenshot(driver, "documents")
    driver.open_view("Segmentation")
    driver.select_option("Document", "Q2")
    capture_screenshot(driver, "segmentation")
    driver.select_option("Document", "Q1")
    driver.open_view("Identify")
    driver.click_button("Identify", driver.create_form_handler("See the ranking"))
    driver.click_button("Show why")
    capture_screenshot(driver, "identify")
    driver.open_view("Features")
    driver.view.results.tabs.setCurrentIndex(1)
    capture_screenshot(driver, "features")
    driver.open_view("Compare")
    pane = driver.view.left
    word = max(pane.loaded_page.page_layout.lines[6].words[-4:], key=lambda word: word.area)
    driver.drag_mouse(pane.canvas, [tuple(word.centroid)])
    capture_screenshot(driver, "compare")
    driver.open_view("Alphabet")
    capture_screenshot(driver, "alphabet")
    driver.open_view("Signatures")
    driver.click_button("Compare")
    capture_screenshot(driver, "signatures")
    driver.open_view("Opinions")

    def fill_opinion_dialog() -> None:
        driver.check_rows("Items", "Q1")
        driver.check_rows("Compared with", "Writer B")
        driver.create_form_handler(
            "Record", Opinion="Strong probability", Basis="The same habits throughout."
        )()

    driver.click_button("Record an opinion…", fill_opinion_dialog)
    driver.click_row(driver.view.opinion_list, 0)
    capture_screenshot(driver, "opinions")
    driver.open_view("Overview")
    capture_screenshot(driver, "overview")
    driver.open_view("Report")
    capture_screenshot(driver, "report")


def main() -> None:
    (PROJECT_ROOT / "docs" / "images").mkdir(exist_ok=True)
    with TemporaryDirectory() as directory:
        application = QApplication(["", "-platform", "offscreen"])
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, directory)
        preferences.set_value("scheme", "Light")
        theme.apply_theme()
        driver = GuiDriver()
        driver.open_case(create_demo(Path(directory, "Demo.case")).path)
        capture_all_views(driver)
        driver.window.close()
        application.quit()


if __name__ == "__main__":
    main()
