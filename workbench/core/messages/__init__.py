"""Reason codes and their texts. Logic tests a code; only this package holds the wording."""
