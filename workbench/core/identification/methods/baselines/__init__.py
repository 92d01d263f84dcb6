"""Baseline methods of Saranya and Vijaya and of Porwal et al., with their published results."""
