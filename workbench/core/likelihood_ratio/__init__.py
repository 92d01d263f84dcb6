"""Likelihood ratios from sample similarity: calibration, eligibility and decisions."""
