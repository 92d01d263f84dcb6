"""Interface of an identification method, with its input and result types."""

__lazy_modules__ = ["workbench.core.likelihood_ratio.error_rates"]


from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

from workbench.core.embedding.samples import EncodedSample, SampleFeatures
from workbench.core.identification.contributions import Contribution
from workbench.core.identification.method_statement import RANKING_ONLY_STATEMENT, MethodStatement
from workbench.core.likelihood_ratio.error_rates import MeasuredRates
from workbench.core.likelihood_ratio.results import Outcome, Ratio
from workbench.core.messages.released import WithNotes
from workbench.core.segmentation.layout import Line, PageLayout
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.utils.text import format_count
from workbench.core.vocabulary import Kind, Role


@dataclass(frozen=True)
class IdentificationInput:
    """Samples of one identification; each must contain handwriting."""

    known: Sequence[EncodedSample]
    questioned: Sequence[EncodedSample]
    unlabeled: Sequence[EncodedSample] = ()
    external_writer_count: int = 0
    """Writers of other cases searched to select the enrolled ones; they count as searched."""


@dataclass(frozen=True)
class Candidate:
    """One writer's score and LR for a questioned sample. Stored by field name."""

    writer: str
    score: float
    ratio: Ratio
    closest: int | None = None
    """ID of the writer's sample most similar to the questioned sample."""
    helped_by: tuple[int, ...] = ()
    """IDs of unlabeled samples pseudo-labelled as this writer. They affect only the score."""
    contributions: tuple[Contribution, ...] = ()
    """Evidence per questioned character, for methods that compare characters."""


@dataclass(frozen=True)
class Votes:
    """Top-ranked writer of each word or line of a sample. Stored by field name."""

    unit: str
    """Voting unit, in the singular: "word" or "line"."""
    writers: tuple[str | None, ...]
    """One writer per row of the sample's features; None for a row that was not compared."""

    def format_vote_count(self, writer: str) -> str:
        """Format the votes for `writer`, such as "23 of 41 words"."""
        total_count = len(self.writers) - self.writers.count(None)
        return f"{self.writers.count(writer):,} of {format_count(total_count, self.unit)}"


@dataclass(frozen=True)
class Ranking(WithNotes):
    """All enrolled writers for one questioned sample, by descending score. Stored by field name."""

    sample: int
    candidates: tuple[Candidate, ...]
    outcome: Outcome = Outcome.INCONCLUSIVE
    supported: str | None = None
    """The supported writer if the outcome is `candidate`; selected by LR, not by score."""
    votes: Votes | None = field(default=None, kw_only=True)
    """Votes per word or line, for methods that classify them individually."""
    doubt: str | None = None
    """Clause stating why a check made the outcome inconclusive regardless of the LRs."""
    reference: tuple[int, ...] = ()
    """IDs of the unlabeled samples used as the reference population of any LR."""
    copy_sources: tuple[int, ...] = field(default=(), kw_only=True)
    """IDs of the samples that share ink with this one, which a rerun must search."""
    summary: str = ""
    """Outcome message, if the propositions are not same writer and different writers."""


@dataclass(frozen=True)
class MethodSetting:
    """A method parameter, shown under Advanced; its type is the type of `default`."""

    name: str
    label: str
    default: str | int | float
    choices: tuple[str, ...] = ()


MethodSettings = Mapping[str, str | int | float]


class FeatureExtractor(Protocol):
    """The part of `Method` that the feature cache needs."""

    name: str
    uses_text: bool
    supports_lead_search: bool

    @property
    def version(self) -> str: ...

    def extract_features(self, page_layouts: Sequence[PageLayout]) -> SampleFeatures: ...


class Method(ABC):
    """A writer identification method. Instances are pickled for workers, so keep them small.

    To add one, subclass this and list the class in `registry.METHODS`.
    """

    name: str
    """Value of `--method`, and key in `registry.METHODS`."""
    title: str
    summary: str
    """One or two sentences shown to the examiner."""
    kinds: frozenset[Kind]
    """Kinds of writing that the method accepts in any role."""
    other_known_kinds: frozenset[Kind] = frozenset()
    """Further kinds that it accepts, but only as known writing."""
    supports_likelihood_ratios: bool
    """False if the method produces only a ranking."""
    error_rate_kinds: frozenset[Kind] = frozenset()
    """Kinds of writing on which the rates of `get_error_rates` were measured."""
    settings: tuple[MethodSetting, ...] = ()
    uses_text = False
    """True if it uses typed or recognised text. Typing then makes its results stale."""
    supports_lead_search = False
    """True if its features are indexed for searches across cases."""

    @classmethod
    def from_model(cls, model: Any) -> Self:
        """Create the method. `model` is the laboratory's model or None; the default ignores it."""
        return cls()

    @classmethod
    def accepts_sample(cls, kind: Kind, role: Role | None) -> bool:
        return kind in cls.kinds or (role == Role.KNOWN and kind in cls.other_known_kinds)

    @property
    @abstractmethod
    def version(self) -> str:
        """Version that changes whenever features or results do; includes any model's hash."""

    @property
    def statement(self) -> MethodStatement:
        """Propositions, caveats and models of the method. A method with LRs must override it."""
        return RANKING_ONLY_STATEMENT

    @property
    def custom_model_name(self) -> str | None:
        """Name of the laboratory's model, if the method uses one."""
        return None

    @abstractmethod
    def extract_features(self, page_layouts: Sequence[PageLayout]) -> SampleFeatures:
        """Extract one sample's features from one layout per page, each with at least one line."""

    @abstractmethod
    def rank_writers(
        self,
        identification_input: IdentificationInput,
        settings: MethodSettings | None = None,
        progress: ProgressCallback = ignore_progress,
    ) -> list[Ranking]:
        """Return one ranking per questioned sample.

        Raises `WorkbenchError`, stating what to add, if the input is insufficient.
        """

    def compare(
        self,
        samples_a: Sequence[EncodedSample],
        samples_b: Sequence[EncodedSample],
        unlabeled: Sequence[EncodedSample] = (),
    ) -> Candidate:
        """Return the score and LR of `samples_a` against `samples_b` as one writer's samples.

        The default ranks that one writer for the first of `samples_a`.
        """
        known = [replace(sample, writer=samples_b[0].writer or "") for sample in samples_b]
        (ranking,) = self.rank_writers(IdentificationInput(known, samples_a[:1], unlabeled))
        return ranking.candidates[0]

    def get_error_rates(
        self, questioned: SampleFeatures, likelihood_ratio: Ratio
    ) -> MeasuredRates | None:
        """Return the rates that apply to `likelihood_ratio` on `error_rate_kinds`, or None."""
        return None

    def validate_training_size(self, writer_count: int, line_count: int, word_count: int) -> None:
        """Raise `WorkbenchError` if the amount of known writing is out of the method's range."""
        return

    def get_voting_units(self, page_layouts: Sequence[PageLayout]) -> list[tuple[int, Line]]:
        """Return (page index, line) for each of `Ranking.votes`; a word is a line of one word."""
        return []
