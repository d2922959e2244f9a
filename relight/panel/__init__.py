"""The web panel, /healthz and /metrics. A process of its own that reads the projects' files."""
