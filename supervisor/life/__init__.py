"""What the daemon and the commands both use: lives, their records, jobs and logs."""
