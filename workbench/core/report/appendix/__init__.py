"""The report's appendices, which address another examiner and not the court."""
