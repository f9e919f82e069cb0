"""A suite's remote calls, between two connections joined by pipes. There is no sandbox, host or test runner here.

This process is the teacher side, with the real access guard. A forked child is the student side, and runs the source
that a test gives it.
"""

import collections
import copy
import gc
import inspect
import multiprocessing
import sys
import textwrap
from fractions import Fraction
from types import ModuleType

import pytest
from _sealmark.rpc import names, operations
from _sealmark.rpc.connection import Connection
from _sealmark.rpc.messages import (
    CLASS,
    KNOWN,
    NAMED,
    OBJECT,
    RAISE,
    RETURN,
    Change,
    ClassDescription,
    Header,
    Message,
    Node,
    split_header,
)
from _sealmark.rpc.object_table import STUDENT_NUMBERS, TEACHER_NUMBERS
from _sealmark.rpc.proxies import is_proxy
from _sealmark.suite.teacher_side.access_guard import AccessGuard
from _sealmark.wire.layout import REMOTE, Unserialisable

MAX_BYTES = 1 << 20
WAIT_SECONDS = 60


class Aborted(BaseException):
    """A connection gave up. Its arguments are the error, and whether that came while sending."""


class PipeEnd(Connection):
    """Names and accepts only what a student may name, as the teacher side does."""

    def __init__(self, parity, incoming=None, outgoing=None):
        super().__init__(parity, {}, MAX_BYTES)
        self.incoming = incoming
        self.outgoing = outgoing
        self.handlers = dict(operations.HANDLERS)
        self.messages_sent = 0

    def exchange(self, data):
        self.messages_sent += 1
        self.outgoing.send_bytes(data)
        assert self.incoming.poll(WAIT_SECONDS), "the other side did not answer"
        return self.incoming.recv_bytes()

    def abort(self, error, sending):
        raise Aborted(error, sending)

    def name_for(self, value):
        name = None if is_proxy(value) else names.own_name(value)
        return name if name and names.look_up_harmless(name, {}) is value else None

    def resolve(self, name):
        found = names.look_up_harmless(name, {})
        if found is None:
            raise LookupError(str(name))
        return found


class TeacherEnd(PipeEnd):
    def __init__(self, incoming=None, outgoing=None):
        super().__init__(TEACHER_NUMBERS, incoming, outgoing)
        self.guard = AccessGuard(self, "/bundle", "/unit")
        self.handlers = self.guard.handlers

    def perform(self, request):
        return self.guard.perform(request)

    def load(self, source):
        """A proxy for a module that the student side has made from this source."""
        return self.request("import", textwrap.dedent(source))


def make_module(source):
    module = ModuleType("lab")
    exec(source, vars(module))
    return module


def serve_as_student(incoming, outgoing):
    student = PipeEnd(STUDENT_NUMBERS, incoming, outgoing)
    student.handlers["import"] = make_module
    data = incoming.recv_bytes()
    while True:
        data = student.exchange(student.pack(student.answer(student.unpack(data))))


@pytest.fixture
def teacher(monkeypatch):
    # The guard's hook on `open` could never be removed from this process. tests/test_suite_tricks.py covers it.
    monkeypatch.setattr(sys, "addaudithook", lambda hook: None)
    context = multiprocessing.get_context("fork")
    from_teacher, to_student = context.Pipe(duplex=False)
    from_student, to_teacher = context.Pipe(duplex=False)
    student = context.Process(target=serve_as_student, args=(from_teacher, to_teacher))
    student.start()
    from_teacher.close()
    to_teacher.close()
    yield TeacherEnd(from_student, to_student)
    student.kill()
    student.join()
    from_student.close()
    to_student.close()


# Plain data.


def test_plain_data_arrives_as_itself(teacher):
    lab = teacher.load("def read(text): return eval(text, {'Fraction': __import__('fractions').Fraction})")
    for value in [None, True, 2**80, -0.0, "é", b"\0", (1, [2]), {"a": {1}}, range(3), Fraction(1, 3)]:
        received = lab.read(repr(value))
        assert type(received) is type(value)
        assert repr(received) == repr(value)


def test_positional_and_keyword_arguments_keep_their_places(teacher):
    lab = teacher.load("def show(*args, **kwargs): return repr((args, kwargs))")
    assert lab.show(1, 2, b=3, a=4) == "((1, 2), {'b': 3, 'a': 4})"
    assert lab.show(a=1) == "((), {'a': 1})"


@pytest.mark.parametrize(
    ("value", "statement", "after"),
    [
        ([3, 1, 2], "value.sort()", [1, 2, 3]),
        ([1], "value[0] = 1.0", [1.0]),
        ({"a": 1}, "value['b'] = value.pop('a')", {"b": 1}),
        ({1}, "value.add(2)", {1, 2}),
        (bytearray(b"a"), "value += b'b'", bytearray(b"ab")),
        (collections.deque([1, 2]), "value.rotate()", collections.deque([2, 1])),
        (([1], {"a": []}), "value[1]['a'].append(2)", ([1], {"a": [2]})),
    ],
)
def test_a_change_to_an_argument_comes_back(teacher, value, statement, after):
    value = copy.deepcopy(value)
    teacher.load(f"def change(value): {statement}").change(value)
    assert repr(value) == repr(after)


def test_a_list_is_one_object_on_both_sides(teacher):
    lab = teacher.load("""
        def keep(items):
            global kept
            kept = items
            return items
        def total(): return sum(kept)
        def same(a, b): return a is b
    """)
    items = [1]
    assert lab.keep(items) is items
    items.append(2)
    assert lab.total() == 3
    assert lab.same(items, items)
    assert not lab.same(items, list(items))


def test_a_change_to_a_large_list_comes_back_after_many_quiet_calls(teacher):
    lab = teacher.load("""
        def keep(items):
            global kept
            kept = items
        def change(): kept[700] = -1
    """)
    items = list(range(1000))
    for _ in range(12):
        lab.keep(items)
    lab.change()
    assert items[700] == -1


def test_a_value_that_is_too_large_is_not_sent(teacher):
    length = teacher.load("def length(text): return len(text)").length
    assert length("x" * (MAX_BYTES // 2)) == MAX_BYTES // 2
    with pytest.raises(Aborted) as aborted:
        length("x" * (MAX_BYTES + 1))
    error, sending = aborted.value.args
    assert isinstance(error, Unserialisable)
    assert sending


# Proxies.

SHAPES = """
    class Shape:
        sides = 0
    class Square(Shape):
        sides = 4
        def __init__(self, size): self.size = size
        def area(self, scale=1): return self.size**2 * scale
        def __add__(self, other): return Square(self.size + other.size)
        def __eq__(self, other): return self.size == other.size
        def __hash__(self): return self.size
    def same(value): return value
"""


def test_a_proxy_reads_writes_and_deletes_its_objects_attributes(teacher):
    square = teacher.load(SHAPES).Square(2)
    assert is_proxy(square)
    square.size = 3
    assert square.area() == 9
    del square.size
    assert not hasattr(square, "size")


def test_an_object_has_one_proxy(teacher):
    lab = teacher.load(SHAPES)
    square = lab.Square(2)
    assert lab.same(square) is square
    assert type(square) is lab.Square


def test_a_proxy_class_has_the_originals_ancestors_and_special_methods(teacher):
    lab = teacher.load(SHAPES)
    square = lab.Square(1) + lab.Square(2)
    assert square.size == 3
    assert isinstance(square, lab.Shape)
    assert not isinstance(lab.Shape(), lab.Square)
    assert callable(square.area)
    assert not callable(square)
    with pytest.raises(TypeError):
        len(square)


def test_proxies_can_be_keys(teacher):
    lab = teacher.load(SHAPES + "    def by_square(): return {Square(1): 'one', Square(2): 'two'}")
    assert lab.by_square()[lab.Square(2)] == "two"


def test_a_signature_and_a_copy_are_the_originals(teacher):
    square = teacher.load(SHAPES).Square(2)
    assert str(inspect.signature(square.area)) == "(scale=1)"
    duplicate = copy.copy(square)
    duplicate.size = 5
    assert square.size == 2


def test_a_subclass_of_a_built_in_holds_its_value_here(teacher):
    lab = teacher.load("""
        class Stack(list):
            def push(self, item): self.append(item)
    """)
    stack = lab.Stack()
    stack.push(1)
    sent = teacher.messages_sent
    assert list.copy(stack) == [1]
    assert len(stack) == 1
    assert teacher.messages_sent == sent


def test_a_generator_runs_only_as_far_as_it_is_asked(teacher):
    lab = teacher.load("""
        def count():
            global reached
            for reached in range(3):
                yield reached
    """)
    numbers = lab.count()
    assert next(numbers) == 0
    assert lab.reached == 0
    assert list(numbers) == [1, 2]


def test_an_object_lives_exactly_as_long_as_its_proxy(teacher):
    lab = teacher.load("""
        import weakref
        alive = weakref.WeakSet()
        class Thing:
            def __init__(self): alive.add(self)
        def count(): return len(alive)
    """)
    thing = lab.Thing()
    assert lab.count() == 1
    del thing
    assert lab.count() == 0


def test_copies_that_nobody_uses_are_forgotten(teacher):
    double = teacher.load("def double(items): return items * 2").double
    for number in range(200):
        assert double([number]) == [number, number]
    gc.collect()
    assert len(teacher.table.copies.objects) < 10


# Exceptions.


def test_a_built_in_exception_arrives_with_its_arguments_and_its_cause(teacher):
    lab = teacher.load("def fail(): raise KeyError('k', 2) from ValueError('why')")
    with pytest.raises(KeyError) as raised:
        lab.fail()
    assert type(raised.value) is KeyError
    assert raised.value.args == ("k", 2)
    assert repr(raised.value.__cause__) == "ValueError('why')"
    assert teacher.table.came_from_other_side(raised.value)


def test_a_students_exception_is_caught_by_its_class_and_by_its_base(teacher):
    lab = teacher.load("""
        class Overdrawn(ValueError):
            def __init__(self, by): self.by = by
        def fail(): raise Overdrawn(5)
    """)
    for caught in (lab.Overdrawn, ValueError):
        with pytest.raises(caught) as raised:
            lab.fail()
        assert raised.value.by == 5


def test_a_tests_own_exception_comes_back_through_the_students_code_as_itself(teacher):
    error = ValueError("mine")

    def fail():
        raise error

    with pytest.raises(ValueError) as raised:
        teacher.load("def apply(function): function()").apply(fail)
    assert raised.value is error
    assert not teacher.table.came_from_other_side(error)


# Calls in the other direction.


def test_calls_nest_in_both_directions(teacher):
    lab = teacher.load("def factorial(n, other): return n * other(n - 1) if n else 1")

    def factorial(n):
        return n * lab.factorial(n - 1, factorial) if n else 1

    assert factorial(10) == 3_628_800


def test_endless_nesting_is_a_recursion_error_and_the_connection_goes_on(teacher):
    lab = teacher.load("def apply(function): return function()")
    limit = sys.getrecursionlimit()

    def again():
        return lab.apply(again)

    with pytest.raises(RecursionError):
        again()
    assert sys.getrecursionlimit() == limit
    assert lab.apply(lambda: 7) == 7


def test_a_callback_sees_the_changes_made_so_far(teacher):
    lab = teacher.load("""
        def fill(items, report):
            for number in range(2):
                items.append(number)
                report()
    """)
    items = []
    seen = []
    lab.fill(items, lambda: seen.append(list(items)))
    assert seen == [[0], [0, 1]]


class Account:
    def __init__(self):
        self.balance = 5
        self._answer = 42

    def deposit(self, amount):
        self.balance += amount

    def history(self):
        yield self.balance


@pytest.mark.parametrize(
    ("allowed", "refused"),
    [
        ("account.balance", "account._answer"),
        ("account.deposit.__name__", "account.deposit.__globals__"),
        ("account.deposit(1)", "account.deposit.__func__"),
        ("next(account.history())", "account.history().gi_frame"),
        ("setattr(account, 'balance', 0)", "setattr(account, 'deposit', 0)"),
        ("setattr(account, '_visited', True)", "setattr(account, '_answer', 0)"),
        ("type(account)()", "setattr(type(account), 'balance', 0)"),
        ("__import__('copy').copy(account)", "__import__('pickle').dumps(account)"),
    ],
)
def test_the_guard_opens_an_objects_public_side_only(teacher, allowed, refused):
    attempt = teacher.load("def attempt(expression, account): eval(expression)").attempt
    account = Account()
    attempt(allowed, account)
    with pytest.raises((AttributeError, TypeError), match="is not open to the code under test"):
        attempt(refused, account)
    assert account._answer == 42


def test_the_guard_hides_private_attributes_and_defaults_from_inspection(teacher):
    lab = teacher.load("""
        import inspect
        def look(account, function): return vars(account), str(inspect.signature(function))
    """)
    assert lab.look(Account(), lambda amount=42: amount) == ({"balance": 5}, "(amount=Ellipsis)")


# Messages that no honest student side writes. Each is read by a teacher side that has no pipe.


def written(verb, *arguments, changes=()):
    student = PipeEnd(STUDENT_NUMBERS)
    student.collect_changes = lambda: list(changes)
    return student.pack(Message(verb, list(arguments)))


def remote(*items):
    return Node(REMOTE, items)


def described_class(number=1, special_methods="__len__", bases=(object,)):
    description = ClassDescription("lab", "Thing", "Thing", special_methods, "", None, None, bases)
    return remote(CLASS, number, *description.to_items())


def assert_refused(data, reason):
    with pytest.raises(Aborted) as aborted:
        TeacherEnd().unpack(data)
    error, sending = aborted.value.args
    assert reason in str(error)
    assert not sending


@pytest.mark.parametrize(
    ("honest", "forged", "reason"),
    [
        (remote(NAMED, "builtins:len"), remote(NAMED, "builtins:eval"), "builtins.eval"),
        (remote(NAMED, "math:sqrt"), remote(NAMED, "math:__loader__"), "math.__loader__"),
        (remote(NAMED, "fractions:Fraction"), remote(NAMED, "fractions:sys"), "fractions.sys"),
        (described_class(), described_class(number=2), "a number is taken"),
        (described_class(), described_class(special_methods="__del__"), "unknown special method"),
        (described_class(), described_class(bases=()), "does not extend object"),
        (remote(OBJECT, 3, described_class()), remote(OBJECT, 3, list), "not one of its sender's"),
    ],
)
def test_a_forged_reference_is_refused(honest, forged, reason):
    assert TeacherEnd().unpack(written(RETURN, honest)).verb == RETURN
    assert_refused(written(RETURN, forged), reason)


def test_a_number_stands_only_for_what_was_sent_and_is_not_yet_released():
    teacher = TeacherEnd()
    account = Account()
    number = teacher.table.export(account)
    data = written(RETURN, remote(KNOWN, number))
    assert teacher.unpack(data).arguments[0] is account
    teacher.table.release([number])
    with pytest.raises(Aborted, match="a number stands for nothing"):
        teacher.unpack(data)


def test_a_message_of_the_wrong_shape_is_refused():
    assert TeacherEnd().unpack(written(RAISE, ValueError())).verb == RAISE
    assert_refused(written(RAISE, "text"), "is no exception")
    assert_refused(written(RETURN, 1, 2), "more than one value")
    assert_refused(written("evaluate", "1", {}), "no known verb")
    assert_refused(written(RETURN, 1, changes=[Change()]), "no known kind")


def test_the_guard_acts_on_no_value_that_the_student_made_up():
    data = written("get", "{0.__class__}", "format")
    unguarded = PipeEnd(TEACHER_NUMBERS)
    assert unguarded.answer(unguarded.unpack(data)).verb == RETURN
    guarded = TeacherEnd()
    assert guarded.answer(guarded.unpack(data)).verb == RAISE


def test_every_message_that_is_cut_short_is_refused():
    data = written(RETURN, [{"a": (1, 2.5)}, remote(OBJECT, 3, described_class()), ValueError("x")])
    assert TeacherEnd().unpack(data).arguments[0][0] == {"a": (1, 2.5)}
    for length in range(len(data)):
        assert_refused(data[:length], "")


def test_a_header_is_read_back_as_it_was_written():
    header, body = split_header(Header([1, 2], [], [3, -(2**63)]).to_bytes() + b"body")
    assert header.new_copies == (1, 2)
    assert header.released == ()
    assert header.key_hashes == (3, -(2**63))
    assert body == b"body"
