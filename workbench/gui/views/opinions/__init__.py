"""The Opinions view."""
