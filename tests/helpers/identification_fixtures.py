"""Fixtures for the default method and demo samples, imported by tests/core/conftest.py."""

from functools import cache
from itertools import count

import pytest

from workbench.core.case.external.standalone_files import analyse_file
from workbench.core.embedding.samples import EncodedSample
from workbench.core.identification.registry import create_method


@pytest.fixture(scope="session")
def method():
    return create_method("default")


@pytest.fixture(scope="session")
def load_demo_layout(demo_directory):
    return cache(
        lambda name: next(analyse_file(demo_directory / f"synthetic-{name}.png")).page_layout
    )


@pytest.fixture(scope="session")
def create_demo_sample(method, load_demo_layout):
    """Return a factory of encoded samples, from a demo page's name or from a page layout."""
    sample_ids = count(1)
    extract_cached = cache(lambda page_layout: method.extract_features([page_layout]))

    def create_sample(page, writer=None, **sample_fields):
        page_layout, sample_id = (
            load_demo_layout(page) if isinstance(page, str) else page,
            next(sample_ids),
        )
        return EncodedSample(
            sample_id, str(sample_id), extract_cached(page_layout), writer, **sample_fields
        )

    return create_sample
