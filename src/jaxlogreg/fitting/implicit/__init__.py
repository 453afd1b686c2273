"""Derivatives of an optimum, by the implicit function theorem.

The objective's gradient g is 0 at the optimum whatever the inputs, so a change of the inputs moves
the optimum by ``-H^-1 dg``, where H is the Hessian. The solver's steps play no part.
"""
