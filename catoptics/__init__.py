"""Dynamic programming as optic composition."""
