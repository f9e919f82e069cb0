//! Finds the word that a teacher most likely meant, for "did you mean".

/// Comparing takes time that grows with a word's length, so only this much of it counts.
const MAX_CHARS: usize = 100;

/// The candidate that `word` is most likely a slip for: one slip in three letters is allowed, and three at most.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word: String = word.to_lowercase().replace('-', "_").chars().take(MAX_CHARS).collect();
    let allowed_slips = (word.chars().count() / 3).clamp(1, 3);
    let slips = |candidate: &&str| strsim::osa_distance(&word, &candidate.to_lowercase());
    candidates.into_iter().min_by_key(slips).filter(|candidate| slips(candidate) <= allowed_slips)
}
