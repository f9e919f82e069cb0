//! `report.html`: the whole class, for the teacher. The page's script draws it from the data that is written here.
//!
//! After the template come a line of JSON for each `student`, the JSON about the class as a whole, and the script.

mod case_list;
mod student;

use std::io::{self, Write};
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sealmark_formats::record::Cause;
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::common_mistakes::{Group, Mistakes};
use super::rows::Row;
use super::template::Template;
use crate::atomic_write::PendingFile;
use crate::class_results::ClassResults;
use crate::error::Result;
use crate::provenance;
use crate::rational::Rounded;
use crate::wording::UNISOLATED;
use case_list::{CaseData, CaseList};

const HTML: &str = include_str!("../../pages/report/page.html");
const STYLE: &str = include_str!("../../pages/report/style.css");
const SCRIPT: &str = concat!(
    include_str!("../../pages/report/elements.js"),
    include_str!("../../pages/report/data.js"),
    include_str!("../../pages/report/view.js"),
    include_str!("../../pages/report/table.js"),
    include_str!("../../pages/report/student.js"),
    include_str!("../../pages/report/overview.js"),
);
/// The room for the texts about all students' cases. Each student gets an equal share, so a noisy one takes nobody's.
const ROOM_FOR_TEXTS: usize = 4 << 20;

/// What the template gets.
#[derive(Serialize)]
struct PageView<'a> {
    title: &'a str,
    unisolated: Option<&'a str>,
    warnings: Vec<&'a String>,
    about: Vec<(String, String)>,
}

#[derive(Serialize)]
struct ClassData<'a> {
    scale: Rounded,
    /// The mean and the median.
    averages: Option<(Rounded, Rounded)>,
    items: Vec<ItemData<'a>>,
    cases: &'a [CaseData<'a>],
    mistakes: Vec<MistakeData>,
}

#[derive(Serialize)]
struct ItemData<'a> {
    title: &'a str,
    points: Rounded,
    is_manual: bool,
}

#[derive(Serialize)]
struct MistakeData {
    /// Indexes into the class.
    students: Vec<usize>,
    /// Indexes into [`ClassData::cases`]. The cause and the rows are about the first.
    cases: Vec<usize>,
    cause: Option<Cause>,
    rows: Vec<Row>,
}

/// `page_names` has each student's name in the feedback folder.
pub fn write(class: &ClassResults, warnings: &[String], page_names: &[String], path: &Path) -> Result<PendingFile> {
    let opening = opening(class, warnings)?;
    PendingFile::write_with(path, |output| {
        output.write_all(opening.as_bytes())?;
        write_data_and_script(class, page_names, output)
    })
}

fn opening(class: &ClassResults, warnings: &[String]) -> Result<String> {
    let template = Template::new(HTML, STYLE)?.with_markup("script_digest", STANDARD.encode(Sha256::digest(SCRIPT)));
    template.render(&PageView {
        title: class.title(),
        unisolated: class.is_unisolated().then_some(UNISOLATED),
        warnings: class.header.plan.warnings.iter().chain(warnings).collect(),
        about: provenance::facts(class),
    })
}

fn write_data_and_script(class: &ClassResults, page_names: &[String], output: &mut dyn Write) -> io::Result<()> {
    let case_list = CaseList::new(class.items());
    let room = ROOM_FOR_TEXTS / page_names.len().max(1);
    let mut mistakes = Mistakes::default();
    writeln!(output, r#"<script type="text/plain" id="student-data">"#)?;
    for (index, (student, page)) in class.detailed_students().zip(page_names).enumerate() {
        let student = &student?;
        mistakes.add(index, student);
        let row = embedded_json(&student::row(student, page, &case_list))?;
        let details = embedded_json(&student::details(student, &case_list, room))?;
        writeln!(output, "{row}\t{details}")?;
    }
    writeln!(output, "</script>")?;
    let class_data = embedded_json(&class_data(class, &case_list, mistakes)?)?;
    writeln!(output, r#"<script type="application/json" id="class-data">{class_data}</script>"#)?;
    writeln!(output, "<script>{SCRIPT}</script>\n</body>\n</html>")
}

/// Without a `<`, no text can end the element that holds it.
fn embedded_json(value: &impl Serialize) -> io::Result<String> {
    Ok(serde_json::to_string(value)?.replace('<', "\\u003c"))
}

fn class_data<'a>(class: &'a ClassResults, case_list: &'a CaseList, mistakes: Mistakes) -> io::Result<ClassData<'a>> {
    let policy = &class.policy;
    let items = policy.items.iter().map(|item| ItemData {
        title: &item.title,
        points: policy.round_points(&item.points),
        is_manual: item.is_manual,
    });
    let mistakes = mistakes.into_groups().into_iter().map(|group| mistake_data(class, case_list, group));
    Ok(ClassData {
        scale: policy.full_marks(),
        averages: class.mean_and_median(),
        items: items.collect(),
        cases: &case_list.cases,
        mistakes: mistakes.collect::<io::Result<_>>()?,
    })
}

fn mistake_data(class: &ClassResults, case_list: &CaseList, group: Group) -> io::Result<MistakeData> {
    let member = class.student(group.students[0]).in_detail()?;
    let failures = group.failures(&member);
    Ok(MistakeData {
        cases: failures.iter().map(|outcome| case_list.index_of(outcome)).collect(),
        cause: failures[0].case.cause,
        rows: group.rows(&failures[0]),
        students: group.students,
    })
}
