import io

import numpy as np
from PIL import Image

from tests.helpers.demo_scans import import_files, load_demo_image
from tests.helpers.pasted_notes import cut_words, save_pasted_note
from tests.helpers.reports import FAST_OPTIONS, list_leaf_blocks, record_test_opinion
from workbench.core.case.case import Case
from workbench.core.plots import marks
from workbench.core.report import builder
from workbench.core.report.document_model import Picture


def test_report_outlines_pasted_words_and_their_source(tmp_path):
    case = Case.create(tmp_path / "matter.case", "An Examiner")
    load_demo_image("writer-b-1").save(tmp_path / "known.png", dpi=(300, 300))
    import_files(case, tmp_path / "known.png", writer="Boris")
    import_files(case, save_pasted_note(tmp_path / "note.jpg", cut_words("writer-b-1", 5)))
    record_test_opinion(case, "Elimination", "Boris", explanation="The words are pasted.")
    blocks = list_leaf_blocks(builder.build_draft(case, FAST_OPTIONS).blocks)
    images = [
        np.asarray(Image.open(io.BytesIO(block.png)).convert("RGB"))
        for block in blocks
        if isinstance(block, Picture)
    ]
    assert sum((image == marks.PROGRAM_COLOUR).all(axis=2).any() for image in images) == 2
