"""How episodes are ranked.

`cues` reads the message, `evidence` measures each episode against it, and `signals` weighs those
measures into a score; `scoring` runs the three over the banks. `floor` decides what is relevant at
all, and `corrections` puts what is current before what was.
"""
