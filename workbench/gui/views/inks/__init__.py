"""The Inks view."""
