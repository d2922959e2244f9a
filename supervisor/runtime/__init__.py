"""relight's own code on the mount."""
