"""The Writers view."""
