"""Comparison of numerals, digit by digit."""
