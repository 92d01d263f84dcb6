"""Handwriting features computed from ink masks, with the geometry needed to draw them."""
