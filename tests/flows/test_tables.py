"""Flows as CSV tables, and on the command line."""

import json
import re
from ast import literal_eval
from fractions import Fraction as F
from io import StringIO

import pytest

import catoptics as co
from catoptics.cli import main
from catoptics.examples.admission import admission
from tests.flows.models import drawn, rounded, stiff_repair

MACHINE = """state,action,next_state,rate,cost_rate,lump_sum
up,run,down,1/2,0,
up,run,up,3,,1
down,wait,down,0,9,
down,mend,up,4,10,2
"""
# With a discount rate of 1: (3/2) up = 3 + down / 2, and 5 down = 10 + 4 (2 + up).
VALUES = [F(48, 11), F(78, 11)]


def read(text, **options):
    return co.read_csv(StringIO(text), discount_rate=1, **options)


def test_a_table_of_rates():
    best = co.solve(read(MACHINE))
    assert (best.values.tolist(), best.policy("down")) == (VALUES, "mend")
    renamed = MACHINE.replace("cost_rate", "cost").replace(",", ";").replace("1/2", "0,5")
    best = co.solve(read(renamed, columns={"cost": "cost_rate"}))
    assert best.values == pytest.approx(VALUES)


@pytest.mark.parametrize(
    "flow", [admission(room=3), stiff_repair(rounded), drawn(0, F(1, 2), F, ends=True).flow]
)
def test_a_flow_is_read_back(flow):
    co.write_csv(flow, text := StringIO())
    again = co.read_csv(StringIO(text.getvalue()), discount_rate=flow.discount_rate)
    assert co.solve(again).values == pytest.approx(co.solve(flow).values, rel=1e-14)


def test_a_spare_column_called_rate_is_still_ignored_beside_probabilities():
    table = "state,action,next_state,probability,reward,rate,intensity\n0,a,0,1,2,5,7\n"
    assert co.solve(co.read_csv(StringIO(table), F(1, 2))).value(0) == 4


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("cost_rate", "cost", "'cost' does not say when it is paid"),
        ("cost_rate", "note", "no column for the reward rate or the cost rate"),
        ("lump_sum", "lump_cost", "'lump_cost' is not read"),
        ("lump_sum", "reward_rate", "a cost, beside a reward"),
        ("lump_sum", "probability", "a table of rates has none"),
        ("up,4", "up,-4", "line 5: the rate is negative"),
        ("up,4", "up,inf", "line 5: the rate is infinite"),
        ("up,4", "up,", "line 5: the rate is missing"),
        ("up,4", "gone,4", "'gone' has no action"),
        ("3,,1", "3,5,1", "line 3: the cost rate is 5, and line 2 gives 0"),
        ("0,9,", "0,,", "line 4: the cost rate is missing"),
        ("up,4", 'up,"4,000"', "thousands or decimals"),
    ],
)
def test_faults_are_named(old, new, cause):
    with pytest.raises(co.ModelError, match=cause):
        read(MACHINE.replace(old, new))


@pytest.mark.parametrize(("word", "down"), [("reward", "slow"), ("cost", "fast")])
def test_both_readings_of_a_plain_payoff_are_offered_and_work(word, down):
    table = f"state,action,next_state,rate,{word}\nup,run,down,1,0\n"
    table += "down,slow,up,1,6\ndown,fast,up,3,1\n"
    with pytest.raises(co.ModelError) as fault:
        read(table)
    advice = [literal_eval(each) for each in re.findall(r"columns=({.*?})", str(fault.value))]
    assert advice == [{word: f"{word}_rate"}, {word: "lump_sum"}]
    # up = down / 2, so down is the rate of payoff over 1 + rate / 2.
    values = {"slow": [4, 4], "fast": [F(2, 5), F(6, 5)]}[down]
    for columns, value in zip(advice, values, strict=True):
        best = co.solve(read(table, columns=columns))
        assert (best.policy("down"), best.value("down")) == (down, value)


def test_a_reward_at_a_jump_is_never_read_as_a_cost():
    with pytest.raises(co.ModelError, match="'reward' is no cost"):
        read(MACHINE.replace("lump_sum", "reward"), columns={"reward": "lump_sum"})


def test_rates_and_probabilities_are_never_taken_for_each_other():
    with pytest.raises(co.ModelError, match=r"'rate' is a rate.*give a discount rate"):
        co.read_csv(StringIO(MACHINE), 0.9)
    with pytest.raises(co.WiringError, match="no discount"):
        read(MACHINE, discount=0.9)


def test_the_command_line(tmp_path, capsys):
    (path := tmp_path / "machine.csv").write_text(MACHINE)
    assert main(["solve", str(path), "--discount-rate", "1", "--format", "json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["discount_rate"], found["sense"]) == (1, "cost")
    assert [F(row["exact_value"]) for row in found["states"]] == VALUES
    assert main(["solve", str(path), "--discount-rate", "0", "--average"]) == 0
    assert "14/3" in capsys.readouterr().out  # Up 8/9 of the time at 3, and otherwise at 18.
    assert main(["solve", str(path), "--discount-rate", "1", "--discount", "0.9"]) == 2
