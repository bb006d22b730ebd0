"""Safe files and their history, databases and their work queue. Nothing here ranks."""
