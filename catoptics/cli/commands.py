"""What each command does."""

import argparse
import sys
from pathlib import Path

import catoptics as co
from catoptics.cli.sources import EXAMPLES, AnyModel, defaults_of, named_model, pomdp_file
from catoptics.cli.values import UsageError
from catoptics.core.arrows import Sense
from catoptics.interop import reports, results
from catoptics.interop.files import replacing
from catoptics.interop.pomdp import PomdpFile

_FORMATS = {"": "table", ".txt": "table", ".csv": "csv", ".json": "json"}


def show_version(_: argparse.Namespace) -> None:
    print("catoptics", co.__version__)


def list_examples(_: argparse.Namespace) -> None:
    for name, (example, story) in EXAMPLES.items():
        defaults = (f"{key}={value}" for key, value in defaults_of(example).items())
        print(f"{name:17}{story}\n{'':19}{' '.join(defaults)}")


def solve_model(options: argparse.Namespace) -> None:
    output: Path | None = None if options.output == Path("-") else options.output
    form = options.format or _FORMATS.get(output.suffix.lower() if output else "")
    if form is None:
        raise UsageError(f"{output} must end in .csv, .json or .txt, unless --format is given")
    inputs = [Path(name) for name in (options.model, options.rewards) if name]
    if output and output.exists() and any(x.exists() and output.samefile(x) for x in inputs):
        raise UsageError(f"the output would replace the model, {output}. Choose another file")
    file = pomdp_file(options)
    step, discount = (file.step, file.discount) if file else named_model(options)
    report = _report(options, step, file)
    is_flow = isinstance(step, co.Flow)
    unit, kind = ("unit of time", "discount rate") if is_flow else ("step", "discount")
    criterion = f"on average per {unit}" if options.average else f"at {kind} {discount}"
    summary = f"{options.model} {criterion}: {report.summary}"
    with replacing(output or sys.stdout) as text:
        if form == "csv":
            co.write_csv(report.result, text)
        elif form == "json":
            sense = (step.sense or Sense.REWARD).name.lower()
            facts = {
                "model": options.model,
                kind.replace(" ", "_"): float(discount),
                "sense": sense,
            }
            print(results.as_json({**facts, **report.facts}, report.result, report.noun), file=text)
        else:
            text.writelines(f"{line}\n" for line in (*report.readable(), "", summary))
    if output:
        print(summary)


def _report(options: argparse.Namespace, step: AnyModel, file: PomdpFile | None) -> reports.Report:
    if not (file and file.has_observations):
        if options.time_limit is not None or options.horizon is not None:
            raise UsageError("--time-limit and --horizon are for a .pomdp file with observations")
        choice = co.Best() if options.logit is None else co.Logit(options.logit)
        return reports.of_states(step, options.tol, choice, options.average)
    if options.logit is not None or options.average:
        raise UsageError("--logit and --average are for a model whose state is seen")
    if options.horizon is None:
        return reports.of_controller(file, options.tol, options.time_limit)
    if options.horizon < 1 or options.tol is not None or options.time_limit is not None:
        raise UsageError("--horizon takes at least 1 period, and neither --tol nor --time-limit")
    return reports.of_horizon(file, options.horizon)
