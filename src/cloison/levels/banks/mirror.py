"""A bank's vectors and columns in memory, kept in step with its store."""


class Mirror:
    pass
