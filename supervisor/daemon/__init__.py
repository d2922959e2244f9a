"""The one long-running process."""
