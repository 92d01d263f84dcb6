"""Rejects a case that is too large or too small for a method, before any slow work."""

from workbench.core.case.cache import page_cache
from workbench.core.case.case import Case
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.identification.base import Method
from workbench.core.vocabulary import Role


def validate_case_size(case: Case, snapshot: CaseSnapshot, method: Method) -> None:
    """Raise `WorkbenchError` if the cached counts of whole pages violate `method`'s limits.

    The method counts again after it has loaded the pages.
    """
    summaries = page_cache.get_cached_summaries(case, snapshot)
    full_page_summaries = [
        summary
        for sample in snapshot.get_samples_by_role(Role.KNOWN)
        for extent in snapshot.get_extents(sample)
        if not (extent.included_outline or extent.excluded_outlines)
        and (summary := summaries.get((sample.document, extent.page_index)))
    ]
    line_count, word_count = (
        sum(page_summary.lines for page_summary in full_page_summaries),
        sum(page_summary.words for page_summary in full_page_summaries),
    )
    method.validate_training_size(len(snapshot.writers), line_count, word_count)
