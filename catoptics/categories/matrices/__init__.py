"""How Mark and Conv store an arrow: one row for each coordinate of its domain."""
