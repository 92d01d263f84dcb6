from tests.helpers.cli import run_cli_json
from tests.helpers.demo_scans import write_demo_crop
from tests.helpers.pdf_builder import PdfBuilder
from tests.helpers.reports import get_report_text
from tests.helpers.synthetic_note import load_note
from workbench.core.case.case import Case


def test_hidden_pdf_content_is_reported_in_gui_cli_and_report(driver, tmp_path):
    pdf_page = PdfBuilder((300, 120), CropBox=[0, 0, 200, 120]).add_image(load_note())
    path = tmp_path / "letter.pdf"
    path.write_bytes(bytes(pdf_page.add_annotation("Square", "0 g 0 0 300 60 re f")))
    case = Case.create(tmp_path / "a.case")
    driver.open_case(case.path, "Documents")
    driver.drop_files([path], driver.create_form_handler("Add"))

    for text in (
        driver.visible_text,
        run_cli_json("list", case.path),
        run_cli_json("segment", path),
        run_cli_json("compare", path, write_demo_crop(tmp_path / "other.png"))["notes"],
        get_report_text(case),
    ):
        assert "1 annotation" in str(text)
        assert "crop box" in str(text)


def test_ignored_manifest_column_is_reported(driver, tmp_path):
    write_demo_crop(tmp_path / "a.png")
    (tmp_path / "list.csv").write_text("file,role,Seized by\na.png,questioned,the bank\n")
    driver.open_case(Case.create(tmp_path / "a.case").path, "Documents")
    driver.drop_files([tmp_path / "list.csv"])
    assert "Added 1 document" in driver.banner_message
    assert "“Seized by”" in driver.banner_message
