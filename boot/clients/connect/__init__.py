"""Wiring relight into a client's configuration."""
