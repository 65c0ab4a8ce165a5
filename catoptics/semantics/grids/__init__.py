"""Value functions held on a grid of states, with the action left continuous."""
