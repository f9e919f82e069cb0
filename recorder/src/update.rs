//! Puts the students of a new record in place of the same students in an earlier one, and keeps everyone else.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use sealmark_formats::plan::{ABSENTEES_WARNING, Student};
use sealmark_formats::record::{Header, UnitResult};
use sealmark_formats::terminal::say_one_line;

use crate::reader::{self, Reader};
use crate::writer::Writer;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{path}: {source}")]
    Read { path: PathBuf, source: reader::Error },
    #[error("cannot update {path}: {difference}. Grade the whole class with --resume, so that all are graded alike")]
    DifferentRuns { path: PathBuf, difference: String },
    #[error("{0} is not the whole record of a whole class, so it cannot take part in an update")]
    NotWhole(PathBuf),
    #[error("{first} and {second} are both {id} of the earlier results: give one of them")]
    Twice { first: String, second: String, id: String },
    #[error("cannot write the updated record: {0}")]
    Write(#[from] io::Error),
}

/// The new students' units are held in memory, and the earlier record is passed through.
pub(crate) fn update(path: &Path, input: impl BufRead, output: impl Write) -> Result<(), Error> {
    let file = File::open(path).map_err(|error| Error::Read { path: path.into(), source: error.into() })?;
    let (earlier_header, mut earlier) = OpenRecord::open(path, BufReader::new(file))?;
    let (mut header, mut new) = OpenRecord::open(Path::new("stdin"), input)?;
    if let Some(difference) = difference(&earlier_header, &header) {
        return Err(Error::DifferentRuns { path: path.into(), difference });
    }
    let ids = add_earlier_class(&mut header, earlier_header)?;
    let replaced: HashSet<&String> = ids.values().collect();
    let mut writer = Writer::open(output, &header)?;
    writer.flush()?;

    let mut new_units = Vec::new();
    while let Some(mut unit) = new.next_unit()? {
        unit.student.clone_from(&ids[&unit.student]);
        new_units.push(unit);
    }
    new_units.sort_by(|a, b| a.student.cmp(&b.student));
    let mut new_units = new_units.into_iter().peekable();
    while let Some(unit) = earlier.next_unit()? {
        while let Some(before) = new_units.next_if(|new| new.student <= unit.student) {
            writer.write(before)?;
        }
        if !replaced.contains(&unit.student) {
            writer.write(unit)?;
        }
    }
    new_units.try_for_each(|unit| writer.write(unit))?;
    Ok(writer.close()?)
}

/// Why grades from these two runs would not be alike.
fn difference(earlier: &Header, new: &Header) -> Option<String> {
    let digests = |header: &Header| header.plan.items.iter().map(|item| item.digest.clone()).collect::<Vec<_>>();
    if digests(earlier) != digests(new) {
        Some("the tests or --timeout have changed since it was made".to_owned())
    } else if earlier.isolation != new.isolation {
        Some("only one of the two runs has a sandbox".to_owned())
    } else if earlier.interpreter.version != new.interpreter.version {
        Some(format!("it was made with Python {}, not {}", earlier.interpreter.version, new.interpreter.version))
    } else {
        None
    }
}

/// Makes `header` that of the whole class. For each of the students that it had, returns the id that they now have.
fn add_earlier_class(header: &mut Header, earlier: Header) -> Result<HashMap<String, String>, Error> {
    let plan = &mut header.plan;
    let mut class = earlier.plan.students;
    let has_absentees = class.iter().any(Student::handed_nothing_in);
    let mut ids = HashMap::<String, String>::new();
    let mut added = Vec::new();
    for mut student in plan.students.drain(..).filter(|student| !student.handed_nothing_in()) {
        let Some(index) = position_in(&class, &student) else {
            say_one_line(format_args!("warning: {} was not in the class, and is added to it", student.label()));
            // Unless a roster has given them a name, this may be the work of one of those who seem to have none.
            student.unlisted |= has_absentees && student.name.is_none();
            ids.insert(student.id.clone(), student.id.clone());
            added.push(student);
            continue;
        };
        let id = class[index].id.clone();
        if let Some((first, _)) = ids.iter().find(|(_, taken)| **taken == id) {
            return Err(Error::Twice { first: first.clone(), second: student.id, id });
        }
        ids.insert(student.id.clone(), id);
        class[index] = in_place_of(class[index].clone(), student);
    }
    class.extend(added);
    class.sort_by(|a, b| a.id.cmp(&b.id));
    plan.students = class;

    let new_inputs: Vec<_> = plan.inputs.drain(..).filter(|input| !earlier.plan.inputs.contains(input)).collect();
    plan.inputs = [earlier.plan.inputs, new_inputs].concat();
    let still_hold = |warning: &String| !warning.starts_with(ABSENTEES_WARNING) && !plan.warnings.contains(warning);
    let earlier_warnings: Vec<_> = earlier.plan.warnings.into_iter().filter(still_hold).collect();
    plan.warnings.extend(earlier_warnings);
    Ok(ids)
}

/// A file that was sent by e-mail may be named after a login, where the class goes by the LMS's ids.
fn position_in(class: &[Student], student: &Student) -> Option<usize> {
    let only = |fits: &dyn Fn(&Student) -> bool| {
        let found: Vec<usize> = (0..class.len()).filter(|index| fits(&class[*index])).collect();
        if let [index] = found[..] { Some(index) } else { None }
    };
    only(&|other| other.lms_id.is_some() && other.lms_id == student.lms_id)
        .or_else(|| only(&|other| other.id == student.id))
        .or_else(|| {
            // An LMS's own number may equal another student's number of another kind.
            let is_known_as = |name: &String| student.lms_id.is_none() && name.eq_ignore_ascii_case(&student.id);
            only(&|other| is_known_as(&other.id) || other.aliases.iter().any(is_known_as))
        })
}

/// The same person, with the new work. Files that come from no LMS have no time, and keep that of the earlier work.
fn in_place_of(earlier: Student, new: Student) -> Student {
    let is_from_lms = new.submitted.is_some() || !new.attachments.is_empty();
    if is_from_lms {
        let Student { id, name, lms_id, aliases, unlisted, group, .. } = earlier;
        let group = new.group.clone().or(group);
        return Student {
            id,
            name: name.or(new.name.clone()),
            lms_id: lms_id.or(new.lms_id.clone()),
            aliases,
            unlisted,
            group,
            ..new
        };
    }
    let mut notes = new.notes;
    if earlier.late || earlier.submitted.is_some() {
        notes.push("these files replace earlier ones, and count as handed in when those were".to_owned());
    }
    Student { units: new.units, absence: new.absence, notes, ..earlier }
}

struct OpenRecord<'a, R> {
    path: &'a Path,
    reader: Reader<R>,
}

impl<'a, R: BufRead> OpenRecord<'a, R> {
    fn open(path: &'a Path, input: R) -> Result<(Header, Self), Error> {
        let (header, reader) = Reader::open(input).map_err(|source| Error::Read { path: path.into(), source })?;
        if header.plan.shard.is_some() {
            return Err(Error::NotWhole(path.into()));
        }
        Ok((header, Self { path, reader }))
    }

    /// The next unit, or `None` at the end of a whole record.
    fn next_unit(&mut self) -> Result<Option<UnitResult>, Error> {
        let unit = self.reader.next_unit().map_err(|source| Error::Read { path: self.path.into(), source })?;
        if unit.is_none() && self.reader.closing().is_none() {
            return Err(Error::NotWhole(self.path.into()));
        }
        Ok(unit)
    }
}
