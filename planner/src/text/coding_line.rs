//! Python's coding line, such as `# -*- coding: gbk -*-`, as PEP 263 defines it.

use std::ops::Range;

use encoding_rs::{Encoding, UTF_8};

const KEYWORD: &[u8] = b"coding";

/// The code page that the source's coding line names, if it names one.
///
/// Editors' templates say `utf-8` or `ascii` however the file is saved, so those names count for nothing.
pub fn code_page(source: &[u8]) -> Option<&'static Encoding> {
    let written = str::from_utf8(&source[find_name(source)?]).ok()?;
    let name = written.to_ascii_lowercase().replace('_', "-");
    // Python has these names, which the Encoding Standard lacks.
    let label = match name.as_str() {
        "cp936" | "ms936" => "gbk",
        "cp932" | "mskanji" => "shift_jis",
        "cp949" => "euc-kr",
        "cp950" => "big5",
        "mac-roman" | "macroman" => "macintosh",
        "ascii" | "us-ascii" => return None,
        other => other,
    };
    // Python's `latin-1` is the standard's `latin1`.
    let spellings = [label.to_owned(), label.replace('-', "")];
    let encoding = spellings.iter().find_map(|label| Encoding::for_label(label.as_bytes()))?;
    (encoding != UTF_8 && encoding.is_ascii_compatible()).then_some(encoding)
}

/// Makes the coding line, if there is one, say `utf-8`.
pub fn declare_utf8(source: &mut String) {
    if let Some(name) = find_name(source.as_bytes()) {
        source.replace_range(name, "utf-8");
    }
}

/// Where the encoding's name stands. It counts only in a comment on the first two lines, with no code before it.
fn find_name(source: &[u8]) -> Option<Range<usize>> {
    let mut line_start = 0;
    for line in source.split_inclusive(|byte| *byte == b'\n').take(2) {
        if !matches!(line.trim_ascii_start(), [] | [b'#', ..]) {
            return None;
        }
        // In a file from an old Mac, `\r` alone ends the comment.
        let comment = line.split(|byte| *byte == b'\r').next()?;
        if let Some(name) = (0..comment.len()).find_map(|offset| name_after_keyword(comment, offset)) {
            return Some(line_start + name.start..line_start + name.end);
        }
        line_start += line.len();
    }
    None
}

/// Where the name stands, if the comment has `coding: name` or `coding=name` at this offset.
fn name_after_keyword(comment: &[u8], offset: usize) -> Option<Range<usize>> {
    let [b':' | b'=', rest @ ..] = comment[offset..].strip_prefix(KEYWORD)? else {
        return None;
    };
    let spaces = rest.iter().take_while(|byte| b" \t".contains(byte)).count();
    let length = rest[spaces..].iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte)).count();
    let start = comment.len() - rest.len() + spaces;
    (length > 0).then_some(start..start + length)
}
