"""Shape descriptors of single letters, and their clustering into allographs (forms)."""
