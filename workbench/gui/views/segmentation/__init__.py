"""The Segmentation view."""
