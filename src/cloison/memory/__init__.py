"""Identity and resident memory, which every prompt holds, and the daily journal."""
