"""A method's self-description, as printed in a report."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ModelArtifact:
    """A model or calibration on which results depend, identified by its hash."""

    label: str
    name: str
    sha256: str


@dataclass(frozen=True)
class MethodStatement:
    """Texts that a report prints once for each method that was used."""

    lr_meaning: str = ""
    """Meaning of the method's LR, including its two propositions."""
    verbal_scale: str = ""
    """Verbal scale used to express its LRs."""
    cautions: tuple[str, ...] = ()
    """Limitations that apply to all results of the method."""
    artifacts: tuple[ModelArtifact, ...] = ()
    population: str = ""
    """Default reference population, for LRs that do not name one."""
    propositions: tuple[str, ...] = ()
    """Messages that state the two propositions and their limits; they accompany every LR."""


RANKING_ONLY_STATEMENT = MethodStatement(
    cautions=("An order of writers without a likelihood ratio is a lead, and is not evidence.",)
)
