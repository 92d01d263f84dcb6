"""A minimal method for mixtures, as a later release might register one."""

import sys

import numpy as np

from tests.helpers.demo_scans import get_exhibit_sample
from workbench.core.case import comparisons, edits, runs
from workbench.core.embedding.samples import SampleFeatures
from workbench.core.identification import methods, registry
from workbench.core.identification.base import Candidate, Method, Ranking
from workbench.core.likelihood_ratio.results import Ratio
from workbench.core.vocabulary import Kind


class AddedMethod(Method):
    name = version = "added"
    title = summary = "Added method"
    kinds = frozenset([Kind.MIXTURE])
    supports_likelihood_ratios = True

    def extract_features(self, page_layouts):
        return SampleFeatures(np.ones((1, 2)))

    def rank_writers(self, identification_input, settings=None, progress=None):
        writers = sorted({sample.writer for sample in identification_input.known})
        candidates = tuple(Candidate(writer, 0.5, Ratio(1.5)) for writer in writers)
        return [Ranking(sample.sample_id, candidates) for sample in identification_input.questioned]


def run_added_method(case, monkeypatch):
    """Register `AddedMethod`, and store its run on Q1 and its comparison of Q1 with K1."""
    monkeypatch.setitem(sys.modules, f"{methods.__name__}.added", sys.modules[__name__])
    monkeypatch.setitem(
        registry.METHODS, "added", registry.MethodEntry("added.AddedMethod", Kind.MIXTURE)
    )
    samples = [get_exhibit_sample(case, label) for label in ("Q1", "K1")]
    edits.update_samples(case, samples, kind=Kind.MIXTURE)
    runs.identify(case)
    comparisons.compare_samples(case, *samples)
