"""The examples that the judge learns from, and the script that trains it."""
