"""Databases, their migrations, and the work queue. Nothing here ranks."""
