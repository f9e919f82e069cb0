//! The sheet of what is still to mark by hand. It has the columns of `adjustments.csv`, where it goes once filled in.

use std::collections::HashSet;

use sealmark_formats::plan::Group;
use sealmark_formats::terminal::say_one_line;

use crate::cells::{self, Cell};
use crate::class_results::{ClassResults, ScoredStudent};
use crate::policy::ItemPolicy;
use crate::score::unmarked_items;
use crate::student_index::StudentIndex;
use crate::wording::count;

const TITLES: [&str; 8] = ["student", "name", "item", "out_of", "points", "comment", "file", "line"];

pub fn render(class: &ClassResults) -> Vec<u8> {
    let mut rows = vec![TITLES.map(Cell::text).to_vec()];
    let index = StudentIndex::new(&class.header.plan.students);
    let mut group_rows = HashSet::new();
    for student in class.students() {
        if student.adjustment.excused || student.adjustment.grade.is_some() {
            continue;
        }
        for item in unmarked_items(&class.policy, student.info, student.adjustment) {
            let whole_group = student.info.group.as_ref().filter(|group| can_mark_as_one(student, group, item, &index));
            let (id, name) = match whole_group {
                Some(group) if !group_rows.insert((group, &item.id)) => continue,
                Some(group) => (&group.name, None),
                None => (&student.info.id, student.info.name.as_ref()),
            };
            let out_of = Cell::Number(class.policy.round_points(&item.points).0);
            let mut row = vec![Cell::text(id), Cell::text_or_empty(name), Cell::text(&item.id), out_of];
            row.resize(TITLES.len(), Cell::Empty);
            rows.push(row);
        }
    }
    // Saving it over a file that is there would lose the marks and extensions in that.
    let then = match &class.adjustments_path {
        Some(path) => format!("paste all of the sheet below the rows of {}", path.display()),
        None => "save the sheet as adjustments.csv".to_owned(),
    };
    match rows.len() - 1 {
        0 => say_one_line("Nothing is left to mark."),
        left => say_one_line(format_args!("{} to give. Fill in `points`, and {then}", count(left, "mark"))),
    }
    cells::to_csv(&rows)
}

/// A row with the group's name adds to every member, so none may have a mark yet. The name may not be a student's.
fn can_mark_as_one(student: ScoredStudent, group: &Group, item: &ItemPolicy, index: &StudentIndex) -> bool {
    let members = index.find_student_or_group(&group.name).unwrap_or_default();
    let is_unmarked_member = |member: ScoredStudent| {
        member.info.group.as_ref() == Some(group)
            && unmarked_items(member.policy(), member.info, member.adjustment).contains(&item)
    };
    members.len() > 1 && members.into_iter().all(|member| is_unmarked_member(student.class.student(member)))
}
