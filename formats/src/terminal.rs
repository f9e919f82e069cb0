//! Messages for the person at the terminal, with users' text made safe to show.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};

/// Writes a message and a line end to stderr. It is one write, so that the stages' messages do not mix.
pub fn say(message: impl Display) {
    let line = format!("{}\n", printable_lines(&message.to_string()));
    // With stderr gone, there is nobody left to tell.
    let _ = io::stderr().write_all(line.as_bytes());
}

/// Like [`say`], for a message that quotes a student's text, which must not pass for another line.
pub fn say_one_line(message: impl Display) {
    say(printable(&message.to_string()));
}

/// The text as one line for a terminal: control characters, `\n` and `\t` among them, and bidi overrides are escaped.
pub fn printable(text: &str) -> Cow<'_, str> {
    escape(text, steers_terminal)
}

/// Like [`printable`], but keeps line ends and tabs.
pub fn printable_lines(text: &str) -> Cow<'_, str> {
    escape(text, |c| steers_terminal(c) && !matches!(c, '\n' | '\t'))
}

fn steers_terminal(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Escapes as Python does, since that is what the readers know.
fn escape(text: &str, unsafe_char: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.chars().any(&unsafe_char) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        match c {
            _ if !unsafe_char(c) => shown.push(c),
            '\n' | '\r' | '\t' => shown.extend(c.escape_default()),
            '\0'..='\u{ff}' => shown.push_str(&format!("\\x{:02x}", c as u32)),
            _ => shown.push_str(&format!("\\u{:04x}", c as u32)),
        }
    }
    shown.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_steers_a_terminal_is_escaped() {
        assert_eq!(printable("é\x1b[2J\n\u{202e}\u{9b}"), "é\\x1b[2J\\n\\u202e\\x9b");
        assert_eq!(printable_lines("a\n\tb\r"), "a\n\tb\\r");
    }
}
