"""Lives, processes, the reconcile loop and the heartbeat."""
