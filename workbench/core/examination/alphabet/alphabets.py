"""One writer's alphabet: every recognized letter and digit, clustered into forms."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from workbench.core.case.case import Case
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.examination.alphabet.page_text import PageText, TextOccurrence, load_page_texts
from workbench.core.examination.sources import WritingSource
from workbench.core.features.letterforms import clustering
from workbench.core.utils.arrays import Array
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.utils.text import natural_sort_key
from workbench.core.vocabulary import Kind, Role

# About thirty full pages. More letters add no new forms and only cost time.
_MAX_LETTER_COUNT = 12_000
# Maximum pages per source, regardless of how few letters they contain.
_MAX_PAGE_COUNT = 100


def list_alphabet_sources(snapshot: CaseSnapshot) -> list[WritingSource]:
    """Return the questioned samples and then the writers, excluding signatures."""
    questioned = (
        sample
        for sample in snapshot.get_samples_by_role(Role.QUESTIONED)
        if sample.kind != Kind.SIGNATURE
    )
    sources = sorted(
        (WritingSource(snapshot.get_label(sample), (sample,)) for sample in questioned),
        key=lambda source: natural_sort_key(source.name),
    )
    for name, writer in snapshot.visibility.index_by_display_name(snapshot.writers).items():
        if samples := tuple(
            sample for sample in snapshot.writers[writer] if sample.kind != Kind.SIGNATURE
        ):
            sources.append(WritingSource(name, samples))
    return sources


@dataclass(frozen=True, eq=False)
class LetterEntry:
    """All occurrences of one letter in one source."""

    forms: Sequence[Sequence[TextOccurrence]] = ()
    """Confident occurrences by form, largest form first, and most typical first within a form."""
    outliers: Sequence[TextOccurrence] = ()
    """Confident occurrences that fit no form: misrecognized, or a form used only once."""
    low_confidence: Sequence[TextOccurrence] = ()
    """Low-confidence occurrences by descending confidence, then the badly segmented ones."""
    rejected: Sequence[TextOccurrence] = ()
    descriptors: Array = field(default_factory=lambda: np.zeros((0, 0)))
    """Descriptors of the occurrences in `forms`, one per row."""

    @property
    def count(self) -> int:
        """Number of occurrences in `forms`."""
        return sum(map(len, self.forms))

    @property
    def confident(self) -> list[TextOccurrence]:
        """The occurrences shown by default: those of `forms`, then `outliers`."""
        return [
            occurrence for occurrences in (*self.forms, self.outliers) for occurrence in occurrences
        ]

    def is_rare(self, form: Sequence[TextOccurrence]) -> bool:
        return clustering.is_rare(len(form), self.count)


@dataclass(frozen=True, eq=False)
class Alphabet:
    """The `LetterEntry` of every letter found in one source."""

    source: WritingSource
    entries: Mapping[str, LetterEntry]
    page_count: int
    """Number of recognized pages used."""
    pending_page_count: int
    """Number of pages still awaiting text recognition."""
    skipped_page_count: int
    """Number of pages skipped because of the letter or page limit."""
    is_to_scale: bool

    @staticmethod
    def from_source(
        case: Case,
        snapshot: CaseSnapshot,
        source: WritingSource,
        progress: ProgressCallback = ignore_progress,
    ) -> Alphabet:
        """Build the alphabet from the pages of `source` that have been recognized."""
        texts: list[PageText] = []
        letter_count = 0
        for text in (
            text for sample in source.samples for text in load_page_texts(case, snapshot, sample)
        ):
            progress(0, 0)
            texts.append(text)
            letter_count += len(text.letters)
            if letter_count >= _MAX_LETTER_COUNT or len(texts) == _MAX_PAGE_COUNT:
                break
        recognized_texts = tuple(text for text in texts if text.is_recognized)
        return Alphabet(
            source,
            _build_letter_entries(recognized_texts),
            len(recognized_texts),
            len(texts) - len(recognized_texts),
            sum(len(snapshot.get_extents(sample)) for sample in source.samples) - len(texts),
            all(
                text.letters[0].word.page_layout.resolution.dpi
                for text in recognized_texts
                if text.letters
            ),
        )

    def __getitem__(self, letter: str) -> LetterEntry:
        return self.entries.get(letter) or LetterEntry()

    @property
    def has_digits(self) -> bool:
        return any(entry.forms for letter, entry in self.entries.items() if letter.isdigit())

    @property
    def count(self) -> int:
        """Number of occurrences shown by default."""
        return sum(entry.count + len(entry.outliers) for entry in self.entries.values())


@lru_cache(maxsize=12)
def _build_letter_entries(texts: tuple[PageText, ...]) -> dict[str, LetterEntry]:
    """Group the letters of `texts` by character, and cluster each group into forms."""
    occurrences = [occurrence for text in texts for occurrence in text.letters]
    if not occurrences:
        return {}
    all_descriptors = np.concatenate([text.descriptors for text in texts])
    sizes = np.concatenate([text.sizes for text in texts if text.letters])
    confident_indices: dict[str, list[int]] = defaultdict(list)
    other_occurrences: dict[str, list[TextOccurrence]] = defaultdict(list)
    for index, occurrence in enumerate(occurrences):
        if occurrence.is_confident:
            confident_indices[occurrence.text].append(index)
        else:
            other_occurrences[occurrence.text].append(occurrence)
    means = {
        letter: all_descriptors[indices].mean(axis=0)
        for letter, indices in confident_indices.items()
        if len(indices) >= clustering.MIN_FORM_SIZE
    }
    entries = {}
    for letter in {*confident_indices, *other_occurrences}:
        indices = confident_indices.get(letter, [])
        letter_occurrences, letter_descriptors = (
            [occurrences[index] for index in indices],
            all_descriptors[indices],
        )
        is_confirmed = np.array(
            [
                occurrence.start in occurrence.word.overrides
                or (letter.isdigit() and occurrence.is_examiner_labeled)
                for occurrence in letter_occurrences
            ],
            bool,
        )
        # Exclude the other letter case: a capital is often a scaled small letter, and descriptors
        # are scale-invariant.
        other_means = [
            mean for other_letter, mean in means.items() if other_letter.lower() != letter.lower()
        ]
        clusters = clustering.cluster_forms(
            letter_descriptors, sizes[indices], is_confirmed, other_means
        )
        unconfident = sorted(
            other_occurrences[letter], key=lambda occurrence: -occurrence.letters[0].confidence
        )
        entries[letter] = LetterEntry(
            [[letter_occurrences[index] for index in form] for form in clusters.forms],
            [letter_occurrences[index] for index in clusters.outliers],
            [occurrence for occurrence in unconfident if not occurrence.is_rejected]
            + [letter_occurrences[index] for index in clusters.missegmented],
            [occurrence for occurrence in unconfident if occurrence.is_rejected],
            np.delete(letter_descriptors, [*clusters.outliers, *clusters.missegmented], axis=0),
        )
    return entries
