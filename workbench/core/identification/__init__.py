"""Writer identification: the method interface, its implementations, and clustering."""
