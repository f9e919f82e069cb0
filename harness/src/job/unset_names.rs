//! Points a case that fails for want of a name to the statement or cell that was to define it.

use sealmark_formats::blame::Event;

use super::outcome::{CaseOutcome, Judgement};

/// Python's ways of saying that a name is missing.
const MISSING: [&str; 3] = ["is not defined", "has no attribute", "cannot import name"];
const MAX_ENTRIES: usize = 400;

/// Each note about what was stepped over, with the names that it left unset.
#[derive(Default)]
pub struct UnsetNames(Vec<(String, Vec<String>)>);

impl UnsetNames {
    pub fn add(&mut self, note: String, names: Vec<String>) {
        if self.0.len() < MAX_ENTRIES {
            self.0.push((note, names));
        }
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn explain(&self, outcome: &mut CaseOutcome) {
        let (Judgement::Failed(fact), Some(message)) = (&outcome.judgement, &mut outcome.detail.message) else {
            return;
        };
        let words = missing_words(fact.event, message);
        let reason = self.0.iter().find_map(|(note, names)| {
            let name = names.iter().find(|name| words.contains(&name.as_str()))?;
            Some(format!(". {name} was not set, because {note}"))
        });
        message.extend(reason);
    }
}

/// The words of a message that may be a missing name.
fn missing_words(event: Event, message: &str) -> Vec<&str> {
    if MISSING.iter().any(|text| message.contains(text)) && message.contains('\'') {
        message.split('\'').skip(1).step_by(2).collect()
    } else if event == Event::Undefined {
        message.split_whitespace().last().into_iter().collect()
    } else {
        Vec::new()
    }
}
