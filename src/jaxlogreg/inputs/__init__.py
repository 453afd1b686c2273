"""Between users' data and the core: columns become a matrix, and a status becomes advice."""
