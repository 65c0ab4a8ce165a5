"""Ways to make a model, and to close it with a policy. Each returns an optic."""
