"""Question sections of each kind, their illustrations, and the short report."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from tests.helpers.demo_scans import (
    get_exhibit_sample,
    import_files,
    load_demo_image,
    write_demo_crop,
)
from tests.helpers.reports import (
    FAST_OPTIONS,
    STEPS_BY_NAME,
    get_question_text,
    get_report_text,
    list_leaf_blocks,
    record_chart_and_observation,
    record_test_opinion,
    record_test_review,
)
from workbench.core.case import edits, grouping_runs, runs
from workbench.core.case.cache import page_cache
from workbench.core.casework import question_edits, question_kinds, reviews
from workbench.core.casework.laboratory import get_laboratory, set_laboratory
from workbench.core.casework.opinion_edits import build_opinion, record_opinion
from workbench.core.casework.questions import Question
from workbench.core.errors import WorkbenchError
from workbench.core.examination import annotations, crops
from workbench.core.examination.annotations import AnnotationShape
from workbench.core.identification.messages import format_lr_value
from workbench.core.plots import marks
from workbench.core.report import builder
from workbench.core.report.document_model import Picture
from workbench.core.report.sections import illustrations
from workbench.core.report.sections.automated_results import linkage
from workbench.core.utils.geometry import Box
from workbench.core.vocabulary import Role

SHORT_OPTIONS = replace(FAST_OPTIONS, is_short=True)


def record_item_opinion(case, question, items, step):
    snapshot = case.get_snapshot()
    opinion = build_opinion(
        snapshot, question, items, [], STEPS_BY_NAME[step], "For these reasons."
    )
    record_opinion(case, snapshot, opinion)


def get_pictures(case):
    blocks = list_leaf_blocks(builder.build_draft(case, FAST_OPTIONS).blocks)
    return {block.description: block for block in blocks if isinstance(block, Picture)}


def has_colour(picture, colour):
    pixels = np.asarray(Image.open(io.BytesIO(picture.png)).convert("RGB"))
    return (pixels == colour).all(axis=2).any()


def get_first_word(case):
    questioned_sample = get_exhibit_sample(case, "Q1")
    (page_layout,) = page_cache.load_sample_layouts(case, case.get_snapshot(), questioned_sample)
    return questioned_sample, page_layout, page_layout.words[0].box.expand(8)


def test_question_section_orders_conclusion_reasons_and_illustrations(case):
    record_chart_and_observation(case)
    questioned_sample, page_layout, box = get_first_word(case)
    annotations.add_annotation(
        case,
        questioned_sample.document,
        page_layout,
        AnnotationShape.NOTE,
        box.corners,
        "A pen lift.",
    )
    record_test_opinion(case, "Indications did not", "Boris", basis="My reasons.")
    text = get_question_text(case)
    expected_order = [
        "Did any of the known writers write Q1?",
        "Boris (exhibit K2) did not write Q1",
        "My reasons.",
        "There is no opinion on Q1 for Anna.",
        "A: the examiner notes: “A pen lift.”",
        "1. Slant: different",
        "Boris; enlarged",
        "Chart 1",
    ]
    assert sorted(expected_order, key=text.rindex) == expected_order
    pictures = get_pictures(case)
    assert has_colour(pictures["Q1"], marks.EXAMINER_COLOUR)
    assert has_colour(pictures["K2, known writing of Boris"], marks.EXAMINER_COLOUR)
    assert "K1, known writing of Anna" not in pictures


def test_page_limit_prioritizes_marked_pages(case, tmp_path, monkeypatch):
    import_files(case, write_demo_crop(tmp_path / "second.png", "writer-b-3"))
    record_chart_and_observation(case, label_a="Q2")
    monkeypatch.setattr(illustrations, "MAX_PAGES", 2)
    assert {"Q1", "Q2", "K2, known writing of Boris"} - set(get_pictures(case)) == {"Q1"}
    assert "The case file has 1 more page for this question." in get_question_text(case)


def test_crop_width_matches_captioned_magnification(case):
    record_chart_and_observation(case)
    _, page_layout, _ = get_first_word(case)
    crop = get_pictures(case)["Q1, line 1, word 2"]
    magnification = float(crop.caption.rpartition("enlarged ")[2].removesuffix(" times"))
    physical_width_mm = page_layout.words[1].box.width / crops.PIXELS_PER_MM
    assert crop.width_mm == pytest.approx(magnification * physical_width_mm, rel=0.02)


def test_small_document_is_enlarged(case, tmp_path):
    load_demo_image("writer-b-3").crop((60, 40, 660, 300)).save(
        tmp_path / "slip.png", dpi=(300, 300)
    )
    import_files(case, tmp_path / "slip.png")
    assert get_pictures(case)["Q2"].width_mm > 90


def test_mark_does_not_occlude_strokes():
    page = np.full((60, 90), 250, np.uint8)
    page[28:31] = 20
    mark = marks.Mark(
        Box(30, 29, 30, 20).corners, marks.MarkShape.OUTLINE, marks.EXAMINER_COLOUR, "12"
    )
    marked_image = marks.draw_marks(page, [mark], 8)
    assert (marked_image[28:31] == 20).all()
    assert (marked_image == marks.EXAMINER_COLOUR).all(axis=2).sum() > 200


def test_region_is_outlined_on_page_and_enlarged_with_context(case):
    questioned_sample, page_layout, box = get_first_word(case)
    outline = crops.convert_to_original(page_layout.transform, box.corners)
    region = edits.mark_sample(
        case, questioned_sample.document, 0, outline, Role.QUESTIONED, name="Payee"
    )
    question = question_edits.add_question(case, Question(kind=question_kinds.ENTRY_QUESTION.key))
    record_item_opinion(case, question, [region], "No conclusion")
    text, pictures = get_question_text(case), get_pictures(case)
    assert "A: Q1 (Payee), questioned writing." in text
    assert question_kinds.ENTRY_QUESTION.cautions[0] in text
    assert question_kinds.SERIES_QUESTION.cautions[0] not in text
    enlargement = pictures["Q1 (Payee), outlined among the writing around it"]
    assert "enlarged" in enlargement.caption
    assert has_colour(enlargement, marks.REGION_COLOUR) and has_colour(
        pictures["Q1"], marks.REGION_COLOUR
    )


@pytest.fixture
def series_case(case, tmp_path):
    for page in "writer-b-3", "writer-c-1":
        import_files(case, write_demo_crop(tmp_path / f"{page}.png", page))
    question = question_edits.add_question(case, Question(kind=question_kinds.SERIES_QUESTION.key))
    record_item_opinion(
        case, question, [get_exhibit_sample(case, "Q1"), get_exhibit_sample(case, "Q2")], "Probable"
    )
    return case


def test_series_question_has_linkage_table_and_similarity_map(series_case, tmp_path, monkeypatch):
    links = grouping_runs.run_grouping(series_case).links
    q1_id, q2_id, q3_id = (
        get_exhibit_sample(series_case, label).id for label in ("Q1", "Q2", "Q3")
    )
    expected_row = "\n".join(
        format_lr_value(links[q1_id, sample_id]) for sample_id in (q2_id, q3_id)
    )
    text = get_question_text(series_case)
    assert "probably wrote Q1 and Q2" in text and "There is no opinion on Q3." in text
    assert f"Q1\n–\n{expected_row}" in text
    assert "A map of the samples" in get_pictures(series_case)

    monkeypatch.setattr(linkage, "_MAX_MATRIX_ITEMS", 2)
    assert "Within its group\nOutside it" in get_question_text(series_case)
    import_files(series_case, write_demo_crop(tmp_path / "late.png", "writer-d-1"))
    assert "the last grouping is out of date" in get_question_text(series_case)
    assert "Linkage table" not in get_report_text(series_case)


@pytest.mark.parametrize("form", ["copy", "photograph"])
def test_multiple_questions_have_summary_and_no_duplicate_cautions(series_case, form):
    question_edits.add_question(series_case, Question(question="Who, then?"))
    document = series_case.get_snapshot().documents[get_exhibit_sample(series_case, "Q1").document]
    edits.update_document(series_case, document, form=form)
    runs.identify(series_case)
    grouping_runs.run_grouping(series_case)
    text = get_report_text(series_case)
    summary_text = text.partition("The conclusions in brief")[2].partition("\nQuestion 1\n")[0]
    assert "probably wrote Q1 and Q2" in summary_text and "2. Who, then?" in summary_text
    assert text.count(f"Only a {form} of Q1") == 1
    assert "under an earlier question apply here too" in text
    assert text.count("It is not the probability that") == 1
    assert [
        block.description
        for block in list_leaf_blocks(builder.build_draft(series_case, FAST_OPTIONS).blocks)
        if isinstance(block, Picture)
    ].count("Q1") == 1


def test_short_report_keeps_cautions_and_omits_reasons(case):
    laboratory_fields = {"declaration": "My duty is to the court.", "experience": "Ten years."}
    set_laboratory(case, replace(get_laboratory(case.get_snapshot()), **laboratory_fields))
    record_chart_and_observation(case)
    record_test_opinion(case, "Identification", "Boris", basis="My reasons.")
    record_test_review(case, agrees=False, remarks="Too little writing.")
    full_text, short_text = get_report_text(case), get_report_text(case, SHORT_OPTIONS)
    for common_text in (
        "convinced that Boris (exhibit K2) wrote Q1",
        "A Reviewer does not agree.",
        "1 difference and no similarity",
        "There is no opinion on Q1 for Anna.",
    ):
        assert common_text in full_text and common_text in short_text
    for full_only_text in "My reasons.", "More upright.", "Appendix A", *laboratory_fields.values():
        assert full_only_text in full_text and full_only_text not in short_text
    assert full_text.index("My duty is to the court.") < full_text.index("Examiner’s signature")


def test_draft_is_refused_during_blind_review(case):
    record_test_opinion(case, "Probable", "Boris")
    reviews.begin_blind_review(case, "A Reviewer")
    with pytest.raises(WorkbenchError, match="hidden"):
        builder.build_draft(case, SHORT_OPTIONS)
