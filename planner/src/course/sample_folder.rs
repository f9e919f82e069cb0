//! Finds the course's own version of the student's files.

use super::contents::Contents;
use super::names::{is_in_solution_folder, is_solution_name};
use crate::paths::{folder_before, folder_names, name_of, stem_of};

/// A solution's folder that has all of `files`, or else the top folder if that has them.
pub fn find(course: &Contents, test: &str, files: &[String]) -> Option<String> {
    let folders = solution_folders(course, test, files.first()?);
    let whole = folders.into_iter().find(|folder| files.iter().all(|file| path_in(course, folder, file).is_some()));
    whole.or_else(|| files.iter().all(|file| course.has(file)).then_some("")).map(str::to_owned)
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
