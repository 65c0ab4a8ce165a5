"""Hidden Markov models: a finite state, seen through finite or normal observations."""
