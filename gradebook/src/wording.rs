//! Phrases that several outputs use.

/// What every output of a run without a sandbox says.
pub const UNISOLATED: &str =
    "unisolated: student code ran without a sandbox, so it could have tampered with these results";

/// `1 student`, `2 students`.
pub fn count(number: usize, noun: &str) -> String {
    let ending = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{ending}")
}

/// The first few of some names, and how many more there are.
pub fn short_list<S: AsRef<str>>(names: &[S]) -> String {
    const SHOWN: usize = 8;
    let shown = names.iter().take(SHOWN).map(S::as_ref).collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// What to write in place of an unknown word: the likely one, or else the choices.
pub fn suggestion(word: &str, choices: &[&str]) -> String {
    let similarity = |choice: &str| strsim::jaro_winkler(&word.to_lowercase(), &choice.to_lowercase());
    match choices.iter().max_by(|a, b| similarity(a).total_cmp(&similarity(b))) {
        Some(best) if similarity(best) > 0.8 => format!("did you mean `{best}`?"),
        Some(_) => format!("use one of {}", short_list(choices)),
        None => "there are none".to_owned(),
    }
}

/// The first line of a text, cut to `max_chars` characters.
pub fn shorten(text: &str, max_chars: usize) -> String {
    let line = text.lines().next().unwrap_or_default();
    match line.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.to_owned(),
    }
}

/// The record's own word for a status, fault, cause or isolation.
pub fn record_word(value: impl serde::Serialize) -> String {
    match serde_json::to_value(value) {
        Ok(serde_json::Value::String(word)) => word,
        _ => String::new(),
    }
}

/// A text for an LMS that takes a comment as HTML, and would drop the rest of one that has `x<y` in it.
pub fn as_html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}
