"""Approximations to the Hessian, from exact to cheap, each ready to be solved with.

Each is *damped*: a few rounding errors' worth is added to its diagonal. Dependent columns then
need no decision about rank, because the gradient has nothing in their direction to amplify.
"""
