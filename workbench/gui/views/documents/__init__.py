"""The Documents view."""
