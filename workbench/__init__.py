"""Handwriting Workbench: writer identification for forensic document examiners."""

__version__ = "0.3.0"
