"""Stored ink comparisons, figures and auxiliary images, and their computation."""
