"""Widgets and dialog base classes shared by several views."""
