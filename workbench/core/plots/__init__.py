"""Matplotlib figures and raster drawing, shared by the GUI and the report."""
