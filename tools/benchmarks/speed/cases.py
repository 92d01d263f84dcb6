"""Cases for the speed benchmarks; large ones repeat the demo pages with perturbed features."""

import io
import shutil
from dataclasses import replace

import numpy as np

from tests.helpers.demo_scans import load_demo_image
from workbench.core.case import blind_mode, intake, runs
from workbench.core.case.cache import page_cache
from workbench.core.case.cache.feature_cache import (
    create_default_method,
    encode_samples,
    get_pipeline_version,
    serialize_features,
    store_features,
)
from workbench.core.case.cache.hmac import compute_tag
from workbench.core.case.cache.word_index import WordIndexExtractor
from workbench.core.case.case import Case
from workbench.core.case.records import Document, Sample
from workbench.core.case.requests import IntakeRequest, from_manifest
from workbench.core.case.storage import audit_log
from workbench.core.casework import case_details, questions
from workbench.core.casework.laboratory import Laboratory, set_laboratory
from workbench.core.casework.opening.demo_case import create_demo
from workbench.core.casework.opinion_edits import build_opinion, record_opinion
from workbench.core.casework.scales import NINE_STEP_SCALE
from workbench.core.embedding.samples import SampleFeatures
from workbench.core.examination import observations
from workbench.core.examination.crops import Crop
from workbench.core.examination.observations import Assessment, Observation
from workbench.core.identification.methods.vlad.method import DefaultMethod
from workbench.core.io.manifest import read_manifest
from workbench.core.likelihood_ratio.model_file import load_bundled_model
from workbench.core.quality.copies.descriptors import CODE_BIT_COUNT
from workbench.core.utils.resources import get_resource_path
from workbench.core.vocabulary import Role

HUGE_SCAN_PATH = "scans/other/a4-1200-dpi.tif"
EXAMINER = "An Examiner"
SAMPLES_PER_WRITER = 4
# Thumbnails and ink are cached only in cases up to this size; a search reads neither.
MAX_SIZE_WITH_PAGE_CACHE = 10_000


def list_csafe_pages(data_directory, count):
    return sorted((data_directory / "csafe").rglob("*.png"))[:count]


def read_form_rows(data_directory):
    return read_manifest(data_directory / "trials/iam-forms.csv")


def build_demo_case(directory):
    path = directory / "demo.case"
    return Case.open(path) if path.exists() else create_demo(path)


def build_twenty_exhibit_case(data_directory, directory):
    """Build a case of sixteen known and four questioned whole forms."""
    path = directory / "twenty.case"
    if not path.exists():
        known = [row for row in read_form_rows(data_directory) if row.role == Role.KNOWN][:16]
        writers = {row.writer for row in known}
        questioned = [
            row
            for row in read_form_rows(data_directory)
            if row.role != Role.KNOWN and row.writer in writers
        ]
        known_requests = [IntakeRequest(row.path, Role.KNOWN, row.writer) for row in known]
        intake.add(
            Case.create(path),
            known_requests + [IntakeRequest(row.path, row.role) for row in questioned[:4]],
        )
    return Case.open(path)


def build_thousand_line_case(data_directory, directory):
    """Build a case of one known page for each of 93 writers and 1,000 questioned lines."""
    path = directory / "lines.case"
    if not path.exists():
        known = [
            request
            for request in from_manifest(data_directory / "trials/iam-line.csv")
            if request.role == Role.KNOWN
        ]
        enrolled = {request.path for request in known}
        rows = read_manifest(data_directory / "trials/iam-93-by-line.csv")
        lines = [row for row in rows if row.path not in enrolled][:1000]
        questioned = [
            IntakeRequest(row.path, Role.QUESTIONED, outline=row.box.corners) for row in lines
        ]
        intake.add(Case.create(path), known + questioned)
    return Case.open(path)


def build_case_with_opinions(data_directory, directory):
    """Build the identified 1,000-line case, with an observation and opinion on every tenth."""
    path = directory / "worked.case"
    if path.exists():
        return Case.open(path, EXAMINER)
    case = Case.open(
        shutil.copy(build_thousand_line_case(data_directory, directory).path, path), EXAMINER
    )
    set_laboratory(case, Laboratory(name="A Laboratory", examiner=EXAMINER))
    case_details.set_details(case, number="1")
    for result in runs.identify(case)[::10]:
        snapshot, top_candidate = case.get_snapshot(), result.ranking.candidates[0]
        pair = snapshot.samples[result.ranking.sample], snapshot.samples[top_candidate.closest]
        page_layouts = [
            page_cache.load_sample_layouts(case, snapshot, sample)[0] for sample in pair
        ]
        crops = tuple(
            Crop.from_box(sample.document, page_layout, page_layout.words[0].box)
            for sample, page_layout in zip(pair, page_layouts, strict=True)
        )
        observation_fields = {"habit": "slant", "finding": Assessment.SIMILAR, "crops": crops}
        observations.add_observation(
            case, Observation(first=pair[0].id, second=pair[1].id, **observation_fields)
        )
        question = questions.list_questions(snapshot)[0]
        opinion = build_opinion(
            snapshot, question, pair[:1], pair[1:], NINE_STEP_SCALE[2], "Slant."
        )
        record_opinion(case, snapshot, opinion)
    return case


def build_large_case(directory, size):
    """Build a case of `size` known documents, each a distinct file, and one questioned."""
    path = directory / f"{size}.case"
    if path.exists():
        return Case.open(path)
    source, case, rng = build_demo_case(directory), Case.create(path), np.random.default_rng(size)
    snapshot = source.get_snapshot()
    method = create_default_method(source, snapshot)
    known, extractor = snapshot.get_samples_by_role(Role.KNOWN), WordIndexExtractor()
    templates = encode_samples(source, snapshot, known, method)
    templates_entries = encode_samples(source, snapshot, known, extractor)
    files = [source.read_file(template.document) for template in templates]
    states = (page_cache.PageState(template.document, 0) for template in templates)
    cached_pages = {
        state.document_sha256: page_cache.CachedPage.from_page(
            state, page_cache.analyse_from_original(source, state)
        )
        for state in states
    }
    stub = io.BytesIO()
    load_demo_image("writer-a-1").crop((0, 0, 64, 64)).save(stub, "PNG")
    with case.begin_transaction("Made a large case.") as transaction:
        for index in range(size):
            writer_index, sample_index = divmod(index, SAMPLES_PER_WRITER)
            template = templates[writer_index % len(templates)]
            vectors = template.features.vectors
            if sample_index == 0:
                writer_vectors = vectors + rng.normal(0, 2 * float(vectors.std()), vectors.shape)
            sample_vectors = writer_vectors + rng.normal(0, float(vectors.std()), vectors.shape)
            sample_vectors *= np.linalg.norm(vectors) / np.linalg.norm(sample_vectors)
            # Only the first documents are ever displayed, so only they contain a full page.
            file_bytes = files[writer_index % len(templates)] if index < 40 else stub.getvalue()
            sha256 = transaction.store_file(file_bytes + str(index).encode())
            transaction.add_record(
                Document(
                    sha256=sha256, name=f"{index}.png", size=len(file_bytes), pages=1,
                    added=audit_log.get_timestamp(), exhibit=f"K{index + 1}", synthetic=True,
                )
            )  # fmt: skip
            sample = transaction.add_record(
                Sample(document=sha256, role=Role.KNOWN, writer=f"W{writer_index}")
            )
            perturbed_features = replace(
                template.features, vectors=sample_vectors.astype(vectors.dtype)
            )
            store_features(
                transaction.database,
                method,
                sample.id,
                sha256,
                serialize_features(perturbed_features),
            )
            entries = templates_entries[writer_index % len(templates)].features.vectors.copy()
            entries[:, : CODE_BIT_COUNT // 8] = rng.integers(
                0, 256, (len(entries), CODE_BIT_COUNT // 8)
            )
            serialized_entries = serialize_features(SampleFeatures(entries))
            store_features(transaction.database, extractor, sample.id, sha256, serialized_entries)
            if size <= MAX_SIZE_WITH_PAGE_CACHE:
                state = page_cache.PageState(sha256, 0)
                replace(cached_pages[template.document], state=state).write_rows(
                    transaction.database
                )
    letter = get_resource_path("demo", "synthetic-questioned-letter.png")
    intake.add(case, [IntakeRequest(letter, Role.QUESTIONED)])
    return case


def copy_case(case):
    """Copy `case`, disable blind mode in the copy, and return its path."""
    copy = Case.open(shutil.copy(case.path, case.path.with_name("copy.case")), EXAMINER)
    blind_mode.set_blind_mode(copy, examine_first=False)
    return copy.path


def create_large_case_builder(*sizes):
    return lambda data_directory, directory: [build_large_case(directory, size) for size in sizes]


def compute_cache_key():
    """Return a name that changes whenever the caches of a saved case would become invalid."""
    return compute_tag(get_pipeline_version(DefaultMethod(load_bundled_model())))[-4:].hex()


def requires_cases(*builders):
    """Decorate a benchmark with its case builders, which run outside the timed section."""

    def decorate(benchmark):
        benchmark.builders = builders
        return benchmark

    return decorate


def build_required_cases(benchmark, data_directory, directory):
    for build in getattr(benchmark, "builders", ()):
        build(data_directory, directory)


def print_rows(benchmark, data_directory, directory):
    for cells in benchmark(data_directory, directory):
        formatted_cells = (
            cell if isinstance(cell, str) else f"{cell:,.{2 if cell < 10 else 0}f}"
            for cell in cells
        )
        print(f"| {' | '.join(formatted_cells)} |", flush=True)
