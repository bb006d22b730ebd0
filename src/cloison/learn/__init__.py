"""The one write path: keep the evidence, and earn the belief.

The bank takes nearly all of an exchange, since nobody knows what will be asked later. Resident
memory takes nothing on a guess, since a wrong line there is sent with every message.
"""
