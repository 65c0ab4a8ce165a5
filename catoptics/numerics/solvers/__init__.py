"""Every way in which the library solves `x = r + W x`, or its adjoint."""
