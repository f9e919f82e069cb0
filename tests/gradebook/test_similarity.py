import json
import random
import re

from support import run, write

STATEMENTS = [
    "{a} = {b} {op} {c} {op2} {n}",
    "if {a} > {b} {op} {n}:\n        {c} = max({a}, {n}) {op2} {b}",
    "for i in range({n}, {a}):\n        {b} = {c} {op} i",
    "while {a} < {n} {op} {c}:\n        {a} += abs({b}) {op2} 1",
    "{a} = sum([{b}, {c} {op} {n}])",
]


def program(seed, name="solve", length=12):
    chance = random.Random(seed)

    def statement():
        a, b, c = chance.sample(["total", "count", "best", "limit"], 3)
        op, op2 = chance.choices(["+", "-", "*", "//", "%"], k=2)
        return chance.choice(STATEMENTS).format(a=a, b=b, c=c, op=op, op2=op2, n=chance.randrange(50))

    return f"def {name}(total, count, best, limit):\n" + "".join(f"    {statement()}\n" for _ in range(length))


def disguised(source):
    source = re.sub("total|count|best|limit", lambda found: f"my_{found[0][::-1]}", source)
    source = source.replace(":\n", ':\n        """Mine."""\n', 1).replace(" = ", "=").replace("    ", "\t")
    return source.replace("\n", "  # <i>thinking</i> \x1b[2J\n\n")


def pairs(course, *flags):
    return json.loads(run("sealmark", "similarity", course.submissions, "--json", *flags, status=0).stdout)["pairs"]


def test_a_disguised_copy_is_the_only_lead_though_most_share_a_helper(course):
    helper = program("lecture", "helper", 30)
    for number in range(40):
        course.submit(f"s{number:02}", helper * (number % 4 > 0) + program(number))
    course.submit("copy", program("own", "other", 3) + disguised(program(7)))
    [pair] = pairs(course)
    assert pair["students"] == ["copy", "s07"]
    [[ours, theirs]] = pair["matches"]
    assert "def solve" in theirs["lines"][0] and theirs["first_line"] == helper.count("\n") + 1
    assert "my_latot" in ours["lines"][0]

    page = course.folder / "pairs.html"
    text = run("sealmark", "similarity", course.submissions, "-o", page, status=0).stdout
    assert re.search(r"def solve\(my_latot.*\|.*def solve\(total", text)
    assert "leads, not verdicts" in text and "\x1b" not in text
    assert "thinking" in page.read_text() and "<i>" not in page.read_text()


def test_the_page_names_the_pair_and_lines_their_code_up(course, chromium):
    for number in range(6):
        course.submit(f"s{number}", program(number))
    lines = program(0).replace("total", "subtotal").splitlines(keepends=True)
    course.submit("s6", "".join([*lines[:1], "    # mine\n", "\n", "    # all mine\n", *lines[1:]]))
    write(course.folder, {"roster.csv": "id,name\ns0,Ada Okoro\ns6,Ben Ruiz\ns9,Cyd Park\n"})
    page = course.folder / "pairs.html"
    [pair] = pairs(course, "--roster", course.folder / "roster.csv", "-o", page)
    assert pair["names"] == ["Ada Okoro", "Ben Ruiz"]

    chromium.open(page)
    assert chromium.texts("h2") == ["1. Ada Okoro (s0) and Ben Ruiz (s6)"]
    assert chromium.texts(".row:not(.shared) code") == ["    # mine", "    # all mine"]
    assert set(chromium.texts("mark")) == {"total", "subtotal"}
    left, right = ".shared > :first-child code", ".shared > :last-child code"
    assert [line.replace("total", "subtotal") for line in chromium.texts(left)] == chromium.texts(right) != []
    assert [box["top"] for box in chromium.boxes(left)] == [box["top"] for box in chromium.boxes(right)]
    chromium.resize(360, 700)
    assert chromium.run("document.documentElement.scrollWidth") <= 360
    assert min(box["width"] for box in chromium.boxes(".shared code")) > 250


def test_starter_code_is_no_match(course):
    starter = program("given", "given", 20)
    course.bundle(files={"lab.py": starter})
    for number in range(6):
        course.submit(f"s{number}", starter * (number < 2) + program(number))
    course.submit("broken", "def f(:\n  '''never closed")
    course.submit("empty", "")
    assert [pair["students"] for pair in pairs(course)] == [["s0", "s1"]]
    assert pairs(course, "--starter", course.tests) == []


def test_three_copies_stand_out_among_stubs(course):
    for number in range(8):
        course.submit(f"stub{number}", "def solve():\n    pass\n")
    for name in "abc":
        course.submit(name, program(1))
    assert [pair["students"] for pair in pairs(course)] == [["a", "b"], ["a", "c"], ["b", "c"]]
