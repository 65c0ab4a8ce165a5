"""`--logit` and `--risk` on the command line."""

import json
import math

import pytest

from catoptics.cli import main


@pytest.fixture
def bet(tmp_path):
    rows = "0,keep,0,1,1\n0,bet,0,1/4,-1\n0,bet,0,3/4,3\n"
    (path := tmp_path / "bet.csv").write_text("state,action,next_state,probability,reward\n" + rows)
    return ["solve", str(path), "-d", "1/2"]


@pytest.mark.parametrize(
    ("risk", "value"), [("cvar=3/4", "10/3"), ("l1=1/4", "3"), ("intervals=1/2", "3")]
)
def test_a_risk(bet, risk, value, capsys):
    assert main([*bet, "--risk", risk, "-f", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["states"][0]["exact_value"] == value


def test_logit(bet, capsys):
    assert main([*bet, "--logit", "1"]) == 0
    header, _, second, *_ = map(str.split, capsys.readouterr().out.splitlines())
    row = dict(zip(header, second, strict=True))
    assert (row["action"], float(row["chance"])) == ("bet", pytest.approx(1 / (1 + math.exp(-1))))


@pytest.mark.parametrize(
    ("options", "fault"),
    [("--risk var=1", "one of entropic"), ("--risk cvar=2", "CVaR is 2"), ("--logit 0", "scale")],
)
def test_slips(bet, options, fault, capsys):
    assert main([*bet, *options.split()])
    assert fault in capsys.readouterr().err
    assert main(["solve", "robot", "--risk", "cvar=1"]) == 2
