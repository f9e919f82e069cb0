//! Whole courses with small classes, from their files to their items.

use std::fs;
use std::path::Path;

use sealmark_formats::plan::Item;

use crate::bundle::Bundle;
use crate::intake::{Class, Sample};

type Files<'a> = &'a [(&'a str, &'a str)];

const STUB: &str = "def f():\n    pass\n";
const SOLVED: &str = "def f():\n    return 1\n";
const MINE: &str = "def f():\n    return 2\n";
const YOURS: &str = "def f():\n    return 3\n";
const USES_LAB: &str = "import lab\ndef test_it(): pass\n";
const USES_BOTH: &str = "import lab, extra\ndef test_it(): pass\n";

struct Outcome {
    items: Vec<Item>,
    mistakes: Vec<String>,
}

fn write(folder: &Path, files: Files) {
    for (path, text) in files {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
}

/// `library` is the only module that is installed.
fn settle(course: Files, students: &[Files]) -> Outcome {
    let top = tempfile::tempdir().unwrap();
    write(&top.path().join("course"), course);
    for (index, files) in students.iter().enumerate() {
        write(&top.path().join(format!("class/s{index}")), files);
    }
    let class = (!students.is_empty()).then(|| Class::find(&[top.path().join("class")], None, &[]).unwrap());
    let sample = class.as_ref().map_or(Sample::default(), Class::sample);
    let mut bundle = Bundle::load(&top.path().join("course"), Vec::new(), 10.0).unwrap();
    bundle.settle(&sample, &|_| Some(vec!["library".to_owned()]), None);
    Outcome { items: bundle.items, mistakes: bundle.mistakes.iter().map(ToString::to_string).collect() }
}

/// The first item's lists that are not empty, as `files: a.py; given: b.txt`.
#[track_caller]
fn owners(course: Files, students: &[Files]) -> String {
    let Outcome { items, mistakes } = settle(course, students);
    assert_eq!(mistakes, [""; 0]);
    let item = &items[0];
    let lists = [
        ("files", &item.files),
        ("student", &item.student_paths),
        ("starter", &item.starter_files),
        ("given", &item.data_files),
        ("both", &item.given_modules),
    ];
    let filled = lists.iter().filter(|(_, paths)| !paths.is_empty());
    filled.map(|(name, paths)| format!("{name}: {}", paths.join(" "))).collect::<Vec<_>>().join("; ")
}

fn item_names(course: Files) -> Vec<String> {
    settle(course, &[]).items.into_iter().map(|item| item.name).collect()
}

#[test]
fn test_files_are_found_by_name_and_content() {
    let course = [
        ("test.py", USES_LAB),
        ("lab_tests.py", USES_LAB),
        ("run_tests.py", "import unittest"),
        ("tests/basics.py", USES_LAB),
        ("tests/mixin.py", USES_LAB),
        ("tests/test_data.py", "X = 1"),
        ("tests/test_more.py", "import lab, mixin, test_data\ndef test_it(): pass"),
        ("solution/test_more.py", USES_LAB),
        ("build/test_old.py", USES_LAB),
        ("Cargo.toml", "[package]\nname = 'x'"),
    ];
    assert_eq!(item_names(&course), ["lab_tests", "test", "tests/basics", "tests/test_more"]);
}

#[test]
fn a_test_file_that_students_write_is_no_item() {
    let files = [("test_mine.py", USES_LAB), ("tests/test_theirs.py", USES_LAB), ("lab.py", STUB)];
    let names =
        |file| item_names(&[&files[..], &[("a.toml", &*format!("[meta]\nsuite = true\nfile = {file}"))]].concat());
    assert_eq!(names("'*.py'"), ["test_mine", "tests/test_theirs"]);
    assert_eq!(names("['lab.py', 'test_mine.py']"), ["tests/test_theirs"]);
}

#[test]
fn pytests_settings_choose_the_test_files() {
    let files = [
        ("a/check_1.py", USES_LAB),
        ("a/old/check_2.py", USES_LAB),
        ("check_3.py", USES_LAB),
        ("a/test_4.py", USES_LAB),
    ];
    for settings in [
        ("pytest.ini", "[pytest]\npython_files =\n  check_*.py\ntestpaths = a\nnorecursedirs = old"),
        (
            "setup.cfg",
            "[other]\nx = 1\n[tool:pytest]\npython_files = check_*.py\ntestpaths = ./a/\nnorecursedirs = a/old",
        ),
        (
            "pyproject.toml",
            "[tool.pytest.ini_options]\npython_files = 'check_*.py'\ntestpaths = ['a']\nnorecursedirs = ['o*']",
        ),
    ] {
        assert_eq!(item_names(&[&files[..], &[settings]].concat()), ["a/check_1"], "{}", settings.0);
    }
}

#[test]
fn a_broken_spec_is_not_taken_for_another_tools_file() {
    for text in ["[Meta]\nname = 'a'", "name = 'a'\nfile = 'lab.py'", "[meta\n", ""] {
        assert!(!settle(&[("a.toml", text), ("test_lab.py", USES_LAB)], &[]).mistakes.is_empty(), "{text}");
    }
}

#[test]
fn the_students_file_is_found_however_it_is_mentioned() {
    let class: &[Files] = &[&[("src/lab.py", MINE), ("scratch.py", "")], &[("src/lab.py", YOURS)]];
    for (mention, expected) in [
        ("from src.lab import f", "files: src/lab.py; student: src"),
        ("from src import lab", "files: src/lab.py; student: src"),
        ("load('src.lab')", "files: src/lab.py; student: src"),
        ("import lab, library, os", "files: lab.py"),
        ("load('lab', 'scratch')", "files: lab.py"),
        ("run('python3 -u lab.py')", "files: lab.py"),
        ("run_path('/autograder/submission/lab.py')", "files: lab.py"),
        ("exec('from lab import *')", "files: lab.py"),
    ] {
        assert_eq!(owners(&[("test_a.py", &format!("{mention}\ndef test_it(): pass"))], class), expected, "{mention}");
    }
}

#[test]
fn a_module_that_the_tests_can_do_without_is_asked_of_nobody() {
    let class: &[Files] = &[&[("lab.py", MINE)], &[("lab.py", YOURS)]];
    let test = |imports: &str| format!("{imports}\ndef test_it(): pass");
    for imports in [
        "import lab\npytest.importorskip('colours')",
        "import lab\ntry:\n  import colours\nexcept ImportError: import paints",
    ] {
        for students in [class, &[]] {
            assert_eq!(owners(&[("test_a.py", &test(imports))], students), "files: lab.py", "{imports}");
        }
    }
    assert_eq!(owners(&[("test_a.py", &test("try: import lab\nexcept ImportError: pass"))], &[]), "files: lab.py");
    let needed = test("try: import lab\nexcept ImportError: pass\nimport colours");
    assert!(settle(&[("test_a.py", &needed)], class).mistakes[0].contains("imports colours, which is not installed"));
}

#[test]
fn what_a_helper_imports_counts_too() {
    let course = [("tests/test_a.py", "from . import tools\ndef test_it(): pass"), ("tests/tools.py", "import lab")];
    assert_eq!(owners(&course, &[]), "files: lab.py");
}

#[test]
fn a_second_module_gets_its_owner_from_the_course_and_the_class() {
    const STUDENTS: &str = "files: lab.py extra.py";
    const COURSES: &str = "files: lab.py";
    let with = |extra| [("lab.py", MINE), ("extra.py", extra)];
    let rewritten: &[Files] = &[&with(MINE), &with(YOURS)];
    let unchanged: &[Files] = &[&with(SOLVED), &with("def f():\r\n    return 1\r\n\r\n"), &with(MINE)];
    let absent: &[Files] = &[&[("lab.py", MINE)], &[("lab.py", YOURS)]];
    let one: &[Files] = &[&with(MINE)];
    // The course's lab.py, its extra.py, the class, and the outcome.
    for (row, (lab, extra, class, expected)) in [
        (None, SOLVED, &[][..], COURSES),
        (None, STUB, &[], COURSES),
        (None, SOLVED, one, COURSES),
        (None, SOLVED, rewritten, STUDENTS),
        (None, STUB, one, STUDENTS),
        (Some(SOLVED), "import unittest", one, COURSES),
        (Some(STUB), STUB, &[], STUDENTS),
        (Some(STUB), STUB, absent, COURSES),
        (Some(STUB), SOLVED, &[], COURSES),
        (Some(STUB), SOLVED, one, COURSES),
        (Some(SOLVED), SOLVED, one, STUDENTS),
        (Some(SOLVED), SOLVED, unchanged, COURSES),
        (Some(SOLVED), SOLVED, absent, COURSES),
        (Some("import extra"), SOLVED, absent, "files: lab.py; given: extra.py; both: extra"),
    ]
    .into_iter()
    .enumerate()
    {
        let mut course = vec![("test_lab.py", USES_BOTH), ("extra.py", extra)];
        course.extend(lab.map(|text| ("lab.py", text)));
        assert_eq!(owners(&course, class), expected, "row {row}");
    }
}

#[test]
fn a_misleading_name_does_not_make_the_only_module_the_teachers() {
    for name in ["solution", "utils"] {
        let file = format!("{name}.py");
        let course = [("test.py", &*format!("import {name}\ndef test_it(): pass")), (&file, SOLVED)];
        assert_eq!(owners(&course, &[]), format!("files: {file}"));
    }
    let with_reference = [("test.py", "import lab, solution\ndef test_it(): pass"), ("solution.py", SOLVED)];
    assert_eq!(owners(&with_reference, &[&[("lab.py", MINE), ("solution.py", MINE)]]), "files: lab.py");
}

#[test]
fn an_adapter_among_the_tests_is_the_students_if_nothing_else_is() {
    let test = ("tests/test_model.py", "from .adapters import f\ndef test_it(): load('model.pt')");
    assert_eq!(owners(&[test, ("tests/adapters.py", STUB)], &[]), "files: tests/adapters.py");
}

#[test]
fn a_word_is_no_module_where_the_test_imports_one() {
    let course = [("test_a.py", "from shop.item import f\ndef test_it(): f('Item')"), ("shop/item.py", STUB)];
    assert_eq!(owners(&course, &[&[("item.py", MINE)]]), "files: shop/item.py; student: shop");
}

#[test]
fn doubt_is_refused_with_a_spec_that_settles_it() {
    let files = [("test.py", USES_BOTH), ("lab.py", SOLVED), ("extra.py", SOLVED)];
    let class: &[Files] = &[&[("other.py", MINE)]];
    let mistakes = settle(&files, class).mistakes;
    let spec = mistakes[0].split_once("course.toml:\n").unwrap().1.rsplit_once('\n').unwrap().0;
    assert_eq!(spec, "[meta]\nsuite = true\nfile = [\"extra.py\", \"lab.py\"]");
    assert_eq!(owners(&[&files[..], &[("course.toml", spec)]].concat(), class), "files: lab.py extra.py");
}

#[test]
fn a_library_that_is_not_installed_is_no_students_file() {
    let class: &[Files] = &[&[("lab.py", MINE)], &[("lab.py", YOURS)]];
    assert!(settle(&[("test_lab.py", USES_BOTH)], class).mistakes[0].contains("imports extra, which is not installed"));
}

#[test]
fn a_package_is_the_students_and_only_a_handouts_finished_files_stand_in() {
    let course = |cart| {
        [
            ("tests/test_a.py", "from shop.cart import f\ndef test_it(): pass"),
            ("shop/__init__.py", "from .cart import f"),
            ("shop/cart.py", cart),
            ("shop/tax.py", SOLVED),
        ]
    };
    let expected = "files: shop/cart.py; student: shop; starter: shop/__init__.py";
    assert_eq!(owners(&course("from . import tax\ndef f(): return 1"), &[]), expected);
    assert_eq!(owners(&course("from . import tax\ndef f(): pass"), &[]), format!("{expected} shop/tax.py"));
}

#[test]
fn a_module_that_only_the_students_code_imports_is_given_if_it_was_handed_out() {
    const IMPORTS: &str = "import tools\ndef f(): return 1";
    let importing: &[Files] = &[&[("lab.py", IMPORTS)]];
    let other: &[Files] = &[&[("lab.py", MINE)]];
    let writing: &[Files] = &[&[("lab.py", IMPORTS), ("tools.py", MINE)]];
    for (row, (lab, class, expected)) in [
        (Some("import tools\ndef f(): pass"), other, "files: lab.py; starter: tools.py"),
        (Some(IMPORTS), importing, "files: lab.py; starter: tools.py"),
        (Some(IMPORTS), other, "files: lab.py; student: tools.py"),
        (Some(IMPORTS), writing, "files: lab.py; student: tools.py"),
        // Neither one student's import, nor that of another version of the starter, opens a module.
        (None, importing, "files: lab.py"),
        (Some(STUB), importing, "files: lab.py"),
        (Some("def g(): pass"), importing, "files: lab.py; starter: tools.py"),
    ]
    .into_iter()
    .enumerate()
    {
        let mut course = vec![("test_lab.py", USES_LAB), ("tools.py", SOLVED)];
        course.extend(lab.map(|text| ("lab.py", text)));
        assert_eq!(owners(&course, class), expected, "row {row}");
    }
}

#[test]
fn data_is_given_unless_it_could_hold_answers() {
    let given = ["words.txt", "monkey.png", "output.txt", "input.txt", "1.in", "pages/1.html", "grades.csv"];
    let private = [
        "expected.txt",
        "1.out",
        "a.ans",
        "a.key.png",
        "hidden/a.txt",
        "test_outputs/a.json",
        "cases.json",
        "notes.pdf",
        "all.zip",
        "lab.ipynb",
        "lab.pyc",
        "lab.py.bak",
        "lab.txt",
        "roster.csv",
        "assignment.toml",
        "solution/a.txt",
        "test_data/a.pickle",
    ];
    let test = "import lab, pickle\ndef test_it(): lab.f('pages', 'grades.csv', 'expected.txt', 'test_data')";
    let mut course = vec![("test_lab.py", test)];
    course.extend(given.iter().chain(&private).map(|path| (*path, "")));
    let expected = "files: lab.py; given: 1.in grades.csv input.txt monkey.png output.txt pages/1.html words.txt";
    assert_eq!(owners(&course, &[]), expected);
}

#[test]
fn the_class_shows_which_data_it_reads_and_which_it_writes() {
    let course =
        [("test_lab.py", "import lab\ndef test_it(): open('essay.md')"), ("answers.txt", "a"), ("essay.md", "a")];
    let reading = [("lab.py", "open('answers.txt')"), ("essay.md", "b")];
    let another = [("lab.py", "open('answers.txt')"), ("essay.md", "c")];
    assert_eq!(owners(&course, &[&reading]), "files: lab.py; given: essay.md");
    assert_eq!(owners(&course, &[&reading, &another]), "files: lab.py; student: essay.md; given: answers.txt");
}

#[test]
fn each_assignment_keeps_to_its_own_folder() {
    let course = [
        ("hw1/tests/test_lab.py", USES_LAB),
        ("hw1/lab.py", STUB),
        ("hw1/a.txt", ""),
        ("hw2/test_lab.py", USES_LAB),
        ("hw2/lab.py", STUB),
        ("hw2/b.txt", ""),
        ("hw2/solution/lab.py", SOLVED),
    ];
    assert_eq!(owners(&course, &[]), "files: hw1/lab.py; given: hw1/a.txt");
    let items = settle(&course, &[]).items;
    let samples: Vec<_> = items.iter().map(|item| item.sample_folder.as_deref()).collect();
    assert_eq!(samples, [Some(""), Some("hw2/solution/")]);
    assert!(items[0].teacher_files.keys().all(|path| path.starts_with("hw1/")));
}

#[test]
fn a_solution_is_found_under_another_name() {
    const OTHER_WORK: &str = "def g():\n    return 1\n";
    for (path, text, is_found) in [
        ("lab_solution.py", SOLVED, true),
        ("solutions/solution_lab.py", SOLVED, true),
        ("solution2.py", SOLVED, true),
        (".meta/example.py", SOLVED, true),
        ("lab2_solution.py", SOLVED, false),
        ("old/lab_solution.py", SOLVED, false),
        ("lab_key.py", OTHER_WORK, false),
    ] {
        let items = settle(&[("test_lab.py", USES_LAB), ("lab.py", STUB), (path, text)], &[]).items;
        assert_eq!(items[0].likely_solution.as_deref(), is_found.then_some(path));
    }
}

#[test]
fn a_specs_word_wins() {
    let files = [("test_lab.py", USES_BOTH), ("lab.py", STUB), ("extra.py", STUB), ("a.txt", ""), ("key.txt", "")];
    for (keys, expected) in [
        ("suite = true", "files: lab.py extra.py; given: a.txt"),
        ("suite = true\nfile = 'lab.py'\nprivate = '?.txt'", "files: lab.py"),
        ("suite = true\nfile = '*.py'\ndata_files = 'key.txt'", "files: lab.py extra.py; given: key.txt a.txt"),
        ("suite = true\ndata_files = 'extra.py'", "files: lab.py; given: extra.py a.txt; both: extra"),
        ("name = 'a'\nsuite = 'test_lab.py'\nfile = 'lab.py'", "files: lab.py"),
        ("name = 'a'\nsuite = 'test_lab.py'\nfile = ['l*.py', 'notes/']", "files: lab.py; student: notes"),
    ] {
        assert_eq!(owners(&[&files[..], &[("a.toml", &*format!("[meta]\n{keys}"))]].concat(), &[]), expected, "{keys}");
    }
}

#[test]
fn an_ordinary_spec_keeps_the_starters_beside_its_solution_from_standing_in() {
    let spec = "[meta]\nname = 'a'\nfile = 'lab.py'\nsuite = 'test_lab.py'\nsolution = 'key/lab.py'";
    let course = |extra| {
        [
            ("a.toml", spec),
            ("test_lab.py", USES_BOTH),
            ("key/lab.py", ""),
            ("key/extra.py", SOLVED),
            ("extra.py", extra),
        ]
    };
    assert_eq!(owners(&course(STUB), &[]), "files: lab.py; student: extra.py");
    assert_eq!(owners(&course(SOLVED), &[]), "files: lab.py");
}
