//! `roster-pull`: a course's students, as a CSV file for `--roster`.

use std::collections::HashSet;

use sealmark_formats::terminal::say_one_line;

use super::api::User;
use super::client::Client;
use super::groups::Groups;
use super::urls::assignment_path;
use crate::args::RosterPull;
use crate::atomic_write;
use crate::cells::{self, Cell};
use crate::error::{CanvasError, Result};
use crate::wording::count;

/// The course's students, each once. Those who have left it, and Canvas's test student, are not among them.
pub(super) fn students(client: &Client, course: u64) -> Result<Vec<User>, CanvasError> {
    let states = "enrollment_state%5B%5D=active&enrollment_state%5B%5D=invited";
    let query = format!("enrollment_type%5B%5D=student&{states}&include%5B%5D=email");
    let mut users: Vec<User> = client.list(&format!("courses/{course}/users?{query}"))?;
    let mut seen = HashSet::new();
    users.retain(|user| seen.insert(user.id));
    Ok(users)
}

/// The columns are those of Canvas's own gradebook export, so `--roster` reads the two alike.
pub fn pull(options: &RosterPull) -> Result<()> {
    let client = Client::new(&options.course.canvas_url)?;
    let users = students(&client, options.course.course_id)?;
    let titles = ["Student", "ID", "SIS User ID", "SIS Login ID", "Email"];
    let mut rows = vec![titles.map(Cell::text).to_vec()];
    rows.extend(users.iter().map(row));
    if let Some(assignment_id) = options.assignment_id {
        let assignment = client.get(&assignment_path(options.course.course_id, assignment_id))?;
        add_groups(&mut rows, &users, &Groups::fetch(&client, &assignment, &[])?);
    }
    atomic_write::file_or_stdout(options.output.as_deref(), &cells::to_csv(&rows))?;
    say_one_line(format_args!("Pulled {}", count(users.len(), "student")));
    Ok(())
}

/// `rows` are the titles, and then a row for each user.
fn add_groups(rows: &mut [Vec<Cell>], users: &[User], groups: &Groups) {
    if groups.all.is_empty() {
        return;
    }
    rows[0].push(Cell::text("Group"));
    for (row, user) in rows[1..].iter_mut().zip(users) {
        row.push(Cell::text_or_empty(groups.of(user.id).map(|group| &group.name)));
    }
}

fn row(user: &User) -> Vec<Cell> {
    vec![
        Cell::text_or_empty(user.sortable_name.as_ref().or(user.name.as_ref())),
        Cell::text(user.id.to_string()),
        Cell::text_or_empty(user.sis_user_id.as_ref()),
        Cell::text_or_empty(user.login_id.as_ref()),
        Cell::text_or_empty(user.email.as_ref()),
    ]
}
