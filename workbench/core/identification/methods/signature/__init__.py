"""Signature verification: one questioned signature against one person's known signatures."""
