//! Chooses the figures of a student's that a page shows.

use std::collections::HashSet;

use serde::Serialize;

use crate::student_results::Outcome;

/// The room for figures on a feedback page.
pub const FEEDBACK_BYTES: usize = 1 << 20;
/// The room for figures in the report, which the students share equally.
pub const REPORT_BYTES: usize = 32 << 20;

#[derive(Default, Serialize)]
pub struct Gallery {
    /// Each is a `data:` address.
    images: Vec<String>,
    left_out: usize,
}

/// Each distinct figure of the units whose cases are all `shown`, as far as there is room.
pub fn gallery(outcomes: &[Outcome], shown: impl Fn(&Outcome) -> bool, mut room: usize) -> Gallery {
    let units = outcomes.chunk_by(|a, b| std::ptr::eq(a.unit, b.unit)).filter(|cases| cases.iter().all(&shown));
    let mut seen = HashSet::new();
    let mut gallery = Gallery::default();
    for figure in units.flat_map(|cases| &cases[0].unit.figures).filter(|figure| seen.insert(*figure)) {
        let image = figure.data_url();
        match room.checked_sub(image.len()) {
            Some(rest) => {
                room = rest;
                gallery.images.push(image);
            }
            None => gallery.left_out += 1,
        }
    }
    gallery
}
