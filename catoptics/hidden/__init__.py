"""Hidden state: models whose state is known only through observations."""
