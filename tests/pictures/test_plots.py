"""What the plots show, read back from their axes."""

from fractions import Fraction
from io import StringIO
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
import sympy
from matplotlib.figure import Figure
from matplotlib.quiver import Quiver

import catoptics as co
from catoptics import pictures
from catoptics.examples.gridworld import MOVES, gridworld
from catoptics.examples.pendulum import trajectory
from catoptics.examples.robot import robot
from catoptics.learning import Comparison, QLearning, compare
from catoptics.learning.curves import Curve
from catoptics.pictures import PictureError
from tests.reference import REFERENCE

beta = sympy.Symbol("beta")
XS = [0, 0.5, 1]
NAMES = ["$5 or $6", "_a_b & <c>", r"\$x$ λ"]


@pytest.fixture
def ax():
    return Figure().subplots()


def printed(ax):
    file = StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(file, format="svg")
    texts = ElementTree.fromstring(file.getvalue()).iter("{http://www.w3.org/2000/svg}text")
    return {(text.text or "").strip() for text in texts}


def arrows(ax):
    """For each grid, the letter of each arrow."""
    letters = {way: move for move, way in MOVES.items()}
    quivers = (each for each in ax.collections if isinstance(each, Quiver))
    return ["".join(letters[*np.sign(way)] for way in zip(q.U, q.V, strict=True)) for q in quivers]


def test_a_solution_on_its_grid(ax):
    best = co.solve(gridworld(3, Fraction(1, 2)))
    assert pictures.plot_grid(best, ax=ax) is ax
    assert ax.images[0].get_array().tolist() == [
        [2 ** -(i + j) for i in range(3)] for j in range(3)
    ]
    assert arrows(ax) == ["".join(map(best.policy, best.states))]
    assert ax.yaxis_inverted()
    assert {"1", "0.5", "0.25"} < printed(ax)


def test_cells_moves_walls_and_named_actions(ax):
    pictures.plot_grid(
        float,
        {0: 7, 1: 8, 2: NAMES[0], 3: NAMES[1], 5: NAMES[2]}.get,
        states=[0, 1, 2, 3, 5],
        cell=lambda state: (state % 3, state // 3),
        moves={7: (0, 2), 8: (-1, 0)},
        ax=ax,
    )
    assert ax.images[0].get_array().tolist() == [[0, 1, 2], [3, None, 5]]
    assert arrows(ax) == ["DL"]
    assert set(NAMES) < printed(ax)


@pytest.mark.parametrize(
    ("actions", "expected"),
    [(["north", "East", "stay"], ["UR"]), (["←", "↓", "↑"], ["LDU"]), (["H", "S", "D"], [])],
)
def test_directions_are_recognised_by_name(ax, actions, expected):
    pictures.plot_grid(sum, lambda at: actions[at[0]], states=[(0, 0), (1, 0), (2, 0)], ax=ax)
    assert arrows(ax) == expected


@pytest.mark.parametrize("rows", [1, 100])
def test_a_large_grid_shows_some_arrows_and_no_numbers(ax, rows):
    cells = [(column, row) for column in range(100) for row in range(rows)]
    pictures.plot_grid(sum, lambda _: "U", states=cells, ax=ax)
    assert 20 <= len(arrows(ax)[0]) <= 900
    assert not ax.texts


def test_figure_1_follows_the_reference_traces(ax):
    step = gridworld(discount=Fraction(1, 2))
    pictures.plot_iterations(step, lambda _: "U", lambda at: int(at == (0, 0)), updates=20, ax=ax)
    traces, values, policies = REFERENCE["gridworld"]["traces"], [], []
    for trace in traces["policy_iteration"], traces["value_iteration_V_then_pi"]:
        now = {"V": [["1", "0", "0", "0"], *[["0"] * 4] * 3], "pi": ["UUUU"] * 4}
        for update in {}, *trace:
            now |= update
            powers = ({"0": np.inf, "1": 0, "beta": 1}.get(v, v[-1]) for v in np.ravel(now["V"]))
            values.append([0.5 ** float(power) for power in powers])
            policies.append("".join(now["pi"]))
    assert [image.get_array().ravel().tolist() for image in ax.images] == values
    assert arrows(ax) == policies
    updates = [text.get_text() for text in ax.texts if text.get_text() in ("V", "π", "V, π")]
    assert updates == [*"VVVπVπVπV", *["V, π"] * 6]


def test_convergence_of_a_geometric_series(ax):
    step = co.from_transitions([(0, 0, 0, 1, 1)], discount=0.5)
    run = co.iterates.value_iteration(step)
    pictures.plot_convergence(run, co.solve(step), iterations=10, name=NAMES[0], ax=ax)
    error, bound = (line.get_ydata() for line in ax.lines)
    assert error == pytest.approx(2 * 0.5 ** np.arange(1, 11))
    assert (error <= bound).all()
    assert ax.get_yscale() == "log"
    assert f"{NAMES[0]}: bound" in printed(ax)


def test_convergence_on_a_continuous_state(ax):
    move = co.Euc.affine(co.R @ co.R, co.R, 1, 1)
    step = co.stage(move, cost=lambda pair: pair[0] ** 2 + pair[1] ** 2, discount=0.5)
    run = co.iterates.value_iteration(step)
    pictures.plot_convergence(run, co.solve(step), iterations=2, states=[0, 1], ax=ax)
    assert ax.lines[0].get_ydata() == pytest.approx([2**0.5 - 1, 2**0.5 - 4 / 3])


def test_an_exact_result_is_marked_on_the_axis(ax):
    step = co.from_transitions([(0, 0, 0, 1, 1)], discount=Fraction(1, 2))
    pictures.plot_convergence(co.iterates.policy_iteration(step), ax=ax)
    assert (ax.lines[-1].get_marker(), *ax.lines[-1].get_xdata()) == ("v", 1)
    assert "bound" in printed(ax)


def test_functions_of_one_state(ax):
    for name in NAMES:
        pictures.plot_value(
            lambda x: x**2 if x else -np.inf, [3, 0, Fraction(1, 2)], name=name, ax=ax
        )
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), [[0, np.nan], [0.5, 0.25], [3, 9]])
    assert set(NAMES) < printed(ax)


def test_actions_that_are_no_numbers_go_by_name(ax):
    pictures.plot_policy(lambda x: NAMES[x // 2], range(6), ax=ax)
    assert ax.lines[0].get_ydata().tolist() == [0, 0, 1, 1, 2, 2]
    assert set(NAMES) < printed(ax)


def test_an_action_with_two_coordinates_is_two_curves(ax):
    pictures.plot_policy(lambda x: (x, -x), range(3), ax=ax)
    curves = {line.get_label(): line.get_ydata().tolist() for line in ax.lines}
    assert curves == {"action[0]": [0, 1, 2], "action[1]": [0, -1, -2]}


def test_named_actions_over_two_coordinates(ax):
    pictures.plot_policy(lambda at: NAMES[at[0]], range(3), range(3), ax=ax)
    assert set(NAMES) < printed(ax)


def test_a_function_of_two_coordinates(ax):
    pictures.plot_value(lambda at: at[0] + 10 * at[1], np.arange(4), np.arange(3), ax=ax)
    assert ax.collections[0].get_array().tolist()[2] == [20, 21, 22, 23]


def test_the_pendulum_s_trajectory(ax):
    run = trajectory(lambda state: 36 * state[2] + 8 * state[3], (0, 0, 0.2, 0), 5)
    pictures.plot_trajectory(run, dt=0.02, names=["y", "ẏ", "θ", "θ̇"], ax=ax)
    [angle] = (line for line in ax.lines if line.get_label() == "θ")
    assert angle.get_xdata() == pytest.approx([0, 0.02, 0.04, 0.06, 0.08, 0.1])
    assert angle.get_ydata().tolist() == [state[2] for state in run]


def test_the_robot_over_its_discount(ax):
    pictures.plot_parametric(co.solve_parametric(robot(discount=beta)), ax=ax)
    _, low, breakpoint = ax.lines
    assert breakpoint.get_xdata() == pytest.approx([5 / 9] * 2)
    b, value = low.get_xydata()[np.isfinite(low.get_ydata())].T
    assert value == pytest.approx(np.maximum(1, 2 * b / (1 + b / 5)) / (1 - b))
    assert ax.get_xlim() == (0, 1)
    assert ax.get_ylim()[1] < 50  # The pole at 1 does not set the scale.
    assert {"low: wait → recharge", "0.5556", "β"} < printed(ax)


def test_an_endless_range_is_cut_around_its_breakpoint(ax):
    solution = co.solve_parametric(robot(rescue=sympy.Symbol("r")))
    left, right = pictures.plot_parametric(solution, states=["low"], ax=ax).get_xlim()
    assert left < solution.breakpoints[0] < right
    assert pictures.plot_parametric(solution, over=(2, 5), ax=ax).get_xlim() == (2, 5)


def test_learning_curves_with_their_bands(ax):
    curve = Curve(np.array([10, 20, 30]), np.array([[1.0, 4.0, np.inf], [3.0, 4.0, 1.0]]))
    pictures.plot_learning(Comparison([0, 1], dict.fromkeys(NAMES, curve), {}, {}), ax=ax)
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), [[10, 2], [20, 4], [30, np.nan]])
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(14.706, abs=1e-3)
    assert {*NAMES, "reward of a step"} < printed(ax)


def test_a_real_comparison_shows_the_gap(ax):
    env = co.simulator(gridworld(2), start=(1, 1), max_steps=20)
    result = compare({"Q": QLearning(discount=0.9)}, env, steps=200, seeds=1, workers=1)
    assert pictures.plot_learning(result, ax=ax).get_ylabel() == "gap to the optimum"
    assert ax.lines[0].get_ydata().tolist() == result.gaps["Q"].mean.tolist()


def test_without_axes_a_plot_makes_a_figure():
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    figure = pictures.plot_value(abs, [1, 2, 3]).figure
    assert figure is pyplot.gcf()
    pyplot.close(figure)


@pytest.mark.parametrize(
    ("plot", "cause"),
    [
        (lambda ax: pictures.plot_grid(sum, ax=ax), "give states="),
        (lambda ax: pictures.plot_grid(co.solve(robot()), ax=ax), "not all cells .* not 'high'"),
        (lambda ax: pictures.plot_grid(abs, states=[1, 2], cell=lambda _: (0, 0)), "1 and 2 lie"),
        (lambda ax: pictures.plot_grid(lambda _: beta, states=[(0, 0)], ax=ax), "subs"),
        (lambda ax: pictures.plot_value(abs, (0, 1), ax=ax), "linspace"),
        (lambda ax: pictures.plot_value(co.solve(robot()), [1, 2, 3], ax=ax), r"\.value"),
        (lambda ax: pictures.plot_value(abs, [1, 2, 3], ax=ax.figure), "not a Figure"),
        (lambda ax: pictures.plot_policy(lambda x: x, [1, 2, 3], [1, 2, 3], ax=ax), "coordinates"),
        (lambda ax: pictures.plot_trajectory([(1, 2)], names=["x"], ax=ax), "2 coordinates"),
        (lambda ax: pictures.plot_convergence(co.solve(robot()), ax=ax), "iterates"),
        (lambda ax: pictures.plot_convergence(iter([]), ax=ax), "only once"),
        (lambda ax: pictures.plot_parametric(co.solve(robot()), ax=ax), "solve_parametric"),
        (lambda ax: pictures.plot_learning(Comparison([], {"Q": 0}, {}, {}), "gap"), "measured"),
    ],
)
def test_bad_input_names_the_cause(ax, plot, cause):
    with pytest.raises(PictureError, match=cause):
        plot(ax)
    assert not ax.has_data()


def test_a_wall_across_the_grid_keeps_its_column():
    states = [(column, row) for column in (0, 1, 3) for row in range(2)]
    [image] = pictures.plot_grid(lambda cell: cell[0], states=states).images
    assert image.get_array().filled(-1).tolist() == [[0, 1, -1, 3]] * 2


def test_a_distribution_brings_its_states():
    after = co.distribution_after(gridworld(2), lambda cell: "U", start=(1, 1), steps=1)
    assert pictures.plot_grid(after).images[0].get_array().tolist() == [[0, 1], [0, 0]]


def test_a_run_of_named_states():
    ax = pictures.plot_trajectory(["low", "high", "high", "low"])
    assert [tick.get_text() for tick in ax.get_yticklabels()] == ["low", "high"]
    assert ax.lines[-1].get_ydata().tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize(
    ("plot", "cause"),
    [
        (lambda: pictures.plot_value(len, ["a", "b", "c"]), "not all numbers"),
        (lambda: pictures.plot_grid([1], states=[(0, 0)]), "no function of the state"),
        (lambda: pictures.plot_grid(sum, {(0, 0): "U"}, states=[(0, 0)]), "no function"),
        (lambda: pictures.plot_iterations(gridworld(), lambda cell: "U", 0), "no function"),
    ],
)
def test_what_is_no_function_or_no_number_is_named(plot, cause):
    with pytest.raises(pictures.PictureError, match=cause):
        plot()


def best():
    return co.solve(gridworld(2))


@pytest.mark.parametrize(
    ("plot", "cause"),
    [
        (lambda ax: pictures.plot_grid(best(), states=4, ax=ax), "4 is no list of states"),
        (lambda ax: pictures.plot_grid(best(), cell=(0, 1), ax=ax), "cell, .* is no function"),
        (lambda ax: pictures.plot_grid(best(), cell=lambda s: (0, np.inf), ax=ax), "not finite"),
        (lambda ax: pictures.plot_grid(best(), moves=["U"], ax=ax), "moves must map"),
        (lambda ax: pictures.plot_grid(best(), moves={"U": 1}, ax=ax), "'U' must be a pair"),
        (lambda ax: pictures.plot_grid(best(), "U", ax=ax), "the policy, 'U', is no function"),
        (lambda ax: pictures.plot_grid(gridworld(2), ax=ax), "what solve or evaluate gives"),
        (lambda ax: pictures.plot_grid(co.solve_horizon([gridworld(2)]), ax=ax), "one period"),
        (lambda ax: pictures.plot_grid({(0, 0): 1}, ax=ax), r"plot \.get"),
        (lambda ax: pictures.plot_value(lambda x, y: x, XS, XS, ax=ax), "comes as one tuple"),
        (lambda ax: pictures.plot_value(sum, XS, [0, 1, np.nan], ax=ax), "nan is not finite"),
        (lambda ax: pictures.plot_value(lambda x: x and (1, 2), XS, ax=ax), "1 or 2 coordinates"),
        (lambda ax: pictures.plot_value(lambda x: 1j, XS, ax=ax), "1j is no real number$"),
        (lambda ax: pictures.plot_value(lambda x: 10**400, XS, ax=ax), "too large"),
        (lambda ax: pictures.plot_trajectory(XS, dt=beta, ax=ax), "dt: beta is no real number"),
        (lambda ax: pictures.plot_trajectory(XS, dt=0, ax=ax), "must be positive"),
        (lambda ax: pictures.plot_trajectory([(1, 2)], names="xy", ax=ax), "no list of names"),
        (lambda ax: pictures.plot_convergence([], best().value, ax=ax), "result of solve"),
    ],
)
def test_a_slip_is_named_before_anything_is_drawn(ax, plot, cause):
    with pytest.raises(PictureError, match=cause):
        plot(ax)
    assert not ax.has_data()


def test_a_stochastic_policy_shows_its_likeliest_action(ax):
    mostly_left = co.epsilon_greedy(gridworld(2), lambda cell: "L", 0.5)
    assert arrows(pictures.plot_grid(best(), mostly_left, ax=ax)) == ["LLLL"]


@pytest.mark.filterwarnings("error")
def test_an_svg_may_hold_letters_that_our_font_lacks():
    assert "漢字" in co.draw(co.Set.arrow(co.R, co.R, abs, "漢字")).svg
