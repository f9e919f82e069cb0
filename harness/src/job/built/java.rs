//! The usual build for Java, the class to start, and the JVM's share of a unit's limits.

use std::collections::BTreeSet;
use std::path::Path;

use sealmark_formats::plan::Memory;
use sealmark_planner::c_family;

use super::recipe::as_argument;
use crate::context::limits::{self, MIB};
use crate::context::sandbox::Launch;
use crate::job::item::LoadedItem;
use crate::process::student::Overhead;
use crate::workdir::Files;

/// The same on every machine, with few threads, no files in /tmp and no remarks of the JVM's among the output.
const JVM_OPTIONS: [&str; 4] = ["-XX:+UseSerialGC", "-XX:-UsePerfData", "-XX:ActiveProcessorCount=1", "-Xlog:disable"];
/// What the JVM holds outside its heap: classes, compiled code and the compiler's own memory.
const JVM_BYTES: u64 = 128 * MIB;
/// The addresses that it reserves besides its heap, for those and for its threads' stacks.
const JVM_ADDRESS_BYTES: u64 = 4096 * MIB;
const JVM_THREADS: u64 = 32;
/// Several times what it takes to start, and to load the classes that read and print.
const JVM_CPU_SECONDS: f64 = 0.5;

/// Compiles the teacher's sources, the graded files, and the student's other classes that those name.
///
/// A graded file is renamed in `files` after its public class, which is what javac demands.
pub fn compiler_arguments(item: &LoadedItem, files: &mut Files) -> Vec<String> {
    let mut sources: Vec<String> = item.staged.keys().filter(|path| path.ends_with(".java")).cloned().collect();
    for path in item.spec.files.iter().filter(|path| path.ends_with(".java")) {
        sources.push(name_after_class(path, item, files));
    }
    add_named_classes(&mut sources, files);

    // javac runs too briefly to gain from its optimising compiler.
    let options = JVM_OPTIONS.into_iter().chain(["-XX:TieredStopAtLevel=1"]);
    let mut arguments: Vec<_> = options.map(|option| format!("-J{option}")).collect();
    arguments.extend(["-encoding", "UTF-8", "-proc:none", "-d", ".", "-cp", &class_path(".", item)].map(str::to_owned));
    arguments.extend(sources.iter().map(|path| as_argument(path)));
    arguments
}

fn stem(path: &str) -> &str {
    Path::new(path).file_stem().and_then(|stem| stem.to_str()).unwrap_or(path)
}

fn text(files: &Files, path: &str) -> String {
    files.get(path).map(|content| String::from_utf8_lossy(content).into_owned()).unwrap_or_default()
}

/// Returns the file's path from here on.
fn name_after_class(path: &str, item: &LoadedItem, files: &mut Files) -> String {
    const MAX_CLASS_NAME_BYTES: usize = 200;
    let source = text(files, path);
    let types = c_family::java_types(&c_family::tokenize(&source));
    let class = types.iter().find(|found| found.is_public && found.name.len() <= MAX_CLASS_NAME_BYTES);
    let Some(class) = class else { return path.to_owned() };
    let new_path = Path::new(path).with_file_name(format!("{}.java", class.name)).to_string_lossy().into_owned();
    let is_free = !files.keys().any(|other| Path::new(other).starts_with(&new_path)) && !item.staged.contains_key(path);
    match files.remove_entry(path) {
        Some((old_path, content)) => {
            let path = if is_free { new_path } else { old_path };
            files.insert(path.clone(), content);
            path
        }
        None => path.to_owned(),
    }
}

/// javac would find these by itself only if they lay in the folders of their packages.
fn add_named_classes(sources: &mut Vec<String>, files: &Files) {
    let mut declared = BTreeSet::new();
    let mut named = BTreeSet::new();
    let mut read = 0;
    loop {
        for path in &sources[read..] {
            let source = text(files, path);
            let tokens = c_family::tokenize(&source);
            declared.extend(c_family::java_types(&tokens).iter().map(|found| found.name.to_owned()));
            declared.insert(stem(path).to_owned());
            named.extend(tokens.iter().map(|token| token.text.to_owned()));
        }
        read = sources.len();
        let is_missing = |path: &&String| named.contains(stem(path)) && !declared.contains(stem(path));
        match files.keys().filter(|path| path.ends_with(".java")).filter(is_missing).min_by_key(|path| path.len()) {
            Some(path) => sources.push(path.clone()),
            None => return,
        }
    }
}

/// `root`, and the teacher's jars.
fn class_path(root: &str, item: &LoadedItem) -> String {
    let jars = item.staged.keys().filter(|path| path.ends_with(".jar")).map(String::as_str);
    [root].into_iter().chain(jars).collect::<Vec<_>>().join(":")
}

/// The command that starts the class with a `main` method. Of several, it takes the teacher's, then the graded file's.
pub fn command(item: &LoadedItem, sources: &Files, built: &Files) -> Option<Vec<String>> {
    let mut preferred: Vec<_> = item.staged.keys().chain(&item.spec.files).map(|path| stem(path).to_owned()).collect();
    for (path, _) in sources.iter().filter(|(path, _)| path.ends_with(".java")) {
        let was_renamed =
            !item.staged.contains_key(path) && !item.spec.files.iter().all(|file| sources.contains_key(file));
        if was_renamed || item.spec.files.contains(path) {
            let source = text(sources, path);
            preferred
                .extend(c_family::java_types(&c_family::tokenize(&source)).iter().map(|found| found.name.to_owned()));
        }
    }
    let rank = |path: &str| preferred.iter().position(|name| name == stem(path)).unwrap_or(usize::MAX);
    let classes = built.iter().filter(|(path, class)| path.ends_with(".class") && has_main(class));
    let (path, class) = classes.min_by_key(|(path, _)| rank(path))?;

    // A class holds its own full name, and what comes before that in its path is the root of its packages.
    let path = path.strip_suffix(".class")?;
    let mut starts = [0].into_iter().chain(path.match_indices('/').map(|(slash, _)| slash + 1));
    let (root, name) = path.split_at(starts.find(|&start| has_constant(class, &path[start..]))?);
    let class_path = class_path(if root.is_empty() { "." } else { root }, item);
    Some(vec!["java".to_owned(), "-cp".to_owned(), class_path, name.replace('/', ".")])
}

fn has_main(class: &[u8]) -> bool {
    has_constant(class, "main")
}

/// A class file holds each name as a tag, a length and its bytes.
fn has_constant(class: &[u8], name: &str) -> bool {
    const UTF8_TAG: u8 = 1;
    let constant = [&[UTF8_TAG][..], &(name.len() as u16).to_be_bytes(), name.as_bytes()].concat();
    class.windows(constant.len()).any(|part| part == constant)
}

/// Makes the memory limit that of the heap's old generation, so that one array may take all of it.
pub fn adapt(launch: &mut Launch, memory: &Memory) -> Overhead {
    let young_mib = (memory.bytes / 4 / MIB).clamp(8, 64);
    let heap_mib = memory.bytes.div_ceil(MIB) + young_mib;
    let folder = launch.policy.folder.clone().unwrap_or_default();
    let mut options = JVM_OPTIONS.map(str::to_owned).to_vec();
    options.extend([
        format!("-Xmx{heap_mib}m"),
        format!("-Xms{}m", young_mib + 8),
        format!("-Xmn{young_mib}m"),
        // As deep a recursion as a C program gets.
        "-Xss8m".to_owned(),
        format!("-Djava.io.tmpdir={}", folder.display()),
        format!("-Duser.home={}", folder.display()),
    ]);
    // Before the spec's own options, which can then override them.
    launch.words.splice(1..1, options.into_iter().map(Into::into));
    launch.policy.limits.address_bytes = Some(limits::address_bytes(memory) + JVM_ADDRESS_BYTES);
    Overhead { bytes: JVM_BYTES + young_mib * MIB, threads: JVM_THREADS, cpu_seconds: JVM_CPU_SECONDS }
}
