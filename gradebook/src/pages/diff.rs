//! Where an actual text differs from the expected one.

use similar::{Algorithm, DiffTag, capture_diff_slices};

/// Comparing takes quadratic time, so longer texts are compared by lines, and then by their two ends alone.
const MAX_PIECES: usize = 400;

/// A text cut into runs that are in turn shared with the other text, and not. The first may be empty.
pub type Runs<'a> = Vec<&'a str>;

/// Some pieces in a row, which the two texts either share or do not.
struct Stretch {
    is_shared: bool,
    expected_pieces: usize,
    actual_pieces: usize,
}

pub fn compare<'a>(expected: &'a str, actual: &'a str) -> [Runs<'a>; 2] {
    let [expected_pieces, actual_pieces] = cut_into_pieces([expected, actual]);
    let stretches = align(&expected_pieces, &actual_pieces);
    [
        runs(expected, &expected_pieces, &stretches, |stretch| stretch.expected_pieces),
        runs(actual, &actual_pieces, &stretches, |stretch| stretch.actual_pieces),
    ]
}

/// Words, or lines if there are too many words and both texts have several lines.
fn cut_into_pieces(texts: [&str; 2]) -> [Vec<&str>; 2] {
    let words = texts.map(words);
    let lines = texts.map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let has_too_many_words = words.iter().any(|words| words.len() > MAX_PIECES);
    if has_too_many_words && lines.iter().all(|lines| lines.len() > 1) { lines } else { words }
}

/// Runs of letters and digits, and each other character alone.
fn words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let word_length = rest.find(|letter: char| !letter.is_alphanumeric()).unwrap_or(rest.len());
        let length = word_length.max(first.len_utf8());
        words.push(&rest[..length]);
        rest = &rest[length..];
    }
    words
}

fn align(expected: &[&str], actual: &[&str]) -> Vec<Stretch> {
    let prefix = expected.iter().zip(actual).take_while(|(a, b)| a == b).count();
    let suffix = expected[prefix..].iter().rev().zip(actual[prefix..].iter().rev()).take_while(|(a, b)| a == b).count();
    let expected = &expected[prefix..expected.len() - suffix];
    let actual = &actual[prefix..actual.len() - suffix];

    let mut stretches = vec![Stretch { is_shared: true, expected_pieces: prefix, actual_pieces: prefix }];
    if expected.len().max(actual.len()) > MAX_PIECES {
        stretches.push(Stretch { is_shared: false, expected_pieces: expected.len(), actual_pieces: actual.len() });
    } else {
        for change in capture_diff_slices(Algorithm::Myers, expected, actual) {
            stretches.push(Stretch {
                is_shared: change.tag() == DiffTag::Equal,
                expected_pieces: change.old_range().len(),
                actual_pieces: change.new_range().len(),
            });
        }
    }
    stretches.push(Stretch { is_shared: true, expected_pieces: suffix, actual_pieces: suffix });
    stretches
}

/// Cuts one of the texts wherever it turns from shared to not shared, or back.
fn runs<'a>(text: &'a str, pieces: &[&str], stretches: &[Stretch], pieces_in: fn(&Stretch) -> usize) -> Runs<'a> {
    let mut runs = Vec::new();
    let mut pieces = pieces.iter();
    let mut run = 0..0;
    let mut run_is_shared = true;
    for stretch in stretches {
        let bytes: usize = pieces.by_ref().take(pieces_in(stretch)).map(|piece| piece.len()).sum();
        if bytes > 0 && stretch.is_shared != run_is_shared {
            runs.push(&text[run.clone()]);
            run.start = run.end;
            run_is_shared = stretch.is_shared;
        }
        run.end += bytes;
    }
    runs.push(&text[run]);
    runs
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_what_differs_is_marked() {
        let [expected, actual] = compare("[1, 22, 3]", "[1, 23, 3, 4]");
        assert_eq!(expected, ["[1, ", "22", ", 3]"]);
        assert_eq!(actual, ["[1, ", "23", ", 3", ", 4", "]"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(7), ..Default::default() })]
        #[test]
        fn runs_rebuild_each_text_and_share_the_same(old in "[aé ,\n]{0,700}", new in "[aé ,\n]{0,700}") {
            let [expected, actual] = compare(&old, &new);
            let shared = |runs: &Runs| runs.iter().step_by(2).copied().collect::<String>();
            prop_assert_eq!(shared(&expected), shared(&actual));
            prop_assert_eq!([expected.concat(), actual.concat()], [old.as_str(), new.as_str()]);
        }
    }
}
