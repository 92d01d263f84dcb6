"""Helpers that record casework and extract the text of reports."""

import io

import docx
import pypdfium2 as pdfium

from tests.helpers.demo_scans import get_exhibit_sample, import_files, write_demo_crop
from workbench.core.case.cache import page_cache
from workbench.core.case.case import Case
from workbench.core.casework import case_details, opinions, questions, reviews
from workbench.core.casework.checks.disclosures import list_disclosures
from workbench.core.casework.laboratory import Laboratory, set_laboratory
from workbench.core.casework.opinion_edits import build_opinion, record_opinion
from workbench.core.casework.scales import NINE_STEP_SCALE
from workbench.core.examination import charts, observations
from workbench.core.examination.crops import Crop
from workbench.core.examination.observations import Assessment, Observation
from workbench.core.report import builder
from workbench.core.report.context import ReportOptions, ReportSection
from workbench.core.report.document_model import Picture, iter_leaf_blocks

STEPS_BY_NAME = {step.name: step for step in NINE_STEP_SCALE}
FAST_OPTIONS = ReportOptions(
    frozenset(ReportSection)
    - {ReportSection.FEATURES, ReportSection.KNOWN_PAGES, ReportSection.PLOTS}
)
"""All sections except the measurements, their plots and the known pages, which are slow."""


def create_report_case(directory):
    """Create a case with K1 by Anna, K2 by Boris, Q1, and the details required for issuing."""
    case = Case.create(directory / "matter.case", "An Examiner")
    import_files(case, write_demo_crop(directory / "anna-1.png", "writer-a-1"), writer="Anna")
    import_files(case, write_demo_crop(directory / "boris-1.png", "writer-b-1"), writer="Boris")
    import_files(case, write_demo_crop(directory / "letter.png", "writer-b-2"))
    set_laboratory(case, Laboratory(name="A Laboratory", examiner="An Examiner"))
    case_details.set_details(case, number="27/14")
    return case


def record_test_opinion(
    case, step_name, *writers, replacing=None, basis="Habit by habit.", explanation=""
):
    """Record an opinion on Q1 against `writers`, for the first question."""
    snapshot = case.get_snapshot()
    question, known_samples = (
        questions.list_questions(snapshot)[0],
        [snapshot.writers[writer][0] for writer in writers],
    )
    opinion = build_opinion(
        snapshot,
        question,
        [get_exhibit_sample(case, "Q1")],
        known_samples,
        STEPS_BY_NAME.get(step_name),
        basis,
        explanation,
    )
    return record_opinion(case, snapshot, opinion, replacing)


def record_test_review(case, reviewer="A Reviewer", *, agrees=True, remarks="", is_namesake=False):
    """Record a review with the same verdict on every opinion."""
    snapshot = case.get_snapshot()
    verdicts = [
        reviews.Verdict(opinion.id, agrees) for opinion in opinions.list_active_opinions(snapshot)
    ]
    review = reviews.build_review(snapshot, reviewer, verdicts, remarks, is_namesake=is_namesake)
    return reviews.record_review(case, review)


def record_chart_and_observation(case, label_a="Q1", label_b="K2"):
    """Add a chart of the second word of two exhibits, and an observation of a difference."""
    snapshot, pair = (
        case.get_snapshot(),
        (get_exhibit_sample(case, label_a), get_exhibit_sample(case, label_b)),
    )
    page_layouts = [page_cache.load_sample_layouts(case, snapshot, sample)[0] for sample in pair]
    word_crops = tuple(
        Crop.from_box(sample.document, page_layout, page_layout.words[1].box)
        for sample, page_layout in zip(pair, page_layouts, strict=True)
    )
    charts.add_rows(case, None, [charts.ChartRow("the", word_crops, word_crops)])
    observation_fields = {
        "habit": "slant",
        "finding": Assessment.DIFFERENT,
        "note": "More upright.",
    }
    observations.add_observation(
        case,
        Observation(first=pair[0].id, second=pair[1].id, crops=word_crops, **observation_fields),
    )


def list_disclosure_messages(case):
    return [entry.message for entry in list_disclosures(case, case.get_snapshot())]


def list_leaf_blocks(blocks):
    """Return every text, heading and picture in `blocks`, in order."""
    return list(iter_leaf_blocks(blocks))


def extract_block_text(blocks):
    return "\n".join(
        block.caption if isinstance(block, Picture) else block.text
        for block in list_leaf_blocks(blocks)
    )


def get_report_text(case, options=FAST_OPTIONS):
    return extract_block_text(builder.build_draft(case, options).blocks)


def get_question_text(case, options=FAST_OPTIONS):
    """Return the report's text before the exhibits section: the questions and their answers."""
    return get_report_text(case, options).partition("\nThe exhibits\n")[0]


def extract_pdf_page_texts(data):
    """Return the text of each page of the PDF `data`, with whitespace collapsed."""
    document = pdfium.PdfDocument(data)
    pages = [" ".join(page.get_textpage().get_text_bounded().split()) for page in document]
    document.close()
    return pages


def extract_docx_text(data):
    paragraphs = docx.Document(io.BytesIO(data)).element.xpath("//w:p")
    return "\n".join(paragraph.text for paragraph in paragraphs)
