"""Values that are known at sample states, and extended to the others by a family or a grid."""
