"""The fits that a config needs: divided into batches, fitted together or alone, and recorded."""
