from tests.helpers.added_method import run_added_method
from workbench.core.identification import registry


def test_every_view_opens_with_results_of_an_unavailable_method(driver, small_case, monkeypatch):
    run_added_method(small_case, monkeypatch)
    del registry.METHODS["added"]
    driver.open_case(small_case.path)
    for title in (
        "Overview",
        "Writers",
        "Compare",
        "Signatures",
        "Identify",
        "Opinions",
        "Validation",
        "Report",
    ):
        driver.open_view(title)
        assert not driver.banner_message, title
