"""The Bellman operator of a model, prepared for each kind of value function."""
