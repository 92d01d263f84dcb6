"""Default method: local stroke descriptors aggregated into one VLAD embedding per sample."""
