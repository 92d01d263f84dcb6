"""Letter occurrences in recognized text, and the alphabet sheet built from them."""
