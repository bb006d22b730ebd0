"""How episodes are ranked.

`question` reads the message, `measures` compares each episode with it, and `signals` weighs those
measures into a score; `scoring` runs the three over the banks. `floor` decides what is relevant at
all, and `corrections` puts what is current before what was.
"""
