"""Value functions on finite sets, held as arrays."""
