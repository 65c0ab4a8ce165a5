"""What is maximised over time: what the fixpoint means, and how far an estimate is from it."""
