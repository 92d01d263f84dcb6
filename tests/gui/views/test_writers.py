from functools import partial

import pytest

from tests.helpers.cli import run_cli, run_cli_json
from tests.helpers.demo_scans import get_exhibit_sample
from workbench.core.case import blind_mode, edits
from workbench.core.vocabulary import Role


@pytest.fixture
def unlabeled_case(small_case):
    """A case with only Writer A enrolled, three samples by Writer B and two by other writers."""
    writers = small_case.get_snapshot().writers
    edits.assign_role(
        small_case, [*writers["Writer B"], *writers["Writer C"]], Role.UNLABELED, reason="Misfiled."
    )
    return small_case


def run_clustering(driver, case):
    driver.open_case(case.path, "Writers")
    driver.trigger_menu_action("Find groups", driver.create_form_handler("See the ranking"))
    return driver.view.groups


def get_page_names(driver, samples):
    return sorted(driver.snapshot.documents[sample.document].name[10:-4] for sample in samples)


def test_cluster_is_saved_as_editable_series(driver, unlabeled_case):
    panel = run_clustering(driver, unlabeled_case)
    expected_names = ["questioned-letter", "writer-b-1", "writer-b-2"]
    assert get_page_names(driver, panel.samples.sample_model.samples) == expected_names
    assert "1 group among 5 samples; 2 left alone." in driver.visible_text
    driver.click_button(
        "Save as a series", driver.create_form_handler("Save", Reason="Like the letter.")
    )
    series_samples = [
        sample for sample in driver.snapshot.samples.values() if sample.series == "S1"
    ]
    assert get_page_names(driver, series_samples) == expected_names
    assert {sample.role for sample in series_samples} == {Role.QUESTIONED}
    assert panel.table.rows[1][-1] == "S1"

    driver.open_case(unlabeled_case.path)
    driver.click_button("Series…", driver.create_form_handler("Save", Series=""))
    assert sum(sample.series == "S1" for sample in driver.snapshot.samples.values()) == 2
    driver.open_view("Writers")
    assert driver.view.groups.grouping.groups == panel.grouping.groups


def test_map_point_opens_sample_and_singleton_cannot_be_saved(driver, unlabeled_case):
    panel = run_clustering(driver, unlabeled_case)
    singleton_id = panel.grouping.alone[1]
    driver.click_plot(panel.map_plot, *panel.grouping.places[singleton_id])
    driver.wait_until_idle()
    assert panel.pane.loaded_page.sample_id == singleton_id
    assert not driver.find_widget("Save as a series").isEnabled()


def test_enrolling_cluster_requires_provenance(driver, unlabeled_case):
    run_clustering(driver, unlabeled_case)

    def fill_enroll_dialog():
        driver.type_text("Writer", "Suspect")
        driver.create_form_handler("Change", Reason="He admits them")()
        assert "State its source" in driver.visible_text
        driver.create_form_handler("Change", Source="Admitted in interview")()

    driver.click_button("Enroll as a writer…", fill_enroll_dialog)
    assert [sample.provenance for sample in driver.snapshot.writers["Suspect"]] == 3 * [
        "Admitted in interview"
    ]
    assert "Source: Admitted in interview" in unlabeled_case.read_audit_log()[-1].message
    assert "Out of date" in driver.visible_text


def test_blind_mode_disables_clustering(driver, unlabeled_case):
    blind_mode.set_blind_mode(unlabeled_case, examine_first=True)
    driver.open_case(unlabeled_case.path, "Writers")
    driver.view.tabs.setCurrentWidget(driver.view.groups)
    assert not driver.find_widget("Find groups").isEnabled()
    run_cli("group", unlabeled_case.path, expected_exit_code=1)


def test_blind_mode_immediately_hides_names_in_findings(driver, small_case):
    edits.assign_role(
        small_case, [get_exhibit_sample(small_case, "K2")], Role.KNOWN, "Writer C", reason="A slip."
    )
    driver.open_case(small_case.path, "Writers")
    workspace, emitted_findings = driver.workspace, []
    assert any("Writer C" in finding.sentence for finding in workspace.findings)
    workspace.changed.connect(lambda: emitted_findings.extend(workspace.findings))
    workspace.submit_edit(partial(blind_mode.set_blind_mode, examine_first=True))
    driver.wait_until_idle()
    assert workspace.findings
    assert not any(
        "Writer C" in finding.sentence for finding in (*emitted_findings, *workspace.findings)
    )


def test_group_command_returns_same_clusters(unlabeled_case):
    output = run_cli_json("group", unlabeled_case.path)
    assert ([len(group) for group in output["groups"]], len(output["alone"])) == ([3], 2)


def test_writer_consistency_is_shown(driver, small_case):
    driver.open_case(small_case.path, "Writers")
    driver.click_row(driver.find_widget("Writers"), 1)
    assert "2 samples, which agree. One against the other: ratio" in driver.visible_text
