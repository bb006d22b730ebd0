"""What a profile has lived through, kept in order of time."""
