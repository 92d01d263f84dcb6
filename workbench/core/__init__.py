"""Application logic, with no dependency on Qt."""
