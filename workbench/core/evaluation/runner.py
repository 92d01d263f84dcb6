"""Validation of a method on a manifest, dispatching to a text or a signature trial."""

from dataclasses import replace
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.evaluation import signature_trials, trials
from workbench.core.evaluation.aggregation import ValidationResult, aggregate_trial
from workbench.core.evaluation.sample_loading import load_trial_samples
from workbench.core.identification.base import Method
from workbench.core.identification.registry import (
    DEFAULT_METHOD_NAME,
    create_method,
    select_method_name,
)
from workbench.core.io.manifest import ManifestRow, describe_ignored_columns
from workbench.core.utils.parallel import ProgressCallback, create_stage_progress, ignore_progress
from workbench.core.vocabulary import Kind, Role


def read_validation_rows(manifest: Path, options: trials.TrialOptions) -> list[ManifestRow]:
    """Read and validate a text or signature manifest; a sample's ID is its row index."""
    rows = trials.read_trial_rows(manifest, options)
    if signature_count := [row.kind == Kind.SIGNATURE for row in rows].count(True):
        if signature_count < len(rows):
            raise WorkbenchError(
                f"{manifest.name} lists signatures and other writing, whose error rates differ. "
                "Put the signatures in a manifest of their own."
            )
        signature_trials.validate_rows(rows)
    return rows


def validate_method(
    manifest: Path,
    method: Method,
    options: trials.TrialOptions,
    progress: ProgressCallback = ignore_progress,
) -> ValidationResult:
    """Evaluate `method` on `manifest`, or the method of its kind if that kind has one."""
    rows = read_validation_rows(manifest, options)
    names = {select_method_name(row.kind, method.name) for row in rows if row.role != Role.KNOWN}
    if len(names) == 1 and not names & {method.name, DEFAULT_METHOD_NAME}:
        method = create_method(names.pop())
    if refused_kinds := {row.kind for row in rows if not method.accepts_sample(row.kind, row.role)}:
        raise WorkbenchError(
            f"The method “{method.title}” does not take the kind “{min(refused_kinds)}”, which "
            f"{manifest.name} lists. Choose another method."
        )
    if rows[0].kind != Kind.SIGNATURE:
        return aggregate_trial(trials.evaluate_manifest(manifest, method, options, progress))
    protocol = signature_trials.create_role_protocol(
        load_trial_samples(rows, method, create_stage_progress(progress, 0, 2))
    )
    validation = signature_trials.run_signature_trial(
        manifest.name, protocol, method, create_stage_progress(progress, 1, 2)
    )
    return replace(
        validation,
        trial=replace(
            validation.trial, cautions=(*validation.trial.cautions, *describe_ignored_columns(rows))
        ),
    )
