//! Says why a built program crashed, in words for a beginner, from its signal and from what its runtime printed.
//!
//! The program can print anything, so that changes only how a failure is told, and is never more than its own fault.

use nix::sys::signal::Signal;
use sealmark_formats::blame::{Event, Origin};

use crate::job::outcome::{Failure, cut};
use crate::job::trace::{Sources, place};
use crate::process::judge::messages::StackFrame;

/// A runtime's last words are within this much of the end. A stack overflow in Java takes 1,024 lines.
const LAST_WORDS_BYTES: usize = 256 << 10;
const FINDING_CHARS: usize = 500;
const CPP_EXCEPTION: &str = "terminate called after throwing an instance of '";
const JAVA_EXCEPTION: &str = "Exception in thread \"main\" ";

/// Completes the failure of a program that died of this signal.
pub fn explain(mut failure: Failure, signal: Option<i32>, stderr: &[u8], sources: &Sources) -> Failure {
    let said = last_words(stderr);
    if let Some((finding, report)) = sanitizer_finding(&said) {
        // The report goes on with the stacks where the memory was allocated and freed.
        let lines = report.lines().map(str::trim).skip_while(|line| !line.starts_with('#'));
        let stack = lines.take_while(|line| line.starts_with('#')).filter_map(native_frame);
        return located(Event::Signalled, finding, stack, sources);
    }
    if said.contains("std::bad_alloc") {
        return Failure::of(Event::OutOfMemory, Origin::StudentCall, "ran out of memory");
    }
    if let Some(exception) = cpp_exception(&said) {
        let message = format!("the program crashed on an exception that it did not catch: {exception}");
        *failure.message() = cut(&message, FINDING_CHARS);
    } else if let Some(meaning) = signal.and_then(|number| Signal::try_from(number).ok()).and_then(meaning) {
        *failure.message() = format!("the program crashed {meaning}");
    }
    failure
}

/// The type of the exception that ended a C++ program, and its `what()` if it has one.
fn cpp_exception(said: &str) -> Option<String> {
    let mut lines = said.rsplit_once(CPP_EXCEPTION)?.1.lines();
    let name = lines.next()?.trim_end_matches('\'');
    let what = lines.next().and_then(|line| line.trim().strip_prefix("what():"));
    Some(what.map_or_else(|| name.to_owned(), |what| format!("{name}: {}", what.trim())))
}

fn meaning(signal: Signal) -> Option<&'static str> {
    match signal {
        Signal::SIGSEGV => Some(
            "with a segmentation fault (SIGSEGV): it used memory that is not its own. Look for a null or unset \
             pointer, a missing & in scanf, an index out of range, or a recursion that never ends",
        ),
        Signal::SIGBUS => Some("with a bus error (SIGBUS): it used memory that is not its own. Look for a bad pointer"),
        Signal::SIGFPE => Some("with an arithmetic error (SIGFPE): look for a division or a remainder by zero"),
        Signal::SIGABRT => Some(
            "by aborting (SIGABRT): an assertion failed, an exception was not caught, or memory was overrun or freed \
             twice",
        ),
        Signal::SIGILL => Some("on an illegal instruction (SIGILL): look for a function that ends without its return"),
        _ => None,
    }
}

/// The failure of a Java program whose main thread ended with an exception.
pub fn java_exception(stderr: &[u8], sources: &Sources) -> Option<Failure> {
    let said = last_words(stderr);
    let mut lines = said.rsplit_once(JAVA_EXCEPTION)?.1.lines();
    let exception = lines.next()?.trim_start_matches("java.lang.").trim_start_matches("java.util.");
    let stack = lines.take_while(|line| !line.starts_with("Caused by")).filter_map(java_frame);
    Some(if exception.starts_with("OutOfMemoryError") {
        located(Event::OutOfMemory, "ran out of memory".to_owned(), stack, sources)
    } else {
        located(Event::Raised, exception.to_owned(), stack, sources)
    })
}

fn last_words(stderr: &[u8]) -> String {
    String::from_utf8_lossy(&stderr[stderr.len().saturating_sub(LAST_WORDS_BYTES)..]).into_owned()
}

/// What a sanitizer found, and the rest of its report.
fn sanitizer_finding(said: &str) -> Option<(String, &str)> {
    if let Some((_, report)) = said.split_once("ERROR: AddressSanitizer: ") {
        let first_line = report.lines().next()?;
        let what = first_line.split(" on ").next()?.split(": ").next()?;
        return Some((format!("AddressSanitizer found an error: {what}"), report));
    }
    let (_, report) = said.split_once(": runtime error: ")?;
    Some((format!("the sanitizer found undefined behaviour: {}", report.lines().next()?), report))
}

/// Reads `#0 0x55d in main /folder/sum.c:5`, which may go on with a column.
fn native_frame(line: &str) -> Option<StackFrame> {
    let (function, place) = line.split_once(" in ")?.1.rsplit_once(' ')?;
    let mut parts = place.split(':');
    frame(parts.next()?, parts.next()?, function)
}

/// Reads `at Sum.main(Sum.java:5)`.
fn java_frame(line: &str) -> Option<StackFrame> {
    let (function, place) = line.trim().strip_prefix("at ")?.strip_suffix(')')?.split_once('(')?;
    let (file, line) = place.split_once(':')?;
    frame(file, line, function)
}

fn frame(path: &str, line: &str, function: &str) -> Option<StackFrame> {
    Some(StackFrame { path: path.to_owned(), line: line.parse().ok()?, function: function.to_owned(), repeats: 0 })
}

/// A failure that shows the student's own lines in a stack, which is given innermost first.
fn located(event: Event, message: String, stack: impl Iterator<Item = StackFrame>, sources: &Sources) -> Failure {
    let file_name = |path: &str| path.rsplit('/').next().unwrap_or(path).to_owned();
    let mut folded: Vec<StackFrame> = Vec::new();
    for frame in stack {
        let Some((path, _)) = sources.texts().find(|(path, _)| file_name(path) == file_name(&frame.path)) else {
            continue;
        };
        match folded.iter_mut().find(|earlier| earlier.path == path && earlier.line == frame.line) {
            Some(earlier) => earlier.repeats += 1,
            None => folded.insert(0, StackFrame { path: path.to_owned(), ..frame }),
        }
    }
    let trace = sources.trace(&folded);
    let mut failure = Failure::of(event, Origin::StudentCall, cut(&message, FINDING_CHARS) + &place(trace.last()));
    failure.detail.trace = trace;
    failure
}
