"""Synthetic page generation and training for the ink network."""
