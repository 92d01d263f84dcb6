"""The Identify view."""
