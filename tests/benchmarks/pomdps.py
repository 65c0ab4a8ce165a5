"""The time in which `hidden.solve` reaches the gap that SARSOP was recorded at.

    python -m tests.benchmarks.pomdps FOLDER TIMES.json [NAME ...]

FOLDER holds `NAME.pomdp` or `NAME.pomdp.gz`. For each name, the JSON file gives `value_between`,
and `sarsop_seconds_lower_upper`: a list of CPU seconds with the bounds that SARSOP then had.
"""

import argparse
import json
import os
import time
from pathlib import Path
from statistics import geometric_mean, median

os.environ["NUMBA_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import catoptics as co
from catoptics import hidden

RUNS = 3


def timed(path, tol):
    """On a model that is newly read, so that preparing it counts."""
    file = co.read_pomdp(path)
    begun = time.process_time()
    best = hidden.solve(file.step, file.start, tol=tol)
    return time.process_time() - begun, best


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("times", type=Path)
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    recorded, ratios = json.loads(options.times.read_text()), []
    print("| Model | States | Gap | SARSOP, s | Ours, s | Faster | Lower | Upper | Nodes |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    for name in options.names or recorded:
        [path], record = options.folder.glob(f"{name}.pomdp*"), recorded[name]
        if "value_between" not in record:
            print(f"| {name} | {len(co.read_pomdp(path).step.cod.forward.left)} | only read |")
            continue
        theirs, lower, upper = record.get("sarsop_seconds_lower_upper", [[None, 0, 0]])[-1]
        tol = max(upper - lower, 1e-3)
        timed(path, tol)  # Compiles and loads the kernels.
        times, (best, *_) = zip(*(timed(path, tol) for _ in range(RUNS)), strict=True)
        least, most = record["value_between"]
        # The recorded bounds are rounded to ten digits.
        assert best.lower <= most + 1e-9 * abs(most) and least - 1e-9 * abs(least) <= best.upper
        ours, is_slow = median(times), theirs is not None and theirs > 0.1
        ratios += [theirs / ours] if is_slow else []
        print(
            f"| {name} | {len(best.states):,} | {tol:.3g} | {f'{theirs:.3g}' if theirs else ''} "
            f"| {ours:.3f} | {f'{theirs / ours:.1f}×' if theirs else ''} | {best.lower:.7g} "
            f"| {best.upper:.7g} | {len(best.controller.nodes):,} |",
            flush=True,
        )
    if ratios:
        print(
            f"\nWhere SARSOP took over 0.1 s: {geometric_mean(ratios):.1f}× in the geometric mean"
        )


if __name__ == "__main__":
    main()
