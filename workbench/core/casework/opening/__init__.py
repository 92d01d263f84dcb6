"""Create or open a case, including the demo case."""
