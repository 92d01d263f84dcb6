import numpy as np

from workbench.core.quality.copies import index
from workbench.core.quality.copies.index import PageKey


def create_random_entries(rng, word_count):
    entries = np.zeros(word_count, index._ENTRY_DTYPE)
    entries["code"] = rng.integers(0, 2**64, entries["code"].shape, np.uint64)
    entries["stroke_length"], entries["word_index"] = 20, np.arange(word_count)
    return entries.view(np.uint8).reshape(word_count, index._ENTRY_DTYPE.itemsize)


def test_noisy_copies_are_shortlisted_among_many_pages():
    rng = np.random.default_rng(0)
    targets = {sample_id: create_random_entries(rng, 50) for sample_id in range(400)}
    note = targets[123][:5].copy()
    note[:, :32] ^= np.packbits(rng.random((5, 256)) < 0.1, axis=1)
    pairs = index.shortlist_page_pairs({-1: note, -2: create_random_entries(rng, 50)}, targets)
    assert pairs == [(PageKey(-1, 0), PageKey(123, 0))]


def test_identical_pages_give_linear_number_of_pairs():
    entries = dict.fromkeys(range(200), create_random_entries(np.random.default_rng(0), 5))
    assert 200 <= len(index.shortlist_page_pairs(entries, entries)) <= 200 * 12


def test_samples_without_seed_words_give_no_pairs():
    entries = {1: create_random_entries(np.random.default_rng(0), 0)}
    assert index.shortlist_page_pairs(entries, entries) == []
