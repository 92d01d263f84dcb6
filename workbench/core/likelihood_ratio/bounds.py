"""The empirical bound on likelihood ratios of Vergeer et al. (2016)."""

from dataclasses import dataclass, replace

from workbench.core.utils.arrays import Array

_STEP_LOG10 = 0.05


@dataclass(frozen=True, eq=False)
class Evidence:
    """The log10 LRs of the pairs for which one proposition is true."""

    log10_lrs: Array
    weights: Array
    """They sum to 1."""
    source_count: int
    """Number of writers, or pairs of writers, from which the pairs come."""

    def invert(self) -> Evidence:
        return replace(self, log10_lrs=-self.log10_lrs)

    def compute_fraction_above(self, log10_lr: float) -> float:
        return float(self.weights @ (self.log10_lrs >= log10_lr))


def find_bound(true_pairs: Evidence, false_pairs: Evidence) -> float:
    """Return the highest log10 LR that would beat answering 1 after one more misleading source."""
    bound = 0.0
    while false_pairs.source_count:
        candidate = bound + _STEP_LOG10
        misleading = false_pairs.compute_fraction_above(candidate) + 1 / false_pairs.source_count
        if 10**candidate * misleading > true_pairs.compute_fraction_above(candidate):
            break
        bound = candidate
    return bound
