//! Finds the course's own version of the student's files.

use super::contents::Contents;
use super::names::{is_in_solution_folder, is_solution_name, is_solution_of, starts_as_solution};
use crate::paths::{folder_before, folder_names, folder_of, name_of, parent_of, stem_of};
use crate::tests_folder::is_test_file;

/// Where a course in Exercism's layout keeps a solution. Hidden folders are not among a course's files.
const HIDDEN_SOLUTIONS: [&str; 2] = [".meta/exemplar.py", ".meta/example.py"];

/// A solution's folder that has all of `files`, or else the top folder if that has them.
pub fn find(course: &Contents, test: &str, files: &[String]) -> Option<String> {
    let folders = solution_folders(course, test, files.first()?);
    let whole = folders.into_iter().find(|folder| files.iter().all(|file| path_in(course, folder, file).is_some()));
    whole.or_else(|| files.iter().all(|file| course.has(file)).then_some("")).map(str::to_owned)
}

/// A solution to the first of `files` that has another name: `lab_solution.py`, or `solution.py` if that is all of them.
/// It lies beside that file or in the assignment's folder `home`, or in a solution's folder there.
pub fn find_renamed(course: &Contents, home: &str, files: &[String]) -> Option<String> {
    let file = files.first()?;
    let places = [folder_of(file), home];
    let is_near = |path: &&str| {
        let folder = folder_of(path);
        places.contains(&folder) || (places.contains(&parent_of(folder)) && is_solution_name(name_of(folder)))
    };
    let mut candidates: Vec<_> = course.files.iter().map(String::as_str).filter(is_near).collect();
    candidates.retain(|path| path.ends_with(".py") && !is_test_file(path) && is_solution_name(stem_of(path)));
    let (mut candidates, unnamed): (Vec<_>, Vec<_>) =
        candidates.into_iter().map(str::to_owned).partition(|path| is_solution_of(path, file));
    if files.len() == 1 {
        candidates.extend(unnamed.into_iter().filter(|path| starts_as_solution(path)));
        let hidden = HIDDEN_SOLUTIONS.iter().map(|path| format!("{home}{path}"));
        candidates.extend(hidden.filter(|path| course.folder.has_file(path)));
    }
    let asked_for = &course.outline(file).definitions;
    let does_the_job = |path: &String| {
        let offered = &course.outline(path).definitions;
        asked_for.iter().filter(|name| offered.contains(name)).count() * 2 >= asked_for.len()
    };
    candidates.into_iter().find(|path| !files.contains(path) && does_the_job(path))
}

/// The file of a solution's folder that stands for this one of the student's.
pub fn solution_for(course: &Contents, test: &str, file: &str) -> Option<String> {
    path_in(course, solution_folders(course, test, file).first()?, file)
}

/// A solution's folder may leave out the first folders of the file's path, such as `src/`.
pub fn path_in(course: &Contents, folder: &str, file: &str) -> Option<String> {
    tails(file).map(|tail| format!("{folder}{tail}")).find(|path| course.has(path))
}

/// `a/b/c.py`, `b/c.py` and `c.py`.
fn tails(file: &str) -> impl Iterator<Item = &str> {
    [file].into_iter().chain(file.match_indices('/').map(|(slash, _)| &file[slash + 1..]))
}

/// The likeliest first. The solution of another assignment is none of them, even if its file has the same name.
fn solution_folders<'a>(course: &'a Contents, test: &str, file: &str) -> Vec<&'a str> {
    let namesakes = course.files.iter().filter(|path| name_of(path) == name_of(file) && *path != file);
    let mut folders: Vec<_> =
        namesakes.filter_map(|path| tails(file).find_map(|tail| folder_before(path, tail))).collect();
    let is_related = |name: &str| {
        let is_own = folder_names(test).any(|own| own == name) || stem_of(test).ends_with(name);
        is_own || name == "src" || is_solution_name(name)
    };
    folders.retain(|folder| is_in_solution_folder(folder) && folder_names(folder).all(is_related));
    folders.sort_by_key(|folder| (!folder.to_lowercase().contains("solution"), folder.len()));
    folders
}
