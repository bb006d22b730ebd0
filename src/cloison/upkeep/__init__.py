"""Keeps one profile in order: review, learned skills, placement and the doctor."""
