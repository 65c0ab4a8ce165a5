import gc
import inspect
import traceback
import tracemalloc
from dataclasses import dataclass
from typing import Any

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catoptics.effects import (
    Cell,
    Choice,
    Do,
    EffectError,
    Op,
    StateHandler,
    UnhandledEffectError,
    hide,
    run,
)


class Ask(Op[int]): ...


class Other(Op[int]): ...


@dataclass
class Tell(Op[None]):
    value: object


def performing(*ops):
    answers = []
    for op in ops:
        answers.append((yield from op))
    return answers


def always(kind, value):
    return kind.answer(lambda op: value)


def recorder(log):
    return Tell.answer(lambda op: log.append(op.value))


def test_the_innermost_handler_answers_and_the_rest_pass_outwards():
    inner, outer = always(Ask, 1), always(Ask, 2) | always(Other, 3)
    assert run(outer(inner(performing(Ask(), Other(), Ask())))) == [1, 3, 1]


def test_a_clause_performs_outside_its_own_handler():
    def doubled(op):
        return 2 * (yield from Ask()) + (yield from Other())

    inner = Ask.clause(doubled) | always(Other, 1000)
    outer = always(Ask, 10) | always(Other, 1)
    assert run(outer(inner(performing(Ask(), Other())))) == [21, 1000]


def test_the_short_forms_mean_what_the_general_form_does():
    def then_negate(op):
        return -(yield from Other())

    def instead(op):
        return (yield from Other())

    def results(*handlers):
        return [run(always(Other, 7)(handler(performing(Ask())))) for handler in handlers]

    assert results(Ask.clause(then_negate), Ask.after(Other(), lambda op, n: -n)) == [[-7], [-7]]
    assert results(Ask.clause(instead), Ask.translate(lambda op: Other())) == [[7], [7]]


def test_a_handled_program_is_an_ordinary_generator():
    program = always(Ask, 1)(performing(Ask(), Tell("x"), Ask()))
    assert next(program) == Tell("x")
    with pytest.raises(StopIteration) as stop:
        program.send("by hand")
    assert stop.value.value == [1, "by hand", 1]


def test_a_handler_covers_only_the_program_it_wraps():
    def program():
        inside = yield from always(Ask, 1)(performing(Ask()))
        return inside, (yield from Ask())

    assert run(always(Ask, 2)(program())) == ([1], 2)


def test_the_clause_for_the_nearest_base_answers():
    class Polite(Ask): ...

    class VeryPolite(Polite): ...

    program = performing(Ask(), Polite(), VeryPolite())
    assert run((always(Ask, 1) | always(Polite, 2))(program)) == [1, 2, 2]


def test_a_clause_leaves_other_type_arguments_to_outer_handlers():
    class Arm(Choice[int]): ...

    program = performing(Choice[int](), Choice[str](), Arm())
    assert run(always(Choice[int], 1)(always(Choice[str], "a")(program))) == [1, "a", 1]
    with pytest.raises(UnhandledEffectError, match=r"Choice\[int\]"):
        run(always(Choice[str], "a")(performing(Choice[int]())))


def test_a_generic_clause_refuses_to_answer_at_two_types():
    with pytest.raises(EffectError, match=r"both Choice\[int\] and Choice\[str\]"):
        run(always(Choice, 1)(performing(Choice[int](), Choice[str]())))


def test_a_clause_for_any_type_answers_at_all_of_them():
    program = performing(Choice[int](), Choice[str](), Tell(1))
    assert run(always(Op[Any], 0)(program)) == [0, 0, 0]


def test_an_operation_that_fits_two_clauses_is_refused():
    handler = always(Do[int], "number") | always(Do[str], "word")
    assert run(handler(performing(Do[str]("a"), Do[int](1)))) == ["word", "number"]
    with pytest.raises(EffectError, match=r"Do\[int\] and Do\[str\]"):
        run(handler(performing(Do(1))))


def frames(error):
    return [frame.name for frame in traceback.extract_tb(error.__traceback__)]


def test_an_unhandled_effect_names_the_operation_and_shows_where():
    with pytest.raises(UnhandledEffectError, match=r"Tell\(value=3\)") as caught:
        run(always(Ask, 1)(performing(Ask(), Tell(3))))
    assert "performing" in frames(caught.value)


def test_misused_programs_are_named():
    def forgets_from():
        yield performing(Ask())

    spent = performing()
    run(spent)
    for program, cause in [
        (performing, "call the function"),
        (None, "is a generator"),
        (spent, "already been run"),
        (forgets_from(), "yield from"),
    ]:
        with pytest.raises(EffectError, match=cause):
            run(always(Ask, 1)(program))
    with pytest.raises(EffectError, match="given to `clause`"):
        Ask.answer(performing)


def guarded(op):
    try:
        yield from op
    finally:
        yield from Tell("cleaned up")


@pytest.mark.parametrize("kind", [ValueError, KeyError, KeyboardInterrupt])
@pytest.mark.parametrize("form", ["answer", "after", "translate", "clause"])
def test_an_exception_in_a_clause_reaches_the_caller_through_finally_blocks(kind, form):
    error, log = kind("broken"), []

    def fail(*_):
        raise error

    def fail_later(op):
        yield from Other()
        fail()

    failing = {
        "answer": Ask.answer(fail),
        "after": Ask.after(Other(), fail),
        "translate": Ask.translate(fail),
        "clause": Ask.clause(fail_later),
    }[form]
    with pytest.raises(kind) as caught:
        run(always(Other, 0)(failing(recorder(log)(guarded(Ask())))))
    assert caught.value is error
    assert {"guarded", "fail"} <= set(frames(error))
    assert log == ["cleaned up"]


def test_an_exception_in_a_program_reaches_the_caller():
    def program():
        return 1 / (yield from Ask())

    log = []
    with pytest.raises(ZeroDivisionError) as caught:
        run(recorder(log)(always(Ask, 0)(guarded(program()))))
    assert frames(caught.value)[-1] == "program"
    assert log == ["cleaned up"]


def test_finally_runs_in_a_clause_that_waits_on_a_failure():
    log = []
    with pytest.raises(UnhandledEffectError):
        run(recorder(log)(Ask.clause(lambda op: guarded(Other()))(guarded(Ask()))))
    assert log == ["cleaned up"] * 2


def test_a_program_may_catch_a_failure_and_go_on():
    def program():
        try:
            yield from Other()
        except ZeroDivisionError:
            return (yield from performing(Ask(), Ask()))

    assert run((always(Ask, 5) | Other.answer(lambda op: 1 // 0))(program())) == [5, 5]


def test_an_exhausted_iterator_in_a_clause_is_not_taken_for_a_result():
    with pytest.raises(RuntimeError) as caught:
        run(Ask.answer(lambda op: next(iter(())))(performing(Ask())))
    assert isinstance(caught.value.__cause__, StopIteration)


def test_closing_a_handled_program_closes_the_one_inside():
    log = []
    program = recorder(log)(guarded(Ask()))
    next(program)
    program.close()
    assert log == ["cleaned up"]


def summing(cell):
    def tell(op):
        cell.value += op.value

    return Tell.answer(tell) | Ask.answer(lambda op: cell.value)


SUM = StateHandler(lambda: 0, summing)


@given(st.integers(), st.lists(st.integers()), st.lists(st.integers()))
def test_a_state_handler_sends_sequencing_to_the_state_monads_bind(start, first, second):
    def part(values):
        return performing(*map(Tell, values), Ask())

    def both():
        return (yield from part(first)), (yield from part(second))

    middle, x = run(SUM(part(first))(start))
    final, y = run(SUM(part(second))(middle))
    assert run(SUM(both())(start)) == (final, (x, y))
    assert final == start + sum(first) + sum(second)


def test_hidden_memory_starts_afresh_and_kept_memory_does_not():
    hidden, kept = hide(SUM), SUM.keeping(Cell(0))
    assert [run(hidden(performing(Tell(2), Ask())))[1] for _ in range(2)] == [2, 2]
    assert [run(kept(performing(Tell(2), Ask())))[1] for _ in range(2)] == [2, 4]


def test_stack_and_memory_do_not_grow_with_the_number_of_operations():
    def relay(op):
        return (yield from Ask())

    def program(count):
        for _ in range(count):
            yield from Other()
        return len(inspect.stack(0))

    def measure(count):
        gc.collect()
        tracemalloc.start()
        depth = run(hide(SUM)(Other.clause(relay)(program(count))))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return depth, peak

    measure(1)
    (shallow, small), (deep, large) = measure(10), measure(20_000)
    assert deep == shallow
    assert large < small + 20_000  # Less than a byte for each operation.
