"""The sections of a report's main text."""
