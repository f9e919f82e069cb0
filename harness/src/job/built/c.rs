//! The usual build for C and C++: which of the files are compiled, and with what flags.

use std::collections::BTreeSet;
use std::path::Path;

use sealmark_formats::language::{self, Language};
use sealmark_planner::c_family;

use super::recipe::as_argument;
use crate::job::item::LoadedItem;
use crate::workdir::Files;

/// Compiles the teacher's sources, the graded files, and the student's own modules that those use.
///
/// The student's other files are left alone, as they may be other exercises or earlier attempts.
pub fn compiler_arguments(item: &LoadedItem, language: Language, files: &Files, output: &str) -> Vec<String> {
    let is_compilable = |path: &&String| Language::of(path).is_some_and(|own| own == language || own == Language::C);
    let defines_main = |path: &str| c_family::defines_main(&c_family::tokenize(&text(files, path)));
    let teachers: Vec<_> = item.staged.keys().filter(is_compilable).collect();
    let mut sources: Vec<&String> =
        teachers.iter().copied().chain(item.spec.files.iter().filter(is_compilable)).collect();

    // `list.c` comes along with `list.h`, and may include further headers.
    let mut included = BTreeSet::new();
    let mut unread = sources.clone();
    while let Some(path) = unread.pop() {
        for header in includes(files, path) {
            if !included.insert(header) {
                continue;
            }
            unread.push(header);
            let is_its_module =
                |path: &&String| Path::new(path).with_extension("") == Path::new(header).with_extension("");
            let module = files.keys().filter(is_compilable).find(is_its_module);
            if let Some(module) = module.filter(|module| !sources.contains(module) && !defines_main(module)) {
                sources.push(module);
                unread.push(module);
            }
        }
    }
    // A source that another includes is compiled as part of that one.
    sources.retain(|path| !included.contains(path));

    let mut arguments = vec!["-o".to_owned(), as_argument(output)];
    let headers = item.staged.keys().chain(&item.spec.files).filter(|path| language::is_header(path));
    let folders: BTreeSet<_> = headers.map(|path| path.rsplit_once('/').map_or(".", |(folder, _)| folder)).collect();
    arguments.extend(folders.into_iter().map(|folder| format!("-I{}", as_argument(folder))));
    if teachers.iter().any(|path| defines_main(path)) && item.spec.files.iter().any(|path| defines_main(path)) {
        // The student has left in a `main` of their own. The teacher's comes first, and so is the one that is kept.
        arguments.push("-Wl,--allow-multiple-definition".to_owned());
    }
    arguments.extend(sources.into_iter().map(|path| as_argument(path)));
    arguments.push("-lm".to_owned());
    arguments
}

fn text(files: &Files, path: &str) -> String {
    files.get(path).map(|content| String::from_utf8_lossy(content).into_owned()).unwrap_or_default()
}

/// The files among `files` that this one includes, going by their names alone.
fn includes<'f>(files: &'f Files, path: &str) -> Vec<&'f String> {
    let source = text(files, path);
    let names = c_family::included_files(&c_family::tokenize(&source));
    let beside = |name: &str| Path::new(path).with_file_name(name);
    let find = |name: &str| {
        let anywhere = || files.keys().find(|other| Path::new(other).file_name() == Path::new(name).file_name());
        files.keys().find(|other| Path::new(other) == beside(name)).or_else(anywhere)
    };
    names.into_iter().filter_map(find).collect()
}
