"""Pure functions over text: Markdown, dates, tokens and secrets."""
