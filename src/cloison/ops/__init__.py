"""One function for each operation on a profile. Every surface calls these."""
