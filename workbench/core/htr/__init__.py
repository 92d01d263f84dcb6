"""Handwritten text recognition (HTR) for Latin script: word texts and letter positions."""
