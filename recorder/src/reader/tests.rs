//! Which records open, and how the others are refused.

use super::*;
use crate::testing::{bytes, passing, read, record};

fn whole() -> String {
    record(&bytes(&passing(2, 0..4))).0
}

/// Only these lines of a whole record, counted from 0.
fn picked(lines: &[usize]) -> String {
    let whole = whole();
    let all: Vec<_> = whole.split_inclusive('\n').collect();
    lines.iter().map(|line| all[*line]).collect()
}

#[test]
fn a_record_cut_anywhere_after_its_header_has_its_whole_lines_and_no_closing() {
    let whole = whole();
    for cut in (whole.find('\n').unwrap()..whole.len() - 1).step_by(37) {
        let (units, digest) = read(&whole[..cut]).unwrap();
        assert_eq!((units.len(), digest), (whole[..=cut].matches('\n').count() - 1, None));
    }
    assert!(read(whole.trim_end()).unwrap().1.is_some());
}

#[test]
fn a_subset_opens_without_a_closing() {
    let (units, digest) = read(&picked(&[0, 2, 3, 5])).unwrap();
    assert_eq!((units.len(), digest), (2, None));
}

#[test]
fn a_changed_outcome_is_refused() {
    assert!(matches!(read(&whole().replacen("passed", "skipped", 1)), Err(Error::Altered)));
    assert!(matches!(read(&whole().replace("sandboxed", "unisolated")), Err(Error::Altered)));
}

#[test]
fn lines_that_do_not_belong_are_refused_by_number() {
    let message = |text: &str| read(text).unwrap_err().to_string();
    assert!(message(&picked(&[0, 1, 1])).starts_with("record line 3 does not belong: unit 0 of \"lab\" comes twice"));
    assert!(message(&picked(&[0, 1]).replace("\"student\":\"s0\"", "\"student\":\"x\"")).contains("no student \"x\""));
    assert!(message(&picked(&[0, 1]).replace("\"unit\":0", "\"unit\":1")).contains("other cases"));
    assert!(message(&picked(&[0, 1]).replace("\"unit\":0", "\"unit\":2")).contains("no unit 2"));
    assert!(message(&picked(&[0, 1]).replace("passed", "failed")).contains("do not go together"));
    assert!(message(&(picked(&[0]) + "{\n")).starts_with("record line 2 is not valid"));
    assert!(message(&whole().repeat(2)).contains("sealmark merge"));
}

#[test]
fn other_files_are_named_for_what_they_are() {
    assert!(matches!(read(" \n"), Err(Error::Empty)));
    assert!(matches!(read(&picked(&[1, 2])), Err(Error::NoHeader)));
    assert!(matches!(read(r#"{"format": "sealmark-record", "version": 2}"#), Err(Error::Newer(2))));
}
