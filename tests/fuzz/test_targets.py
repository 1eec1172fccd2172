"""Every fuzz target on its seeds and on seeded mutations of them, with no need for atheris."""

import contextlib
import random

import pytest

from fuzz.targets import TARGETS

MUTATIONS = 300
each_target = pytest.mark.parametrize("name", TARGETS)


def mutations(name, count):
    target, draw = TARGETS[name], random.Random(name)
    for _ in range(count):
        data = draw.choice(target.seeds())
        for _ in range(draw.choice([1, 1, 2, 4])):
            at, other = draw.randint(0, len(data)), draw.choice(target.seeds())
            piece = other[draw.randrange(len(other)) :][: draw.randint(1, 12)]
            new = draw.choice([b"", draw.randbytes(1), draw.choice(target.words), piece])
            data = data[:at] + new + data[at + draw.choice([0, 1, len(new)]) :]
        yield data


@contextlib.contextmanager
def naming(data):
    try:
        yield
    except Exception as error:
        error.add_note(f"The input was {data!r}")
        raise


@each_target
def test_seeds_are_accepted(name):
    """A seed that is refused would never reach the oracle."""
    target = TARGETS[name]
    for data in target.seeds():
        with naming(data):
            assert len(data) <= target.longest
            assert target.check(data)
            if target.second_opinion:
                target.second_opinion(data)


@each_target
def test_mutations_are_refused_or_agree_with_the_oracle(name):
    outcomes = set()
    for data in mutations(name, MUTATIONS):
        with naming(data):
            outcomes.add(TARGETS[name].check(data))
    assert outcomes == {True, False}
