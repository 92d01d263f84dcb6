"""The Features view."""
