"""Objects, arrows and the structures that a category may have."""
