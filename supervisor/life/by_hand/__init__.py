"""Processes that were started by hand: finding them, learning how they began, and starting them again."""
