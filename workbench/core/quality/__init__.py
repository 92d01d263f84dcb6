"""Sample quality checks: degradation, fonts, text type, multiple writers and duplicates."""

CHECKS_VERSION = 9
"""Increment whenever a check's result changes for the same input. Stored in each run."""
