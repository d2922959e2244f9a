"""What an agent learns over months: the trace, daily logs, candidates and facts, and their cycle."""
