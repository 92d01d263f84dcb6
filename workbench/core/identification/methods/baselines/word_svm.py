"""Text-dependent method of Saranya and Vijaya: an SVM on the features of single words."""

import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np

from workbench.core.embedding.samples import EncodedSample, SampleFeatures
from workbench.core.errors import WorkbenchError
from workbench.core.features.word_features import compute_word_features
from workbench.core.htr import recognizer
from workbench.core.identification.base import (
    IdentificationInput,
    MethodSetting,
    MethodSettings,
    Ranking,
)
from workbench.core.identification.methods.baselines.one_vs_rest import (
    BaselineMethod,
    Svm,
    TextUnits,
    TrainingSet,
    create_ranking,
    resolve_settings,
    validate_size_limits,
)
from workbench.core.messages.base import Message
from workbench.core.messages.notes import BaselineNote
from workbench.core.segmentation.layout import Line, PageLayout, Word
from workbench.core.utils.arrays import Array
from workbench.core.utils.parallel import ProgressCallback, ignore_progress

# The paper uses 25 features. These vectors hold full histograms, and are scaled to the norm of 25
# features so that the paper's C and gamma keep their meaning.
_PAPER_FEATURE_COUNT = 25
# An untyped word below this fraction of the median word's ink area is punctuation. None of 2,811
# words by IAM's training writers is that small.
_MIN_WORD_AREA_FRACTION = 0.1
# Higher degrees scale the kernel so badly that the solver does not converge.
_MAX_POLYNOMIAL_DEGREE = 6

# Minimum confidence for using recognised text. On IAM's training writers, a higher threshold left
# fewer shared words without improving accuracy.
_MIN_RECOGNITION_CONFIDENCE = 0.25
# A sample is ranked by its shared words alone if it has this many, or if they are half of its
# words. One word is misclassified about 1 time in 12, and a whole page far less often.
_MIN_SHARED_WORD_COUNT = 3
_RECOGNIZED_COUNT_KEY = "words read"


class WordSvmMethod(BaselineMethod):
    """Writer ranking from word features, using words that all writers wrote where possible."""

    name = "word-svm"
    title = "Word SVM (Saranya and Vijaya)"
    summary = (
        "Compares measurements of single words, and is meant for the same words from every "
        "writer, as typed or as the program reads them. It gives a ranking only, and assumes "
        "that the writer is enrolled."
    )
    uses_text = True
    settings: tuple[MethodSetting, ...] = (
        MethodSetting("kernel", "Kernel", "polynomial", ("linear", "polynomial", "rbf")),
        MethodSetting("c", "Penalty C", 5.0),
        MethodSetting("degree", "Degree of the polynomial kernel", 3),
        MethodSetting("gamma", "Gamma of the RBF kernel", 2.0),
    )

    @property
    def version(self) -> str:
        return f"5, reader {recognizer.get_recognizer_version()}"

    def validate_training_size(self, writer_count: int, line_count: int, word_count: int) -> None:
        validate_size_limits(self.title, writer_count, word_count, "words")

    def get_voting_units(self, page_layouts: Sequence[PageLayout]) -> list[tuple[int, Line]]:
        """Return (page index, one-word line) for each word, excluding punctuation."""
        words = [(page.page_index, word) for page in page_layouts for word in page.words]
        min_area = _MIN_WORD_AREA_FRACTION * np.median([word.area for _, word in words])
        return [
            (page, Line((word,)))
            for page, word in words
            if _normalize_word(word.text) or word.area >= min_area
        ]

    def extract_features(self, page_layouts: Sequence[PageLayout]) -> SampleFeatures:
        """Return one row of the paper's features per word, with its typed or recognised text."""
        words = [line.words[0] for _, line in self.get_voting_units(page_layouts)]
        vectors = [np.concatenate(list(compute_word_features(word.ink).values())) for word in words]
        recognized_texts = {
            word: text for page in page_layouts for word, text in _recognize_untyped_words(page)
        }
        texts = tuple(
            _normalize_word(word.text or recognized_texts.get(word, "")) for word in words
        )
        return SampleFeatures(
            np.array(vectors, np.float32), texts, {_RECOGNIZED_COUNT_KEY: len(recognized_texts)}
        )

    def rank_writers(
        self,
        identification_input: IdentificationInput,
        settings: MethodSettings | None = None,
        progress: ProgressCallback = ignore_progress,
    ) -> list[Ranking]:
        """Rank each sample by the words that all writers wrote, or by all words if too few."""
        svm = _create_svm(resolve_settings(self.settings, settings))
        training_set = TrainingSet.from_samples(identification_input.known, self.title, "words")
        if not identification_input.questioned:
            return []
        questioned_units = TextUnits.from_samples(identification_input.questioned)
        known, questioned = scale_min_max(training_set.units.vectors, questioned_units.vectors)

        shared_texts = _find_shared_texts(training_set, questioned_units)
        is_shared = np.array([text in shared_texts for text in questioned_units.texts])
        word_counts = np.bincount(questioned_units.sample_indices)
        shared_counts = np.bincount(questioned_units.sample_indices, is_shared).astype(int)
        shared_counts[shared_counts < np.minimum(_MIN_SHARED_WORD_COUNT, word_counts / 2)] = 0
        if not shared_counts.all():
            training_set.validate_class_sizes(self.title, "words")

        fitted_svm = svm.fit(known, training_set.labels, progress, training_set.units.texts)
        decision_values = fitted_svm.decision_function(questioned, questioned_units.texts)
        decision_values[(shared_counts[questioned_units.sample_indices] > 0) & ~is_shared] = np.nan

        votes = questioned_units.collect_votes(decision_values, training_set.writers, "word")
        imbalance_notes = training_set.create_imbalance_notes("words")
        return [
            create_ranking(
                sample,
                training_set.writers,
                scores,
                sample_votes,
                (
                    _create_shared_words_note(shared_count, word_count),
                    *_create_recognition_notes([sample, *identification_input.known]),
                    *imbalance_notes,
                ),
            )
            for sample, scores, sample_votes, shared_count, word_count in zip(
                identification_input.questioned,
                questioned_units.average_by_sample(decision_values),
                votes,
                shared_counts,
                word_counts,
                strict=True,
            )
        ]


def _recognize_untyped_words(page: PageLayout) -> Iterator[tuple[Word, str]]:
    """Yield (word, text) for each untyped word recognised with sufficient confidence."""
    if not all(word.text for word in page.words):
        for word, recognized_word in zip(
            page.words, recognizer.recognize_text(page).words, strict=True
        ):
            if (
                recognized_word.text
                and not recognized_word.is_typed
                and recognized_word.confidence >= _MIN_RECOGNITION_CONFIDENCE
            ):
                yield word, recognized_word.text


def scale_min_max(known: Array, questioned: Array) -> tuple[Array, Array]:
    """Scale both arrays by the statistics of `known`: (x - mean) / range * sqrt(25 / d).

    Features constant in `known` become 0. Centring affects only the polynomial kernel, whose
    accuracy it improves.
    """
    centre, value_range = known.mean(axis=0), np.ptp(known, axis=0)
    scale = np.sqrt(_PAPER_FEATURE_COUNT / known.shape[1]) / np.where(
        value_range > 0, value_range, np.inf
    )
    return (known - centre) * scale, (questioned - centre) * scale


def _create_svm(settings: MethodSettings) -> Svm:
    degree = int(settings["degree"])
    if not 1 <= degree <= _MAX_POLYNOMIAL_DEGREE:
        raise WorkbenchError(
            f"The polynomial kernel's degree must be 1 to {_MAX_POLYNOMIAL_DEGREE}."
        )
    return Svm(str(settings["kernel"]), float(settings["c"]), degree, float(settings["gamma"]))


def _normalize_word(text: str) -> str:
    """Case-fold `text` and remove punctuation; the paper's words are case-insensitive."""
    casefolded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(
        character for character in casefolded if not unicodedata.category(character).startswith("P")
    ).strip()


def _find_shared_texts(training_set: TrainingSet, questioned_units: TextUnits) -> set[str]:
    """Return the questioned texts that all writers wrote; others would bias the ranking."""
    texts = set(questioned_units.texts) - {""}
    for label in range(len(training_set.writers)):
        texts &= set(training_set.units.texts[training_set.labels == label])
    return texts


def _create_shared_words_note(shared_count: int, word_count: int) -> Message:
    if not shared_count:
        return BaselineNote.TOO_FEW_SHARED_WORDS.create()
    if shared_count == word_count:
        return BaselineNote.ALL_WORDS_SHARED.create()
    return BaselineNote.SOME_WORDS_SHARED.create(shared_count=shared_count, word_count=word_count)


def _create_recognition_notes(samples: Sequence[EncodedSample]) -> tuple[Message, ...]:
    has_recognized_text = any(
        sample.features.scalars.get(_RECOGNIZED_COUNT_KEY) for sample in samples
    )
    return (
        BaselineNote.RECOGNIZED_TEXT.create(version=recognizer.get_recognizer_version()),
    ) * has_recognized_text
