"""Completeness and consistency checks of the case record."""
