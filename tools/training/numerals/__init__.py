"""Fitting and measurement of the numerals method."""
