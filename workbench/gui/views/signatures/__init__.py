"""The Signatures view."""
