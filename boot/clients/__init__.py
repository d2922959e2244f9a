"""Agent clients: wiring relight into them, and answering their hooks."""
