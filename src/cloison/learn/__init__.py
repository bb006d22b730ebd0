"""The one write path. Start at `pipeline`, which is imported only when a turn is learnt."""
