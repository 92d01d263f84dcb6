"""Verification of a case's integrity and of the reproducibility of its results."""
