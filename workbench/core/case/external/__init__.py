"""Reading, searching and importing from external files and other cases."""
