"""The automated results as presented in the report body."""
