import os
import zipfile

import pytest
from canvas_server import TOKEN, Canvas, Store
from support import run, write

SPEC = '[meta]\nname = "f"\nfile = "lab.py"\nfunction = "f"\n'
SPEC += '[[cases]]\nname = "one"\nargs = [1]\nexpect = 1\n[[cases]]\nname = "two"\nargs = [2]\nexpect = 2\n'
RIGHT, HALF = b"def f(n): return n\n", b"def f(n): return 1\n"
LATE = '[late]\ndue = 2026-02-03T12:00:00Z\ngrace = "15m"\nper_day = "10%"\n'
PEOPLE = ["Okoro, Ada", "Ruiz, Ben", "Park, Cyd", "Lind, Dov", "Marsh, Eve", "Chen, Fay"]
SCORES = {4101: 20, 4102: 15, 4103: 15, 4104: 10, 4105: 0, 4106: None}


@pytest.fixture
def canvas():
    with Store() as store, Canvas(store) as canvas:
        for user, name in enumerate(PEOPLE, 4101):
            canvas.enrol(user, name, name[-3:].lower())
        yield canvas
        assert not any(TOKEN in f"{request.path} {request.headers}" for request in store.seen)


def call(canvas, command, *flags, status=0, token=TOKEN, answer=""):
    where = ["--canvas-url", canvas.url, "--course-id", 31, "--assignment-id", 5512]
    environment = {**os.environ, "CANVAS_TOKEN": token}
    done = run("sealmark", command, *flags, *where, env=environment, input=answer, status=status)
    assert TOKEN not in done.stdout + done.stderr
    return done


def push(canvas, results, *flags, **options):
    return call(canvas, "grades-push", results.folder, *flags, **options)


def test_from_a_canvas_zip_to_the_upload_file_and_a_push(course, canvas):
    course.bundle(SPEC)
    course.submissions = course.folder / "submissions.zip"
    with zipfile.ZipFile(course.submissions, "w") as download:
        download.writestr("okoroada_4101_880231_lab.py", RIGHT)
        download.writestr("ruizben_LATE_4102_880377_lab-2.py", HALF)
    sheet = (
        'Student,ID,SIS Login ID,Section,Homework 1 (5512)\n    Points Possible,,,,20.00\n"Okoro, Ada",4101,ada,A,\n'
    )
    write(course.folder, {"export.csv": sheet + '"Ruiz, Ben",4102,ben,A,\n"Park, Cyd",4103,cyd,A,9.00\n'})
    write(course.folder, {"assignment.toml": LATE})
    assert "marked late with no time" in course.run("--roster", course.folder / "export.csv", status=0).stderr

    upload = run("sealmark", "export", course.results, "--to", "canvas", "--sheet", course.folder / "export.csv")
    assert upload.stdout.splitlines()[2:] == ['"Okoro, Ada",4101,ada,A,20', '"Ruiz, Ben",4102,ben,A,8']
    call(canvas, "grades-push", course.results, "--yes")
    assert canvas.scores() == {**dict.fromkeys(SCORES), 4101: 20, 4102: 8}
    assert "1 day late" in canvas.comments(4102)[0]


def test_what_is_pulled_is_graded_as_it_is(course, canvas):
    course.bundle(SPEC)
    canvas.hand_in(4101, "lab.py", RIGHT, at="2026-02-03T12:10:00Z", late=True)
    canvas.hand_in(4102, "../../lab.py", RIGHT, at="2026-02-05T13:00:00Z", late=True)
    canvas.hand_in(4103, "lab.py", RIGHT, at="2026-02-05T13:00:00Z", late=True)
    canvas.hand_in(4104, "lab.py", RIGHT)["url"] = ""
    canvas.submissions[4105].update(submitted_at="2026-02-01T00:00:00Z", submission_type="online_text_entry")
    write(course.folder, {"assignment.toml": LATE + '[grading]\nmissing = "zero"'})
    write(course.folder, {"adjustments.csv": "student,extension\ncyd,2"})

    call(canvas, "roster-pull", "-o", course.folder / "roster.csv")
    assert "failed: 4104" in call(canvas, "submissions-pull", "-o", course.submissions, status=1).stderr
    assert len(canvas.store.seen) == 3
    students = course.grade("--roster", course.folder / "roster.csv", status=1)
    assert [student["grade"] for student in students.values()] == [100, 70, 90, None, None, 0]
    assert "could not be downloaded" in students["4104"]["withheld"]
    assert not any(TOKEN.encode() in file.read_bytes() for file in course.folder.rglob("*") if file.is_file())


def test_a_second_pull_fetches_only_what_is_new(canvas, tmp_path):
    canvas.hand_in(4101, "lab.py", RIGHT)
    canvas.hand_in(4102, "lab.py", HALF)
    call(canvas, "submissions-pull", "-o", tmp_path)
    canvas.hand_in(4102, "lab-1.py", RIGHT)
    call(canvas, "submissions-pull", "-o", tmp_path)
    names = sorted(file.name for file in tmp_path.glob("*.py"))
    assert (names, len(canvas.store.seen)) == (["okoroada_4101_880000_lab.py", "ruizben_4102_880002_lab-1.py"], 3)

    write(tmp_path, {"other/notes.txt": "mine"})
    assert "no pull put there" in call(canvas, "submissions-pull", "-o", tmp_path / "other", status=2).stderr


def test_both_kinds_of_throttling_are_waited_out(canvas, results):
    canvas.fail("GET", "/users", (429, b"", {}))
    canvas.fail("GET", "/submissions", (502, b"<html>", {}))
    canvas.fail("PUT", "/4102", (403, b"403 Forbidden (Rate Limit Exceeded)", {}))
    push(canvas, results, "--yes")
    assert (canvas.scores(), canvas.faults) == (SCORES, [])


def test_no_link_or_redirect_takes_the_token_elsewhere(canvas):
    assert len(call(canvas, "roster-pull").stdout.splitlines()) == 1 + len(PEOPLE)
    canvas.fail("GET", "/users", (302, b"", {"Location": f"{canvas.store.url}/users"}))
    assert "gets no token" in call(canvas, "roster-pull", status=2).stderr
    canvas.page_host = canvas.store.url
    assert call(canvas, "roster-pull", status=2).stdout == ""
    assert canvas.store.seen == []


def test_the_log_tells_of_each_request_and_never_shows_the_token(canvas, results, tmp_path, monkeypatch):
    # The finest level, at which a library would show its headers.
    monkeypatch.setenv("SEALMARK_LOG", "trace")
    file = canvas.hand_in(4101, "lab.py", RIGHT)
    file["url"] += f"-of-a-file&access_token={TOKEN}"
    canvas.fail("GET", "/submissions", (502, {"error": f"no route for {TOKEN}"}, {}))
    canvas.fail("GET", "/users", (302, b"", {"Location": f"{canvas.url}/moved/{TOKEN}"}))
    canvas.fail("PUT", "/4102", (500, {"error": f"failed for {TOKEN}"}, {}))

    log = call(canvas, "submissions-pull", "-o", tmp_path / "pulled").stderr
    log += call(canvas, "roster-pull", status=2).stderr
    log += push(canvas, results, "--yes").stderr

    assert TOKEN not in log and "verifier" not in log
    # The token did travel in every one of these ways, and the log did tell of each.
    assert canvas.faults == [] and any(f"access_token={TOKEN}" in request.path for request in canvas.seen)
    requests = [line for line in log.splitlines() if "sending a request" in line]
    assert len(requests) == len(canvas.seen) + len(canvas.store.seen)
    assert any("/moved/[token]" in line for line in requests)
    assert any("retrying a request" in line and "no route for [token]" in line for line in log.splitlines())


def test_a_missing_or_bad_token_is_explained(canvas):
    assert "CANVAS_TOKEN" in call(canvas, "roster-pull", token="", status=2).stderr
    assert canvas.seen == []
    assert "does not accept the token" in call(canvas, "roster-pull", token="expired", status=2).stderr


def test_nothing_is_sent_without_a_yes(canvas, results):
    canvas.submissions[4102]["score"] = 3
    assert ["ben", "Ben", "Ruiz", "3", "15", "new"] in map(
        str.split, push(canvas, results, "--dry-run", "--yes").stdout.split("\n")
    )
    push(canvas, results, answer="n\n", status=1)
    assert "--yes" in push(canvas, results, status=2).stderr
    assert canvas.puts() == []
    assert "fay (no submission)" in push(canvas, results, answer="y\n").stderr
    assert canvas.scores() == SCORES


def test_each_failure_is_reported_and_a_repeat_doubles_no_comment(canvas, results):
    canvas.fail("PUT", "/4101", (400, {"error": f"refused for {TOKEN}"}, {}))
    canvas.fail("PUT", "/4102", None, after_acting=True)
    canvas.fail("PUT", "/4103", (500, b"", {}))
    canvas.fail("PUT", "/4104", (403, {"status": "unauthorized", "errors": [{"message": "nicht berechtigt"}]}, {}))
    told = push(canvas, results, "--yes", status=1).stderr
    assert [line.split(": ")[1] for line in told.splitlines() if line.startswith("failed")] == ["ada", "dov"]
    assert "nicht berechtigt" in told and "Sent 3 of 5" in told

    push(canvas, results, "--yes")
    sent = len(canvas.puts())
    push(canvas, results, "--yes")
    assert (canvas.scores(), len(canvas.puts())) == (SCORES, sent)
    assert [len(canvas.comments(user)) for user in SCORES] == [1, 1, 1, 1, 1, 0]


def test_excuses_hold_in_both_directions(canvas, results):
    results.adjust("student,excused\nada,yes")
    canvas.submissions[4102]["excused"] = True
    assert "excused in Canvas" in push(canvas, results, "--yes", "--no-comments").stderr
    assert canvas.submissions[4101]["excused"] and canvas.comments(4103) == []
    assert canvas.scores() == {**SCORES, 4101: None, 4102: None}


def test_a_complete_or_incomplete_assignment_gets_no_partial_grade(canvas, results):
    canvas.assignment["grading_type"] = "pass_fail"
    push(canvas, results, "--yes", status=1)
    assert canvas.scores() == {**dict.fromkeys(SCORES), 4101: 20, 4105: 0}


def test_a_second_late_penalty_is_warned_of(canvas, results):
    results.adjust("student,days_late\nada,1")
    assert "on top of" not in push(canvas, results, "--dry-run", *results.options(LATE)).stderr
    canvas.late_policy = {"late_submission_deduction_enabled": True}
    canvas.submissions[4101].update(late=True, points_deducted=2)
    assert (
        "on top of [late] in assignment.toml, for ada" in push(canvas, results, "--yes", *results.options(LATE)).stderr
    )
    assert "0 to change" in push(canvas, results, *results.options(LATE)).stdout


def test_a_push_says_that_a_run_was_unisolated(canvas, unisolated):
    assert "unisolated" in push(canvas, unisolated, "--yes").stdout
    assert "unisolated" in canvas.comments(4101)[0]
