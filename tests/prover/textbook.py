"""True claims from the textbooks of this field, each beside a false one that is nearly the same."""

import sympy as sp
from sympy import Abs, Eq, Max, Min, Ne, Sum, atan, cos, cosh, erf, exp, log, pi, sin, tanh

x, y, z, u, v, w = sp.symbols("x y z u v w", real=True)
a, b, c, d, p, q, r, s, beta = sp.symbols("a b c d p q r s beta", positive=True)
t = sp.Symbol("t", nonnegative=True)
m, k = sp.symbols("m k", integer=True)
n = sp.Symbol("n", integer=True, nonnegative=True)
OFF, HALF = sp.Rational(101, 100), sp.S.Half


def lse(*xs, scale=1):
    return scale * log(sum(exp(x / scale) for x in xs))


def entropy(*ps):
    return -sum(p * log(p) for p in ps)


def divergence(ps, qs):
    return sum(p * log(p / q) for p, q in zip(ps, qs, strict=True))


def entropic(x, y, aversion=a):
    return -log(p * exp(-aversion * x) + (1 - p) * exp(-aversion * y)) / aversion


def mix(x, y):
    return p * x + (1 - p) * y


def logistic(x):
    return 1 / (1 + exp(-x))


def crra(c):
    return (c ** (1 - s) - 1) / (1 - s)


def at_most(small, large, *given, slack=None):
    """`small <= large`, and the same with the right side lowered a little."""
    return small <= large, small <= (large - (OFF - 1) if slack is None else slack), list(given)


def equal(left, right, *given):
    return Eq(left, right, evaluate=False), Eq(left, right * OFF, evaluate=False), list(given)


KL = divergence([p, 1 - p], [q, 1 - q])
TWO, THREE = (p < 1, q < 1), (p + q < 1, r + s < 1)

CLAIMS = {
    # Log-sum-exp
    "lse is within log 2 of the maximum": at_most(lse(x, y), Max(x, y) + log(2)),
    "lse is above the maximum": at_most(Max(x, y, z), lse(x, y, z)),
    "lse of four is within log 4": at_most(lse(x, y, z, w), Max(x, y, z, w) + log(4)),
    "scaled lse is within s log 3": at_most(lse(x, y, z, scale=s), Max(x, y, z) + s * log(3)),
    "lse is monotone": at_most(lse(x, y, z), lse(u, v, w), x <= u, y <= v, z <= w),
    "scaled lse is monotone": at_most(lse(x, y, scale=s), lse(u, v, scale=s), x <= u, y <= v),
    "lse is non-expansive": at_most(Abs(lse(x, y) - lse(u, v)), Max(Abs(x - u), Abs(y - v))),
    "scaled lse of three is non-expansive": at_most(
        lse(x + u, y + v, z + w, scale=s) - lse(x, y, z, scale=s), t, u <= t, v <= t, w <= t
    ),
    "the logit backup contracts": at_most(
        lse(x + beta * u, y + beta * v) - lse(x, y), beta * Max(u, v), beta < 1
    ),
    "lse commutes with constants": equal(lse(x + z, y + z, scale=s), lse(x, y, scale=s) + z),
    "lse is convex": at_most(lse(mix(x, u), mix(y, v)), mix(lse(x, y), lse(u, v)), p < 1),
    "lse is midpoint convex": at_most(lse((x + u) / 2, (y + v) / 2), (lse(x, y) + lse(u, v)) / 2),
    "lse bounds reward plus entropy": at_most(mix(x, y) + entropy(p, 1 - p), lse(x, y), p < 1),
    "the same with three and a scale": at_most(
        p * x + q * y + (1 - p - q) * z + s * entropy(p, q, 1 - p - q),
        lse(x, y, z, scale=s),
        p + q < 1,
    ),
    "lse is above the mean plus log 2": at_most((x + y) / 2 + log(2), lse(x, y)),
    "softplus is within log 2": at_most(log(1 + exp(x)), Max(x, 0) + log(2)),
    "the logistic has slope 1/4": at_most(logistic(x + t) - logistic(x), t / 4),
    "lse grows with its scale": at_most(lse(x, y, scale=s), lse(x, y, scale=r), s <= r),
    # Entropy
    "Gibbs for two": at_most(0, KL, *TWO),
    "Gibbs for three": at_most(0, divergence([p, q, 1 - p - q], [r, s, 1 - r - s]), *THREE),
    "entropy of three": at_most(entropy(p, q, 1 - p - q), log(3), p + q < 1),
    "entropy of two": at_most(entropy(p, 1 - p), log(2), p < 1),
    "entropy is positive": at_most(0, entropy(p, 1 - p), p < 1),
    "the log-sum inequality": at_most((a + b) * log((a + b) / (c + d)), divergence([a, b], [c, d])),
    "Pinsker": at_most(2 * (p - q) ** 2, KL, *TWO),
    "divergence is below chi squared": at_most(KL, (p - q) ** 2 / (q * (1 - q)), *TWO),
    "entropy is above a parabola": at_most(2 * p * (1 - p), entropy(p, 1 - p), p < 1),
    "x log x is at least -1/e": at_most(-exp(-1), a * log(a)),
    "Fenchel for exp": at_most(a * x, exp(x) + a * log(a) - a),
    "divergence of normals": at_most(0, log(b / a) + (a**2 + x**2) / (2 * b**2) - HALF),
    # Risk
    "entropic risk is below the mean": at_most(entropic(x, y), mix(x, y), p < 1),
    "entropic risk is above the worst": at_most(Min(x, y), entropic(x, y), p < 1),
    "entropic risk is monotone": at_most(entropic(x, y), entropic(u, v), p < 1, x <= u, y <= v),
    "Donsker and Varadhan": at_most(
        entropic(x, y), q * x + (1 - q) * y + divergence([q, 1 - q], [p, 1 - p]) / a, *TWO
    ),
    "Jensen for exp": at_most(exp(mix(x, y)), mix(exp(x), exp(y)), p < 1),
    "Jensen for log, of three": at_most(
        p * log(a) + q * log(b) + (1 - p - q) * log(c),
        log(p * a + q * b + (1 - p - q) * c),
        p + q < 1,
    ),
    "Jensen for a convex power": at_most(mix(a, b) ** s, mix(a**s, b**s), p < 1, s > 1),
    "Jensen for a concave power": at_most((a**s + b**s) / 2, ((a + b) / 2) ** s, s < 1),
    "Jensen for a negative power": at_most(mix(a, b) ** -s, mix(a**-s, b**-s), p < 1),
    "Hoeffding for a sign": at_most(cosh(x), exp(x**2 / 2)),
    "Hoeffding's lemma": at_most(log(1 - p + p * exp(x)), p * x + x**2 / 8, p < 1),
    "Chernoff for a coin": at_most(1 - p + p * exp(x), exp(p * (exp(x) - 1)), p < 1),
    # Powers
    "Young": at_most(a * b, a**s / s + b ** (s / (s - 1)) * (s - 1) / s, s > 1),
    "weighted means": at_most(a**p * b ** (1 - p), mix(a, b), p < 1),
    "Bernoulli": at_most(1 + s * x, (1 + x) ** s, x > -1, s >= 1),
    "CRRA is below its tangent": at_most(crra(c), crra(a) + a**-s * (c - a), Ne(s, 1)),
    "CRRA is below log": at_most(crra(c), log(c), s > 1),
    "a concave power is subadditive": at_most((a + b) ** s, a**s + b**s, s < 1),
    "compounding stays below e": at_most((1 + 1 / a) ** a, exp(1)),
    "the effective horizon": at_most(beta**t, exp(-(1 - beta) * t), beta < 1),
    "x to the x": at_most(exp(-exp(-1)), a**a),
    # Taylor bounds
    "exp above its parabola": at_most(1 + t + t**2 / 2, exp(t)),
    "exp above its cubic": at_most(1 + x + x**2 / 2 + x**3 / 6, exp(x)),
    "exp below a parabola": at_most(exp(x), 1 + x + x**2, x <= 1),
    "log above its parabola": at_most(t - t**2 / 2, log(1 + t)),
    "log above its Pade form": at_most(2 * t / (2 + t), log(1 + t)),
    "Bennett implies Bernstein": at_most(t**2 / (2 + 2 * t / 3), (1 + t) * log(1 + t) - t),
    "sin above its cubic": at_most(t - t**3 / 6, sin(t)),
    "cos below its quartic": at_most(cos(x), 1 - x**2 / 2 + x**4 / 24),
    "Jordan": at_most(2 * t / pi, sin(t), t <= pi / 2),
    "tanh is below its tangent": at_most(tanh(t), t),
    "atan is below 2": (atan(x) < 2, atan(x) < 3 * HALF, []),
    "atan is below its tangent": at_most(atan(t), t),
    "sin is at most 1": (sin(x) <= 1, sin(x) < 1, []),
    "exp is not negative": (Ne(exp(x) + x**2, -2), Ne(exp(x), 2), []),
    "the normal tail": at_most(1 - erf(t), exp(-(t**2))),
    "erf is below 1": (erf(x) < 1, erf(x) < 1 / OFF, []),
    "a damped swing": at_most(exp(-t) * sin(t), sp.Rational(33, 100)),
    "cos meets the diagonal once": (cos(x) < x, cos(x) < x - HALF / 10, [x > 3 * HALF / 2]),
    # Whole numbers and sums
    "a sign is at most 1": ((-1) ** m <= 1, (-1) ** m < 1, []),
    "an alternating discount": at_most(Abs((-beta) ** n), beta**n),
    "doubling beats counting": (2**n >= n + 1, 2**n > n + 1, []),
    "a geometric sum": equal(Sum(beta**k, (k, 0, n)), (1 - beta ** (n + 1)) / (1 - beta), beta < 1),
    "a geometric series": equal(Sum(beta**k, (k, 0, sp.oo)), 1 / (1 - beta), beta < 1),
    "a discounted sum is bounded": at_most(Sum(c * beta**k, (k, 0, n)), c / (1 - beta), beta < 1),
    "the mean of a geometric law": equal(
        Sum(k * beta**k, (k, 0, sp.oo)), beta / (1 - beta) ** 2, beta < 1
    ),
    "the sum of the first numbers": equal(Sum(k, (k, 0, n)), n * (n + 1) / 2),
    "the tail of a series": equal(Sum(beta**k, (k, n, sp.oo)), beta**n / (1 - beta), beta < 1),
}
