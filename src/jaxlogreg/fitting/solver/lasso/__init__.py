"""What an L1 penalty adds to the solver: a direction that ends on exact zeros, and working sets.

The direction minimises a quadratic model of the smooth part (`models`) plus the L1 part
(`direction`). The line search and the rules for stopping are the same as without it.
"""
