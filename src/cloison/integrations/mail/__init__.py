"""Mailboxes: each new mail is answered by a draft. Nothing is ever sent, marked or moved."""
