//! Fingerprints: hashes of grams, which are runs of tokens, thinned out by winnowing.

use std::collections::{HashMap, HashSet};

use super::tokens::Token;

/// How many tokens a gram has: about a line and a half of code.
pub const GRAM_TOKENS: usize = 14;
/// One hash is kept from every so many in a row, so any shared run of `GRAM_TOKENS + WINDOW - 1` tokens is found.
const WINDOW: usize = 4;
/// The distance of a name that does not stand earlier in the same gram.
const NOT_SEEN: usize = GRAM_TOKENS;

/// The hash of the gram that starts at each token.
///
/// A chosen name counts by how far back in the gram it last stood. So renaming changes nothing, while `a + a` and
/// `a + b` still differ.
pub fn grams(tokens: &[Token]) -> Vec<u64> {
    let distances = distances_to_last_use(tokens);
    let grams = tokens.windows(GRAM_TOKENS).zip(distances.windows(GRAM_TOKENS));
    grams.map(|(gram, distances)| hash(gram, distances)).collect()
}

/// For each token that is a chosen name, how many tokens ago that name last stood.
fn distances_to_last_use(tokens: &[Token]) -> Vec<usize> {
    let mut last_use = HashMap::new();
    let mut distances = vec![NOT_SEEN; tokens.len()];
    for (index, token) in tokens.iter().enumerate() {
        if token.chosen
            && let Some(previous) = last_use.insert(token.code, index)
        {
            distances[index] = index - previous;
        }
    }
    distances
}

fn hash(gram: &[Token], distances: &[usize]) -> u64 {
    let mut hash = 0_u64;
    for (offset, (token, &distance)) in gram.iter().zip(distances).enumerate() {
        let distance = if distance <= offset { distance } else { NOT_SEEN };
        let code = if token.chosen { distance as u64 } else { token.code };
        hash = (hash.rotate_left(23) ^ code).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }
    hash
}

/// Blanks each gram that is mostly starter code.
pub fn without_starter(grams: &[u64], starter: &HashSet<u64>) -> Vec<Option<u64>> {
    let mut own: Vec<Option<u64>> = grams.iter().copied().map(Some).collect();
    for (index, gram) in grams.iter().enumerate() {
        if starter.contains(gram) {
            let start = index.saturating_sub(GRAM_TOKENS / 2);
            let end = (index + GRAM_TOKENS / 2).min(grams.len());
            own[start..end].fill(None);
        }
    }
    own
}

/// The least hash of each window. A file with fewer grams than a window has is one window.
pub fn winnow(grams: &[Option<u64>]) -> impl Iterator<Item = u64> {
    let windows = grams.windows(grams.len().clamp(1, WINDOW));
    windows.filter_map(|window| window.iter().flatten().min().copied())
}
