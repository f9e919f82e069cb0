//! Makes anyone's text fit for XML, which is what JUnit files and workbooks are.

use minijinja::HtmlEscape;
use sealmark_formats::terminal::printable_lines;

/// XML cannot hold control characters, U+FFFE or U+FFFF at all.
pub fn legal_characters(text: &str) -> String {
    printable_lines(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

/// The text for an element's content or an attribute's value.
pub fn escape(text: &str) -> String {
    HtmlEscape(&legal_characters(text)).to_string()
}
