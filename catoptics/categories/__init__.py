"""The categories: Set, Mark and Conv for finite models, Euc and Gauss for continuous ones."""
