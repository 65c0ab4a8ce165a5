import csv
import os
import subprocess
import sys
import zipfile
from decimal import Decimal
from fractions import Fraction
from io import BytesIO, StringIO
from pathlib import Path
from types import SimpleNamespace

import pytest
import sympy
from hypothesis import given, seed
from hypothesis import strategies as st

import catoptics as co
from catoptics.examples.forest import forest
from catoptics.examples.gridworld import windy_gridworld
from catoptics.examples.robot import robot
from catoptics.interop import columns, sheet
from tests import strategies

HEADER = "state,action,next_state,probability,reward\n"
CLEAN = """\
state,action,next_state,probability,reward,terminated
café,stay,café,0.75,1250.5,false
café,stay,home,0.25,-2,false
café,leave,home,1,0,false
home,rest,home,0.5,1,false
home,rest,gone,0.5,3,true
"""
ROWS = [
    ("café", "stay", "café", 0.75, 1250.5, False),
    ("café", "stay", "home", 0.25, -2, False),
    ("café", "leave", "home", 1, 0, False),
    ("home", "rest", "home", 0.5, 1, False),
    ("home", "rest", "gone", 0.5, 3, True),
]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def read(text, discount=0.5, **options):
    return co.read_csv(StringIO(text, newline=""), discount, **options)


def written(table):
    co.write_csv(table, text := StringIO(newline=""))
    return text.getvalue()


def each_line(change, text=CLEAN):
    return "".join(change(line) + "\n" for line in text.splitlines())


def headed(header):
    return header + CLEAN[CLEAN.index("\n") :]


SPELLINGS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "semicolons and decimal commas": GERMAN,
    "semicolons and points": CLEAN.replace(",", ";"),
    "quoted decimal commas": each_line(lambda line: '"' + line.replace(";", '","') + '"', GERMAN),
    "UTF-16 tabs": GERMAN.replace(";", "\t").replace("\n", "\r\n").encode("utf-16"),
    "title": 'sep=,\n"A state, an action\n\nExported,today,,,,\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,\n  \n# a note\n"),
    "comments with commas": CLEAN.replace("\n", "\n# rest, or leave, in 2 ways\n"),
    "a full row of comment": CLEAN + "# from,by,to,chance,pay,end\n",
    "line breaks in the header": headed('state,action,"next\nstate",p,"reward\r\n(€)",done'),
    "a comma after some rows": CLEAN.replace("false\n", "false,\n", 1),
    "spaces": each_line(lambda line: f" {line.replace(',', ' , ')} "),
    "spaces before quotes": each_line(lambda line: ' "' + line.replace(",", '", "') + '"'),
    "column order": each_line(lambda line: ",".join(line.split(",")[::-1])),
    "other columns": each_line(lambda line: f",note,{line},"),
    "craam2's names": headed("idstatefrom,idaction,idstateto,probability,reward,done"),
    "capitals and units": headed("From State,ACTION,To-State,Prob.,Reward (€),Is terminal?"),
    "letters": headed("s,a,s′,P,R,end"),
    "fractions and percentages": CLEAN.replace("0.75", "3/4").replace("0.25", "25%"),
    "thousands": CLEAN.replace("1250.5", '"1,250.5"'),
    "thousands points": GERMAN.replace("1250,5", "1.250,5"),
    "thousands spaces": GERMAN.replace("1250,5", "1\u202f250,5"),
    "accountants' negatives": CLEAN.replace("-2", "(2)"),
    "a trailing minus": CLEAN.replace("-2", "2-"),
    "dollars": CLEAN.replace("1250.5", '"$1,250.50"').replace("-2", "($2.00)"),
    "euros": GERMAN.replace("1250,5", "1.250,50 €").replace("-2", "-2 €"),
    "full-width digits": CLEAN.replace("0.75", "０．７５"),
    "a Markdown fence": f"```csv\n{CLEAN}```\n",
    "minus sign": CLEAN.replace("-", "−"),
    "decomposed accent": CLEAN.replace("é", "e\u0301", 1),
    "flags": CLEAN.replace(",false", "", 2).replace("false", "0").replace("true", "TRUE"),
    "one model": each_line(lambda line: line + (",idoutcome" if "state" in line else ",0")),
    "its discount": each_line(lambda line: line + (",gamma" if "state" in line else ",0.5")),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_gives_the_clean_model(spelling, tmp_path):
    content = SPELLINGS[spelling]
    (path := tmp_path / "t.csv").write_bytes(
        content.encode() if isinstance(content, str) else content
    )
    assert co.read_csv(path, 0.5).isclose(co.from_transitions(ROWS, 0.5), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("0,0,0,1,5\n", "no header"),
        (HEADER, "no transitions below the header on line 1"),
        (
            "Title\nstate,action,probability,reward\n",
            "line 2: there is no column for the next state",
        ),
        ("s,a,s2,p,reward,cost\n", "both a reward and a cost"),
        ("s,a,s2,p,prob,r\n", "both 'p' and 'prob'"),
        ("s,a,s2,p,r,termianted\n", "spell it 'terminated'"),
        ("idoutcome," + HEADER + "0,0,0,0,0.5,1\n1,0,0,0,0.5,1\n", "line 3: .* several models"),
        ("discount," + HEADER + "0.9,0,0,0,1,1\n", "line 2: the table's discount is 0.9"),
        (HEADER + "0,0,0,1\n", "line 2: the reward is missing"),
        (HEADER + "0,0,0,1,1\n\nTotal,,,1,1\n", "line 4: the action is missing"),
        (HEADER + "0,0,0,1,1,5\n", "line 2: there are 6 cells"),
        (HEADER + "0,0,0,1/0,1\n", "line 2: the probability '1/0' is not a number"),
        (HEADER + "0,0,0,1,2**3\n", "line 2: the reward '2.*3' is not a number"),
        (HEADER + "0,0,0,1,--5\n", "line 2: the reward '--5' is not a number"),
        (HEADER + "0,0,0,1,5%%\n", "line 2: the reward '5%%' is not a number"),
        (HEADER + f"0,0,0,1,{10**400}%\n", "line 2: the reward '10*%' is not a number"),
        (HEADER + "0,0,0,1,1\n#0,1,0,1,9\n", "line 3: a transition begins with '#'"),
        ("a,s,s2,p,r\n# go,0,0,1,9\nstay,0,0,1,1\n", "line 2: a transition begins with '#'"),
        (HEADER + "low,a,low,1,0\n\ufefflow,b,low,1,9\n", "line 3: nothing leads to state"),
        ("s,a,s2,p,r,note\n0,0,0,1,1,250,\n0,1,0,1,3,\n", "line 2: .* If '1,250' is one number"),
        (HEADER + '0,"a"b,0,1,0\n', "line 2: a quotation mark"),
        (HEADER + "0,0,0,1,$1\n0,1,0,1,€1\n", r"line 3: '€1' is not in \$"),
        (HEADER + "0,0,0,1,1€50\n", "line 2: the reward '1€50' is not a number"),
        (HEADER + "0,0,0,1,(-1)\n", "line 2: the reward .* is not a number"),
        (HEADER + "low,a,LOW.,1,0\n", "'LOW.' and 'low' are two labels"),
        (HEADER + "0,go,0,0.5,0\n0,Go,0,0.5,0\n", "'go' and 'Go' are two labels.* sum to 0.5"),
        (HEADER + "0,0,0,1,nan\n", "line 2: the reward is NaN"),
        (HEADER + "0,0,0,1,inf\n", "line 2: the reward is infinite"),
        (HEADER + "0,0,0,2,0\n0,0,0,-1,0\n", "line 3: the probability is negative"),
        (HEADER + "0,0,0,1,0\n0,1,0,0.9,0\n", r"state 0, action 1 \(line 3\) sum to 0.9"),
        (HEADER + "0,0,7,1,0\n", r"state 7 has no action.*\(line 2\)"),
        (HEADER + '0,"a\nb",0,1,0\n0,c,0,x,0\n', "line 4: the probability 'x'"),
        (HEADER + '0,a,0,1,0\n0,"b,0,1,0\n0,c,0,1,0\n', "line 3: a quotation mark"),
        (HEADER + "low,a,low,1,0\nLow,b,low,1,9\n", "line 3: nothing leads to state 'Low'"),
        (HEADER + '0,0,0,1,"1,234"\n', "line 2: '1,234' may be thousands or decimals"),
        ("s\ta\ts2\tp\tr\n0\t0\t0\t1\t1.234\n", "line 2: '1.234' may be thousands or decimals"),
        (GERMAN.replace("-2", "2.000"), "line 3: '2.000' and '0,75' disagree"),
        (CLEAN.replace("true", "maybe"), "line 6: terminated is 'maybe'"),
        (HEADER + "0,0,0,0.001,1\n" * 999 + '0,0,0,0.001,"1,500"\n', "line 1001: '1,500' and"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_fault_is_named_with_its_line(text, message):
    with pytest.raises(co.ModelError, match=message):
        read(text)


def test_a_table_of_the_first_release_opens_whole():
    path = Path(__file__).parents[1] / "data" / "stored" / "robot.csv"
    rows = [
        ("high", "search", "high", Fraction(4, 5), 2),
        ("high", "search", "low", Fraction(1, 5), 2),
        ("high", "wait", "high", 1, 1),
        ("low", "search", "low", Fraction(3, 5), 2),
        ("low", "search", "high", Fraction(2, 5), -3),
        ("low", "wait", "low", 1, 1),
        ("low", "recharge", "high", 1, 0),
    ]
    step = co.read_csv(path, Fraction(9, 10))
    assert step == co.from_transitions(rows, Fraction(9, 10))
    assert written(step) == path.read_text()
    assert co.solve(step).values.tolist() == [Fraction(1000, 59), Fraction(900, 59)]


def with_spare(name, *cells):
    """A state for each cell, which holds its reward and then what the spare column has."""
    return f"{HEADER[:-1]},{name}\n" + "".join(f"s{k},a,s{k},1,{c}\n" for k, c in enumerate(cells))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("is_end", ["1,true"]),
        ("is_end", ["1,1"]),
        ("absorbing", ["1,x", "1,"]),
        ("goal", ["1,0", "1,1"]),
        ("", ["1,no", "1,yes"]),
    ],
)
def test_a_column_that_looks_like_endings_is_named(name, cells):
    text = with_spare(f"{name},last", *(f"{cell},-" for cell in cells))
    with pytest.raises(co.ModelError, match=f"the column '{name}' looks like endings"):
        read(text)
    assert set(co.solve(read(text, columns={name: None})).values) == {2}
    if name != "absorbing":
        assert min(co.solve(read(text, columns={name: "terminated"})).values) == 1


@pytest.mark.parametrize(
    "cells",
    [["1,250", "7,cheap"], ["1,250", "7"], ["1,250.5", "7,"], ["1,250"], ["1,25", "7,cheap"]],
)
def test_a_column_that_may_hold_the_end_of_a_number_is_named(cells):
    with pytest.raises(co.ModelError, match=f"line 2: the column 'note' .* If '{cells[0]}' is one"):
        read(with_spare("note", *cells))
    assert co.solve(read(with_spare("note", *cells), 0, columns={"note": None})).value("s0") == 1
    quoted = with_spare("note", '"1,250.0"', *cells[1:])
    assert co.solve(read(quoted, 0)).value("s0") == 1250


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("visits", ["1,250", "1,17"]),
        ("weight", ["1,1", "1,1"]),
        ("id", ["1,0", "1,1"]),
        ("is_end", ["1,false", "1,false"]),
        ("note", ["1,2024", "1,cheap"]),
    ],
)
def test_other_columns_are_ignored(name, cells):
    assert co.solve(read(with_spare(name, *cells))).values.tolist() == [2, 2]


def test_columns_are_named_by_the_user_before_they_are_guessed():
    text = "Von,Tat,Nach,Anteil,Lohn (alt),Lohn (neu),x,end\n0,0,0,1,3,5,9,true\n"
    names = {"von": "state", "Tat": "action", "Nach": "next_state", "Anteil": "probability"}
    step = read(text, columns=names | {"Lohn (neu)": "cost", "end": None})
    assert step.isclose(co.from_transitions([(0, 0, 0, 1, 5)], 0.5, cost=True))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"note": None}, "line 1: there is no column 'note' among 'state'"),
        ({"reward": "pay"}, "cannot be the 'pay'. The name in the file comes first"),
        ({"reward": None}, "no column for the reward"),
        ({"state": "action", "action": "action"}, "no column for the state"),
        (["state"], "maps names in the file"),
    ],
)
def test_a_slip_in_naming_columns_is_named(given, message):
    with pytest.raises(co.ModelError, match=message):
        read(CLEAN, columns=given)


def test_rounded_rows_are_read_and_counts_are_normalised_on_request():
    thirds = HEADER + "".join(f"0,0,0,0.3333,{pay}\n" for pay in (0, 3, 6))
    assert co.solve(read(thirds, 0)).value(0) == pytest.approx(3, rel=1e-14)
    counts = HEADER + "0,0,0,2,0\n0,0,0,1,1\n"
    with pytest.raises(co.ModelError, match=r"sum to 3, not 1.* normalise=True"):
        read(counts)
    assert co.solve(read(counts, 0, normalise=True)).value(0) == Fraction(1, 3)


@seed(0)
@given(st.data(), st.sampled_from(["\n", "\r\n", "\r"]), st.integers(1, 60))
def test_where_the_blocks_end_does_not_matter(data, line_end, size):
    labels = ["7", "07", "0", "3", 'a "b", c', 'a, "b"', '5" nail', f"two{line_end}lines"]
    states = data.draw(st.lists(st.sampled_from(labels), min_size=1, unique=True))
    rows = [(x, f"a{k}", x, 1, k) for k in range(20) for x in [*states, "z"]]
    text = StringIO(newline="")
    writer = csv.writer(text, lineterminator=line_end)
    writer.writerow([*HEADER.split()[0].split(","), "note"])
    extras = data.draw(st.lists(st.sampled_from([[], [""], ["n", "", ""]]), min_size=1))
    for k, row in enumerate(rows):
        writer.writerows([[*row, *extras[k % len(extras)][: 3 * (k % 2)]]] + [[]] * (k % 7 == 0))
    last = text.getvalue().count(line_end) + 1
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("catoptics.interop.header._TITLE_LINES", 1)
        patch.setattr(sheet, "_FIRST_BLOCK", size)
        patch.setattr(sheet, "_LARGEST_BLOCK", 4 * size)
        patch.setattr(columns, "_MOST_PENDING", size)
        assert read(text.getvalue(), 0) == co.from_transitions(rows, 0)
        with pytest.raises(co.ModelError, match=f"line {last}: the reward 'x'"):
            read(text.getvalue() + "z,b,z,1,x")


def test_reading_does_not_load_pandas(tmp_path):
    (path := tmp_path / "t.csv").write_text(SPELLINGS["empty rows"], encoding="utf-8")
    code = "import sys, catoptics as co; co.read_csv(sys.argv[1]); print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True) == "False\n"


def test_other_encodings_are_named_and_not_guessed(tmp_path):
    (path := tmp_path / "old.csv").write_bytes(CLEAN.encode("cp1252"))
    with pytest.raises(co.ModelError, match=r"old\.csv: this is not utf-8 text, near .*caf.xe9"):
        co.read_csv(path)
    assert co.read_csv(path, 0.5, encoding="cp1252").isclose(read(CLEAN))
    with path.open(encoding="utf-8") as text, pytest.raises(co.ModelError, match="not utf-8"):
        co.read_csv(text)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as workbook:
        workbook.writestr("sheet.xml", CLEAN)
    with pytest.raises(co.ModelError, match="Save it as CSV"):
        co.read_csv(path)


@pytest.mark.parametrize("file", [None, [HEADER], BytesIO()])
def test_only_paths_and_text_files_are_taken(file):
    with pytest.raises(co.WiringError, match="a path or a file open as text"):
        co.read_csv(file)
    with pytest.raises(co.WiringError, match="a path or a file open as text"):
        co.write_csv(forest(), file)


def test_labels_may_all_begin_with_a_hash():
    assert tuple(read(HEADER + "#1,a,#2,1,0\n# note\n#2,a,#1,1,0\n").cod.forward) == ("#1", "#2")


@pytest.mark.parametrize(
    ("cells", "labels"),
    [(["10", "-2", "3.0"], (-2, 3, 10)), (["007", "7"], ("007", "7")), (["1", "a"], ("1", "a"))],
)
def test_only_plain_integers_give_integer_labels(cells, labels):
    step = read(HEADER + "".join(f"{cell},0,{cell},1,0\n" for cell in cells))
    assert tuple(step.cod.forward) == labels


def test_numbers_decide_the_arithmetic():
    table = HEADER.replace("reward", "cost") + "0,0,0,1/3,1\n0,0,0,2/3,0\n0,1,0,1,1\n0,2,0,1,inf\n"
    best = co.solve(read(table, Fraction(1, 2)))
    assert (best.value(0), best.policy(0), best.error_bound) == (Fraction(2, 3), 0, 0)
    late = HEADER + "".join(f"0,{k},0,1,1\n" for k in range(1000)) + "0,1000,0,1,1.5\n"
    value = co.solve(read(late, Fraction(1, 2))).value(0)
    assert (value, type(value)) == (3, float)


def test_a_mark_is_settled_by_the_rest_of_the_file():
    for rows in "0\t0\t0\t1.000\t1.234\n", "0\t0\t0\t1\t1,234\n0\t1\t0\t1\t0,5\n":
        assert co.solve(read("s\ta\ts2\tp\tr\n" + rows, 0)).value(0) == 1.234


@given(strategies.tables(), st.booleans())
def test_a_model_survives_a_round_trip(rows, is_cost):
    step = co.from_transitions(rows, Fraction(1, 2), cost=is_cost)
    assert read(written(step), Fraction(1, 2)) == step
    step = co.from_transitions(strategies.in_floats(rows), 0.5, cost=is_cost)
    assert read(written(step)).isclose(step, rtol=1e-14, atol=1e-3)


def test_endings_survive_at_discount_zero_and_so_do_long_fractions():
    tiny = Fraction(1, 10**5000)
    rows = [(0, 0, 0, tiny, 1 / tiny, True), (0, 0, 0, 1 - tiny, 0, False)]
    assert read(written(co.from_transitions(rows, 0)), 1) == co.from_transitions(rows, 1)


def test_a_composite_is_written_as_its_paths():
    wind = co.Mark.id(windy_gridworld().cod.forward)
    step = windy_gridworld(discount=1) >> co.stage(wind, reward=-1, discount=Fraction(1, 2))
    again = read(written(step), Fraction(1, 2))
    assert co.solve(again).values.tolist() == co.solve(step).values.tolist()


AWKWARD = ["=1+1", "+x", "-x", "@A1", "'=1", "'tis", "", " a", "a ", "\tb", "007", "1/2", "TRUE"]
AWKWARD += ["12", "1e5", 'say "a, b"', "two\nlines", "a\rb", "#x", "e\u0301", "é", "'", "a", "A"]


@given(st.lists(st.text() | st.sampled_from(AWKWARD), min_size=1, unique=True) | st.just(AWKWARD))
def test_text_stays_text_and_reads_back_unchanged(labels):
    step = co.from_transitions([(x, x, x, 1, 1) for x in labels], Fraction(1, 2))
    assert read(written(step), Fraction(1, 2)) == step
    for text in written(step), written(co.solve(step)):
        cells = [cell for row in csv.reader(StringIO(text, newline="")) for cell in row]
        assert not any(cell.startswith(tuple("=+-@\t\r")) or cell == "007" for cell in cells)


@pytest.mark.parametrize("label", [Fraction(1, 2), -float("inf"), "$5", "1-Mar", "MARCH1", "#N/A"])
def test_what_a_spreadsheet_would_convert_is_marked_as_text(label):
    text = written(co.from_transitions([(label, 0, label, 1, 0)]))
    assert text.splitlines()[1] == f"'{label},0,'{label},1,0"
    assert tuple(read(text).cod.forward) == (str(label),)


def test_values_beyond_the_range_of_floats_keep_their_digits():
    values = [Fraction(-(10**400), 4), Fraction(1, 4 * 10**400)]
    result = SimpleNamespace(columns=lambda: {"value": values})
    _, *rows = csv.reader(StringIO(written(result)))
    assert [(Fraction(Decimal(near)), Fraction(exact)) for near, exact in rows] == [
        (value, value) for value in values
    ]


def test_a_run_of_costs_says_so():
    step = co.from_transitions([(0, 0, 0, 1, 3)], cost=True)
    run = co.simulate(step, {0: 0}, start=0, steps=1)
    assert written(run) == "state,action,next_state,cost\n0,0,0,3.0\n"


def test_a_folder_is_never_made_a_file(tmp_path):
    with pytest.raises(OSError, match="results"):
        co.write_csv(forest(), f"{tmp_path}/results/")
    assert os.listdir(tmp_path) == []


def test_results():
    best = co.solve(robot())
    assert written(best).splitlines() == [
        "state,value,action,exact_value",
        f"high,{1000 / 59},search,1000/59",
        f"low,{900 / 59},recharge,900/59",
    ]
    assert written(co.stationary(robot(0.5), best.policy)).startswith("state,mass\nhigh,0.66666")
    run = co.simulate(robot(), best.policy, start="low", steps=1)
    assert written(run) == "state,action,next_state,reward\nlow,recharge,high,0.0\n"


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (forest() >> co.stage(co.Mark.id(forest().cod.forward), 0, [1, 0.5, 1]), "varies"),
        (co.from_transitions([(1, 0, 1, 1, 0), ("1", 0, 1, 1, 0)]), "written alike"),
        (forest(fire=sympy.Symbol("f")), "free symbols"),
        ("table.csv", "a model or a result"),
    ],
)
def test_a_failed_write_leaves_the_old_file_whole(table, cause, tmp_path):
    (path := tmp_path / "old.csv").write_text("precious")
    with pytest.raises(co.CatopticsError, match=cause):
        co.write_csv(table, path)
    assert (os.listdir(tmp_path), path.read_text()) == (["old.csv"], "precious")


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_a_write_keeps_links_and_modes(tmp_path):
    (path := tmp_path / "private.csv").touch(0o600)
    (link := tmp_path / "link.csv").symlink_to(path)
    co.write_csv(forest(), link)
    assert link.is_symlink()
    assert (path.read_text(), path.stat().st_mode & 0o777) == (written(forest()), 0o600)
