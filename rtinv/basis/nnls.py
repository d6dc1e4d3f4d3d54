"""Non-negative least squares by Lawson and Hanson's method, on the Gram matrix, for a run of similar problems."""

from threading import Lock

import numpy as np

from rtinv.compiled import entry_kernel, kernel, specialised
from rtinv.errors import RtinvError

_ROUNDING = 2e-15  # relative; a slope or a pivot below this is noise
_ROUNDS_PER_COLUMN = 5  # the method ends long before this, but rounding could make it cycle


class Solver:
    """Minimises ‖A x − l‖² + inertia · ‖x − last x‖² for x ≥ 0, given `gram` = AᵀA and each frame's Aᵀl.

    Each frame starts from the last one's active set and its Cholesky factor, which mostly still fit.
    """

    def __init__(self, gram: np.ndarray, inertia: float = 0.0) -> None:
        size = len(gram)
        if gram.shape != (size, size) or not size or not np.isfinite(gram).all():
            raise RtinvError("a Gram matrix must be square and finite")
        self._shape, self._inertia = (size,), float(inertia)
        self._gram = np.ascontiguousarray(gram + inertia * np.eye(size), np.float64)
        self._floats = np.zeros((size + 4, size))  # the factor, then x and three rows of scratch
        self._active = np.zeros(size + 1, np.intp)  # the columns in the factor's order; last, how many
        self._lock = Lock()  # the kernel runs without the GIL, and two at once would write out of bounds
        no_rows = np.empty((0, size))
        self._kernel = specialised(_solve_each, self._gram, 0.0, self._floats, self._active, no_rows)

    def solve(self, targets: np.ndarray) -> np.ndarray:
        """(n, columns) of Aᵀl to (n, columns) of x. A frame that is not finite repeats the last x."""
        rows = np.array(targets, np.float64, order="C")
        if rows.shape[1:] != self._shape:
            raise RtinvError(f"the targets are {rows.shape}, but (n, {self._shape[0]}) is needed")
        with self._lock:
            self._kernel(self._gram, self._inertia, self._floats, self._active, rows)
        return rows


@kernel
def _factor_from(first: int, count: int, gram: np.ndarray, factor: np.ndarray, active: np.ndarray) -> None:
    """Rows `first` to `count` of the active columns' Cholesky factor. The diagonal holds reciprocals."""
    for i in range(first, count):
        column = active[i]
        pivot = gram[column, column]
        for j in range(i):
            entry = gram[column, active[j]]
            for k in range(j):
                entry -= factor[i, k] * factor[j, k]
            factor[i, j] = entry * factor[j, j]
            pivot -= factor[i, j] ** 2
        # A near-duplicate gets a huge step, which the search cuts short where it has replaced its twin.
        factor[i, i] = 1 / np.sqrt(max(pivot, _ROUNDING * gram[column, column]))


@kernel
def _unconstrained(count: int, factor: np.ndarray, active: np.ndarray, target: np.ndarray, goal: np.ndarray) -> None:
    """The least-squares weights of the active columns, in their order."""
    for i in range(count):
        goal[i] = target[active[i]]
        for j in range(i):
            goal[i] -= factor[i, j] * goal[j]
        goal[i] *= factor[i, i]
    for i in range(count - 1, -1, -1):
        goal[i] *= factor[i, i]
        for j in range(i):
            goal[j] -= factor[i, j] * goal[i]


@kernel
def _blocked(
    count: int, gram: np.ndarray, factor: np.ndarray, active: np.ndarray, x: np.ndarray, goal: np.ndarray
) -> bool:
    """Move x toward the goal. If a weight reaches zero on the way, stop there and drop its column."""
    step, blocking = 1.0, -1
    for i in range(count):
        if goal[i] <= 0 and x[active[i]] <= step * (x[active[i]] - goal[i]):
            step, blocking = x[active[i]] / max(x[active[i]] - goal[i], 1e-300), i
    for i in range(count):
        x[active[i]] = max(goal[i] if blocking < 0 else x[active[i]] + step * (goal[i] - x[active[i]]), 0.0)
    if blocking < 0:
        return False
    x[active[blocking]] = 0.0
    for i in range(blocking, count - 1):
        active[i] = active[i + 1]
    _factor_from(blocking, count - 1, gram, factor, active)
    return True


@kernel
def _steepest(
    count: int, gram: np.ndarray, active: np.ndarray, x: np.ndarray, target: np.ndarray, slope: np.ndarray
) -> int:
    """The idle column that would lower the residual fastest, or -1 at the minimum."""
    for j in range(len(x)):
        slope[j] = target[j]
    for i in range(count):
        row, weight = gram[active[i]], x[active[i]]
        for j in range(len(x)):
            slope[j] -= weight * row[j]
    for i in range(count):
        slope[active[i]] = 0.0
    best, steepest = -1, 0.0
    for j in range(len(x)):
        if slope[j] > steepest and slope[j] > _ROUNDING * abs(target[j]) and gram[j, j] > 0:
            best, steepest = j, slope[j]
    return best


@kernel
def _solve(gram: np.ndarray, floats: np.ndarray, active: np.ndarray) -> None:
    x, target, goal, slope = floats[-4], floats[-3], floats[-2], floats[-1]
    count, entering = active[-1], -1
    for _ in range(_ROUNDS_PER_COLUMN * len(x) + 1):
        _unconstrained(count, floats, active, target, goal)
        if entering >= 0 and goal[count - 1] <= 0:  # its slope was rounding error, so no other's is real
            count -= 1
            break
        while _blocked(count, gram, floats, active, x, goal):
            count -= 1
            _unconstrained(count, floats, active, target, goal)
        entering = _steepest(count, gram, active, x, target, slope)
        if entering < 0:
            break
        active[count] = entering
        count += 1
        _factor_from(count - 1, count, gram, floats, active)
    active[-1] = count


@entry_kernel
def _solve_each(gram: np.ndarray, inertia: float, floats: np.ndarray, active: np.ndarray, rows: np.ndarray) -> None:
    """Replace each row's targets by its weights."""
    x, target = floats[-4], floats[-3]
    for frame in range(len(rows)):
        size = 0.0
        for j in range(len(x)):
            target[j] = rows[frame, j] + inertia * x[j]
            size += abs(target[j])
        if size < 1e100:
            _solve(gram, floats, active)
        for j in range(len(x)):
            rows[frame, j] = x[j]
