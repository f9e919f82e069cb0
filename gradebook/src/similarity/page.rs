//! The leads as a page, with each pair's code side by side.

use serde::Serialize;

use super::alignment::{self, Row};
use super::listing::{Listing, Pair};
use super::passages::Excerpt;
use crate::error::Result;
use crate::pages::diff::{self, Runs};
use crate::pages::template::Template;

const HTML: &str = include_str!("../../pages/similarity.html");
const STYLE: &str = include_str!("../../pages/similarity.css");

#[derive(Serialize)]
struct PageView<'a> {
    caution: &'a str,
    submissions: usize,
    leads: usize,
    pairs: Vec<PairView<'a>>,
}

#[derive(Serialize)]
struct PairView<'a> {
    labels: &'a [String; 2],
    shares: [u8; 2],
    passages: Vec<PassageView<'a>>,
}

#[derive(Serialize)]
struct PassageView<'a> {
    titles: [String; 2],
    rows: Vec<RowView<'a>>,
}

#[derive(Serialize)]
struct RowView<'a> {
    is_shared: bool,
    sides: [Option<LineView<'a>>; 2],
}

#[derive(Serialize)]
struct LineView<'a> {
    number: usize,
    runs: Runs<'a>,
}

pub fn render(listing: &Listing) -> Result<String> {
    Template::new(HTML, STYLE)?.render(&PageView {
        caution: listing.caution,
        submissions: listing.submissions,
        leads: listing.leads,
        pairs: listing.pairs.iter().map(pair_view).collect(),
    })
}

fn pair_view<'a>(pair: &'a Pair) -> PairView<'a> {
    let passage = |excerpts: &[Excerpt<'a>; 2]| PassageView {
        titles: pair.titles(excerpts),
        rows: alignment::align(excerpts).into_iter().map(row_view).collect(),
    };
    PairView { labels: &pair.labels, shares: pair.shares, passages: pair.matches.iter().map(passage).collect() }
}

fn row_view(row: Row<'_>) -> RowView<'_> {
    let sides = match row.sides {
        [Some(first), Some(second)] if row.is_shared => {
            let [first_runs, second_runs] = diff::compare(first.text, second.text);
            [(first, first_runs), (second, second_runs)]
                .map(|(line, runs)| Some(LineView { number: line.number, runs }))
        }
        sides => sides.map(|line| line.map(|line| LineView { number: line.number, runs: vec![line.text] })),
    };
    RowView { is_shared: row.is_shared, sides }
}
