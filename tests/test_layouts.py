"""Each download is graded as it arrives, zipped or unpacked."""

import os

import pytest
from handins import RIGHT, SPEC, WITH_HELPER, WRONG, Plan, grades, scan, zipped
from support import write

BLACKBOARD = "Lab_2_{}_attempt_2026-02-0{}-21-14-09"
RECEIPT = f"""Name: Ada Okoro (a_okoro)
Assignment: Lab_2

Files:
\tOriginal filename: helper.py
\tFilename: {BLACKBOARD.format("a_okoro", 4)}_x81f.py
"""
GRADESCOPE = """---
submission_11:
  :submitters:
  - :name: Ada Okoro
    :sid: '007'
    :email: ada@example.edu
  - :name: !binary |-
      Wm/DqyBOZw==
    :sid:
    :email: zoe@example.edu
  :created_at: &1 2026-02-03 21:14:09.123456000 -08:00
  :results:
    output: |-
      :submitters:
      - :name: Nobody
  :history:
  - :submitters:
    - :name: Nobody
    :created_at: *1
submission_12:
  :submitters:
  - :name: Ben Ruiz
    :sid: 0042
  :created_at: 2026-02-04 10:00:00.000000000 Z
submission_13:
  :submitters:
  - :name: Ben Ruiz
    :sid: 0042
  :created_at: 2026-02-03 10:00:00.000000000 Z
submission_14:
  :submitters: []
"""

# The layout, its files, and for each student the grade and some details.
DOWNLOADS = {
    "folders": (
        "folders",
        {"ada/lab.py": RIGHT, "007/lab.py": WRONG, "README.md": "notes"},
        {"ada": (100, {}), "007": (0, {})},
    ),
    "files": (
        "files",
        {
            "ann_lee_lab.py": WITH_HELPER,
            "ann_lee_helper.py": RIGHT,
            "ann_lee_test_lab.py": "",
            "ann_lab.py": WRONG,
            "bo_wu.zip": zipped({"lab.py": RIGHT}),
            "cy.py": RIGHT,
            "class_list.csv": "id",
        },
        {"ann_lee": (100, {}), "ann": (0, {}), "bo_wu": (100, {}), "cy": (100, {})},
    ),
    "canvas": (
        "canvas",
        {
            "okoroada_4101_880231_lab-1.py": WITH_HELPER,
            "okoroada_4101_880232_helper-1.py": RIGHT,
            "ruizben_LATE_4102_880377_lab.py": WRONG,
            "ruizben_4103_880400_my_2_work.zip": zipped({"work/lab.py": RIGHT}),
            "ngzoë_4104_text.html": "<p>sorry</p>",
            "LATE_anon_qT7xB_880500_lab.py": RIGHT,
        },
        {
            "4101": (100, {"name": "okoroada", "lms_id": "4101", "late": None}),
            "4102": (0, {"name": "ruizben", "late": True}),
            "4103": (100, {}),
            "4104": (None, {}),
            "qT7xB": (100, {"name": None, "late": True}),
        },
    ),
    "moodle folders": (
        "moodle",
        {
            "Ada Okoro_7731_assignsubmission_file/lab.py": RIGHT,
            "Ada Okoro_7731_assignsubmission_onlinetext/onlinetext.html": "<p>hello</p>",
            "Participant_7732_assignsubmission_file_/src/lab.py": WRONG,
        },
        {"7731": (100, {"name": "Ada Okoro", "lms_id": "7731"}), "7732": (0, {"name": None})},
    ),
    "moodle flat": (
        "moodle",
        {
            "Ada Okoro_7731_assignsubmission_file_lab.py": WITH_HELPER,
            "Ada Okoro_7731_assignsubmission_file_helper.py": RIGHT,
            "Ben Ruiz_7732_assignsubmission_file_my_lab.py": WRONG,
        },
        {"7731": (100, {}), "7732": (0, {"name": "Ben Ruiz"})},
    ),
    "blackboard": (
        "blackboard",
        {
            BLACKBOARD.format("a_okoro", 3) + "_lab.py": WRONG,
            BLACKBOARD.format("a_okoro", 4) + "_lab.py": WITH_HELPER,
            BLACKBOARD.format("a_okoro", 4) + "_x81f.py": RIGHT,
            BLACKBOARD.format("a_okoro", 4) + ".txt": RECEIPT,
            BLACKBOARD.format("b_ruiz", 3) + "_lab.py": WRONG,
        },
        {"a_okoro": (100, {"name": "Ada Okoro", "submitted": "2026-02-04T21:14:09"}), "b_ruiz": (0, {})},
    ),
    "brightspace": (
        "brightspace",
        {
            "52011-90417 - Ada Okoro - Feb 3, 2026 914 AM - lab.py": WRONG,
            "52011-90417 - Ada Okoro - Feb 3, 2026 105 PM - lab - Copy.py": RIGHT,
            "52012-90417 - Ben Ruiz-Li- Jan 30, 2026 1205 AM/lab.py": WRONG,
            "index.html": "<p>list</p>",
        },
        {"52011": (100, {"submitted": "2026-02-03T13:05:00"}), "52012": (0, {"name": "Ben Ruiz-Li"})},
    ),
    "brightspace, added to": (
        "brightspace",
        {
            "1-9 - Ada Okoro - Feb 3, 2026 914 AM - lab.py": RIGHT,
            "1-9 - Ada Okoro - Feb 5, 2026 105 PM - report.pdf": "%PDF",
            "2-9 - Ben Ruiz - Feb 3, 2026 914 AM/lab.py": WITH_HELPER,
            "2-9 - Ben Ruiz - Feb 3, 2026 914 AM/helper.py": WRONG,
            "2-9 - Ben Ruiz - Feb 4, 2026 914 AM/helper (1).py": RIGHT,
            "3-9 - Cyd Park - Feb 3, 2026 914 AM - lab.py": WRONG,
            "3-9 - Cyd Park - Feb 4, 2026 914 AM - fixed.py": RIGHT,
            "4-9 - Dov Lind - Feb 3, 2026 914 AM - lab.py": WRONG,
            "4-9 - Dov Lind - Feb 4, 2026 914 AM - all.zip": zipped({"lab.py": RIGHT}),
        },
        {"1": (100, {"submitted": "2026-02-03T09:14:00"}), "2": (100, {}), "3": (100, {}), "4": (100, {})},
    ),
    "canvas, with numbers and endings": (
        "canvas",
        {
            "team_7_4113_9013_lab.py": RIGHT,
            "team_8_LATE_4114_9014_lab.py": RIGHT,
            "okoroada_4101_9015_20260042_lab.py": RIGHT,
            "ruizben_4102_9016_lab-1.py": "def double(n):\n    return int(open('factor.en.txt').read()) * n\n",
            "ruizben_4102_9017_factor-1.en.txt": "2",
        },
        {"4113": (100, {"name": "team_7"}), "4114": (100, {"late": True}), "4101": (100, {}), "4102": (100, {})},
    ),
    "autolab": (
        "autolab",
        {
            "a_okoro@example.edu_9_lab.py": WRONG,
            "a_okoro@example.edu_10_lab.py": RIGHT,
            "ben@example.edu_ben@example.edu_1_lab.py": RIGHT,
        },
        {"a_okoro@example.edu": (100, {"notes": ["took the latest of 2 attempts"]}), "ben@example.edu": (100, {})},
    ),
    "gradescope": (
        "gradescope",
        {
            "assignment_5_export/submission_metadata.yml": GRADESCOPE,
            "assignment_5_export/submission_11/lab.py": RIGHT,
            "assignment_5_export/submission_12/lab.py": WRONG,
            "assignment_5_export/submission_13/lab.py": RIGHT,
            "assignment_5_export/submission_14/lab.py": RIGHT,
        },
        {
            "007": (100, {"name": "Ada Okoro", "submitted": "2026-02-04T05:14:09.123456Z"}),
            "zoe@example.edu": (100, {"name": "Zoë Ng"}),
            "0042": (0, {}),
            "submission_14": (100, {}),
        },
    ),
    "git clones": (
        "git clones",
        {
            "lab-2-submissions/lab-2-ada-okoro/.git/lab.py": WRONG,
            "lab-2-submissions/lab-2-ada-okoro/src/lab.py": RIGHT,
            "lab-2-submissions/lab-2-ben/.git/HEAD": "ref",
            "lab-2-submissions/lab-2-ben/lab.py": "import os\n" + RIGHT + "assert not os.path.exists('.git')",
        },
        {"ada-okoro": (100, {"aliases": ["lab-2-ada-okoro"]}), "ben": (100, {})},
    ),
}


@pytest.mark.parametrize("kind", DOWNLOADS)
def test_a_download_is_graded(course, kind):
    layout, files, expected = DOWNLOADS[kind]
    course.bundle(SPEC)
    download = zipped(files)
    write(course.folder, {"download.zip": download})
    write(course.submissions, files)
    unpacked = Plan(course)
    course.submissions = course.folder / "download.zip"
    plan = Plan(course)
    assert plan.layouts == unpacked.layouts == [layout]
    assert plan.students == unpacked.students
    assert [s["digest"] for s in plan.submissions.values()] == [s["digest"] for s in unpacked.submissions.values()]
    for student, (_, details) in expected.items():
        assert {key: plan.students[student].get(key) for key in details} == details
    assert grades(course.grade()) == {student: grade for student, (grade, _) in expected.items()}
    assert course.submissions.read_bytes() == download


@pytest.mark.parametrize("ids", [["ada_2026_1", "ben_2026_1"], ["cs_101_17", "cs_101_18", "cs_101_19"]])
def test_plain_names_with_numbers_are_not_taken_for_canvas(course, ids):
    course.bundle(SPEC)
    write(course.submissions, {f"{student}_lab.py": RIGHT for student in ids})
    assert list(Plan(course).students) == ids


def test_two_submissions_with_one_id_are_reported(course):
    course.bundle(SPEC)
    write(course.submissions, {"ada/lab.py": RIGHT, "ada_lab.py": WRONG, "ben/lab.py": RIGHT, "cy/lab.py": RIGHT})
    write(course.folder, {"more/ben/lab.py": WRONG})
    plan = Plan(course, inputs=[course.submissions, course.folder / "more", course.submissions])
    assert "ada_lab.py" in plan.students["ada"]["absence"]["review"]
    assert "more/ben" in plan.students["ben"]["absence"]["review"]
    assert list(plan.submissions) == [("cy", "double")]


def test_each_argument_may_be_one_student(course):
    course.bundle(SPEC)
    write(course.submissions, {"ada/lab.py": RIGHT, "ada/my_notes.py": "", "ben_lab.py": RIGHT})
    write(course.submissions, {"cy.zip": zipped({"lab.py": RIGHT})})
    assert list(Plan(course, inputs=sorted(course.submissions.iterdir())).students) == ["ada", "ben", "cy"]


def test_the_teachers_folders_are_no_students(course):
    course.tests, course.results = course.submissions / "checks", course.submissions / "out"
    course.bundle(SPEC, {"lab.py": RIGHT})
    course.submit("ada", RIGHT)
    assert grades(course.grade()) == grades(course.grade()) == {"ada": 100}


def test_a_folder_without_submissions_is_refused(course):
    course.bundle(SPEC)
    write(course.submissions, {"README.md": "nothing yet"})
    assert "no submissions found" in course.run(status=2).stderr


def test_scan_shows_everything_and_runs_nothing(course):
    course.bundle(SPEC)
    marker = course.folder / "ran"
    course.submit("ada", f"open({str(marker)!r}, 'w')\n" + RIGHT, name="Lab (2).py")
    write(course.submissions, {"ben/a/lab.py": RIGHT, "ben/b/lab.py": WRONG, "cy\x1b[2J/essay.pdf": "", "stray": ""})
    os.mkfifo(course.submissions / "ada/pipe")
    shown = scan(course, status=0).stdout
    for part in [
        "folders layout",
        '"Lab (2).py" as lab.py',
        '"a/lab.py", "b/lab.py"',
        "cy\\x1b[2J",
        '"stray"',
        '"pipe"',
    ]:
        assert part in shown
    assert shown.endswith("3 students, 2 with a problem\n")
    assert not marker.exists()
