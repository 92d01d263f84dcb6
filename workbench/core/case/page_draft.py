"""Previews, commits and withdraws corrections to a page."""

from collections.abc import Sequence
from dataclasses import replace

from workbench.core.case.cache import page_cache
from workbench.core.case.cache.page_cache import CachedPage, PageState
from workbench.core.case.case import Case
from workbench.core.case.edits import require_document
from workbench.core.case.records import StoredCorrection
from workbench.core.case.storage.transaction import create_conflict_error
from workbench.core.corrections.correction_types import Correction, to_json
from workbench.core.corrections.pipeline import AnalysedPage, apply_correction
from workbench.core.utils.text import format_count

# Earlier states are cached so that undo is instant. Each may hold an ink mask of the page.
_MAX_CACHED_STATES = 8


class PageDraft:
    """A page under correction. A correction is first previewed, then committed."""

    def __init__(self, case: Case, state: PageState) -> None:
        self._case, self.state = case, state
        self._pages_by_state = {state: page_cache.analyse_from_original(case, state)}
        self._previewed_page: AnalysedPage | None = None

    @property
    def page(self) -> AnalysedPage:
        return self._pages_by_state[self.state]

    def restore_state(self, state: PageState) -> bool:
        """Switch to `state` if it is cached, and return whether it is now the current state."""
        if state in self._pages_by_state:
            self.state = state
        return self.state == state

    def preview_correction(self, correction: Correction) -> AnalysedPage:
        """Return the page with `correction` applied, without storing it."""
        self._previewed_page = apply_correction(self.page, correction)
        return self._previewed_page

    def commit_correction(self) -> None:
        """Store the last previewed correction. Do nothing if its preview failed."""
        page, self._previewed_page = self._previewed_page, None
        if page:
            state = store_correction(self._case, self.state, page)
            self._pages_by_state = dict(
                [*self._pages_by_state.items(), (state, page)][-_MAX_CACHED_STATES:]
            )
            self.state = state


def store_correction(case: Case, previous_state: PageState, page: AnalysedPage) -> PageState:
    """Store the last correction of `page`, which was applied to `previous_state`."""
    correction = page.corrections[-1]
    new_state = replace(
        previous_state, corrections=(*previous_state.corrections, to_json(correction))
    )
    cached_page = CachedPage.from_page(new_state, page)
    with case.begin_transaction("") as transaction:
        correction_records = transaction.get_document_records(
            StoredCorrection, previous_state.document_sha256
        )
        if (
            tuple(
                record.correction
                for record in correction_records
                if record.page == previous_state.page_index
            )
            != previous_state.corrections
        ):
            raise create_conflict_error()
        exhibit = require_document(transaction, previous_state.document_sha256).exhibit
        transaction.message = (
            f"{correction.format_message()} on {exhibit}, page {previous_state.page_index + 1}."
        )
        transaction.add_record(
            StoredCorrection(
                document=previous_state.document_sha256,
                page=previous_state.page_index,
                correction=new_state.corrections[-1],
            )
        )
        cached_page.write_rows(transaction.database)
    return new_state


def withdraw_corrections(case: Case, state: PageState, indices: Sequence[int]) -> None:
    """Remove the stale corrections at the zero-based `indices` of the page's list."""
    with case.begin_transaction("") as transaction:
        correction_records = [
            record
            for record in transaction.get_document_records(StoredCorrection, state.document_sha256)
            if record.page == state.page_index
        ]
        if tuple(record.correction for record in correction_records) != state.corrections:
            raise create_conflict_error()
        transaction.message = (
            f"Withdrew {format_count(len(indices), 'correction')} that no longer applied to "
            f"{require_document(transaction, state.document_sha256).exhibit}, page "
            f"{state.page_index + 1}."
        )
        for index in indices:
            transaction.remove_record(correction_records[index].id)
