import ast
import marshal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from _sealmark.analysis import read


def events(source, rules=None, **others):
    sources = {"lab.py": source, **{f"{name.replace('__', '/', 1)}.py": text for name, text in others.items()}}
    return list(read({path: textwrap.dedent(text) for path, text in sources.items()}, ["lab.py"], rules))


def imported(source, **others):
    return [event[1] for event in events(source, **others) if event[0] == "import"]


def broken(source, others=None, **rules):
    found = events(source, rules, **(others or {}))
    assert "syntax" not in [event[0] for event in found]
    return [event[1:] for event in found if event[0] == "broken"]


def lines(source, **rules):
    return [line for _, line, _ in broken(source, **rules)]


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("import a, b.c as d", ["a", "b.c"]),
        ("from a.b import (c as d,  # import no\n\n e,\n)\nimport f", ["a.b", "a.b.c", "a.b.e", "f"]),
        ("from a import*", ["a"]),
        ("def f():\n    if x: import a; import b", ["a", "b"]),
        ("import a . b, \\\n c", ["a.b", "c"]),
        ("# import a\n'import b'\n'''\nimport c\n\\''''\nimport d", ["d"]),
        ("x = '\\\\'; import a\ny = '\\'; import b'\nz = '#'; import c", ["a", "c"]),
        ("important = 1\nx.reimport()\nfrom . import a", []),
        ("x = 'never closed\nimport a\ndef (", ["a"]),
        ("import\nfrom import a\nimport 3", []),
    ],
)
def test_imports_come_from_tokens(source, names):
    assert imported(source) == names


def test_imports_agree_with_the_parser_on_standard_modules():
    for name in ("argparse", "doctest", "pydoc", "tokenize"):
        text = (Path(ast.__file__).parent / f"{name}.py").read_text(encoding="utf-8")
        expected = set()
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import):
                expected |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                expected |= {node.module} | {f"{node.module}.{a.name}" for a in node.names if a.name != "*"}
        assert {event[1] for event in read({"lab.py": text}, ["lab.py"], None) if event[0] == "import"} == expected


def test_own_modules_are_followed_and_the_rest_left_unread():
    found = events(
        "import helper\nfrom pkg import a",
        helper="import lab, numpy",
        pkg__a="from .b import x",
        pkg__b="import csv",
        scratch="import pandas (",
    )
    assert [event[:2] for event in found] == [
        ("code", "lab.py"),
        ("import", "numpy"),
        ("code", "helper.py"),
        ("code", "pkg/a.py"),
        ("import", "csv"),
        ("code", "pkg/b.py"),
    ]


def test_a_self_import_of_a_standard_name_is_the_standard_module():
    assert next(read({"random.py": "import random"}, ["random.py"], None)) == ("import", "random")


@pytest.mark.parametrize("rules", [None, {"forbid": ["while"]}])
def test_code_runs_as_written(rules, recwarn):
    [(_, _, code)] = events("def f(x: int): pass\nsame = 1 is 1\nlong = " + "+".join("1" * 1500), rules)
    names = {}
    exec(marshal.loads(code), names)
    assert (names["f"].__annotations__, names["long"], len(recwarn)) == ({"x": int}, 1500, 0)


@pytest.mark.parametrize("rules", [None, {"require": ["while"]}])
@pytest.mark.parametrize(
    ("source", "line"),
    [("x = 1\ndef (", 2), ("\n\nreturn", 3), ("\nx = '\0'", 2), ("x = " + "-" * 100_000 + "1", 0), ("'\ud800'", 0)],
    ids=["syntax", "return", "nul", "deep", "surrogate"],
)
def test_unreadable_source_is_a_syntax_event(source, line, rules):
    assert [event[:3] for event in events(source, rules)] == [("syntax", "lab.py", line)]


CALLS = ["sorted", ".sort", "heapq.heappush", "sum", "list", "sqrt", "compile"]


@pytest.mark.parametrize(
    "source",
    [
        "sorted(x)",
        "def f(x):\n    return x[1:].sort()",
        "import heapq as h\nh.heappush(x, 1)",
        "from heapq import heappush as push\npush(x, 1)",
        "from heapq import *\nheappush(x, 1)",
        "import builtins\nbuiltins.sorted(x)",
        "from builtins import sorted as s\ns(x)",
        "s = sorted\nt, u = s, 1\ndef f(x): return t(x)",
        "s = x.sort\ns()",
        "sorted = sorted\ndef f(x): return sorted(x)",
        "def f(x, sorted=sorted): return sorted(x)",
        "sum = sum(x)",
        "if False: sorted = None\ndef f(x): return sorted(x)",
        "def g(sorted): pass\nclass A:\n    def sorted(self, x): return sorted(x)",
        "class A:\n    def sort(self, x): x.sort()",
        "class A(list):\n    def f(self): self.sort()",
        "y = map(sorted, x)",
        "max(x, key=sum)",
        "getattr(x, 'sort')()",
        "f'{sorted(x)}'",
        "import math\nmath.sqrt(2)",
    ],
)
def test_a_forbidden_call_is_found(source):
    assert lines(source, forbid_calls=CALLS) == [source.count("\n") + 1]


@pytest.mark.parametrize(
    "source",
    [
        "# sorted(x)\n'x.sort()'",
        "def f(x):\n    sorted = []\n    sorted.append(1)\n    return sorted",
        "def f(x): return sorted(x)\ndef sorted(x): return x",
        "def sort(x): pass\nsort(x)",
        "def f(sum): return sum(1)",
        "sum = lambda x: 0\nsum(x)",
        "sum = 0\nfind(x, key=sum)",
        "[sum(1) for sum in x]",
        "def f(x: list[int]) -> list: return isinstance(x, list)",
        "class A:\n    def sort(self): pass\nclass B(A):\n    def f(self): self.sort(); super().sort()\nB().sort()",
        "class A:\n    def sort(self): pass\nclass B:\n    def f(self): self.a = A()\n    def g(self): self.a.sort()",
        "import re\nre.compile('x')",
        "a = b\nb = a\na()",
    ],
)
def test_the_students_own_names_are_not_blamed(source):
    assert broken(source, forbid_calls=CALLS) == []


def test_calls_are_followed_across_files():
    others = {"helper": "s = sorted\ndef sum(x): pass\ndef sort(x):\n    x.sort()"}
    assert broken("import helper\nfrom helper import *\nsum(x)\nhelper.sort(x)\ns(x)", others, forbid_calls=CALLS) == [
        ("helper.py", 4, "calling .sort() is not allowed in this exercise"),
        ("lab.py", 5, "calling sorted() is not allowed in this exercise"),
    ]


def test_forbidden_imports():
    source = "import os.path\nfrom xml import dom\nimport xml.sax, osmosis, queue\n__import__('os')"
    assert lines(source, others={"queue": ""}, forbid_imports=["os", "xml.dom", "queue"]) == [1, 2, 4]


CONSTRUCTS = {
    "for": "for x in y: pass",
    "while": "while x: pass",
    "comprehension": "z = sum(x for x in y)",
    "lambda": "f = lambda: 0",
    "recursion": "def f(): f()",
    "global": "def f(): global x",
    "class": "class A: pass",
}


@pytest.mark.parametrize("construct", CONSTRUCTS)
def test_constructs_are_forbidden_and_required(construct):
    for name, source in CONSTRUCTS.items():
        assert lines(source, forbid=[construct]) == ([1] if name == construct else [])
        assert lines(source, require=[construct]) == ([] if name == construct else [0])
    assert lines("import helper", others={"helper": CONSTRUCTS[construct]}, require=[construct]) == []


@pytest.mark.parametrize(
    ("source", "breaks", "satisfies"),
    [
        ("def even(n): return odd(n)\ndef odd(n): return even(n)", True, True),
        ("class A:\n    def f(self): self.g()\n    def g(self): self.f()", True, True),
        ("def f(n):\n    def go(n): return [go(m) for m in n]\n    return go(n)", True, True),
        ("def f(n): return sum(map(f, n))", True, True),
        ("f = lambda n: f(n)", True, True),
        ("class A:\n    def size(self): return self.left.size()", False, True),
        ("class A:\n    def __len__(self): return len(self.rest)", False, True),
        ("class A:\n    def __init__(self): self.x = []\n    def pop(self): self.x.pop()", False, False),
        ("class A: pass\nclass B(A):\n    def __init__(self): super().__init__()", False, False),
        ("class A:\n    def max(self): return max(self.x)", False, False),
        ("def f(): g(); g()\ndef g(): pass\nf()", False, False),
        ("def f(f): f()", False, False),
    ],
)
def test_recursion(source, breaks, satisfies):
    assert bool(broken(source, forbid=["recursion"])) == breaks
    assert (not broken(source, require=["recursion"])) == satisfies


def test_long_chains_do_not_exhaust_the_stack():
    functions = "".join(f"def f{n}(): f{(n + 1) % 2000}()\n" for n in range(2000))
    aliases = "".join(f"a{n + 1} = a{n}\n" for n in range(2000))
    source = f"{functions}{aliases}a2000()\nx{'.a()' * 400}"
    assert lines(source, forbid=["recursion"], forbid_calls=CALLS) == [2000]


def test_no_heavy_module_is_loaded():
    code = (
        "import sys; sys.path.insert(0, sys.argv[1]); from _sealmark.analysis import read;"
        "list(read({'a.py': 'import b\\nf()'}, ['a.py'], {'forbid': ['recursion']}));"
        "print(*sys.modules)"
    )
    folder = Path(__file__).parent.parent / "python"
    loaded = subprocess.check_output([sys.executable, "-ISB", "-c", code, folder], text=True).split()
    assert "_sealmark.analysis" in loaded
    assert not {"ast", "re", "typing", "enum", "collections", "json"} & set(loaded)
