//! Finds the warnings in a linter's output, and tells them from its failure.

use std::path::Path;

use serde_json::Value;

use crate::process::tool::ToolExit;

/// The warnings about `file`, without its folder, or how the linter failed.
pub fn read(exit: &ToolExit, file: &Path, ok_exit_codes: &[i32]) -> Result<Vec<String>, String> {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let plain = |text: &str| text.replace(&*file.to_string_lossy(), &name);
    let failure = |how: &str| format!("{how}: {}", plain(exit.complaint()));
    if !ok_exit_codes.contains(&exit.code) {
        return Err(failure(&format!("ended with status {}, which is not in `ok_exit_codes`", exit.code)));
    }
    if exit.raised() {
        return Err(failure("crashed"));
    }
    let stdout = plain(&exit.stdout);
    let stderr = plain(&exit.stderr);
    let warnings = match serde_json::from_str::<Vec<Value>>(&stdout) {
        Ok(entries) => {
            entries.iter().map(|entry| entry["message"].as_str().unwrap_or("a warning").to_owned()).collect()
        }
        Err(_) => in_text(exit.code, &stdout, &stderr, &name),
    };
    if warnings.is_empty() && exit.code != 0 {
        return Err(failure(&format!("ended with status {} and named no warning", exit.code)));
    }
    Ok(warnings)
}

fn in_text(exit_code: i32, stdout: &str, stderr: &str, name: &str) -> Vec<String> {
    let lines = stdout.lines().chain(stderr.lines());
    let located: Vec<_> = lines.filter_map(|line| located(line, name)).map(str::to_owned).collect();
    // A linter with a format of its own shows by its status that it has warnings, and prints one a line.
    if located.is_empty() && exit_code != 0 && stderr.trim().is_empty() {
        return stdout.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned).collect();
    }
    located
}

/// The line from the file's name on, if it starts as `PATH:LINE` or `--> PATH:LINE` and is no mere note.
fn located<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let line = line.trim_start().trim_start_matches("--> ");
    let (folder, warning) = line.split_at(line.find(&format!("{name}:"))?);
    let mut place = warning[name.len() + 1..].splitn(2, ' ');
    let numbered = place.next()?.starts_with(|first: char| first.is_ascii_digit());
    let is_note = place.next().is_some_and(|words| words.starts_with("note:"));
    (numbered && !is_note && !folder.contains(' ')).then_some(warning)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(code: i32, stdout: &str, stderr: &str) -> Option<usize> {
        let exit = ToolExit { code, stdout: stdout.to_owned(), stderr: stderr.to_owned(), read_input: false };
        read(&exit, Path::new("/my files/lab.py"), &[0, 1]).ok().map(|warnings| warnings.len())
    }

    #[test]
    fn summaries_excerpts_and_notes_are_not_warnings() {
        assert_eq!(count(0, "All checks passed!\n", ""), Some(0));
        assert_eq!(count(1, "/my files/lab.py:1:8: F401\n../x/lab.py:2: E1\nFound 2 errors.\n", ""), Some(2));
        assert_eq!(count(1, "F401 unused\n --> lab.py:1:8\n1 | import os  # lab.py:3\n", ""), Some(1));
        assert_eq!(count(1, "lab.py:1: error: no\nlab.py:1: note: see\n", ""), Some(1));
        assert_eq!(count(1, "", "lab.py:1:5: invalid syntax\ndef (\n    ^\n"), Some(1));
        assert_eq!(count(1, "[\n{\"message\": \"a\"},\n{}\n]", ""), Some(2));
        assert_eq!(count(1, "too long\n\ntoo deep\n", ""), Some(2));
    }

    #[test]
    fn a_failure_is_never_a_count() {
        assert_eq!(count(2, "lab.py:1:1: W1\n", ""), None);
        assert_eq!(count(1, "", ""), None);
        assert_eq!(count(1, "starting\n", "No module named pyflakes\n"), None);
        assert_eq!(count(1, "lab.py:1:1: W1\n", "Traceback (most recent call last):\n  File \"x\"\nKeyError\n"), None);
    }
}
