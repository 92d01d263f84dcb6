"""Laboratory workflow: case details, questions, opinions, reviews, issue and disclosure."""
