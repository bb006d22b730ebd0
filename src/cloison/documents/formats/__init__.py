"""One module per format, each with a `read(source) -> Document`, imported on first use."""
