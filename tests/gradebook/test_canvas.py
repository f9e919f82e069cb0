import json
import os
import shutil
import ssl
import subprocess
import zipfile
from datetime import datetime

import pytest
from canvas_server import TOKEN, Canvas, Store
from support import cannot_run, run, write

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
    assert "failed: Lind, Dov (4104)" in call(canvas, "submissions-pull", "-o", course.submissions, status=1).stderr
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
    assert "Fay Chen (fay) [no submission]" in push(canvas, results, answer="y\n").stderr
    assert canvas.scores() == SCORES


def test_each_failure_is_reported_and_a_repeat_doubles_no_comment(canvas, results):
    canvas.fail("PUT", "/4101", (400, {"error": f"refused for {TOKEN}"}, {}))
    canvas.fail("PUT", "/4102", None, after_acting=True)
    canvas.fail("PUT", "/4103", (500, b"", {}))
    canvas.fail("PUT", "/4104", (403, {"status": "unauthorized", "errors": [{"message": "nicht berechtigt"}]}, {}))
    told = push(canvas, results, "--yes", status=1).stderr
    assert [line.split(": ")[1] for line in told.splitlines() if line.startswith("failed")] == [
        "Ada Okoro (ada)",
        "Dov Lind (dov)",
    ]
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
        "on top of [late] in assignment.toml, for Ada Okoro (ada)"
        in push(canvas, results, "--yes", *results.options(LATE)).stderr
    )
    assert "0 to change" in push(canvas, results, *results.options(LATE)).stdout


def test_a_push_says_that_a_run_was_unisolated(canvas, unisolated):
    assert "unisolated" in push(canvas, unisolated, "--yes").stdout
    assert "unisolated" in canvas.comments(4101)[0]


ZERO = '[grading]\nmissing = "zero"\n'
GRADEBOOK = "Student,ID,SIS Login ID,Section,Homework 1 (5512)\n    Points Possible,,,,20.00\n"
GRADEBOOK += "".join(f'"{name}",{user},{name[-3:].lower()},A,\n' for user, name in enumerate(PEOPLE, 4101))


def grade_zip(course, files, *, roster=GRADEBOOK, policy=ZERO):
    course.bundle(SPEC)
    write(course.submissions, files)
    write(course.folder, {"roster.csv": roster, "export.csv": GRADEBOOK, "assignment.toml": policy})
    return course.run("--roster", course.folder / "roster.csv", status=0)


def pull_and_grade(course, canvas, policy=ZERO):
    course.bundle(SPEC)
    write(course.folder, {"assignment.toml": policy})
    call(canvas, "roster-pull", "-o", course.folder / "roster.csv")
    call(canvas, "submissions-pull", "-o", course.submissions)
    return [student["grade"] for student in course.grade("--roster", course.folder / "roster.csv").values()]


def upload_file(course, *flags):
    """The grade of each row by its id, and the warnings."""
    sheet = ["--to", "canvas", "--sheet", course.folder / "export.csv"]
    done = run("sealmark", "export", course.results, *sheet, *flags, status=0)
    return {int(row.split(",")[2]): row.split(",")[-1] for row in done.stdout.splitlines()[2:]}, done.stderr


@pytest.fixture
def teams(canvas):
    """Ada and Ben have handed in, and Cyd has joined them since. Dov and Eve have handed in, and Fay is in no group."""
    canvas.add_group("Team 1", 4101, 4102)
    canvas.add_group("Team_7", 4104, 4105)
    canvas.hand_in(4101, "lab.py", RIGHT)
    canvas.hand_in(4105, "lab.py", HALF)
    canvas.groups[700] = ("Team 1", (4101, 4102, 4103))
    return canvas


TEAMS_ZIP = {"team1_4101_880000_lab.py": RIGHT, "team_7_4105_880001_lab.py": HALF}
TEAM_SCORES = {4101: 20, 4102: 20, 4103: 20, 4104: 10, 4105: 10, 4106: 0}


@pytest.mark.parametrize("individually", [False, True])
def test_a_push_gives_a_groups_grade_to_members_that_the_zip_does_not_name(course, teams, individually):
    teams.assignment["grade_group_students_individually"] = individually
    assert "look like groups" in grade_zip(course, TEAMS_ZIP).stderr
    call(teams, "grades-push", course.results, "--yes", "--attach-feedback")
    assert teams.scores() == TEAM_SCORES
    [comment] = teams.submissions[4103]["submission_comments"]
    assert "passed 2 of 2" in comment["comment"] and "Feedback for Cyd Park" in comment["attachments"][0]["content"]
    assert "0 to change" in call(teams, "grades-push", course.results).stdout


def test_no_zero_is_pushed_onto_a_group_that_canvas_will_not_list(course, teams):
    teams.lists_groups = False
    grade_zip(course, TEAMS_ZIP)
    assert "kept back" in call(teams, "grades-push", course.results, "--yes").stderr
    assert teams.scores() == {**TEAM_SCORES, 4106: None}


def test_the_upload_file_has_no_zero_for_someone_who_may_be_in_a_group(course, teams):
    grade_zip(course, TEAMS_ZIP)
    rows, told = upload_file(course)
    assert rows == {4101: "20", 4105: "10"} and "4 zeros for no submission kept back" in told

    grade_zip(course, TEAMS_ZIP, roster=call(teams, "roster-pull").stdout)
    assert upload_file(course)[0] == {user: str(score) for user, score in TEAM_SCORES.items()}


def test_a_pull_gives_each_member_the_groups_work(course, teams):
    assert pull_and_grade(course, teams) == [100, 100, 100, 50, 50, 0]
    compared = json.loads(run("sealmark", "similarity", course.submissions, "--json", status=0).stdout)
    assert compared["submissions"] == 2


def test_a_group_whose_grades_differ_is_pushed_only_if_canvas_can_keep_them_apart(course, teams):
    write(course.folder, {"adjustments.csv": "student,points\nben,-50\nTeam_7,10"})
    assert pull_and_grade(course, teams) == [100, 50, 100, 60, 60, 0]
    assert "Team 1 is left out" in call(teams, "grades-push", course.results, "--yes", status=1).stderr
    assert list(teams.scores().values()) == [None, None, None, 12, 12, 0]
    write(course.folder, {"export.csv": GRADEBOOK})
    assert "the members of Team 1 have different grades" in upload_file(course)[1]

    teams.assignment["grade_group_students_individually"] = True
    call(teams, "grades-push", course.results, "--yes")
    assert list(teams.scores().values()) == [20, 10, 20, 12, 12, 0]


def test_a_groups_work_is_marked_by_hand_once(course, teams):
    pull_and_grade(course, teams, '[[items]]\nid = "essay"\nmanual = true')
    sheet = run("sealmark", "export", course.results, "--to", "unmarked", status=0).stdout
    assert sheet.splitlines()[1:] == ["Team 1,,essay,1,,,,", "Team_7,,essay,1,,,,"]
    write(course.folder, {"adjustments.csv": sheet.replace("essay,1,", "essay,1,1")})
    call(teams, "grades-push", course.results, "--yes")
    assert list(teams.scores().values()) == [20, 20, 20, 15, 15, None]


def test_no_missing_zero_leaves_while_a_submission_matches_nobody(course, canvas):
    assert "zeros for no submission may be wrong" in grade_zip(course, {"ada/lab.py": RIGHT, "bn/lab.py": RIGHT}).stderr
    assert upload_file(course)[0] == {4101: "20"}
    assert upload_file(course, "--missing-zeros")[0][4102] == "0"
    assert '\nben,"Ruiz, Ben",,' in run("sealmark", "export", course.results, "--to", "csv", status=0).stdout
    call(canvas, "grades-push", course.results, "--yes", status=1)
    assert canvas.scores() == {**dict.fromkeys(SCORES), 4101: 20}
    call(canvas, "grades-push", course.results, "--yes", "--missing-zeros", status=1)
    assert canvas.scores() == {**dict.fromkeys(SCORES, 0), 4101: 20}


def test_a_students_own_due_date_in_canvas_counts(course, canvas):
    canvas.assignment["due_at"] = "2026-02-09T12:00:00Z"
    for user, due in {4101: "2026-02-09T12:00:00Z", 4102: "2026-02-04T12:00:00Z", 4103: "2026-02-06T12:00:00Z"}.items():
        canvas.submissions[user]["cached_due_date"] = due
        canvas.hand_in(user, "lab.py", RIGHT, at="2026-02-05T11:00:00Z")
    assert pull_and_grade(course, canvas, LATE)[:3] == [80, 90, 100]


def test_lateness_that_was_waived_in_canvas_costs_nothing(course, canvas):
    canvas.assignment["due_at"] = "2026-02-03T12:00:00Z"
    for user, status in {4101: None, 4102: "none", 4103: "extended", 4104: None}.items():
        canvas.submissions[user].update(cached_due_date=canvas.assignment["due_at"], late_policy_status=status)
        canvas.hand_in(user, "lab.py", RIGHT, at="2026-02-05T11:00:00Z", late=user == 4101)
    canvas.submissions[4104]["cached_due_date"] = None
    assert pull_and_grade(course, canvas, LATE)[:4] == [80, 100, 100, 100]


def test_work_that_came_by_mail_is_not_silently_on_time(course):
    assert "no time" not in grade_zip(course, {"okoroada_4101_880000_lab.py": RIGHT}, policy=LATE).stderr
    course.submissions = course.folder / "mail"
    course.submit("ben", RIGHT)
    assert "the work of Ruiz, Ben (4102) has no time" in course.run("--update", status=0).stderr
    write(course.folder, {"adjustments.csv": "student,days_late\nben,0"})
    assert "no time" not in run("sealmark", "summarize", course.results, status=0).stderr


def test_a_comment_with_code_in_it_arrives_whole_and_once(canvas, results):
    results.adjust("student,comment\nada,Test x<y first & return a <list> &lt")
    push(canvas, results, "--yes")
    assert canvas.comments(4101)[0].endswith("Test x<y first & return a <list> &lt")
    assert "0 to change" in push(canvas, results).stdout


def test_work_from_plain_folders_is_older_than_its_record(canvas, results):
    graded_at = datetime.fromisoformat("2026-02-04T00:00:00+00:00").timestamp()
    os.utime(results.folder / "record.jsonl", (graded_at, graded_at))
    for user in (4101, 4102, 4103):
        canvas.hand_in(user, "lab.py", HALF)
    canvas.hand_in(4102, "lab-1.py", RIGHT, at="2026-02-03T11:00:00Z")
    canvas.hand_in(4103, "lab-1.py", RIGHT, at="2026-02-04T11:00:00Z")
    told = push(canvas, results, "--yes", status=1).stderr
    assert "several attempts of Ben Ruiz (ben), and" in told and "than was graded: Cyd Park (cyd)." in told
    assert canvas.scores() == {**SCORES, 4103: None}


@pytest.mark.parametrize("pulled", [False, True], ids=["zip", "pull"])
def test_no_grade_goes_onto_a_newer_attempt(course, canvas, pulled):
    canvas.hand_in(4101, "lab.py", HALF)
    canvas.hand_in(4102, "lab.py", HALF)
    canvas.hand_in(4102, "lab-1.py", HALF, at="2026-02-03T11:00:00Z")
    if pulled:
        pull_and_grade(course, canvas)
    else:
        grade_zip(course, {"okoroada_4101_880000_lab.py": HALF, "ruizben_4102_880002_lab-1.py": HALF})
    canvas.hand_in(4101, "lab-1.py", RIGHT, at="2026-02-04T10:00:00Z")
    canvas.hand_in(4103, "lab.py", RIGHT, at="2026-02-04T10:00:00Z")
    assert (
        "was graded: Okoro, Ada (4101), Park, Cyd (4103)."
        in call(canvas, "grades-push", course.results, "-y", status=1).stderr
    )
    assert list(canvas.scores().values()) == [None, 10, None, 0, 0, 0]
    assert [comment["attempt"] for comment in canvas.submissions[4102]["submission_comments"]] == [2]

    call(canvas, "grades-push", course.results, "--yes", "--ignore-newer-attempts")
    assert list(canvas.scores().values()) == [10, 10, 0, 0, 0, 0]


def test_the_test_student_and_those_who_left_are_no_failure(course, canvas):
    canvas.enrol(4998, "Gone, Hal", "hal", active=False)
    canvas.enrol(4999, "Student, Test", "f00", active=False)
    files = {"okoroada_4101_1_lab.py": RIGHT, "studenttest_4999_2_lab.py": RIGHT}
    assert "not on the roster" not in grade_zip(course, files).stderr
    grade_zip(course, {"gonehal_4998_3_lab.py": RIGHT})
    told = call(canvas, "grades-push", course.results, "--yes").stderr
    assert "Test Student is left out" in told and "(4998) is left out, because they are not an active" in told
    assert "--roster" not in told and canvas.scores()[4102] == 0


def test_moderated_grading_is_named_as_the_obstacle(canvas, results):
    canvas.assignment.update(moderated_grading=True, grades_published=False)
    told = push(canvas, results, "--yes", status=1).stderr
    assert "failed: Ada Okoro (ada): the assignment has moderated grading" in told and "must be a teacher" not in told
    canvas.assignment["grades_published"] = True
    assert "moderated" not in push(canvas, results, "--yes").stderr


@pytest.mark.parametrize("redirects", [True, False], ids=["amazon", "canvas"])
def test_each_student_gets_their_own_feedback_page_once(canvas, results, redirects):
    def pages(user):
        comments = canvas.submissions[user]["submission_comments"]
        return [file["content"] for comment in comments for file in comment["attachments"]]

    canvas.store.redirects = redirects
    canvas.fail("PUT", "/4102", None, after_acting=True)
    push(canvas, results, "--yes", "--attach-feedback")
    for user, name in {4101: "ada", 4102: "ben"}.items():
        assert pages(user) == [(results.folder / f"feedback/{name}.html").read_text()]
    assert "0 to change" in push(canvas, results, "--attach-feedback").stdout
    results.adjust("student,comment\nben,See me")
    push(canvas, results, "--yes", "--attach-feedback")
    assert len(pages(4101)) == 1 and "See me" in pages(4102)[1]


def test_an_institutions_own_certificate_authority_is_trusted_if_named(tmp_path, monkeypatch):
    if not shutil.which("openssl"):
        cannot_run("openssl is not installed")

    def certify(name, *flags):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
        command = ["openssl", "req", "-x509", *key, "-out", f"{name}.pem", "-subj", f"/CN={name}", *flags]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)

    certify("authority")
    extensions = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    certify("site", "-CA", "authority.pem", "-CAkey", "authority.key", *extensions)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "site.pem", tmp_path / "site.key")
    for name in [name for name in os.environ if name.lower().endswith("_proxy") or name.startswith("SSL_CERT_")]:
        monkeypatch.delenv(name)
    with Canvas(None, tls) as canvas:
        assert "name its certificate in SSL_CERT_FILE" in call(canvas, "roster-pull", status=2).stderr
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "site.key"))
        assert "leads to no certificate" in call(canvas, "roster-pull", status=2).stderr
        assert canvas.seen == []
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        call(canvas, "roster-pull")


def test_a_student_number_from_gradescope_is_not_taken_for_a_canvas_id(course):
    metadata = "submission_1:\n  :submitters:\n  - :name: Ben Ruiz\n    :sid: '4101'\n"
    course.bundle(SPEC)
    write(course.submissions, {"submission_metadata.yml": metadata, "submission_1/lab.py": RIGHT})
    write(course.folder, {"export.csv": GRADEBOOK})
    course.grade()
    assert upload_file(course)[0] == {4102: "20"}


def test_a_number_on_the_teachers_own_roster_is_not_taken_for_a_classmates_canvas_id(course):
    files = {"4101/lab.py": RIGHT, "4103/lab.py": HALF, "4106/lab.py": HALF}
    grade_zip(course, files, roster="id,name\n4101,Ben Ruiz\n4103,C. Park\n4106,陈飞", policy="")
    rows, told = upload_file(course)
    assert rows == {4102: "20", 4103: "10", 4106: "10"} and "skipped: Okoro, Ada (4101), Lind, Dov (4104)" in told


def test_a_gradebook_may_have_been_through_pandas(course):
    sheet = GRADEBOOK.replace(",4101,", ",4101.0,").replace(",4102,", ",4102.0,")
    assert "not on the roster" not in grade_zip(course, {"okoroada_4101_880000_lab.py": RIGHT}, roster=sheet).stderr
    write(course.folder, {"export.csv": sheet})
    assert upload_file(course)[0] == {**dict.fromkeys(SCORES, "0"), 4101: "20"}
