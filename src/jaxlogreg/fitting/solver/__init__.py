"""The method behind `solve`: quasi-Newton steps, preconditioned by as much curvature as pays.

The code is written once and runs two ways (see `control`). Read `stages` first, then `descent`.
"""
