"""Value functions of linear-quadratic models, held as quadratic forms."""
