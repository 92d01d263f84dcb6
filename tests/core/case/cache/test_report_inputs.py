from tests.helpers.demo_scans import get_exhibit_sample
from tests.helpers.reports import create_report_case, get_report_text
from workbench.core.case.case import Case
from workbench.core.case.records import StoredCorrection
from workbench.core.corrections.correction_types import SetWordText, to_json
from workbench.core.report import csv_export
from workbench.core.utils.parallel import ignore_progress


def test_tampered_cache_does_not_affect_exported_measurements(tmp_path):
    case, (_, build_table) = create_report_case(tmp_path), csv_export.CSV_EXPORTERS["measurements"]
    # A copy at another path bypasses this process's in-memory caches of the case.
    (copy_path := tmp_path / "received.case").write_bytes(case.path.read_bytes())
    with (tampered_case := Case.open(copy_path)).write_transaction() as database:
        database.execute(
            "UPDATE cached_pages SET writing = (SELECT writing FROM cached_pages WHERE rowid = 1)"
        )
    assert build_table(tampered_case, ignore_progress) == build_table(case, ignore_progress)


def test_report_lists_stale_correction(tmp_path):
    case, correction_json = create_report_case(tmp_path), to_json(SetWordText((5, 5), "engraved"))
    document_sha256 = get_exhibit_sample(case, "Q1").document
    with case.begin_transaction("Typed a word that is no longer found.") as transaction:
        transaction.add_record(
            StoredCorrection(document=document_sha256, page=0, correction=correction_json)
        )
    assert "“engraved”) no longer applies" in get_report_text(case)
