//! The requests that the host itself writes for the student side, and the answers that it reads without the judge.
//! `protocol.py` describes both.

use std::collections::BTreeSet;
use std::path::Path;
use std::str;

use sealmark_formats::plan::{Memory, Rules, Unit};

use super::marshal::Value;
use crate::context::limits;
use crate::job::Job;
use crate::job::analysis::{Analysis, Finding, SourceProblem};
use crate::job::cells::{Statement, StoppedStatement};
use crate::job::figures::Wanted;
use crate::job::requests::IdleShare;
use crate::job::suite::place_of;
use crate::process::judge::messages::Bytes;

/// The whole answer when there is nothing to report.
pub const DONE: &[u8] = b"D";
const VALUE: u8 = b'V';
const EXITED: u8 = b'X';
const STARTED: u8 = b'S';
const FINDING: u8 = b'F';
const FIGURE: u8 = b'P';
const STATEMENT: u8 = b'L';

pub enum AnalysisAnswer {
    Started,
    Found(Finding),
    Done,
}

/// What a unit's student side is told before it runs any student code.
pub struct Preparation<'a> {
    pub job: Job<'a>,
    pub unit: &'a Unit,
    pub folder: &'a Path,
    pub analysis: &'a Analysis,
    pub idle_share: &'a IdleShare,
    pub answer_bytes: u64,
    pub figures: Wanted,
}

fn request(name: &str, fields: Vec<(&str, Value<'_>)>) -> Vec<u8> {
    Value::List(vec![Value::Text(name), Value::Dict(fields)]).to_bytes()
}

pub fn analyse(job: Job<'_>, memory: &Memory) -> Vec<u8> {
    let item = &job.item.spec;
    let sources = job.submission.sources.texts().map(|(path, text)| (path, Value::Text(text)));
    let fields = vec![
        ("address_bytes", Value::Int(limits::address_bytes(memory))),
        ("sources", Value::Dict(sources.collect())),
        ("graded", Value::texts(&item.files)),
        ("rules", item.rules.as_ref().map_or(Value::None, rules)),
    ];
    request("analyse", fields)
}

fn rules(rules: &Rules) -> Value<'_> {
    let lists = [
        ("forbid_calls", &rules.forbid_calls),
        ("forbid_imports", &rules.forbid_imports),
        ("forbid", &rules.forbid),
        ("require", &rules.require),
    ];
    let given = lists.into_iter().filter(|(_, names)| !names.is_empty());
    Value::Dict(given.map(|(key, names)| (key, Value::texts(names))).collect())
}

pub fn prepare(preparation: &Preparation<'_>) -> Vec<u8> {
    let Preparation { job, unit, analysis, idle_share, .. } = *preparation;
    let item = &job.item.spec;
    let folder = preparation.folder.to_string_lossy();
    let compiled = analysis.bytecode.iter().map(|(path, code)| (path.as_str(), Value::Bytes(code)));
    let own: BTreeSet<_> = job.submission.sources.texts().map(|(path, _)| top_level_name(path)).collect();
    let allowed = item.allowed_imports.iter().map(|name| before(name, '.'));
    let libraries = if job.submission.preloads_imports() { analysis.imports.as_slice() } else { &[] };
    let shared = item.shared.iter().filter_map(|path| Path::new(path).file_stem()?.to_str());
    let has_room_for_figures = unit.memory.bytes >= limits::FIGURE_MEMORY_BYTES;
    let stopped = job.submission.stopped_statements.for_unit(unit.memory.bytes);

    let settings = vec![
        ("folder", Value::Text(&folder)),
        ("path", Value::Text(&item.files[0])),
        ("home", Value::Text(job.submission.home.as_deref().unwrap_or_default())),
        ("compiled", Value::Dict(compiled.collect())),
        ("own", Value::texts(own)),
        ("allowed", Value::texts(allowed)),
        ("seed", Value::Int(seed(&item.name, place_of(unit).map_or(&unit.name, |(file, _)| file)))),
        ("any_library", Value::Bool(item.whole_course)),
        ("has_data_files", Value::Bool(job.submission.files.keys().any(|path| !path.ends_with(".py")))),
        ("strict_load", Value::Bool(item.strict_load)),
        ("answer_bytes", Value::Int(preparation.answer_bytes)),
        ("keeps_closed_figures", Value::Bool(has_room_for_figures && preparation.figures != Wanted::None)),
        ("shows_loaded_figures", Value::Bool(preparation.figures == Wanted::All)),
        ("keeps_numpy_scalars", Value::Bool(item.grader_tests.is_some())),
        ("stopped", Value::List(stopped.iter().map(stopped_statement).collect())),
    ];
    let idle_share = vec![
        ("libraries", Value::texts(libraries)),
        ("shared", Value::texts(shared)),
        ("variables", optional_bytes(&idle_share.variables)),
        ("prelude", optional_bytes(&idle_share.prelude)),
    ];
    let fields = vec![
        ("address_bytes", Value::Int(limits::address_bytes(&unit.memory))),
        ("settings", Value::Dict(settings)),
        ("idle_share", Value::Dict(idle_share)),
    ];
    request("prepare", fields)
}

fn stopped_statement(stopped: &StoppedStatement) -> Value<'_> {
    let Statement { path, line } = &stopped.statement;
    Value::List(vec![Value::Text(path), Value::Int((*line).into()), Value::Text(&stopped.message)])
}

/// Lets a notebook run the statement that it has announced.
pub fn go_on() -> Vec<u8> {
    request("go_on", Vec::new())
}

/// The statement that this answer announces, if that is what it does.
pub fn read_statement(answer: &[u8]) -> Option<Statement> {
    let (line, path) = str::from_utf8(answer.strip_prefix(&[STATEMENT])?).ok()?.split_once(' ')?;
    Some(Statement { path: path.to_owned(), line: line.parse().ok()? })
}

pub fn next_figure() -> Vec<u8> {
    request("next_figure", Vec::new())
}

/// What the student side says is a PNG. `None` if it has no more.
pub fn read_figure(answer: &[u8]) -> Option<&[u8]> {
    answer.strip_prefix(&[FIGURE])
}

/// Runs the graded file as a module.
pub fn load() -> Vec<u8> {
    request("load", Vec::new())
}

/// Runs a test file's top level in the student's own process.
pub fn load_tests(description: &str) -> Vec<u8> {
    request("load_tests", vec![("description", Value::Text(description))])
}

/// Runs the next of its tests.
pub fn next_test() -> Vec<u8> {
    request("next_test", Vec::new())
}

pub fn payload_of_value(answer: &[u8]) -> Option<&[u8]> {
    answer.strip_prefix(&[VALUE])
}

/// Decodes the arguments of this `call` request, and keeps them for [`call_held`].
pub fn hold(call: &[u8]) -> Vec<u8> {
    request("hold", vec![("request", Value::Bytes(call))])
}

pub fn call_held() -> Vec<u8> {
    request("call_held", Vec::new())
}

/// Runs the graded file as a program. The first answer is `DONE`, after which the pipe for requests is its stdin.
pub fn run_program(args: &[&str], is_typed: bool) -> Vec<u8> {
    request("run_program", vec![("args", Value::texts(args.iter().copied())), ("is_typed", Value::Bool(is_typed))])
}

/// The status in the last answer to [`run_program`], unless the program ended with an exception.
pub fn exit_status(answer: &[u8]) -> Option<i32> {
    match answer {
        [EXITED, status] => Some(i32::from(*status)),
        _ => None,
    }
}

/// Whether this answer to a call says that the call returned.
pub fn is_return(answer: &[u8]) -> bool {
    answer == DONE || answer.first() == Some(&VALUE)
}

fn optional_bytes(bytes: &Option<Bytes>) -> Value<'_> {
    bytes.as_ref().map_or(Value::None, |bytes| Value::Bytes(&bytes.0))
}

fn before(text: &str, separator: char) -> &str {
    text.split_once(separator).map_or(text, |(start, _)| start)
}

/// The name under which the module or package that holds this file is imported.
fn top_level_name(path: &str) -> &str {
    let first_part = before(path, '/');
    first_part.strip_suffix(".py").unwrap_or(first_part)
}

/// The seed of `random`, which is the same for every student and differs between cases and between test files.
fn seed(item: &str, unit: &str) -> u64 {
    let mut crc = flate2::Crc::new();
    crc.update(format!("{item}/{unit}").as_bytes());
    crc.sum().into()
}

/// `None` if it is no legal answer to [`analyse`].
pub fn read_analysis_answer(answer: &[u8]) -> Option<AnalysisAnswer> {
    match answer {
        DONE => Some(AnalysisAnswer::Done),
        [STARTED] => Some(AnalysisAnswer::Started),
        [FINDING, fields @ ..] => read_finding(fields).map(AnalysisAnswer::Found),
        _ => None,
    }
}

fn read_finding(fields: &[u8]) -> Option<Finding> {
    let (kind, rest) = split_field(fields)?;
    match kind {
        "import" => Some(Finding::Import(str::from_utf8(rest).ok()?.to_owned())),
        "code" => {
            let (path, bytecode) = split_field(rest)?;
            Some(Finding::Compiled { path: path.to_owned(), bytecode: bytecode.to_vec() })
        }
        "syntax" => read_problem(rest).map(Finding::SyntaxError),
        "broken" => read_problem(rest).map(Finding::BrokenRule),
        _ => None,
    }
}

fn read_problem(fields: &[u8]) -> Option<SourceProblem> {
    let (path, rest) = split_field(fields)?;
    let (line, message) = split_field(rest)?;
    let message = String::from_utf8_lossy(message).into_owned();
    Some(SourceProblem { path: path.to_owned(), line: line.parse().unwrap_or(0), message })
}

/// The text before the first NUL, and the bytes after it.
fn split_field(fields: &[u8]) -> Option<(&str, &[u8])> {
    let end = fields.iter().position(|byte| *byte == 0)?;
    Some((str::from_utf8(&fields[..end]).ok()?, &fields[end + 1..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finding_is_read_and_a_torn_one_refused() {
        let whole = b"Fsyntax\0lab.py\x003\0invalid syntax";
        let Some(AnalysisAnswer::Found(Finding::SyntaxError(problem))) = read_analysis_answer(whole) else {
            panic!("not read as a syntax error");
        };
        assert_eq!((problem.path.as_str(), problem.line, problem.message.as_str()), ("lab.py", 3, "invalid syntax"));
        for torn in [&b"F"[..], b"Fsyntax\0lab.py", b"Fother\0x", b"Fimport\0\xff", b"Dx", b"V"] {
            assert!(read_analysis_answer(torn).is_none(), "{torn:?}");
        }
    }
}
