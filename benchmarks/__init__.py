"""Measurements of cloison through its public API. Run each with `python -m benchmarks.NAME`."""
