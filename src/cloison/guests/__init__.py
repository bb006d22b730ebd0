"""Installed Hermes plugins start `python -m cloison.guests.hermes`, so that module stays here."""
