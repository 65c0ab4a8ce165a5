import json
import os
import subprocess
import sys
from fractions import Fraction

import pytest

from catoptics.cli import main
from catoptics.cli.sources import EXAMPLES
from tests.reference import REFERENCE

TABLE = "state,action,next_state,probability,cost\nö,dear,ö,1,2\nö,cheap,ö,1,1\n"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.csv").write_text(TABLE, encoding="utf-8")
    (tmp_path / "bad.csv").write_text(TABLE + "ö,free,ö,half,0\n", encoding="utf-8")
    return lambda command: (main(command.split()), *capsys.readouterr())


def test_the_gridworld_needs_no_extra_and_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "catoptics", "solve", "gridworld"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    lines = done.stdout.splitlines()
    assert lines[16].split() == ["(3,", "3)", "U", "0.531441", "531441/1000000"]
    assert lines[-1].endswith("16 states, error bound 0 (exact)")
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "numpy" in loaded
    assert not loaded & {
        "gymnasium",
        "numba",
        "scipy",
        "sympy",
        "matplotlib",
        "z3",
        "pandas",
        "pyarrow",
    }


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_is_listed_and_solved(run, name):
    assert name in run("examples")[1]
    status, out, _ = run(f"solve {name}")
    assert (status, out.splitlines()[0].split()[:3]) == (0, ["state", "action", "value"])


def test_json_with_parameters(run):
    result = json.loads(run("solve forest -d 0.96 --set ages=3 -f json")[1])
    assert [row["exact_value"] for row in result["states"]] == REFERENCE["forest"]["24/25"]["V"]
    assert result["states"][0]["value"] == float(Fraction(46656, 625))
    assert (result["discount"], result["error_bound"], result["sense"]) == (0.96, 0, "reward")


def test_a_table_to_a_file_in_the_format_of_its_name(run, tmp_path):
    status, out, _ = run("solve model.csv --discount 0.5 -o best.csv")
    assert status == 0
    assert "least costs" in out
    assert (tmp_path / "best.csv").read_text("utf-8") == "state,value,action\nö,2.0,cheap\n"


def test_the_advice_on_columns_and_sums_can_be_followed(run, tmp_path):
    (tmp_path / "odd.csv").write_text("s,a,s2,p,r,goal\n0,0,0,1,1,yes\n0,0,0,1,1,no\n")
    command = "solve odd.csv -d 1/2 -f json"
    assert "--column NAME=ROLE, or --ignore NAME" in run(command)[2]
    assert "--normalise" in run(f"{command} --ignore goal")[2]
    for option, value in ("--ignore goal", "2"), ("--column goal=terminated", "4/3"):
        result = json.loads(run(f"{command} {option} --normalise")[1])
        assert result["states"][0]["exact_value"] == value


def test_a_gymnasium_id_with_options(run):
    result = json.loads(run("solve FrozenLake-v1 -d 0.9 -s is_slippery=False -f json")[1])
    assert result["states"][0]["value"] == pytest.approx(0.9**5)


def test_an_environment_takes_a_fraction(run):
    command = "solve FrozenLake-v1 -d 0.9 -f CSV -s success_rate="
    assert run(command + "1/2") == run(command + "0.5") != run(command + "1")


def test_a_dash_is_the_standard_output(run, tmp_path):
    assert run("solve robot -o -") == run("solve robot")
    assert not (tmp_path / "-").exists()


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdout")
def test_a_log_that_the_shell_appends_to_is_kept(tmp_path):
    (log := tmp_path / "log").write_text("earlier\n")
    with log.open("a") as output:
        command = [sys.executable, "-m", "catoptics", "solve", "robot", "-o", "/dev/stdout"]
        subprocess.run(command, stdout=output, check=True)
    assert log.read_text().startswith("earlier\nstate")


def test_a_printed_bound_is_rounded_up(run):
    command = "solve FrozenLake-v1 -d 0.99 --tol 0.01"
    bound = json.loads(run(command + " -f json")[1])["error_bound"]
    assert bound <= float(run(command)[1].split()[-1]) <= 1.1 * bound


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("solve", "required: model"),
        ("solve gridwrld", "Did you mean gridworld?"),
        ("solve absent.csv -d 0.9", "absent.csv is no example, file or Gymnasium id"),
        ("solve model.csv", "needs a discount"),
        ("solve . -d 0.9", "."),
        ("solve bad.csv -d 0.9", "bad.csv: line 4: the probability 'half'"),
        ("solve model.csv -d 1", "ö"),
        ("solve model.csv -d 0.9 -o model.csv", "would replace the model"),
        ("solve model.csv -d 0.9 -s a=1", "no parameters"),
        ("solve model.csv -d 0.9 --encoding nonsense", "not the name of an encoding"),
        ("solve model.csv -d 0.9 --column cost", "NAME=ROLE"),
        ("solve model.csv -d 0.9 --column cost=", "cannot be the ''"),
        ("solve model.csv -d 0.9 --ignore note", "there is no column 'note'"),
        ("solve robot --ignore note", "are for a file"),
        ("solve robot --normalise", "for a file or an environment"),
        ("solve robot -o best.xlsx", "must end in .csv, .json or .txt"),
        ("solve robot -d 0.5 -s discount=0.9", "given twice"),
        ("solve robot --discount=", "not a number"),
        ("solve gridworld -s side=1000000", "the limit is"),
        ("solve mccall -s top_wage=1000000", "the limit is"),
        ("solve FrozenLake-v1 -d 0.9 -s is_slippery=no", "must be true or false"),
        ("solve robot -d 3", "outside [0, 2]"),
        ("solve robot -d nan", "not a number"),
        ("solve robot --tol -1", "not -1.0"),
        ("solve robot -s speed=1", "no parameter speed"),
        ("solve robot -s p", "NAME=VALUE"),
        ("solve robot -o nowhere/best.csv", "nowhere"),
        ("solve gridworld -s side=2.5", "must be an integer"),
        ("solve Nothing-v0 -d 0.9", "Gymnasium cannot make Nothing-v0"),
        ("solve FrozenLake-v1 -d 0.9 -s slipery=1", "slipery"),
        ("solve CartPole-v1 -d 0.9", "no table of transitions"),
    ],
)
def test_bad_input_gives_one_line_and_a_failure(run, command, cause, tmp_path):
    status, out, err = run(command)
    assert status != 0
    assert (out, err.count("\n")) == ("", 1)
    assert cause in err
    assert (tmp_path / "model.csv").read_text("utf-8") == TABLE


def test_help(run, capsys):
    assert "solve" in run("")[1]
    with pytest.raises(SystemExit, match="0"):
        run("solve --help")
    assert "windy_gridworld" in capsys.readouterr().out


def test_the_average_reward(run):
    status, out, _ = run("solve forest --average")
    assert status == 0 and out.splitlines()[1].split()[:4] == ["0", "wait", "3.24", "81/25"]
    [row] = json.loads(run("solve model.csv --average --format json")[1])["states"]
    assert (row["action"], row["exact_gain"], row["bias"]) == ("cheap", "1", 0)
    header = run("solve robot --average --logit 1")[1].splitlines()[0]
    assert header.split() == ["state", "action", "gain", "bias", "chance"]
    status, _, error = run("solve model.csv --average --discount 0.9")
    assert status == 2 and "leave out the discount" in error
