"""What the rewritten source calls: which mutant is on, and which would have made a difference."""

on = None
touched = set()


def condition(never, always, value):
    touched.add(never if value else always)
    return False if on == never else True if on == always else value


def operand(number, decisive, value):
    if bool(value) == decisive:
        touched.add(number)
    return not decisive if on == number else value


def reached(number, value):
    touched.add(number)
    return value


def either(number, mutated, value):
    if mutated != value:
        touched.add(number)
    return mutated if on == number else value


def keeps(number):
    touched.add(number)
    return on != number


def adds(number, value):
    return not value or keeps(number)
