"""What cells of text mean: numbers, dates or levels, and the evidence for each."""
