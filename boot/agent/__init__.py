"""An agent that is left alone: `driver` runs its client, and resumes it until the task has ended."""
