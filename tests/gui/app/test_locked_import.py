from tests.helpers.demo_scans import write_locked_pdf
from workbench.core.case.case import Case


def test_password_is_asked_until_correct_or_file_is_skipped(driver, tmp_path):
    paths = [write_locked_pdf(tmp_path / f"{name}.pdf", name) for name in ("first", "second")]
    driver.open_case(Case.create(tmp_path / "a.case").path, "Documents")
    driver.drop_files(
        paths,
        driver.create_form_handler("Add"),
        driver.create_form_handler("Open", Password="wrong"),
        driver.create_form_handler("Open", Password="first"),
        driver.create_form_handler("Skip this file"),
    )
    assert [document.name for document in driver.snapshot.documents.values()] == ["first.pdf"]
    assert "second.pdf" in driver.banner_message
