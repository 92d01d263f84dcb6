"""Stateful property test: random edits, undo and redo preserve integrity and caches."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from tests.helpers.demo_scans import import_files, write_demo_crop
from workbench.core.case import edits, runs, undo
from workbench.core.case.cache.feature_cache import create_default_method, encode_samples
from workbench.core.case.cache.page_cache import PageState, analyse_from_original
from workbench.core.case.case import Case
from workbench.core.case.page_draft import PageDraft
from workbench.core.case.verification.verifier import verify_case
from workbench.core.corrections.correction_types import Exclude, NoOpCorrectionError, SetThreshold
from workbench.core.corrections.pipeline import apply_correction
from workbench.core.errors import WorkbenchError
from workbench.core.utils.geometry import Box
from workbench.core.vocabulary import Role

PAGE_NAMES = ("writer-a-1", "writer-a-2", "writer-b-1", "writer-c-1")
indices = st.integers(0, 11)
roles = st.sampled_from(Role)
writer_names = st.sampled_from(["Ann", "ann", "Bob", "'; --"])
outlines = st.sampled_from([Box(x, 0, 350, 520).corners for x in (0, 400, 800)])
requires_samples = precondition(lambda self: self.case.get_snapshot().samples)


def is_no_op(case, state, correction):
    try:
        apply_correction(analyse_from_original(case, state), correction)
    except NoOpCorrectionError:
        return True
    return False


class CaseStateMachine(RuleBasedStateMachine):
    @initialize()
    def create_case(self):
        self.directory = Path(tempfile.mkdtemp())
        self.case = Case.create(self.directory / "random.case")
        self.files = [
            write_demo_crop(self.directory / f"{page_name}.png", page_name)
            for page_name in PAGE_NAMES
        ]
        import_files(self.case, self.files[0], writer="Ann")
        import_files(self.case, self.files[1])

    def get_sample(self, index):
        samples = list(self.case.get_snapshot().samples.values())
        return samples[index % len(samples)]

    def read_rows(self):
        with self.case.read_transaction() as database:
            return database.execute("SELECT * FROM records").fetchall()

    def apply_and_check(self, edit, *, is_valid=True):
        """Assert that a valid `edit` is undone and redone exactly, and that another is rejected."""
        rows_before = self.read_rows()
        if not is_valid:
            with pytest.raises(WorkbenchError):
                edit()
            assert self.read_rows() == rows_before
            return
        edit()
        if (rows_after := self.read_rows()) != rows_before:
            self.undo_step()
            assert self.read_rows() == rows_before
            self.redo_step()
            assert self.read_rows() == rows_after

    @rule(index=indices, role=roles, name=writer_names)
    def add_file(self, index, role, name):
        writer = name if role == Role.KNOWN else None
        path = self.files[index % len(PAGE_NAMES)]
        self.apply_and_check(lambda: import_files(self.case, path, role=role, writer=writer))
        assert path.name in {
            document.name for document in self.case.get_snapshot().documents.values()
        }

    @requires_samples
    @rule(index=indices, role=roles, name=writer_names)
    def assign_role(self, index, role, name):
        sample = self.get_sample(index)
        self.apply_and_check(
            lambda: edits.assign_role(self.case, [sample], role, name, reason="Misfiled.")
        )
        assert self.case.get_snapshot().samples[sample.id].role == role

    @requires_samples
    @rule(index=indices)
    def remove_sample(self, index):
        sample = self.get_sample(index)
        self.apply_and_check(lambda: edits.remove_samples(self.case, [sample]))
        assert sample.id not in self.case.get_snapshot().samples

    @rule(
        old=writer_names,
        new=writer_names,
        change=st.sampled_from([edits.rename_writer, edits.merge_writers]),
    )
    def rename_or_merge_writer(self, old, new, change):
        writers = {writer.lower() for writer in self.case.get_snapshot().writers}
        is_target_valid = (
            new.lower() in writers
            if change is edits.merge_writers
            else new.lower() not in writers - {old.lower()}
        )
        self.apply_and_check(
            lambda: change(self.case, old, new, "Misspelt."),
            is_valid=old.lower() in writers and is_target_valid,
        )

    @requires_samples
    @rule(index=indices, outline=outlines, role=roles, name=writer_names)
    def mark_region(self, index, outline, role, name):
        document = self.get_sample(index).document
        siblings = self.case.get_snapshot().get_document_samples(document)
        self.apply_and_check(
            lambda: edits.mark_sample(
                self.case, document, 0, outline, role, name, reason="Another ink."
            ),
            is_valid=all(sibling.outline != outline for sibling in siblings),
        )

    @requires_samples
    @rule(index=indices, correction=st.builds(Exclude, outlines) | st.just(SetThreshold(130)))
    def apply_correction(self, index, correction):
        state = PageState.from_snapshot(
            self.case.get_snapshot(), self.get_sample(index).document, 0
        )
        draft = PageDraft(self.case, state)
        self.apply_and_check(
            lambda: (draft.preview_correction(correction), draft.commit_correction()),
            is_valid=not is_no_op(self.case, state, correction),
        )

    @rule()
    def run_identification(self):
        snapshot = self.case.get_snapshot()
        if snapshot.writers and snapshot.get_samples_by_role(Role.QUESTIONED):
            assert len(runs.identify(self.case)) == len(
                snapshot.get_samples_by_role(Role.QUESTIONED)
            )
        else:
            self.apply_and_check(lambda: runs.identify(self.case), is_valid=False)

    @rule()
    def undo_step(self):
        if step := undo.get_undo_state(self.case).undo_step:
            undo.revert_step(self.case, step)

    @rule()
    def redo_step(self):
        if step := undo.get_undo_state(self.case).redo_step:
            undo.reapply_step(self.case, step)

    @rule()
    def reopen_copy(self):
        copy_path = self.directory / f"{len(list(self.directory.iterdir()))}.case"
        self.case = Case.open(shutil.copy(self.case.path, copy_path))

    @invariant()
    def check_sample_invariants(self):
        snapshot = self.case.get_snapshot()
        assert {
            sample.document for sample in snapshot.samples.values()
        } == snapshot.documents.keys()
        assert all(
            bool(sample.writer) == (sample.role == Role.KNOWN)
            for sample in snapshot.samples.values()
        )

    def teardown(self):
        if not hasattr(self, "case"):
            return
        snapshot = self.case.get_snapshot()
        arguments = self.case, snapshot, list(snapshot.samples.values())
        method = create_default_method(self.case, snapshot)
        cached_samples, recomputed_samples = (
            encode_samples(*arguments, method, bypass_cache=bypass_cache)
            for bypass_cache in (False, True)
        )
        for cached, recomputed in zip(cached_samples, recomputed_samples, strict=True):
            np.testing.assert_array_equal(cached.features.vectors, recomputed.features.vectors)
        result = verify_case(self.case, rerun=True)
        assert result.has_passed, result.details
        shutil.rmtree(self.directory)


TestCaseStateMachine = CaseStateMachine.TestCase
TestCaseStateMachine.settings = settings(max_examples=8, stateful_step_count=16)
