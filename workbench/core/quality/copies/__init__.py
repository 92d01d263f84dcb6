"""Detection of the same strokes in two locations: a rescan, a photocopy or pasted words.

`descriptors` hashes each word, `index` shortlists pairs of pages by those hashes, `matching`
verifies a pair with `registration`, and `exclusion` removes the copied ink from a sample.
"""
