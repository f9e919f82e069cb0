//! `similarity`: pairs of submissions that share unusual code. No student's code is run.
//!
//! Each submission is a `document` of `tokens`, which are hashed into `fingerprints`. `rank` finds the pairs that share
//! the rarest of those, `passages` finds the lines behind them, and `listing` and `page` show those in their
//! `alignment`.

mod alignment;
mod document;
mod fingerprints;
mod listing;
mod page;
mod passages;
mod rank;
mod tokens;

use std::collections::HashSet;
use std::path::PathBuf;

use sealmark_formats::plan::Absence;
use sealmark_planner::intake::Class;
use tracing::debug;

use crate::args::Similarity;
use crate::atomic_write;
use crate::error::{Error, Result};
use crate::terminal::{self, warn};
use document::Document;
use listing::{Listing, Pair};
use rank::{FingerprintIndex, Lead};
use tokens::Tokenizer;

pub fn run(options: &Similarity) -> Result<()> {
    let documents = read_documents(options)?;
    let fingerprints: Vec<Vec<u64>> = documents.iter().map(Document::fingerprints).collect();
    let index = FingerprintIndex::new(&fingerprints);
    let leads = index.leads(options.top);
    debug!(submissions = documents.len(), leads = leads.total, "compared the submissions");
    let listing = Listing {
        caution: listing::CAUTION,
        submissions: documents.len(),
        leads: leads.total,
        pairs: leads.best.iter().map(|lead| describe(lead, &documents, &index)).collect(),
    };
    if let Some(path) = &options.output {
        atomic_write::file(path, page::render(&listing)?.as_bytes())?;
    }
    terminal::print(|output| if options.json { listing.write_json(output) } else { listing.write_text(output) })
}

fn read_documents(options: &Similarity) -> Result<Vec<Document>> {
    let tokenizer = Tokenizer::new();
    let starter_grams = starter_grams(&options.starter, &tokenizer)?;
    let mut class = Class::find(&options.submissions, options.roster.as_deref(), &[])?;
    for path in &options.starter {
        class.exclude(path);
    }
    class.warnings().iter().for_each(warn);
    let mut documents = Vec::new();
    let mut groups = HashSet::new();
    for (index, student) in class.students().into_iter().enumerate() {
        // A group's members have the same work by right, so the first stands for all.
        if student.group.clone().is_some_and(|group| !groups.insert(group)) {
            continue;
        }
        match &student.absence {
            Some(Absence::NoSubmission) => {}
            Some(Absence::Review(reason)) => warn(format_args!("{} is not compared: {reason}", student.label())),
            _ => documents.push(Document::new(student, class.sources(index), &tokenizer, &starter_grams)),
        }
    }
    Ok(documents)
}

fn starter_grams(paths: &[PathBuf], tokenizer: &Tokenizer) -> Result<HashSet<u64>> {
    let mut grams = HashSet::new();
    for path in paths {
        let sources = Class::single(std::slice::from_ref(path), &[])?.sources(0);
        if sources.is_empty() {
            let problem =
                "has no Python file or notebook, and no C, C++ or Java: give --starter the code that the class got";
            return Err(Error::file(path, problem));
        }
        for (path, text) in &sources {
            grams.extend(fingerprints::grams(&tokenizer.tokens_of_file(path, text)));
        }
    }
    Ok(grams)
}

fn describe<'a>(lead: &Lead, documents: &'a [Document], index: &FingerprintIndex) -> Pair<'a> {
    let [first, second] = lead.students.map(|student| &documents[student]);
    Pair {
        students: [&first.student.id, &second.student.id],
        names: [first.student.name.as_deref(), second.student.name.as_deref()],
        labels: [first.student.label(), second.student.label()],
        shares: lead.shares.map(|share| (share * 100.0).round() as u8),
        score: (lead.score * 10.0).round() / 10.0,
        matches: passages::shared(first, second, index),
    }
}
