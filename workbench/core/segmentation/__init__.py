"""Segmentation of handwriting pixels into lines and words."""
