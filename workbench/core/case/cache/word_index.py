"""Cache of each sample's entries in the index that shortlists copies."""

from collections.abc import Sequence

from workbench.core.embedding.samples import SampleFeatures
from workbench.core.quality.copies import index
from workbench.core.segmentation.layout import PageLayout


class WordIndexExtractor:
    """A `FeatureExtractor` whose vectors are the rows of `index.create_entries`."""

    name = "word index"
    version = "1"
    uses_text = supports_lead_search = False

    def extract_features(self, page_layouts: Sequence[PageLayout]) -> SampleFeatures:
        return SampleFeatures(index.create_entries(page_layouts))
