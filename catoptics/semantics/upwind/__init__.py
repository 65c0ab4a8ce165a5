"""Values on a grid, for a diffusion: the Markov chain approximation of Kushner and Dupuis."""
