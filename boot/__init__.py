"""The boot sequence, the context compiler and the agent clients."""
