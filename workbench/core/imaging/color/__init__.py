"""Ink colour: its measurement, discrimination, deconvolution and display."""
