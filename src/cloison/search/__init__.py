"""Turning text into terms and vectors, and scoring with them."""
