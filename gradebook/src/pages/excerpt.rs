//! Cuts long texts down to a size, keeping the place where two of them differ.

use std::borrow::Cow;

/// A line break takes as much room as this many letters, so that a size also bounds a text's height.
const LINE_BREAK_SIZE: usize = 20;

pub fn size(text: &str) -> usize {
    text.chars().map(size_of_letter).sum()
}

/// The start and the end of a text.
pub fn ends(text: &str, limit: usize) -> Cow<'_, str> {
    if size(text) <= limit {
        return text.into();
    }
    format!("{}…{}", head(text, limit / 2), tail(text, limit / 2)).into()
}

/// Both texts from a little before their first difference, to a little after their last if the limit allows.
pub fn around_difference(texts: [&str; 2], limit: usize) -> [Cow<'_, str>; 2] {
    if texts.iter().all(|text| size(text) <= limit) {
        return texts.map(Cow::from);
    }
    let [first, second] = texts;
    let before = shared_bytes(first.chars(), second.chars());
    let after = shared_bytes(first[before..].chars().rev(), second[before..].chars().rev());
    let lead_in = tail(&first[..before], limit / 4);
    let start = before - lead_in.len();
    let lead_out = head(&first[first.len() - after..], limit / 4);
    texts.map(|text| {
        let kept = head(&text[start..text.len() - after + lead_out.len()], limit);
        let opening = if start > 0 { "…" } else { "" };
        let closing = if start + kept.len() < text.len() { "…" } else { "" };
        format!("{opening}{kept}{closing}").into()
    })
}

/// The length of what two texts start with, or end with.
pub fn shared_bytes(first: impl Iterator<Item = char>, second: impl Iterator<Item = char>) -> usize {
    first.zip(second).take_while(|(a, b)| a == b).map(|(letter, _)| letter.len_utf8()).sum()
}

fn head(text: &str, limit: usize) -> &str {
    &text[..bytes_within(text.chars(), limit)]
}

fn tail(text: &str, limit: usize) -> &str {
    &text[text.len() - bytes_within(text.chars().rev(), limit)..]
}

fn bytes_within(letters: impl Iterator<Item = char>, limit: usize) -> usize {
    let mut used = 0;
    let fitting = letters.take_while(|&letter| {
        used += size_of_letter(letter);
        used <= limit
    });
    fitting.map(char::len_utf8).sum()
}

fn size_of_letter(letter: char) -> usize {
    if letter == '\n' { LINE_BREAK_SIZE } else { 1 }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(7), ..Default::default() })]
        #[test]
        fn the_first_difference_is_kept(before in "[aé\n]{0,300}", rest in "[aé\n]{0,300}", after in "[aé\n]{0,300}") {
            let texts = [format!("{before}X{rest}{after}"), format!("{before}Y{after}")];
            let [first, second] = around_difference([&texts[0], &texts[1]], 100);
            prop_assert!(first.contains('X') && first.find('X') == second.find('Y'));
            prop_assert!(size(&first) <= 102 && size(&second) <= 102 && size(&ends(&texts[0], 100)) <= 101);
        }
    }
}
