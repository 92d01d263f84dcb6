"""Detection of ruled lines, and their removal without breaking crossing strokes."""
