"""Analyses and compares files without importing them into a case."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from workbench.core.case import file_access
from workbench.core.case.checks import messages
from workbench.core.case.file_access import get_file_name
from workbench.core.corrections.pipeline import AnalysedPage, analyse_page
from workbench.core.embedding.samples import EncodedSample
from workbench.core.embedding.text_amount import estimate_word_count
from workbench.core.errors import WorkbenchError
from workbench.core.identification.base import Candidate, Method
from workbench.core.identification.methods.vlad.method import DefaultMethod
from workbench.core.identification.registry import (
    create_method,
    select_method_name,
)
from workbench.core.io import PageReader, translate_system_errors
from workbench.core.likelihood_ratio import eligibility
from workbench.core.likelihood_ratio.model_file import EmbeddingModel, load_bundled_model
from workbench.core.messages.base import Message, get_code
from workbench.core.messages.findings import FindingCode
from workbench.core.messages.withhold_reasons import WithholdReason
from workbench.core.quality import multiple_writers
from workbench.core.quality.copies.exclusion import exclude_copied_ink
from workbench.core.quality.copies.search import find_copies
from workbench.core.segmentation.layout import PageLayout
from workbench.core.vocabulary import Kind


@contextmanager
def _prefix_errors_with_file_name(path: Path) -> Iterator[None]:
    try:
        yield
    except WorkbenchError as error:
        raise WorkbenchError(f"{get_file_name(path)}: {error}") from error


def analyse_file(
    path: Path, keys: Mapping[Path, bytes] | None = None, page_index: int | None = None
) -> Iterator[AnalysedPage]:
    """Yield the analysis of each page of the file at `path`, or of the one at `page_index`.

    `keys` has the decryption keys of password-protected PDFs.
    """
    with (
        _prefix_errors_with_file_name(path),
        translate_system_errors(),
        file_access.open_file(path) as file,
    ):
        pages = PageReader(file, decryption_key=(keys or {}).get(path, b""))
        for index in range(len(pages)) if page_index is None else [page_index]:
            yield analyse_page(pages.read_page(index), page_index=index)


def read_model(path: Path | None) -> EmbeddingModel:
    """Load a model written by `workbench fit`, or the bundled model if `path` is None."""
    if path is None:
        return load_bundled_model()
    with _prefix_errors_with_file_name(path), file_access.open_file(path) as file:
        return EmbeddingModel.from_bytes(file.read())


def compare_files(
    path_a: Path,
    path_b: Path,
    model_path: Path | None = None,
    kind: Kind = Kind.UNSTATED,
    *,
    is_single_writer: bool = False,
    keys: Mapping[Path, bytes] | None = None,
) -> tuple[Candidate, list[str]]:
    """Return the score and likelihood ratio, and the messages that must accompany them.

    `kind` and `is_single_writer` are the examiner's statements about both files.
    """
    model = read_model(model_path)
    method, check_method = create_method(select_method_name(kind), model), DefaultMethod(model)
    # The checks below are for text. A signature is checked by its method.
    needs_checks = kind in check_method.kinds
    samples, layouts_by_file, notes = [], [], []
    for file_index, path in enumerate((path_a, path_b)):
        name, page_layouts = get_file_name(path), []
        for page in analyse_file(path, keys):
            page_layouts += [page.page_layout] if page.page_layout.lines else []
            location = f"{name}, page {page.page_layout.page_index + 1}"
            notes += [f"{location}: {warning}" for warning in page.ink.warnings]
        if not page_layouts:
            raise WorkbenchError(f"{name}: No handwriting was found.")
        features = method.extract_features(page_layouts)
        sample = EncodedSample(
            file_index, str(path), features, kind=kind, is_single_writer=is_single_writer
        )
        samples.append(sample)
        layouts_by_file.append(page_layouts)
        if needs_checks:
            if method.name != check_method.name:
                sample = replace(sample, features=check_method.extract_features(page_layouts))
            if message := _check_quality(check_method, name, sample, page_layouts):
                notes.append(message.text)
    if needs_checks:
        names = [get_file_name(path) for path in (path_a, path_b)]
        samples, copy_notes = _exclude_copies(method, samples, layouts_by_file, names)
        notes += copy_notes
    return method.compare(samples[:1], samples[1:]), notes


def _exclude_copies(
    method: Method,
    samples: Sequence[EncodedSample],
    layouts_by_file: Sequence[Sequence[PageLayout]],
    names: Sequence[str],
) -> tuple[list[EncodedSample], list[str]]:
    """Return both `samples` without the ink that appears twice in them, and notes on that ink."""
    all_matches = find_copies(layouts_by_file)
    # A page that a file holds twice is still its writer's.
    matches = [
        match for match in all_matches if match.sample_ids == (0, 1) or not match.pages.is_duplicate
    ]
    (sample_a, is_copy_a), (sample_b, is_copy_b) = (
        exclude_copied_ink(sample, layouts, matches, method.extract_features)
        for sample, layouts in zip(samples, layouts_by_file, strict=True)
    )
    if is_copy_a or is_copy_b:
        sample_a = replace(sample_a, duplicate_ids=frozenset([sample_b.sample_id]))
    notes = [
        messages.create_copy_message(
            names[id_a],
            names[id_b] if id_a != id_b else None,
            [match.pages for match in all_matches if match.sample_ids == (id_a, id_b)],
        ).text
        for id_a, id_b in dict.fromkeys(match.sample_ids for match in all_matches)
    ]
    return [sample_a, sample_b], notes


def _check_quality(
    method: DefaultMethod, name: str, sample: EncodedSample, page_layouts: Sequence[PageLayout]
) -> Message | None:
    """Return the finding that makes the file `name` ineligible for an LR, or None."""
    match get_code(eligibility.get_quality_reason(sample)):
        case WithholdReason.DEGRADED:
            return FindingCode.DEGRADED.create(label=name)
        case WithholdReason.FONT:
            return FindingCode.FONT.create(label=name)
        case WithholdReason.MIRRORED_WRITING:
            return FindingCode.MIRRORED_WRITING.create(label=name)
        case WithholdReason.LOW_CONFIDENCE:
            return FindingCode.LOW_CONFIDENCE.create(label=name)
        case WithholdReason.UNCERTAIN_KIND:
            return FindingCode.UNCERTAIN_KIND.create(labels=[name])
        case WithholdReason.MULTIPLE_WRITERS:
            changes = multiple_writers.find_writer_changes(
                page_layouts,
                method.compute_half_line_embeddings(page_layouts),
                estimate_word_count(sample.features),
            )
            page_count = page_layouts[-1].page_index + 1
            return messages.create_multiple_writers_message(name, changes, page_count)
    return None
