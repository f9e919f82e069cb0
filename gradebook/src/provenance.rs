//! What a set of grades was made from, for the report's footer and the workbook's last sheet.

use sealmark_formats::stage_exe::VERSION;

use crate::class_results::ClassResults;
use crate::wording::{UNISOLATED, record_word};

/// Each fact after its label.
pub fn facts(class: &ClassResults) -> Vec<(String, String)> {
    let header = &class.header;
    let policy = &class.policy;
    let mut facts = Vec::new();
    let mut add = |label: &str, value: &str| facts.push((label.to_owned(), value.to_owned()));

    add("Assignment", class.title());
    if class.is_unisolated() {
        add("Isolation", UNISOLATED);
    } else {
        add("Isolation", &record_word(header.isolation));
    }
    if let Some(sandbox) = header.sandbox {
        add("Sandbox", &record_word(sandbox));
    }
    add("Scale", &policy.full_marks().to_string());
    if let Some(digest) = &class.digest {
        add("Record digest", digest);
    }
    add("Interpreter", &format!("Python {} at {}", header.interpreter.version, header.interpreter.path));
    add("Interpreter digest", &header.interpreter.digest);
    for tool in &header.tools {
        add(&tool.name, format!("{} at {}", tool.version, tool.path).trim_start());
    }
    add("Tests", &header.plan.bundle.to_string_lossy());
    if let Some(digest) = &policy.digest {
        add("Policy", &policy.path.to_string_lossy());
        add("Policy digest", digest);
    }
    if let Some(path) = &class.adjustments_path {
        add("Adjustments", &path.to_string_lossy());
    }
    add("Run by", &format!("sealmark {}", header.sealmark));
    add("Scored by", &format!("sealmark {VERSION}"));
    for item in class.items() {
        add(&format!("Digest of {}", item.name), &item.digest);
    }
    facts
}
