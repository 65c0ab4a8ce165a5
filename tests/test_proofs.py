"""The theorems hold, and their proofs can fail."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
import sympy as sp

import catoptics as co
import proofs
from catoptics.optics import costates, lenses, slides
from catoptics.optics.construction import Optics, representative
from catoptics.semantics.quadratic import greedy, optimum
from catoptics.verify import equations
from catoptics.verify.continuous import ContinuousQuestion
from catoptics.verify.finite import FiniteQuestion
from proofs.__main__ import check, main
from proofs._generic import beta, x

OFF = sp.Rational(1001, 1000)


def theorem(name):
    return import_module(f"proofs.{name}")


def test_the_command_prints_one_expected_verdict_for_each_theorem():
    root = Path(proofs.__file__).parent.parent
    run = subprocess.run(
        [sys.executable, "-m", "proofs"], cwd=root, capture_output=True, encoding="utf-8"
    )
    assert run.returncode == 0, run.stdout + run.stderr
    lines = [line.split() for line in run.stdout.splitlines() if "  near miss" not in line]
    assert {name: status for status, name, *_ in lines} == {
        n: proofs.expected(n) for n in proofs.NAMES
    }
    assert len(lines) == len(proofs.NAMES)
    near_misses = [line.split()[0] for line in run.stdout.splitlines() if "  near miss" in line]
    assert near_misses == ["refuted" for status, *_ in lines if status == "proved"]
    assert sum(status == "proved" for status, *_ in lines) >= 20


@pytest.mark.parametrize("status", ["refuted", "undecided"])
def test_an_unexpected_verdict_fails_the_command(status, monkeypatch, capsys):
    monkeypatch.setattr(theorem("k_identity"), "verdict", lambda: co.Verdict(status, "so it is"))
    assert main(["k_identity"]) == 1
    assert capsys.readouterr().out.startswith(status)


def test_a_near_miss_that_is_proved_fails_the_command(monkeypatch):
    monkeypatch.setattr(theorem("k_identity"), "near_miss", theorem("k_identity").verdict)
    assert main(["k_identity"]) == 1


def always_equal(monkeypatch):
    right = co.Arrow.__eq__
    monkeypatch.setattr(
        co.Arrow, "__eq__", lambda f, g: isinstance(f.category, Optics) or right(f, g)
    )


def no_tensor(monkeypatch):
    def tensor(f, g, right=co.Arrow.__matmul__):
        if isinstance(f.category, Optics):
            raise NotImplementedError
        return right(f, g)

    monkeypatch.setattr(co.Arrow, "__matmul__", tensor)


def no_optimality(monkeypatch):
    for question in FiniteQuestion, ContinuousQuestion:
        monkeypatch.setattr(question, "optimality", lambda self: iter(()))


def doubled_riccati(monkeypatch):
    right = optimum.inhomogeneous
    monkeypatch.setattr(optimum, "inhomogeneous", lambda matrix, *rest: right(2 * matrix, *rest))


def negated_minimiser(monkeypatch):
    right = greedy.divided
    monkeypatch.setattr(greedy, "divided", lambda curvature, pull: -right(curvature, pull))


@pytest.mark.parametrize(
    ("mutate", "name"),
    [
        (always_equal, "optic_equality"),
        (no_tensor, "optic_tensor"),
        (no_optimality, "gridworld"),
        (no_optimality, "riccati"),
        (doubled_riccati, "riccati_solver"),
        (negated_minimiser, "riccati_greedy"),
    ],
)
def test_a_broken_library_fails_the_command(mutate, name, monkeypatch):
    theorem(name)
    mutate(monkeypatch)
    assert not check(name)


def test_an_unknown_name_is_refused():
    with pytest.raises(SystemExit, match="2"):
        main(["fermat"])


def scaled(form):
    if isinstance(form, sp.Basic | sp.MatrixBase):
        return form * OFF
    return lambda *arguments: form(*arguments) * OFF


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("bellman_deterministic", "update"),
        ("bellman_stochastic", "update"),
        ("bellman_state_action", "update"),
        ("discounted_sum", "total"),
        ("gridworld", "value"),
        ("gridworld_windy", "top_row"),
        ("robot", "D"),
        ("pendulum_linearisation", "A"),
        ("pendulum_linearisation", "B"),
        ("pendulum_fixpoint", "LYAPUNOV"),
        ("riccati", "P"),
        ("riccati", "GAIN"),
        ("riccati_noise", "NOISE"),
        *(
            (name, form)
            for name in ("savings_log", "savings_crra", "brock_mirman", "brock_mirman_shock")
            for form in ("POLICY", "VALUE")
        ),
        *(("savings_gauss", form) for form in ("SLOPE", "LEVEL", "VARIANCE")),
    ],
)
def test_a_closed_form_that_is_slightly_off_is_refuted(name, form, monkeypatch):
    for other in proofs.NAMES:
        theorem(other)  # They import forms from their neighbours, and must have the true ones.
    monkeypatch.setattr(theorem(name), form, scaled(getattr(theorem(name), form)))
    assert theorem(name).verdict().refuted


def test_a_slightly_different_policy_is_refuted_in_the_wind(monkeypatch):
    moves = [list(row) for row in theorem("gridworld_windy").MOVES]
    moves[1][3] = "L"
    monkeypatch.setattr(theorem("gridworld_windy"), "MOVES", moves)
    assert theorem("gridworld_windy").verdict().refuted


def undiscounted(pull, optic, value):
    discounts = {s: 1 for s in optic.symbols if s == beta or s.name[1:2] == "b"}
    return pull(optic.subs(discounts), value)


def doubled(pull, optic, value):
    if getattr(value, "category", None) == co.Gauss:
        return pull(optic, blurred(value))
    return pull(optic, lambda y: 2 * value(y))


def negated(pull, optic, value):
    return pull(optic, lambda y: -value(y))


def stretched(pull, optic, value):
    return pull(optic, lambda y: 2 * value(y) / beta)


def peeking(pull, optic, value):
    """It depends on the representative, and not only on the optic."""
    extra = len(str(representative(optic).backward))
    return pull(optic, lambda y: value(y) + extra)


@pytest.mark.parametrize(
    ("name", "wrong"),
    [
        ("bellman_deterministic", undiscounted),
        ("bellman_stochastic", undiscounted),
        ("bellman_state_action", undiscounted),
        ("discounted_sum", undiscounted),
        ("k_representable", undiscounted),
        ("k_contraction", undiscounted),
        ("gridworld", undiscounted),
        ("riccati", undiscounted),
        ("k_identity", doubled),
        ("k_composition", doubled),
        ("k_sliding", peeking),
        ("k_monotone", negated),
        ("policy_improvement", stretched),
        ("lens_concrete", doubled),
    ],
)
def test_a_wrong_k_breaks_the_proofs_about_k(name, wrong, monkeypatch):
    right = costates.Pullback.__call__

    def pull(optic, value):
        return right(costates.Pullback(optic), value)

    monkeypatch.setattr(
        costates.Pullback, "__call__", lambda k, value: wrong(pull, k._optic, value)
    )
    assert theorem(name).verdict().refuted


def blurred(arrow):
    """The arrow, then a map of its codomain that is not the identity."""
    cod, category = arrow.cod, arrow.category
    if category == co.Mark:
        return arrow >> co.Mark.kernel(cod, cod, lambda y: {cod.label(0): 1})
    if category == co.Conv:
        return arrow >> co.Conv.from_matrix(cod, cod, [[1, 0], [0, 2]])
    return arrow >> category.arrow(cod, cod, lambda y: y[::-1] if cod.dimension > 1 else 2 * y)


@pytest.mark.parametrize("name", [name for name in proofs.NAMES if name.startswith("costate")])
def test_a_wrong_inverse_breaks_the_costate_isomorphism(name, monkeypatch):
    monkeypatch.setattr(equations, "function_of", lambda c: blurred(costates.function_of(c)))
    assert theorem(name).verdict().refuted


def test_wrong_lenses_and_slides_break_their_proofs(monkeypatch):
    def wrong_lens(optic):
        get, put = lenses.to_lens(optic)
        return lenses.Lens(blurred(get), put)

    def wrong_slide(optic):
        right = slides.certificate(optic)
        return slides.Slide(right.optics, right.forward, blurred(right.along), right.backward)

    for name, construction, wrong in (
        ("lens_concrete", "to_lens", wrong_lens),
        ("normal_form", "certificate", wrong_slide),
    ):
        monkeypatch.setattr(theorem(name), construction, wrong)
        assert theorem(name).verdict().refuted, name


@pytest.mark.parametrize("category", [co.Set, co.Conv, co.Mark], ids=str)
def test_a_wrong_linear_lens_in_any_one_category_breaks_its_proof(category, monkeypatch):
    def wrong_optic(linear, optics):
        triple = representative(right := lenses.from_linear_lens(linear, optics))
        is_wrong = optics.forward.category == category
        return co.optic(triple.forward, blurred(triple.backward)) if is_wrong else right

    monkeypatch.setattr(theorem("lens_linear"), "from_linear_lens", wrong_optic)
    assert theorem("lens_linear").verdict().refuted


def test_the_fixpoint_of_erratum_19_is_refuted_only_as_a_value():
    verdict = theorem("erratum_19_fixpoint_is_value").verdict()
    assert verdict.reason.startswith("it is a fixpoint")
    assert set(verdict.witness) == {x}
