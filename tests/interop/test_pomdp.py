"""Cassandra's format, in the library and on the command line."""

import gzip
import json
import tracemalloc
from io import StringIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import catoptics as co
from catoptics import hidden
from catoptics.cli import main
from catoptics.interop.rules import ANY, Rules

HEAD = """discount: 0.95  # Line 1.
values: reward
states: L R
actions: listen left right
observations: growl-left growl-right
"""
BODY = """T: * uniform
T:listen identity
O: * uniform
O: listen
0.85 0.15
0.15 0.85
R: * : * : * : * 10
R: listen : * : * : * -1
R: left : L : * : * -100
R: 2 : 1 : * : * -1e2
"""
TIGER = HEAD + BODY
PLAIN = "discount: .5 values: cost states: 2 actions: go T: go 0 1 0 1 "


def read(text, **options):
    return co.read_pomdp(StringIO(text), **options)


def test_the_tiger_is_read():
    file = read(TIGER)
    assert (file.start, file.discount, file.has_observations) == ({"L": 0.5, "R": 0.5}, 0.95, True)
    assert hidden.solve(file.step, file.start, tol=1e-7).lower == pytest.approx(19.371368, abs=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TIGER.replace("\n", "\r\n"),
        TIGER.replace("\n", "\r"),
        TIGER.replace("reward", "rewards"),
        TIGER + "T: listen : * : * 0\nT: listen : L : L 1\nT: listen : R\n0\n1",
        TIGER + "T: left : L 1 0\nT: left : L reset\nT: right reset",
        TIGER + "O: left : * : growl-left 0.500008",
        TIGER + "R: left : L : * : growl-left -150\nR: left : L : * : growl-right -50",
        TIGER + "R: left : L : L -80 -60\nR: left : L : R -130 -130",
        TIGER + "R: left : L\n-50 -50\n-150 -150",
    ],
)
def test_other_spellings_give_the_same_model(text):
    costate = np.array([[1.0, 2], [5, 11]])
    found, wanted = (co.K(read(each).step)(costate).array for each in (text, TIGER))
    assert found == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize(
    ("line", "start"),
    [
        ("start: 0.25 0.75", {"L": 0.25, "R": 0.75}),
        ("start: 0 1", {"R": 1}),
        ("start: uniform", {"L": 0.5, "R": 0.5}),
        ("start: R", {"R": 1}),
        ("start: 1", {"R": 1}),
        ("start include: 0 R", {"L": 0.5, "R": 0.5}),
        ("start exclude: L", {"R": 1}),
    ],
)
def test_the_start(line, start):
    assert read(f"{HEAD}{line}\n{BODY}").start == start


@pytest.mark.parametrize("costs", ["go : 0 : 1 3", "go : 0 : 1 : * 3", "go : 0 7 3", "go 7 3 7 0"])
def test_a_file_without_observations_is_a_plain_model(costs):
    file = read(f"{PLAIN} R: {costs} R: * : 1 : * 1")
    assert co.solve(file.step).values == pytest.approx([4, 2])
    assert (file.step.sign, file.has_observations) == (-1, False)


@given(st.lists(st.tuples(st.tuples(*[st.integers(ANY, 1)] * 3), st.integers(0, 2)), max_size=8))
def test_a_later_rule_overrides_an_earlier_one(written):
    rules, wanted = Rules("rules", (2, 3, 2)), np.zeros((2, 3, 2))
    for place, value in written:
        rules.add(place, value, 0)
        wanted[tuple(slice(None) if k == ANY else k for k in place)] = value
    places, values = rules.entries()
    assert places.T.tolist() == np.argwhere(wanted).tolist()
    assert values.tolist() == wanted[wanted != 0].tolist()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.95", "1.5", "line 1: the discount 1.5 is outside"),
        ("0.95", "0,95", "line 1: .* found '0,95'. Write decimals with a point"),
        ("discount: 0.95", "", "has no discount"),
        ("values:", "value:", "line 2: .* Did you mean 'values:'"),
        ("reward", "profit", "line 2: 'values:' is reward or cost"),
        ("L R", "L R L", "line 3: 'L' already has a meaning"),
        ("L R", "0", "line 3: there cannot be 0 states"),
        ("L R", "-2", "line 3: there cannot be -2 states"),
        ("states: L R", "", "line 6: 'states:' must be declared first"),
        ("values: reward", "states: 2", "line 3: 'states:' is declared twice"),
        ("observations: growl-left growl-right", "", "line 8: 'O:' needs 'observations:'"),
        ("T: * uniform", "", "no probabilities at 'T: left : L'"),
        ("T: * uniform", "start: 0.5 0.4\nT: * uniform", r"start \(the file, line 6\) sum to 0.9"),
        ("T: * uniform", "start: 0.5\nT: * uniform", "line 6: .* needs 2 numbers, and has 1"),
        ("T: * uniform", "start exclude: L R\nT: * uniform", "line 6: every state is excluded"),
        ("T:listen", "T:lisen", "line 7: 'lisen' is not one of the actions. Did you mean 'listen'"),
        ("0.15 0.85\n", "0.15\n", "line 9: this 'O:' needs 4 numbers, and has 3"),
        ("0.15 0.85\n", "0.15 0.8\n", r"'O: listen : R' \(the file, line 11\) sum to 0.95"),
        ("0.15 0.85\n", "-0.15 1.15\n", "line 11: the probability -0.15 is negative"),
        ("* 10", "* nan", "line 12: expected a number, and found 'nan'"),
        ("* 10", "* 1e999", "line 12: expected a number"),
        ("* 10", "* __import__('os')", "line 12: expected a number"),
        ("* 10", "*", "line 12: expected a number"),
        ("* 10", "* 10 11", "line 12: this 'R:' takes one number"),
        ("* 10", "* : * 10", "line 12: an entry has the form"),
        ("2 : 1", "3 : 1", "line 15: '3' is not one of the actions, .* from 0 to 2"),
        (": 1 : * : * -1e2", ":", "line 15: the end of the file is not one of the states"),
    ],
)
def test_a_fault_names_its_line(old, new, message):
    with pytest.raises(co.ModelError, match=message):
        read(TIGER.replace(old, new))


def test_rows_are_rescaled_on_request():
    file = read(TIGER.replace("0.85", "17").replace("0.15", "3"), normalise=True, discount=0.5)
    assert hidden.update(file.step, file.start, "listen", "growl-left")["L"] == pytest.approx(0.85)
    assert file.discount == 0.5


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("states: 1000000000000 actions: 2", co.LimitError),
        (f"states: {'9' * 5000} actions: 2", co.LimitError),
        ("states: 1000000 actions: 1000000", co.LimitError),
        ("states: 100000 actions: 2 T: * uniform", co.LimitError),
        ("states: 10000000 actions: 2 T: 0 : 0 : 0 1", co.ModelError),
        ("states: 10000000 actions: 2 T: 0 1 0", co.ModelError),
    ],
    ids=range(6),
)
def test_a_huge_size_is_refused_before_anything_is_allocated(text, fault):
    tracemalloc.start()
    with pytest.raises(fault):
        read(f"discount: 0.9 {text}")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 5e6


def test_wildcards_take_memory_only_for_what_they_mean():
    file = read(
        "discount: 0.5 states: 20000 actions: 2 observations: 20000 T: * uniform T: * : * : * 0 "
        "T: * : * : 7 1 O: * : * : 3 1 R: * : * : * : * 2"
    )
    assert file.step.cod.forward.size == 20000**2
    assert hidden.update(file.step, file.start, 1, 3) == {7: pytest.approx(1)}


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tiger.pomdp").write_text(TIGER)
    (tmp_path / "tiger.POMDP.gz").write_bytes(gzip.compress(TIGER.encode()))
    (tmp_path / "cut.pomdp.gz").write_bytes(gzip.compress(TIGER.encode())[:50])
    (tmp_path / "plain.mdp").write_text(f"{PLAIN} R: * : * : * 1")
    return lambda command: (main(["solve", *command.split()]), *capsys.readouterr())


def test_the_command_prints_the_controller_and_its_bounds(run):
    status, out, _ = run("tiger.pomdp")
    assert (status, out.splitlines()[1].split()) == (0, ["0", "listen", "growl-left", "1"])
    assert "between 19.37136837 and 19.37136838, by a controller of 5 nodes" in out
    facts = json.loads(run("tiger.POMDP.gz --tol 0.01 --time-limit 30 -f json")[1])
    assert facts["lower"] <= 19.3713684 and 19.3713683 <= facts["upper"] <= facts["lower"] + 0.01
    assert run("tiger.pomdp -f csv")[1].startswith("node,action,observation,next_node")
    assert "least costs of 2 states" in run("plain.mdp")[1]


def test_the_command_advises_a_horizon_at_discount_1(run):
    status, _, error = run("tiger.pomdp -d 1")
    assert status == 1 and "--horizon 10" in error
    assert (
        "value 2.72 over 3 periods, first action 'listen'" in run("tiger.pomdp -d 1 --horizon 3")[1]
    )


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("absent.pomdp", 1, "No such file"),
        ("cut.pomdp.gz", 1, "is damaged"),
        ("tiger.pomdp --tol 1e-9 --time-limit 0", 1, "the time limit"),
        ("tiger.pomdp --set a=1", 2, "not for tiger.pomdp"),
        ("tiger.pomdp --horizon 0", 2, "at least 1 period"),
        ("robot --time-limit 1", 2, "with observations"),
    ],
)
def test_the_command_names_a_fault(run, command, status, message):
    found, _, error = run(command)
    assert found == status and message in error


def still(states, lines):
    return read(f"discount: .5 states: {states} actions: go\n{lines}\nT: go identity")


@pytest.mark.parametrize(
    ("states", "state"),
    [("1 2 3", "3"), ("-1 0 1", "-1"), ("1a 2a", "2a"), ("goal start", "start")],
)
def test_a_name_may_look_like_a_number_or_a_heading(states, state):
    assert still(states, f"start: {state}").start == {state: 1}
    assert still(states, f"start include: {state}").start == {state: 1}


@pytest.mark.parametrize("line", ["start: 0", "R: go : 0 : * 5"])
def test_a_number_is_no_position_where_the_names_are_numbers(line):
    with pytest.raises(co.ModelError, match="line 2: '0' is not one of the states"):
        still("1 2 3", line)


def test_a_reset_does_not_ignore_a_later_start():
    with pytest.raises(co.ModelError, match="line 3: 'start:' must come before a 'reset'"):
        still("2", "T: go reset\nstart: 1")
