"""Dynamic programming from K: stages, policies, the two update steps and the algorithms."""
