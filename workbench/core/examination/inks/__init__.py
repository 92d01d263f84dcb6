"""The examiner's operations on ink comparisons, figures and auxiliary images."""
