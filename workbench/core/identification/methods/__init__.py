"""The concrete identification methods."""
