"""The commands that change the notebook, and its history."""
