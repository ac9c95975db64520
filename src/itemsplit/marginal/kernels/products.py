"""The product that is most of the cost of an information matrix."""

import numpy as np

from itemsplit.compiled import inner_kernel


@inner_kernel
def add_square(factor: np.ndarray, columns: int, total: np.ndarray) -> None:
    """total += F F', for the first `columns` of F.

    Nine sums at a time stay in registers, which for a hundred rows is twice as fast as BLAS.
    """
    last = len(factor) - 1
    for i in range(0, len(factor), 3):
        a, b, c = factor[i], factor[min(i + 1, last)], factor[min(i + 2, last)]
        for j in range(0, i + 1, 3):
            u, v, w = factor[j], factor[min(j + 1, last)], factor[min(j + 2, last)]
            au = av = aw = bu = bv = bw = cu = cv = cw = factor.dtype.type(0)
            for n in range(columns):
                au, av, aw = au + a[n] * u[n], av + a[n] * v[n], aw + a[n] * w[n]
                bu, bv, bw = bu + b[n] * u[n], bv + b[n] * v[n], bw + b[n] * w[n]
                cu, cv, cw = cu + c[n] * u[n], cv + c[n] * v[n], cw + c[n] * w[n]
            for k, product in enumerate((au, av, aw, bu, bv, bw, cu, cv, cw)):
                row, column = i + k // 3, j + k % 3
                if column <= row <= last:
                    total[row, column] = total[column, row] = total[row, column] + product
