import hashlib
import os
import shutil
import tracemalloc

import pytest
from PIL import Image

from tests.helpers.demo_scans import import_files, load_demo_image, write_demo_crop
from workbench.core.case import intake, requests, undo
from workbench.core.case.cache import page_cache
from workbench.core.errors import CancelledError, WorkbenchError
from workbench.core.vocabulary import Role


def test_original_bytes_and_unicode_name_are_preserved(case, tmp_path):
    path = write_demo_crop(tmp_path / "lettre à Zoë's 信 %20#.PNG")
    import_files(case, path)
    (document,) = case.get_snapshot().documents.values()
    assert document.name == path.name
    assert document.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
    assert case.read_file(document.sha256) == path.read_bytes()


def test_invalid_files_are_reported_and_valid_file_is_added(case, tmp_path):
    (tmp_path / "empty.png").write_bytes(b"")
    (tmp_path / "text.jpg").write_text("not an image")
    names = "empty.png", "text.jpg", "gone.png"
    receipt = import_files(
        case, *(tmp_path / name for name in names), write_demo_crop(tmp_path / "good.png")
    )
    assert sorted(notice.file for notice in receipt.refused) == sorted(names)
    assert len(receipt.added) == len(case.get_snapshot().samples) == 1


def test_duplicate_file_is_skipped_in_same_role_and_rejected_in_another(case, tmp_path):
    path = write_demo_crop(tmp_path / "a.png")
    copy_path = shutil.copy(path, tmp_path / "b.png")
    import_files(case, path, writer="Ann")
    assert import_files(case, copy_path, writer=" ann ").skipped
    assert "known writing of Ann" in str(import_files(case, copy_path).refused[0])
    assert import_files(case, copy_path, writer="Bob").refused
    assert len(case.get_snapshot().samples) == 1


def test_writer_directories_import_as_one_undo_step(case, tmp_path):
    for index, name in enumerate(("Ann/1.png", "Ann/old/2.PNG", "Bob/1.tif")):
        write_demo_crop(tmp_path / "known" / name, left_offset=index)
    (tmp_path / "known" / "Ann" / "Thumbs.db").write_text("litter")
    (tmp_path / "known" / "Bob" / "notes.txt").write_text("not a scan")
    receipt = intake.add(case, requests.from_writer_folders(tmp_path / "known"))
    assert {name: len(samples) for name, samples in case.get_snapshot().writers.items()} == {
        "Ann": 2,
        "Bob": 1,
    }
    assert [notice.file for notice in receipt.skipped] == ["notes.txt"]
    undo.revert_step(case, undo.get_undo_state(case).undo_step)
    assert not case.get_snapshot().samples


def test_manifest_creates_two_regions_on_one_page(case, tmp_path):
    page = Image.new("L", (1200, 1040))
    for top, name in ((0, "writer-a-1"), (520, "writer-b-1")):
        page.paste(load_demo_image(name).crop((0, 0, 1200, 520)), (0, top))
    page.save(tmp_path / "two.png", dpi=(300, 300))
    manifest = tmp_path / "list.csv"
    manifest.write_text(
        "file,role,writer,x,y,width,height\n"
        "two.png,known,Ann,0,0,1200,520\ntwo.png,questioned,,0,520,1200,520\n"
    )
    intake.add(case, requests.from_manifest(manifest))
    snapshot = case.get_snapshot()
    assert len(snapshot.documents) == 1
    assert [(sample.role, sample.box.y) for sample in snapshot.samples.values()] == [
        (Role.KNOWN, 0),
        (Role.QUESTIONED, 520),
    ]


def test_cancelled_import_retains_committed_files_and_resumes(case, tmp_path):
    intake_requests = requests.from_paths(
        [write_demo_crop(tmp_path / f"{index}.png", left_offset=index) for index in range(3)],
        Role.UNLABELED,
    )

    def cancel_after_two(done, total):
        if done == 2:
            raise CancelledError

    assert intake.add(case, intake_requests, cancel_after_two).is_cancelled
    assert len(case.get_snapshot().samples) == 2
    receipt = intake.add(case, intake_requests)
    assert (len(receipt.added), len(receipt.skipped)) == (1, 2)


def test_blank_writer_name_is_rejected(case, tmp_path):
    with pytest.raises(WorkbenchError, match="name is needed"):
        import_files(case, write_demo_crop(tmp_path / "a.png"), writer="  ")


@pytest.mark.parametrize(
    "writer_name",
    ["Ann Lee\u200b", "\u202aAnn\u00a0Lee\u202c", "A\u00adnn Le\u200de", "Ann \ufe0f Lee"],
)
def test_visually_identical_names_are_one_writer(case, tmp_path, writer_name):
    write_demo_crop(tmp_path / "known" / writer_name / "a.png")
    intake.add(case, requests.from_writer_folders(tmp_path / "known"))
    assert import_files(case, tmp_path / "known" / writer_name / "a.png", writer="Ann Lee").skipped
    assert list(case.get_snapshot().writers) == ["Ann Lee"]


def test_invisible_writer_name_is_rejected(case, tmp_path):
    with pytest.raises(WorkbenchError, match="name is needed"):
        import_files(case, write_demo_crop(tmp_path / "a.png"), writer="\u200b\u3164")


def test_file_modified_during_import_is_rejected(case, tmp_path):
    path = write_demo_crop(tmp_path / "a.png")

    def modify_file(done, total):
        if total:
            write_demo_crop(path, left_offset=9)

    (notice,) = intake.add(case, requests.from_paths([path], Role.UNLABELED), modify_file).refused
    assert "changed" in notice.message
    assert not case.get_snapshot().documents


def test_large_file_is_streamed(case, tmp_path):
    path = write_demo_crop(tmp_path / "large.tif")
    import_files(case, write_demo_crop(tmp_path / "first.tif", left_offset=1))
    os.truncate(path, size := 160_000_000)
    tracemalloc.start()
    try:
        (sample,) = import_files(case, path).added
        assert page_cache.load_scan(case, sample.document, 0).pixels.shape == (520, 1200)
        assert tracemalloc.get_traced_memory()[1] < 0.75 * size
    finally:
        tracemalloc.stop()
