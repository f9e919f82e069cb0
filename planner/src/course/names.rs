//! What the name of a file or a folder says about it.

use crate::paths::{folder_names, name_of, stem_of};

const SOLUTION_WORDS: [&str; 8] = ["solution", "solutions", "soln", "solns", "sol", "solved", "exemplar", "answerkey"];
/// These mark a solution only at the end of a name: `lab_key`, but not `key_store`.
const SOLUTION_ENDINGS: [&str; 6] = ["key", "answer", "answers", "reference", "ref", "correct"];
const TESTS_FOLDERS: [&str; 7] = ["test", "tests", "testing", "unittests", "unit_tests", "autograder", "grading"];
const HELPER_WORDS: &str = "autograder check checker checkers checks common conftest expected fixture fixtures grade \
    grader grading harness helper helpers oracle plugin strategies support test testing tests testutil testutils util utils";
const ANSWER_WORDS: &str = "ans answer answers cases correct expect expected gold golden hidden key private reference \
    secret snapshot snapshots solution solutions testcases";
/// A folder with one of these words holds what tests compare with.
const RESULT_WORDS: [&str; 5] = ["out", "output", "outputs", "result", "results"];
const ROSTER_WORDS: [&str; 7] = ["roster", "classlist", "gradebook", "grades", "marks", "adjustments", "extensions"];
const DATA_ENDINGS: &str = "bin bmp conf csv dat data db dict fa fasta geojson gif in ini jpeg jpg json jsonl log map mat \
    mp3 npy npz parquet pgm pickle pkl png ppm sqlite sqlite3 svg tab tif tiff toml tsv txt wav xls xlsx xml yaml yml";
const PACKED_ENDINGS: &str = "7z egg ipynb jar rar tar tgz whl zip";
const CODE_COPY_ENDINGS: &str = "bak class diff o orig patch pyc pyd pyo so swp";

/// The runs of letters, in lower case. `hw1Solution_2` has `hw` and `solution`.
fn words(name: &str) -> Vec<String> {
    name.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

fn is_listed(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

fn has_ending(path: &str, list: &str) -> bool {
    name_of(path).rsplit_once('.').is_some_and(|(_, ending)| is_listed(&ending.to_lowercase(), list))
}

/// For a folder's name, or a module's.
pub fn is_solution_name(name: &str) -> bool {
    let words = words(name);
    words.iter().any(|word| SOLUTION_WORDS.contains(&word.as_str()) || word.ends_with("solution"))
        || words.last().is_some_and(|word| SOLUTION_ENDINGS.contains(&word.as_str()))
}

/// As `lab1_solution.py` and `solution_lab1.py` are of `lab1.py`. The first path has a solution's name.
pub fn is_solution_of(path: &str, file: &str) -> bool {
    let (name, subject) = (stem_of(path), stem_of(file));
    let rests = [name.strip_prefix(subject), name.strip_suffix(subject)];
    rests.into_iter().flatten().any(|rest| rest.starts_with(|c: char| !c.is_ascii_digit()) && words(rest).len() == 1)
}

/// `solution.py` or `solution2_loops.py`, but not `lab_solution.py`.
pub fn starts_as_solution(path: &str) -> bool {
    words(stem_of(path)).first().is_some_and(|word| SOLUTION_WORDS.contains(&word.as_str()))
}

pub fn is_in_solution_folder(path: &str) -> bool {
    folder_names(path).any(is_solution_name)
}

pub fn is_tests_folder(name: &str) -> bool {
    let name = name.to_lowercase();
    TESTS_FOLDERS.contains(&name.as_str()) || name.ends_with("_tests")
}

pub fn is_in_tests_folder(path: &str) -> bool {
    folder_names(path).any(is_tests_folder)
}

pub fn is_helper_name(module: &str) -> bool {
    words(module).iter().any(|word| is_listed(word, HELPER_WORDS))
}

/// The module that a test file is named after: `lab` for `test_lab.py` or `lab_test.py`.
pub fn subject_of(test: &str) -> Option<&str> {
    let stem = stem_of(test);
    let after = ["test_", "tests_", "test"].iter().find_map(|prefix| stem.strip_prefix(prefix));
    after.or_else(|| ["_test", "_tests"].iter().find_map(|suffix| stem.strip_suffix(suffix)))
}

/// Whether the file, or a folder around it, is named like something that tests compare with.
pub fn looks_like_answer(path: &str) -> bool {
    let has_answer_word =
        |name: &str| words(name).iter().any(|word| is_listed(word, ANSWER_WORDS) || word.starts_with("expected"));
    let holds_results = |name: &str| words(name).last().is_some_and(|word| RESULT_WORDS.contains(&word.as_str()));
    has_answer_word(name_of(path)) || folder_names(path).any(|name| has_answer_word(name) || holds_results(name))
}

/// Whether it is named as what a program writes, or should write. A student's copy of it is no work of theirs.
pub fn is_result_name(path: &str) -> bool {
    let is_result_word = |word: &String| {
        RESULT_WORDS.contains(&word.as_str())
            || ["expect", "gold", "correct"].iter().any(|start| word.starts_with(start))
    };
    words(path).iter().any(is_result_word)
}

/// The paths that the input would have, if this file is the output for one: `1.in` for `1.out`.
pub fn inputs_for(path: &str) -> Vec<String> {
    let name = name_of(path);
    let folder = &path[..path.len() - name.len()];
    let is_in_numbered_folder = name_of(folder).contains(|c: char| c.is_ascii_digit());
    if name == "output.txt" && !is_in_numbered_folder {
        return Vec::new();
    }
    let swaps = [("output", "input"), ("out", "in")].into_iter().filter(|(output, _)| name.contains(output));
    swaps.map(|(output, input)| format!("{folder}{}", name.replace(output, input))).collect()
}

pub fn looks_like_roster(path: &str) -> bool {
    words(name_of(path)).iter().any(|word| ROSTER_WORDS.contains(&word.as_str()))
}

pub fn is_data_format(path: &str) -> bool {
    has_ending(path, DATA_ENDINGS) && !name_of(path).starts_with("requirements")
}

pub fn is_pickle_among_test_data(path: &str) -> bool {
    has_ending(path, "pickle pkl") && folder_names(path).flat_map(words).any(|word| word.starts_with("test"))
}

/// An archive or a notebook, which could hold anything.
pub fn is_packed(path: &str) -> bool {
    has_ending(path, PACKED_ENDINGS) || name_of(path).contains(".tar.")
}

/// Compiled code, or what an editor or `patch` left behind.
pub fn is_copy_of_code(path: &str) -> bool {
    has_ending(path, CODE_COPY_ENDINGS) || path.ends_with('~') || name_of(path).contains(".py.")
}
