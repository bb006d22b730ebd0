"""What is kept of a conversation (start at `pipeline`), and how it is forgotten (`erasure`)."""
