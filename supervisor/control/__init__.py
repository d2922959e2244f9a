"""What a command does: change the plan, wake the daemon and wait for the result."""
