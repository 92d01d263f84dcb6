"""Quality checks on a case's samples, which qualify the automated results."""
