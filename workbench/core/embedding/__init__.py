"""Writer embeddings: local stroke descriptors, their VLAD encoding, and its training."""
