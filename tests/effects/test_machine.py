"""Handlers that share one loop, against the same handlers kept apart."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catoptics.effects import EffectError, Op, UnhandledEffectError, run


class Red(Op[object]): ...


class Green(Op[object]): ...


class Blue(Op[object]): ...


kinds = st.sampled_from([Red, Green, Blue])
forms = st.sampled_from(["answer", "after", "translate", "clause", "fail"])


def handler_of(level, kind, form, other, log):
    def note(result):
        log.append(level)
        return result

    def body(op):
        try:
            return note((level, (yield from other()), (yield from op)))
        finally:
            log.append(-level)

    return {
        "answer": kind.answer(lambda op: note(level)),
        "after": kind.after(other(), lambda op, answer: note((level, answer))),
        "translate": kind.translate(lambda op: note(other())),
        "clause": kind.clause(body),
        "fail": kind.answer(lambda op: {}[level]),
    }[form]


def asking(requests):
    answers = []
    for kind in requests:
        try:
            answers.append((yield from kind()))
        except (KeyError, UnhandledEffectError) as error:
            answers.append(repr(error))
    return answers


def apart(program):
    return (yield from program)


@given(st.lists(st.tuples(kinds, forms, kinds), max_size=8), st.lists(kinds, min_size=3))
def test_sharing_the_loop_changes_no_answer_and_no_order(stack, requests):
    def outcome(between):
        program, log = asking(requests), []
        for level, clause in enumerate(stack, 1):
            program = between(handler_of(level, *clause, log)(program))
        return run(program), log

    assert outcome(lambda program: program) == outcome(apart)


def test_a_handled_program_that_joined_a_stack_cannot_run_again():
    handled = Red.answer(lambda op: 1)(asking([Red]))
    assert run(handled) == [1]
    with pytest.raises(EffectError, match="already been run"):
        run(handled)
