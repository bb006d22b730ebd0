"""A PDF holds glyphs at positions. These modules get its lines, then its paragraphs, back."""
