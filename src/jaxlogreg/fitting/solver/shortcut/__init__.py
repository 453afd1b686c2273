"""Newton's method on rows that the host holds as one block, with a proof that it has converged.

On so few rows, `Descent` spends more on its precautions than on its passes. The shortcut takes
none: wherever one would be needed, it hands its point over.
"""
