from tests.helpers.demo_scans import get_exhibit_sample
from tests.helpers.reports import FAST_OPTIONS, list_leaf_blocks
from workbench.core.case import comparisons
from workbench.core.identification.messages import format_lr_value
from workbench.core.report import builder
from workbench.core.report.document_model import Picture


def test_distributions_of_a_stored_ratio_are_plotted(case):
    samples = (get_exhibit_sample(case, label) for label in ("Q1", "K2"))
    likelihood_ratio = comparisons.compare_samples(case, *samples).ratio
    blocks = list_leaf_blocks(builder.build_draft(case, FAST_OPTIONS).blocks)
    captions = [block.caption for block in blocks if isinstance(block, Picture)]
    assert f"Q1 with K2: likelihood ratio {format_lr_value(likelihood_ratio)}." in captions
