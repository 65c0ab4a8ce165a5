"""Solving `v = u + W v` over rational functions of the model's symbols."""

import numpy as np

from catoptics.core.scalars import Numbers, numbers
from catoptics.optics.backup import Layer


def symbolic_fixpoint(layer: Layer) -> Numbers:
    import sympy
    from sympy.polys.matrices import DomainMatrix

    size = layer.matrix.shape[0]
    system = np.eye(size, dtype=object) - layer.matrix.sparse().array() * layer.discount
    right = np.zeros(size, object) if layer.reward is None else layer.reward
    both = DomainMatrix.from_Matrix(sympy.Matrix(np.column_stack([system, right]))).to_field()
    return numbers(both[:, :size].lu_solve(both[:, size:]).to_Matrix())
