"""The operating system: the only place that spells /proc or sends a signal."""
