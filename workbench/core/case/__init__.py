"""The case file, its audit log, and the operations on a case."""
