"""Worked examples, one a file, each written as a user would write it."""
