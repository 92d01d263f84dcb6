"""Caches of data derived from a case's originals."""
