"""The figures that a submission draws, on the pages."""

import base64
import html
import re

from handins import RIGHT, SPEC, grades, notebook
from support import needs, write

PLOTS = SPEC.replace("[meta]", '[meta]\nallowed_imports = ["matplotlib.pyplot"]\nmemory_mb = 256')
PLOTS += '\n[[cases]]\nname = "again"\nargs = [2]\nexpect = 4\n'
PLOTS += '\n[[cases]]\nname = "secret"\nargs = [7]\nexpect = 14\nhidden = true\n'
IMPORT = "import matplotlib.pyplot as plt\n"
FORGES = """
import sys
sys.modules["_sealmark.runner.figures"].next_png = lambda: b"<svg onload='alert(1)'/>"
"""


def images(page):
    return [base64.b64decode(text) for text in re.findall(r"data:image/png;base64,([\w+/=]+)", html.unescape(page))]


def test_figures_are_shown_once_and_a_hidden_cases_only_to_the_teacher(course):
    needs("matplotlib")
    course.bundle(PLOTS)
    cells = notebook(IMPORT + "plt.plot([1, 2])", "plt.bar([1], [2])\nplt.show()", RIGHT)
    write(course.submissions / "cells", {"lab.ipynb": cells})
    course.submit("calls", IMPORT + "def double(n):\n    plt.title(n)\n    plt.close()\n    return 2 * n")
    course.submit("unrenderable", IMPORT + "plt.title('$\\\\nonsense$')\n" + RIGHT)
    course.submit("window", IMPORT + "plt.switch_backend('QtAgg')\n" + RIGHT)
    course.submit("forges", FORGES + RIGHT)
    students = course.grade()

    assert grades(students) == dict.fromkeys(students, 100)
    shown = {name: images((course.results / f"feedback/{name}.html").read_text()) for name in students}
    assert {name: len(found) for name, found in shown.items()} == {
        "cells": 2,
        "calls": 1,
        "unrenderable": 0,
        "window": 0,
        "forges": 0,
    }
    assert all(image.startswith(b"\x89PNG") for image in shown["cells"])
    assert len(images((course.results / "report.html").read_text().replace("\\/", "/"))) == 4
