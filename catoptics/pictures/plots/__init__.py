"""Plots. Each takes Matplotlib axes as `ax=`, or makes its own, and returns them."""
