"""The Alphabet view."""
