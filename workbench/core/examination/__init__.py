"""Visual examination: annotations, search, charts, observations and measurements."""
