"""Search for words and letters, by shape and by text."""
