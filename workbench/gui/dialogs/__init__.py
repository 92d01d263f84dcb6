"""Dialogs shared by several views, each with the case edit that it performs."""
