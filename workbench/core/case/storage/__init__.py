"""SQLite storage layer of a case. All SQL is in this package."""
