"""The case file of an examiner: suitability assessments, bench notes and exemplar requests."""
