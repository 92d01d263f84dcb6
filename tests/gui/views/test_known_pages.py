import re

from tests.helpers.cli import run_cli
from tests.helpers.reports import extract_pdf_page_texts

CAPTION_PATTERN = re.compile(r"(K\d), known writing of (Writer \w); (?:(\d+)% of )?life size")


def list_known_pages(pdf):
    """Return (exhibit, writer, percentage of life size) for each page that is printed in full."""
    captions = CAPTION_PATTERN.findall(" ".join(extract_pdf_page_texts(pdf)))
    return [(exhibit, writer, int(percentage or 100)) for exhibit, writer, percentage in captions]


def test_known_pages_are_printed_when_ticked(driver, small_case):
    driver.open_case(small_case.path, "Report")
    assert not list_known_pages(driver.view.pdf_viewer.preview.pdf)
    driver.click_button("The known pages in full")
    pages = list_known_pages(driver.view.pdf_viewer.preview.pdf)
    assert [page[:2] for page in pages] == [
        ("K1", "Writer A"), ("K2", "Writer B"), ("K3", "Writer B"), ("K4", "Writer C"),
    ]  # fmt: skip
    assert min(percentage for *_, percentage in pages) >= 70


def test_command_prints_known_pages(small_case, tmp_path):
    path = tmp_path / "report.pdf"
    run_cli("report", small_case.path, path, "--known-pages", "--without", "features")
    assert len(list_known_pages(path.read_bytes())) == 4
