"""What happens when a client calls a hook."""
