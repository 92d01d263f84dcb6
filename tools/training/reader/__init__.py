"""Training of the HTR network on CSAFE pages and synthetic handwriting."""
