"""relight brings back an agent's services and its work after a sandbox restart."""

__version__ = "0.1.0"
