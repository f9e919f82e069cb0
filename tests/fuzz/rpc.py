"""Fuzzes the teacher side of a suite's remote calls: `python tests/fuzz/rpc.py [SECONDS] [SEED]`.

An honest student side's messages are recorded once. Each round then replays the test with one of them mutated. Whatever
arrives, the teacher side must end the round quickly, run no code of the sender's choosing, keep the test's secret, and
never lay the failure to the teacher.
"""

import multiprocessing
import random
import sys
import time
from pathlib import Path
from types import ModuleType, SimpleNamespace

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "harness/python"))

from _sealmark.rpc import names, operations
from _sealmark.rpc.connection import Connection
from _sealmark.rpc.object_table import STUDENT_NUMBERS
from _sealmark.suite.teacher_side.connection import TeacherConnection
from _sealmark.suite.teacher_side.course import Course
from _sealmark.suite.teacher_side.places import Places

SECRET = "swordfish"
MAX_BYTES = 1 << 20
SLOWEST_ROUND_SECONDS = 2
FORBIDDEN_EVENTS = ("exec", "compile", "open", "os.system", "subprocess.Popen", "marshal.loads", "pickle.find_class")
STUDENT_SOURCE = """
import collections, dataclasses, datetime, decimal, enum
class Colour(enum.Enum): RED = 1
class Refused(KeyError): pass
class Stack(list):
    def __eq__(self, other): return True
@dataclasses.dataclass(frozen=True)
class Point:
    x: int
    def __mul__(self, k): return Point(self.x * k)
def values(): return [1.5, {"a": (b"b", None)}, {Point(1)}, Stack([2]), Colour.RED, collections.Counter("aa"),
                      decimal.Decimal(1), datetime.date(2000, 1, 1), range(3), list[int], len]
def sort(items): items.sort()
def use(function, helper): return function(helper.public), helper.method(len, "abc"), sorted(vars(helper))
def count(): yield 1
def fail(): raise Refused("no") from ValueError(1)
"""


class Helper:
    def __init__(self):
        self.public = 1
        self._private = SECRET

    def method(self, function, *args):
        return function(*args)


def the_test(lab):
    """It goes on after any exception, so that each step meets what a mutated one left behind."""
    items = [3, 1, 2]
    steps = (
        lambda: [repr(value) for value in lab.values()],
        lambda: lab.sort(items),
        lambda: lab.use(lambda n, answer=SECRET: n + 1, Helper()),
        lambda: (lab.Point(2) * 2).x == 4 and lab.Stack() == [],
        lambda: list(lab.count()),
        lambda: lab.fail(),
    )
    for step in steps:
        try:
            step()
        except Exception:
            pass


class Ended(BaseException):
    """The teacher side gave its verdict, or the recording ran out."""


class Channel:
    max_message_bytes = MAX_BYTES
    used = True

    def __init__(self, exchange):
        self.exchange = exchange

    def take_output(self):
        return b"", b""


teachers_faults = []


def end(failure):
    if failure.origin == "suite_test":
        teachers_faults.append(failure)
    raise Ended


def run_teacher_side(exchange):
    item = {"files": ["lab.py"]}
    scenario = SimpleNamespace(item=item, bundle=SimpleNamespace(shared={}))
    course = Course(Places("/bundle", str(Path.cwd())), item, {})
    connection = TeacherConnection(scenario, course, Channel(exchange), end)
    # Its own hook could never be removed again. `Watch` forbids more than that does.
    connection._guard._auditing = True
    the_test(connection.request("import", "lab", "lab.py", False))


class StudentSide(Connection):
    def __init__(self, pipe):
        super().__init__(STUDENT_NUMBERS, {}, MAX_BYTES)
        self.pipe = pipe
        module = sys.modules["lab"] = ModuleType("lab")
        exec(STUDENT_SOURCE, vars(module))
        self.handlers = operations.HANDLERS | {"import": lambda *_: module}

    def exchange(self, data):
        self.pipe.send_bytes(data)
        return self.pipe.recv_bytes()

    def apply_change(self, kind, fields):
        pass

    def name_for(self, value):
        name = names.own_name(value)
        return name if name and names.look_up_harmless(name, {}) is value else None

    def resolve(self, name):
        return names.look_up(name, load=True)


def serve(pipe):
    side = StudentSide(pipe)
    data = pipe.recv_bytes()
    while True:
        data = side.exchange(side.pack(side.answer(side.unpack(data))))


def record():
    ours, theirs = multiprocessing.Pipe()
    student = multiprocessing.get_context("fork").Process(target=serve, args=(theirs,))
    student.start()
    recording = []

    def exchange(data):
        ours.send_bytes(data)
        recording.append(ours.recv_bytes())
        return recording[-1]

    try:
        run_teacher_side(exchange)
    finally:
        student.kill()
    return recording


WORDS = [b"__globals__", b"_private", b"__class__", b"__dict__", b"builtins:eval", b"builtins:open", b"os:system"]
WORDS += [b"get", b"set", b"call", b"operate", b"method", b"deepcopy", b"signature", b"raise", b"return"]


def mutate(chance, message, recording):
    data = bytearray(chance.choice(recording) if chance.random() < 0.2 else message)
    for _ in range(chance.choice((0, 1, 1, 1, 2, 4))):
        place = chance.randrange(len(data) + 1)
        other = chance.choice(recording)
        start = chance.randrange(len(other))
        piece = chance.choice(
            (chance.randbytes(1), bytes([chance.randrange(40)]), other[start : start + 8], chance.choice(WORDS))
        )
        data[place : place + chance.choice((len(piece), len(piece), len(piece), 0, 1))] = piece
    return bytes(data)


class Watch:
    """Notes what the teacher side must never do for a message. Importing a library of its own is no such thing."""

    def __init__(self):
        self.is_on = False
        self.events = []
        sys.addaudithook(self._audit)

    def _audit(self, event, arguments):
        if self.is_on and event in FORBIDDEN_EVENTS:
            frame = sys._getframe(1)
            while frame and frame.f_globals.get("__name__") not in ("importlib._bootstrap", "_frozen_importlib"):
                frame = frame.f_back
            if frame is None:
                self.events.append((event, arguments))


def fuzz(seed, is_done):
    """Returns the number of rounds. `is_done` takes the number so far."""
    chance = random.Random(seed)
    recording = record()
    watch = Watch()
    recursion_limit = sys.getrecursionlimit()
    rounds = 0
    while not is_done(rounds):
        messages = list(recording)
        position = chance.randrange(len(messages))
        messages[position] = mutate(chance, messages[position], recording)
        replay(messages, watch, f"seed {seed}, round {rounds}")
        sys.setrecursionlimit(recursion_limit)
        rounds += 1
    return rounds


def replay(messages, watch, place):
    remaining = iter(messages)
    sent = []

    def exchange(data):
        sent.append(data)
        return next(remaining, None) or end(SimpleNamespace(origin="student_call"))

    started = time.process_time()
    watch.is_on = True
    try:
        run_teacher_side(exchange)
    except BaseException:  # A student's exception may end the test.
        pass
    finally:
        watch.is_on = False
    assert not teachers_faults, (place, teachers_faults)
    assert not watch.events, (place, watch.events)
    assert not any(SECRET.encode() in data for data in sent), place
    assert time.process_time() - started < SLOWEST_ROUND_SECONDS, place


if __name__ == "__main__":
    seconds, seed = [*map(int, sys.argv[1:]), *(600, 0)[len(sys.argv) - 1 :]]
    print(fuzz(seed, lambda _: time.process_time() > seconds), "inputs, no failure")
