//! Reads `[meta]` and `[vars]`, and the limits that a case or a scenario may set for itself.

use std::path::Path;

use sealmark_formats::language::{self, Language};
use sealmark_formats::plan::{Budget, Grader, GraderTests, Item, Value};

use super::advice::quoted;
use super::complexity::Complexity;
use super::course_paths::{is_area, is_solution_folder, is_whole_course, test_patterns};
use super::names::{is_dotted, is_identifier};
use super::program;
use super::timeout::Timeout;
use super::toml_reader::{Field, Table};
use crate::tests_folder::TestsFolder;

pub const MIN_MEMORY_MB: u64 = 16;
const MAX_MEMORY_MB: u64 = 65_536;
const MAX_PROCESSES: u64 = 256;

/// An item with no units yet.
pub fn read(meta: &Table, folder: &TestsFolder, default_timeout: f64) -> Item {
    let spec = meta.whole.spec_file.name;
    let timeout = Timeout { seconds: default_timeout, auto: None }.within(meta);
    let code = |field| code_file(field, folder);
    let doctest = meta.get("doctest").and_then(code);
    let files = match doctest.as_deref().filter(|_| !meta.mentions("file")) {
        Some(copy) => vec![copy.rsplit('/').next().unwrap_or(copy).to_owned()],
        None => student_files(meta, folder),
    };
    let whole_course = is_whole_course(meta);
    let name = if whole_course { meta.get("name") } else { meta.require("name", "\"lab1\"") };
    check_language(meta, &files);
    Item {
        name: name.and_then(Field::label).unwrap_or_else(|| spec.to_owned()),
        spec: spec.to_owned(),
        commands: program::commands(meta, &files),
        processes: meta.get("processes").and_then(|field| field.integer(0, MAX_PROCESSES)).unwrap_or(0),
        function: meta.get("function").and_then(Field::python_name),
        imports: distinct(meta.one_or_many("imports").into_iter().filter_map(code)),
        shared: shared(meta, folder, &files),
        data_files: distinct(
            meta.one_or_many("data_files").into_iter().filter_map(|field| data(field, folder, &files)),
        ),
        allowed_imports: distinct(meta.one_or_many("allowed_imports").into_iter().filter_map(module_name)),
        prelude: meta.get("prelude").and_then(code),
        suite: distinct(meta.one_or_many("suite").into_iter().filter(|_| !whole_course).filter_map(code)),
        whole_course,
        together: test_patterns(meta, "together"),
        exclude: test_patterns(meta, "exclude"),
        solution: meta.get("solution").filter(|field| !is_solution_folder(meta, *field, folder)).and_then(code),
        grader_tests: doctest
            .map(|copy| GraderTests { copies: vec![copy.clone()], ..GraderTests::new(Grader::Doctest, vec![copy]) }),
        strict_load: meta.flag("strict_load"),
        trust_eq: meta.flag("trust_eq"),
        timeout: timeout.seconds,
        auto_timeout: timeout.auto,
        memory: budget(meta).unwrap_or_default(),
        hidden: meta.flag("hidden"),
        files,
        ..Item::default()
    }
}

/// The file's ending decides the language, so `language` can only agree with it.
fn check_language(meta: &Table, files: &[String]) -> Option<()> {
    let field = meta.get("language")?;
    let given = field.text()?.to_lowercase().replace("cpp", "c++");
    let language = files.first().map_or(Some(Language::Python), |file| Language::of(file))?;
    if given != language.name().to_lowercase() {
        return field.must_be(&format!("\"{}\", as the ending of `file` says", language.name().to_lowercase()));
    }
    Some(())
}

pub fn vars(field: Field) -> Option<Value> {
    for entry in field.entries()?.into_iter().filter(|entry| !is_identifier(entry.key)) {
        entry.report(format_args!("the var {} needs a Python name: use letters, digits and _", quoted(entry.key)));
    }
    field.literal()
}

pub fn budget(table: &Table) -> Option<Budget> {
    match (table.get("memory_mb"), table.get("space")) {
        (Some(_), Some(space)) => {
            space.reject(format_args!("{} has both `memory_mb` and `space`: keep one", table.place))
        }
        (Some(megabytes), None) => megabytes.integer(MIN_MEMORY_MB, MAX_MEMORY_MB).map(Budget::MemoryMb),
        (None, Some(space)) => match space.trimmed_text()? {
            text if Complexity::parse(&text).is_some() => Some(Budget::Space(text)),
            _ => space
                .must_be("a complexity in n, such as \"O(1)\", \"O(log n)\", \"O(n)\", \"O(n log n)\" or \"O(n^2)\""),
        },
        (None, None) => None,
    }
}

/// A Python file of the bundle. A module's name will do for its file.
pub fn code_file(field: Field, folder: &TestsFolder) -> Option<String> {
    let path = field.path("the tests folder")?;
    let as_module = format!("{}.py", path.replace('.', "/"));
    let path = if !folder.has_file(&path) && folder.has_file(&as_module) { as_module } else { path };
    match folder.check_code(&path) {
        Ok(()) => Some(path),
        Err(problem) => field.reject(format_args!("`{}` names {}, {problem}", field.key, quoted(&path))),
    }
}

pub fn module_name(field: Field) -> Option<String> {
    let name = field.trimmed_text()?;
    if is_dotted(&name) && !name.ends_with(".py") {
        return Some(name);
    }
    let key = field.key;
    field.reject(format_args!(
        "{} in `{key}` is not a module name: write what follows `import`, such as \"numpy\"",
        quoted(&name)
    ))
}

/// A suite may test several files, or leave them to be found from its imports. A built program may be made of several.
/// Any other spec tests one.
fn student_files(meta: &Table, folder: &TestsFolder) -> Vec<String> {
    let has_suite = meta.mentions("suite");
    let field =
        if has_suite || meta.mentions("doctest") { meta.get("file") } else { meta.require("file", "\"lab1.py\"") };
    let Some(field) = field else { return Vec::new() };
    let names = field.one_or_many();
    let has_commands = program::has_commands(meta);
    let named_files = names.iter().filter(|&&name| !(has_suite && is_area(name, folder)));
    let files = distinct(named_files.filter_map(|&name| student_file(name, has_commands)));
    let is_built = has_commands || files.iter().any(|file| !file.ends_with(".py"));
    if names.is_empty() && !has_suite || names.len() > 1 && !has_suite && !is_built {
        field.report("`file` names one student file: write a spec for each, or use a `suite`");
    }
    let languages = files.iter().filter_map(|file| Language::of(file));
    if is_built
        && !has_commands
        && !has_suite
        && languages.clone().min().is_none_or(|first| languages.max() != Some(first))
    {
        field.report("`file` needs source files of one language, or else `build` and `run` to say what to do with it");
    }
    files
}

/// `lab1`, `lab1.py` and `lab1.ipynb` all name `lab1.py`. A spec with commands of its own may name any file.
fn student_file(field: Field, has_commands: bool) -> Option<String> {
    let path = field.path("the submission")?;
    if has_commands || language::is_source(&path) {
        Some(path)
    } else if is_identifier(&path) {
        Some(format!("{path}.py"))
    } else if let Some(stem) = path.strip_suffix(".ipynb") {
        Some(format!("{stem}.py"))
    } else {
        field.must_be("a Python file such as \"lab1.py\", a C, C++ or Java file, or one that `run` says how to start")
    }
}

/// Each is staged beside the student's file under its own file name, so that name has to be importable and free.
fn shared(meta: &Table, folder: &TestsFolder, student_files: &[String]) -> Vec<String> {
    let module = |path: &str| Path::new(path).file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let mut paths: Vec<String> = Vec::new();
    for field in meta.one_or_many("shared") {
        let Some(path) = code_file(field, folder).filter(|path| !paths.contains(path)) else { continue };
        let name = module(&path);
        if !path.ends_with(".py") || !is_identifier(&name) || name.starts_with("__") {
            field
                .report(format_args!("the shared module {path} cannot be imported by its name: call it like nodes.py"));
        } else if let Some(other) = student_files.iter().chain(&paths).find(|other| module(other) == name) {
            field.report(format_args!("the shared module {path} has the same name as {other}: give it one of its own"));
        } else {
            paths.push(path);
        }
    }
    paths
}

fn data(field: Field, folder: &TestsFolder, student_files: &[String]) -> Option<String> {
    let path = field.path("the tests folder")?;
    let problem = match folder.expand(&path) {
        Err(problem) => problem,
        Ok(_) if path == field.spec_file.name => "which is this spec: students would read the answers".to_owned(),
        Ok(files) if files.is_empty() => "which is empty, and only files are copied: put one in it".to_owned(),
        Ok(files) => match files.iter().find(|file| student_files.contains(file)) {
            Some(file) => format!("which would replace the student's own {file}: rename it"),
            None => return Some(path),
        },
    };
    field.reject(format_args!("`data_files` names {}, {problem}", quoted(&path)))
}

fn distinct(words: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    words.filter(|word| seen.insert(word.clone())).collect()
}
