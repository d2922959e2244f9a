"""Ranked lookup over all that a project remembers."""
