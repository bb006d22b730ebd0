"""One profile, served to an agent that is not ours. A hook must start at once: import nothing."""
