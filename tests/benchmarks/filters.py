"""Hidden Markov models beside hmmlearn, and the Kalman smoother beside statsmodels.

Run with `python -m tests.benchmarks.filters [chains] [kalman]`. Each of our times includes building
the arrows. Each peer has its quickest settings that give the same results.
"""

import sys
import time

import numpy as np
from hmmlearn.hmm import CategoricalHMM, GaussianHMM
from scipy.sparse import csr_array
from statsmodels.tsa.statespace import kalman_smoother

import catoptics as co
from catoptics import Gauss, I, Mark, hidden


def fastest(job, seconds=0.3):
    """The least time over repeated runs, and the result."""
    times = []
    while len(times) < 2 or sum(times) < seconds:
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return min(times), result


def compared(ours, theirs):
    ours()  # The first call loads the compiled loops.
    (mine, one), (peer, two) = fastest(ours), fastest(theirs)
    return f"{mine * 1e3:.1f}", f"{peer * 1e3:.1f}", f"{peer / mine:.1f}", one, two


def chain_rows(size, times, kind, emits):
    random = np.random.default_rng(size)
    move = random.random((size, size)) + np.eye(size) * size / 4
    if kind == "5 at random":
        move *= random.random((size, size)).argsort(axis=1) < 5
    if kind == "band of 3":
        move = np.triu(np.tril(move, 1), -1)
    move /= move.sum(axis=1, keepdims=True)
    if emits == "normal":
        peer = GaussianHMM(size, implementation="scaling", n_iter=1, init_params="", covars_prior=0)
        peer.means_, peer.covars_ = random.normal(0, 3, (size, 2)), np.ones((size, 2))
    else:
        peer = CategoricalHMM(size, implementation="scaling", n_iter=1, init_params="")
        peer.emissionprob_ = random.dirichlet(np.ones(8), size)
    peer.startprob_, peer.transmat_ = np.full(size, 1 / size), move
    seen, _ = peer.sample(times, random_state=0)
    rows = move if kind == "dense" else csr_array(move)

    def ours():
        X = co.Finite("X", range(size))
        if emits == "normal":
            sense = [Gauss.normal(co.Space("O", 2), m, var=1) for m in peer.means_].__getitem__
        else:
            sense = Mark.from_matrix(X, co.Finite("O", range(8)), peer.emissionprob_)
        start = Mark.from_matrix(I, X, peer.startprob_[None])
        return hidden.infer(Mark.from_matrix(X, X, rows), sense, seen, start=start)

    *smoothing, one, two = compared(lambda: ours().smoothed, lambda: peer.predict_proba(seen))
    assert abs(one - two).max() < 1e-9
    *path, one, two = compared(lambda: ours().likeliest, lambda: peer.predict(seen))
    assert np.mean(one == two) > 0.95  # Paths may tie.
    return f"{size:,}", kind, emits, f"{times:,}", *smoothing, *path


def kalman_rows(size, width, times, missing):
    random = np.random.default_rng(size)
    move, sense = random.normal(size=(size, size)), random.normal(size=(width, size))
    move *= 0.95 / abs(np.linalg.eigvals(move)).max()
    root = random.normal(size=(size, size))
    noise, seen = root @ root.T / size + np.eye(size), random.normal(size=(times, width))
    seen[random.random(times) < missing] = np.nan

    def ours():
        X, O = co.Space("X", size), co.Space("O", width)
        arrows = Gauss.affine(X, X, move, cov=noise), Gauss.affine(X, O, sense, var=1)
        found = hidden.infer(*arrows, seen, start=Gauss.normal(X, var=1))
        return [x for track in (found.filtered, found.smoothed) for x in (track.means, track.covs)]

    peer = kalman_smoother.KalmanSmoother(width, size)
    peer.bind(seen)
    peer["design"], peer["obs_cov"], peer["transition"] = sense, np.eye(width), move
    peer["selection"], peer["state_cov"] = np.eye(size), noise
    peer.initialize_known(np.zeros(size), np.eye(size))
    peer.smoother_output = kalman_smoother.SMOOTHER_STATE | kalman_smoother.SMOOTHER_STATE_COV
    *figures, one, two = compared(ours, peer.smooth)
    assert abs(one[2] - two.smoothed_state.T).max() < 1e-6
    assert abs(one[3] - two.smoothed_state_cov.T).max() < 1e-6
    return size, width, f"{times:,}", f"{missing:.0%}", *figures


def show(titles, rows):
    for row in [titles, ["---"] * len(titles)]:
        print("| " + " | ".join(row) + " |")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


CHAINS = [
    (4, 100_000, "dense", "8 symbols"),
    (4, 100_000, "dense", "normal"),
    (64, 20_000, "dense", "8 symbols"),
    (64, 20_000, "dense", "normal"),
    (1000, 500, "5 at random", "8 symbols"),
    (1000, 500, "band of 3", "8 symbols"),
]
KALMAN = [
    (size, width, times, missing)
    for size, width, times in [(1, 1, 50_000), (4, 2, 20_000), (12, 4, 10_000), (40, 10, 2_000)]
    for missing in (0, 0.1)
]

if __name__ == "__main__":
    if "chains" in (wanted := sys.argv[1:] or ["chains", "kalman"]):
        titles = ["Smoother, ms", "hmmlearn", "Ratio", "Path, ms", "hmmlearn", "Ratio"]
        show(["States", "Moves", "Emits", "Times", *titles], (chain_rows(*x) for x in CHAINS))
    if "kalman" in wanted:
        titles = ["States", "Observed", "Times", "Missing", "catoptics, ms", "statsmodels", "Ratio"]
        show(titles, (kalman_rows(*x) for x in KALMAN))
