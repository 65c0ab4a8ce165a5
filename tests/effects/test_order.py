import re
from itertools import product

import pytest

from catoptics.effects import Choice, Do, End, Observe, OrderError, Reward, in_order, run

OPS = {"c": Choice[int](), "d": Do(1), "r": Reward(1.0), "e": End(True), "o": Observe[float]()}


def play(word, strict=False):
    def program():
        for letter in word:
            yield from OPS[letter]
        return "finished"

    seen = []
    world = Choice.answer(seen.append)
    for kind in (Do, Reward, End, Observe):
        world |= kind.answer(seen.append)
    assert run(world(in_order(program(), strict=strict))) == "finished"
    return seen


def accepts(word, strict):
    try:
        return play(word, strict) == [OPS[letter] for letter in word]
    except OrderError:
        return False


@pytest.mark.parametrize("strict", [False, True])
def test_the_words_accepted_are_those_of_the_regular_expression(strict):
    for length in range(6):
        for word in map("".join, product(OPS, repeat=length)):
            ordered = re.fullmatch("(d|cdr|e)*", word.replace("o", "")) is not None
            stale = strict and re.search("o[^o]*d[^o]*r", word) is not None
            assert accepts(word, strict) == (ordered and not stale), word


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("ccdrdr", r"Choice\[int\]\(\) is out of order after 0 .* expected Do$"),
        ("cdrcr", r"Reward\(value=1.0\) is out of order after 1 .* expected Do$"),
        ("cdd", r"Do\(action=1\) .* expected Reward"),
        ("cde", r"End\(terminated=True\) .* expected Reward"),
        ("cdrr", r"Reward.* expected Choice, Do or End"),
        ("cd", r"the program's return .* expected Reward"),
    ],
)
def test_the_error_names_the_operation_that_broke_the_order(word, message):
    with pytest.raises(OrderError, match=message):
        play(word)


def test_only_strict_mode_refuses_an_observation_from_an_earlier_round():
    assert len(play("cdorcdr")) == 7
    with pytest.raises(OrderError, match="stale observation after 1"):
        play("cdorcdr", strict=True)
