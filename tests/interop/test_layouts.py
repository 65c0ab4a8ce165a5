"""Chains, tables with a column for each next state, and rewards in a second file."""

from fractions import Fraction
from io import StringIO

import numpy as np
import pytest

import catoptics as co
from catoptics import Finite, Mark, ModelError
from catoptics.cli import main

HALF = Fraction(1, 2)
MATRIX = ",S,A,R\nS,1/2,1/2,0\nA,0,3/4,1/4\nR,0,0,1\n"  # Each label is also the name of a column.
State = Finite("State", "SAR")
CHAIN = Mark.from_matrix(State, State, [[HALF, HALF, 0], [0, 3 * HALF / 2, HALF / 2], [0, 0, 1]])


def chain(text, **options):
    return co.read_chain(StringIO(text, newline=""), **options)


def model(text, **options):
    files = {key: StringIO(options.pop(key)) for key in ("rewards", "costs") if key in options}
    return co.read_csv(StringIO(text), HALF, **files, **options)


@pytest.mark.parametrize(
    "text",
    [
        MATRIX,
        "from\\to" + MATRIX,
        "state" + MATRIX,
        MATRIX[1:],
        "An epidemic, by week\n\n" + MATRIX.replace(",", ";").replace("\n", "\r\n"),
        "Title,,,\n" + MATRIX + ",,,\n# The end\n",
        "".join(f",{line}\n" for line in MATRIX.splitlines()),
        ",state,S,A,R\n0,S,1/2,1/2,0\n1,A,0,3/4,1/4\n2,R,0,0,1\n",
        ",r,p_s,P(A)\nS,,1/2,1/2\nA,1/4,-,3/4\nR,1\n",
        "R,A,S,note,from\n0,1/2,1/2,well,S\n1/4,3/4,0,ill,A\n1,0,0,,R\n",
        "from,to,probability\nS,S,1/2\nS,A,1/2\nA,A,3/4\nA,R,1/4\nR,R,1\n",
        "p\ttarget\tsource\n1/2\tS\tS\n1/2\tA\tS\n1/4\tA\tA\n1/2\tA\tA\n1/4\tR\tA\n1\tR\tR\n",
    ],
)
def test_a_chain_is_read_however_it_was_saved(text):
    assert chain(text) == CHAIN


@pytest.mark.parametrize("header", [",-1,1", "-1,1", "x,-1.0,1.0", ",p_-1,p1"])
def test_integer_labels_keep_their_signs(header):
    read = chain(f"{header}\n-1,0.25,0.75\n1,100%,0%\n")
    assert (read(-1), read(1)) == ({-1: 0.25, 1: 0.75}, {-1: 1})


def test_counts_and_totals_are_read_when_they_are_named():
    counts = ",a,b,total\na,3,1,4\nb,2,2,4\n"
    assert chain(counts, normalise=True, columns={"total": None})("b") == {"a": HALF, "b": HALF}


@pytest.mark.parametrize(
    "rows", [[[0, 1], [1, 0]], [[0.1, 0.9], [0, 1]], [[Fraction(1, 3), Fraction(2, 3)], [1, 0]]]
)
def test_a_chain_that_is_written_reads_back(rows):
    Sky = Finite("Sky", ["dry", "wet"])
    co.write_csv(Mark.from_matrix(Sky, Sky, rows), file := StringIO())
    chain = co.read_chain(StringIO(file.getvalue()))
    assert [[chain(today)[tomorrow] for tomorrow in Sky] for today in Sky] == rows


def test_a_large_matrix_is_read_in_blocks():
    rows = np.random.default_rng(0).dirichlet([1] * 150, 150)
    labels = [f"{'long name ' * 9}{k}" for k in range(150)]
    lines = [
        ["", *labels],
        *([x, *map(repr, row)] for x, row in zip(labels, rows.tolist(), strict=True)),
    ]
    assert Mark.matrix(chain("\n".join(map(",".join, lines)))).array() == pytest.approx(rows)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            MATRIX.replace("\nR", "\nD"),
            {},
            "differ: no column is for the row 'D', and no row .* 'R'",
        ),
        (",a,b\nx,1,0\ny,0,1\n", {}, "labels of the matrix's rows and columns differ"),
        (",a,b,total\na,1,0,1\nb,0,1,1\n", {}, "differ: no row is for the column 'total'.*None"),
        (",a,b\na,1,0\n", {}, "differ: no row is for the column 'b'"),
        (",a,b\na,0.9,0.5\nb,0.1,0.5\n", {}, "the columns sum to 1, and the rows do not"),
        (",a,b\na,0.9,0.5\nb,0.1,0.5\n", {"normalise": True}, "the columns sum to 1"),
        (",a,b\na,0,0\nb,1,1\n", {}, "the columns sum to 1"),
        ("from,A,D\nA,0.9,0.1\n", {}, "column 'D'. If it is absorbing, give it a row"),
        (",a,b,Σ\na,3,1,4\nb,2,2,4\nΣ,5,3,8\n", {"normalise": True}, "'Σ' holds the total"),
        (",a,b,All\na,.7,.3,1\nb,.5,.5,1\nAll,.6,.4,1\n", {"normalise": True}, "'All' holds the"),
        ("to\\from,a,b,c\na,0,1,0\nb,0,0,1\nc,1,0,0\n", {}, "each row is a next state"),
        ("next_state,a,b\na,3,1\nb,2,2\n", {"normalise": True}, "each row is a next state"),
        (",a,b\na,0.5,0.4\nb,0,1\n", {}, r"at state 'a' \(line 2\) sum to 0.9.*normalise"),
        (",a,b\na,1,0\nb,0,0\n", {}, r"at state 'b' \(line 3\) sum to 0"),
        (",a,b\na,1,0\nb,one,0\n", {}, "line 3: the probability 'one' is not a number"),
        (",a,b\na,1,0\nb,-1,2\n", {}, "line 3: the probability is negative"),
        (",a,b\na,1,0\nb,0,1\na,0,1\n", {"normalise": True}, "line 4: .* second row for 'a'"),
        (",a,b,a\na,1,0,0\nb,0,1,0\n", {}, "both 'a' and 'a'"),
        (",a,b\na,1,2\nb,3\n", {"normalise": True}, "line 3: the row has fewer cells"),
        ("1,0\n0,1\n", {}, "no header was found. read_chain reads a square matrix"),
        ("0.5,0.5\n0.2,0.8\n", {}, "no header was found"),
        ("a,b\n0.5,0.5\n0.2,0.8\n", {}, "read_chain reads a square matrix"),
        ("", {}, "no header was found"),
        ("from,to,n\n0,1,3\n1,0,2\n", {}, "no column for the probability.*read_chain reads"),
        ("from,to,p\na,b,1\n", {}, "line 2: no row leaves state 'b'. If it is absorbing"),
        ("s,action,to,p\na,go,a,1\n", {}, "no column such as 'action'. Use read_csv"),
    ],
)
def test_a_faulty_chain_is_named(text, options, message):
    with pytest.raises(ModelError, match=message):
        chain(text, **options)


LONG = """state,action,next_state,probability,reward
High,L,High,1/3,4
High,L,Very low,2/3,4
High,R,High,1,1
Very low,R,High,1,-2
"""
BARE = "".join(line.rpartition(",")[0] + "\n" for line in LONG.splitlines())
WIDE = "state,action,High,Very low,reward\nHigh,L,1/3,2/3,4\nHigh,R,1,0,1\nVery low,R,1,,-2\n"
BARE_WIDE = "".join(line.rpartition(",")[0] + "\n" for line in WIDE.splitlines())


@pytest.mark.parametrize(
    "names",
    ["High,Very low", "p_high,p_very_low", "P(High),P(Very low)", "to high,prob_to_VeryLow"],
)
def test_a_column_for_each_next_state(names):
    assert model(WIDE.replace("High,Very low", names)) == model(LONG)


def test_a_state_may_be_called_as_a_column_is():
    wide = model("state,action,A,Done,cost,note\nA,go,1/2,1/2,1,slow\nDone,go,0,1,0,\n")
    assert co.solve(wide).value("A") == Fraction(4, 3)


def test_a_final_state_is_known_by_its_prefix():
    wide = model("state,action,p_on,p_sold,reward,done\non,keep,1,0,1,no\non,sell,0,1,5,yes\n")
    assert co.solve(wide).columns()["value"] == [5, 0]


@pytest.mark.parametrize("moves", [BARE, BARE_WIDE])
@pytest.mark.parametrize(
    "rewards",
    [
        "state,action,reward\nVery low,R,-2\nHigh,L,4\nHigh,R,1\n",
        "Rewards\nr;a;s\n4;L;High\n1;R;High\n-2;R;Very low\n9;L;Very low\n",
        "state,L,R\nHigh,4,1\nVery low,,-2\n",
        ",R,L\nHigh,1,4\nVery low,-2,0\n",
        "state,action,High,Very low\nHigh,L,4,4\nHigh,R,1,0\nVery low,R,-2,\n",
        "s,a,to,r\nHigh,L,High,4\nHigh,L,Very low,4\nHigh,R,High,1\nVery low,R,High,-2\n",
    ],
)
def test_rewards_from_a_second_file(moves, rewards):
    assert model(moves, rewards=rewards) == model(LONG)


def test_a_second_file_may_pay_by_state_or_on_arrival_or_in_costs():
    def paid(step):
        return co.K(step)(0).array.tolist(), step.sign

    assert paid(model(BARE, rewards="state,reward\nHigh,3\nVery low,6\n")) == ([3, 3, 6], 1)
    assert paid(model(BARE, rewards="next_state,cost\nHigh,3\nVery low,6\n")) == ([5, 3, 3], -1)
    assert paid(model(BARE, costs="state,L,R\nHigh,4,1\nVery low,,2\n")) == ([4, 1, 2], -1)
    renamed = model(
        BARE, rewards="move,gain\nL,1\nR,0.5\n", columns={"move": "action", "gain": "r"}
    )
    assert paid(renamed) == ([1, 0.5, 0.5], 1)
    lettered = "s,a,to,p\nx,A,x,1\nx,R,x,1\n"
    assert paid(model(lettered, rewards="s,a,r\nx,A,1\nx,R,2\n")) == ([1, 2], 1)
    assert paid(model(lettered, rewards="s,A,R\nx,-inf,2\n")) == ([2], 1)
    assert paid(model(lettered, rewards="s,r\nx,3\n")) == ([3, 3], 1)
    assert paid(model("s,a,to,p\n0,1,0,1\n", rewards="s,a,r\n0.0,1,7\n")) == ([7], 1)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (MATRIX, {}, "read_csv reads a row for each transition.*use read_chain"),
        (BARE, {}, "no column for the reward.*rewards= names a second file"),
        (BARE_WIDE, {}, "no column for the reward.*rewards= names a second file"),
        (WIDE.replace("low,reward", "lo,reward"), {"normalise": True}, "'Very lo' holds numbers"),
        ("s,a,x,y,r\nx,0,0.9,0.5,1\ny,0,0.1,0.5,1\n", {}, "the columns sum to 1"),
        (WIDE.replace("High,R", "High.,R"), {}, "line 3: no column is for the state 'High.'"),
        (BARE, {"rewards": "state,L,R\nHigh,n/a,1\n"}, "line 2: the reward 'n/a' is not a number"),
        (LONG, {"rewards": "state,reward\n"}, "a column 'reward', and a second file"),
        (BARE, {"rewards": "state,reward\n"}, "second file: there are no rewards below"),
        (BARE, {"rewards": "state,reward\nHigh,1\n"}, "no reward for state 'Very low'"),
        (BARE, {"rewards": "state,reward\nhigh,1\n"}, "line 2: the state 'high' is not among"),
        (BARE, {"rewards": "state,move,r\nHigh,L,1\nHigh,R,2\n"}, "lines 2 and 3 both give"),
        (BARE, {"rewards": "state,reward\nHigh,nan\nVery low,1\n"}, "line 2: the reward is NaN"),
        (BARE, {"rewards": "p,reward\n1,1\n"}, "no column says where"),
        (BARE, {"rewards": "4,1\n0,-2\n"}, "no header was found. A file of rewards has"),
        (BARE, {"rewards": "state,Left,R\nHigh,4,1\nVery low,0,1\n"}, "'Left' holds numbers"),
        (BARE, {"costs": "state,reward\nHigh,1\n"}, "given as costs="),
        (BARE, {"rewards": "a,r\nL,1\nR,1\n", "columns": {"nil": None}}, "no column 'nil'"),
        (
            "s,a,to,p,done\nin,go,out,1,yes\n",
            {"rewards": "state,reward\nin,0\nout,9\n"},
            "line 3: no transition leaves this state",
        ),
    ],
)
def test_a_faulty_table_is_named(text, options, message):
    with pytest.raises(ModelError, match=message):
        model(text, **options)


def test_the_command_line_takes_a_second_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "moves.csv").write_text("state,action,on\non,stay,1\n")
    (tmp_path / "pay.csv").write_text("state,reward\non,3\n")
    assert main(["solve", "moves.csv", "-d", "1/2", "--rewards", "pay.csv", "-f", "csv"]) == 0
    assert capsys.readouterr().out.splitlines()[1].startswith("on,6.0,stay")
    assert main(["solve", "moves.csv", "-d", "1/2", "--rewards", "pay.csv", "-o", "pay.csv"]) == 2
    assert (tmp_path / "pay.csv").read_text() == "state,reward\non,3\n"


def test_a_matrix_that_only_resembles_a_faulty_one_is_read():
    assert chain("to" + MATRIX, columns={"to": "state"}) == CHAIN
    resets = chain(",a,b,c\na,1,1,0\nb,1,0,1\nc,1,0,1\n", normalise=True)
    assert resets("c") == {"a": HALF, "c": HALF}
    assert chain(",a,b\na,1,1\nb,1,1\n", normalise=True)("b") == {"a": HALF, "b": HALF}


@pytest.mark.parametrize(
    "rewards", ["state,S,N\nx,4,1\n", ",S,N\nx,4,1\n", ",state,S,N\n0,x,4,1\n", ",N,S\nx,1,4\n"]
)
def test_a_column_of_rewards_may_be_for_an_action_called_s(rewards):
    compass = model("state,action,to,p\nx,S,x,1\nx,N,x,1\n", rewards=rewards)
    assert [co.K(compass)(0)(("x", way)) for way in "SN"] == [4, 1]
