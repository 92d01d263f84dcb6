"""Validate and calibrate a method on a case's known writers or on a manifest."""

__lazy_modules__ = ["workbench.core.likelihood_ratio.training"]

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from workbench.core.case import edits, file_access
from workbench.core.case.cache import page_cache, page_images
from workbench.core.case.cache.feature_cache import (
    create_case_method,
    encode_samples,
    get_pipeline_version,
    load_case_model,
)
from workbench.core.case.case import Case
from workbench.core.case.checks.checker import SampleChecker
from workbench.core.case.enrolment import validate_name
from workbench.core.case.records import Record, Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.case.storage import audit_log
from workbench.core.case.storage.audit_log import AuditEffect
from workbench.core.embedding.specimens import Specimen
from workbench.core.errors import WorkbenchError
from workbench.core.evaluation import messages, protocols, runner, signature_trials, trials
from workbench.core.evaluation.aggregation import ValidationResult, aggregate_trial
from workbench.core.evaluation.curve_points import ValidationCurves
from workbench.core.evaluation.sample_loading import TrialSample, read_specimens, reload_row
from workbench.core.evaluation.trials import Trial, TrialOptions
from workbench.core.identification.base import Method
from workbench.core.identification.registry import (
    DEFAULT_METHOD_NAME,
    validate_method_name,
)
from workbench.core.io.manifest import ManifestRow, read_manifest
from workbench.core.likelihood_ratio.training import calibrate_model
from workbench.core.utils.arrays import Pixels
from workbench.core.utils.exports import encode_csv
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.utils.text import format_count, format_list
from workbench.core.vocabulary import Kind, Role

# Margin around a sample's ink, in working pixels.
_MARGIN_PX = 40


@dataclass(frozen=True, kw_only=True)
class StoredValidation(Record):
    """Validation results. They are permanent, so that unfavourable ones are disclosed too."""

    TYPE = "validation"
    time: str
    method: str
    version: str
    """Full version of the method, including its model."""
    conditions: str
    cautions: tuple[str, ...]
    figures: messages.TextRows
    by_amount: messages.TextRows
    summary: str = ""
    curves: ValidationCurves | None = None
    """None in records of release 0.1.0."""

    def to_csv(self) -> bytes:
        header_lines = (self.conditions, f"Measured {self.time}.", *self.cautions)
        return encode_csv([*zip(header_lines), (), *self.figures, (), *self.by_amount])


@dataclass(frozen=True, eq=False)
class CaseValidationResult:
    """A validation's stored record, with the detailed results and inputs that are not stored."""

    record: StoredValidation
    validation: ValidationResult
    snapshot: CaseSnapshot
    """The case snapshot that was validated."""
    rows: Sequence[ManifestRow] = ()
    """The manifest's rows; empty if the case's known writers were used."""


def validate_method(
    case: Case,
    method_name: str = DEFAULT_METHOD_NAME,
    manifest: Path | None = None,
    options: TrialOptions | None = None,
    progress: ProgressCallback = ignore_progress,
) -> CaseValidationResult:
    """Validate a method on `manifest`, or else on the case's known writers.

    The results are stored unless the case is read-only.
    """
    snapshot, options = case.get_snapshot(), options or TrialOptions()
    snapshot.visibility.require_results("A validation")
    validate_method_name(method_name)
    method = create_case_method(case, snapshot, method_name)
    rows = runner.read_validation_rows(manifest, options) if manifest else []
    if manifest:
        validation = runner.validate_method(manifest, method, options, progress)
    elif Kind.SIGNATURE in method.kinds:
        samples = _build_trial_samples(
            case, snapshot, _list_real_known_samples(snapshot, method), method, progress
        )
        protocol = signature_trials.create_leave_one_out_protocol(samples)
        validation = signature_trials.run_signature_trial(
            "This case's known signatures", protocol, method, progress
        )
    else:
        validation = aggregate_trial(
            _run_known_writer_trial(case, snapshot, method, options, progress)
        )
    method = validation.trial.method
    record = StoredValidation(
        time=audit_log.get_timestamp(),
        method=method.name,
        version=get_pipeline_version(method),
        conditions=messages.format_conditions(validation),
        cautions=tuple(messages.format_cautions(validation)),
        figures=messages.build_metrics_table(validation),
        by_amount=messages.build_bands_table(validation),
        summary=messages.format_summary(validation),
        curves=ValidationCurves.from_validation(validation),
    )
    if not case.read_only:
        source = manifest.name if manifest else "the case's known writers"
        message = f"Validated the method “{method.title}” on {source}."
        with case.begin_transaction(message, AuditEffect.PERMANENT) as transaction:
            record = transaction.add_record(record)
    return CaseValidationResult(record, validation, snapshot, rows)


def _run_known_writer_trial(
    case: Case,
    snapshot: CaseSnapshot,
    method: Method,
    options: TrialOptions,
    progress: ProgressCallback,
) -> Trial:
    """Run a by-document trial, with cautions for synthetic and duplicate pages."""
    known_samples = _list_real_known_samples(snapshot, method)
    unlabeled_samples = [
        sample
        for sample in _list_real_samples(snapshot, Role.UNLABELED)
        if sample.kind in method.kinds
    ]
    protocols.validate_document_counts(
        [(sample.document, sample.writer) for sample in known_samples]
    )
    samples = _build_trial_samples(
        case, snapshot, [*known_samples, *unlabeled_samples], method, progress
    )
    samples = [replace(sample, kind=options.resolve_kind(sample.kind)) for sample in samples]
    protocol = protocols.create_document_protocol(samples[: len(known_samples)])
    protocol = protocols.add_unlabeled_samples(protocol, samples[len(known_samples) :])
    if options.half_enrolled:
        protocol = protocols.create_open_set_protocol(protocol)
    population = options.format_population("This case's known writers")
    trial_result = trials.run_trial(population, protocol, method, options.settings, progress)
    cautions = list(trial_result.cautions)
    if synthetic_count := len(snapshot.get_samples_by_role(Role.KNOWN)) - len(
        _list_real_samples(snapshot, Role.KNOWN)
    ):
        cautions.append(f"Left out as synthetic: {format_count(synthetic_count, 'known sample')}.")
    checker = SampleChecker(case, snapshot, known_samples, progress)
    pairs = sorted(
        {
            tuple(sorted((answer.sample.id, answer.true_writer_match.id)))
            for answer in trial_result.results
            if answer.true_writer_match
        }
    )
    duplicate_labels = [
        " as ".join(map(checker.get_label, pair)) for pair in pairs if checker.is_duplicate(*pair)
    ]
    checker.cache.flush()
    if duplicate_labels:
        cautions.append(
            f"A page is enrolled twice ({format_list(duplicate_labels)}), so these figures are "
            f"too good to quote "
            "as error rates. Remove one scan of each."
        )
    return replace(trial_result, cautions=tuple(cautions))


def _list_real_known_samples(snapshot: CaseSnapshot, method: Method) -> list[Sample]:
    """Return the non-synthetic known samples of the kinds that `method` accepts."""
    known_samples = _list_real_samples(snapshot, Role.KNOWN)
    if snapshot.writers and not known_samples:
        raise WorkbenchError(
            "This case's known pages are synthetic, and pages drawn from fonts say nothing about "
            "accuracy. Choose a manifest of real handwriting."
        )
    return [sample for sample in known_samples if sample.kind in method.kinds]


def _list_real_samples(snapshot: CaseSnapshot, role: Role) -> list[Sample]:
    return [
        sample
        for sample in snapshot.get_samples_by_role(role)
        if not snapshot.documents[sample.document].synthetic
    ]


def _build_trial_samples(
    case: Case,
    snapshot: CaseSnapshot,
    samples: Sequence[Sample],
    method: Method,
    progress: ProgressCallback,
) -> list[TrialSample]:
    features_by_id = {
        encoded.sample_id: encoded.features
        for encoded in encode_samples(case, snapshot, samples, method, progress)
    }
    trial_samples = []
    for index, sample in enumerate(samples):
        progress(index, len(samples))
        page_layouts = page_cache.load_sample_layouts(case, snapshot, sample)
        trial_samples.append(
            TrialSample(
                id=sample.id,
                name=snapshot.get_title(sample),
                document=sample.document,
                writer=sample.writer,
                features=features_by_id.get(sample.id),
                word_count=sum(len(page.words) for page in page_layouts),
                kind=sample.kind,
            )
        )
    return trial_samples


def calibrate_case_model(
    case: Case,
    name: str,
    manifest: Path | None = None,
    progress: ProgressCallback = ignore_progress,
) -> None:
    """Calibrate the case's model on `manifest` or its known writers, and make it active."""
    name, snapshot = validate_name(name, "A name for the population"), case.get_snapshot()
    if manifest:
        specimens = read_specimens([row for row in read_manifest(manifest) if row.writer], progress)
    else:
        specimens = list(_iter_training_samples(case, snapshot, progress))
    edits.set_custom_model(
        case, calibrate_model(load_case_model(case, snapshot), specimens, name, progress)
    )


def _iter_training_samples(
    case: Case, snapshot: CaseSnapshot, progress: ProgressCallback
) -> Iterator[Specimen]:
    # Sort by fingerprint, so that the result is independent of import order.
    known_samples = sorted(
        _list_real_known_samples(snapshot, create_case_method(case, snapshot, DEFAULT_METHOD_NAME)),
        key=snapshot.compute_fingerprint,
    )
    for index, sample in enumerate(known_samples):
        progress(index, len(known_samples))
        if page_layouts := page_cache.load_sample_layouts(case, snapshot, sample):
            yield Specimen(str(sample.writer), sample.document, page_layouts, sample.kind)


def render_trial_sample(
    case: Case, result: CaseValidationResult, sample: TrialSample
) -> Pixels | None:
    """Return the ink region of `sample`'s first page, upright at working resolution.

    Returns None if the sample has no writing.
    """
    if result.rows:
        row = result.rows[sample.id]
        page_layouts = reload_row(row, sample.sha256)
    else:
        case_sample = result.snapshot.samples[sample.id]
        page_layouts = page_cache.load_sample_layouts(case, result.snapshot, case_sample)
    if not page_layouts:
        return None
    first_layout = page_layouts[0]
    scan = (
        file_access.open_pages(row.path).read_page(first_layout.page_index)
        if result.rows
        else page_cache.load_scan(case, sample.document, first_layout.page_index)
    )
    return page_images.render_region(
        scan, first_layout.transform, first_layout.box.expand(_MARGIN_PX)
    )
