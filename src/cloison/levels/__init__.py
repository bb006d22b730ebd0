"""The five levels of knowledge. None of them imports another."""
