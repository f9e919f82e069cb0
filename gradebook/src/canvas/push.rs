//! `grades-push`: compares the grades with Canvas's, asks, and sends what differs.

use std::io::{self, Write};
use std::process::ExitCode;

use sealmark_formats::terminal::{printable, say_one_line};

use super::api::{Assignment, Submission};
use super::client::Client;
use super::comparison::{Comparison, Course, compare};
use super::grade_update::{CanvasGrade, GradeUpdate};
use super::groups::Groups;
use super::roster;
use super::urls::assignment_path;
use crate::args::GradesPush;
use crate::class_results::ScoredStudent;
use crate::error::{CanvasError, Error, Result};
use crate::rational::{self, Rational, Rounded};
use crate::terminal::{self, Align, warn};
use crate::wording::{count, short_list};
use crate::{lms_match, load, warnings};

/// After this many students in a row without a clear reply, Canvas is taken to be down.
const MAX_UNCLEAR_REPLIES: usize = 5;
const MAX_POINTS_POSSIBLE: f64 = 1e9;
const MODERATED: &str = "the assignment has moderated grading, so Canvas takes grades only from its final grader \
                         until they are released. Release them first, or turn moderated grading off";

pub fn run(options: &GradesPush) -> Result<ExitCode> {
    let mut class = load::finished_record(&options.record)?;
    let course_id = options.assignment.course.course_id;
    let path = assignment_path(course_id, options.assignment.assignment_id);
    let client = Client::new(&options.assignment.course.canvas_url)?;
    let course = fetch_course(&client, course_id, &path)?;

    let comparison = compare(&mut class, &course, options)?;
    let class = comparison.class;
    terminal::print(|output| write_preview(&course, &comparison, output))?;
    warnings::for_teacher(class)?.iter().for_each(warn);
    if class.policy.late.is_some() {
        warn_of_second_penalty(&client, course_id, &comparison);
    }
    if course.assignment.is_in_moderation() {
        warn(MODERATED);
    }
    let gets_own_grade = |student: &ScoredStudent| !comparison.teammates.contains(&student.info.id.as_str());
    lms_match::report_withheld(class.students().filter(|student| !student.adjustment.excused).filter(gets_own_grade));

    let changes = &comparison.changed;
    let status_if_all_sent = if comparison.left_out == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    if options.dry_run || changes.is_empty() {
        say_one_line("Nothing was sent.");
        return Ok(status_if_all_sent);
    }
    if !options.yes && !confirm(changes.len())? {
        say_one_line("Nothing was sent.");
        return Ok(ExitCode::FAILURE);
    }
    let sent = send_all(&client, &path, &course.assignment, changes);
    say_one_line(format_args!("Sent {sent} of {}.", count(changes.len(), "change")));
    Ok(if sent == changes.len() { status_if_all_sent } else { ExitCode::FAILURE })
}

fn fetch_course(client: &Client, course_id: u64, path: &str) -> Result<Course> {
    let assignment: Assignment = client.get(path)?;
    let points = points_possible(&assignment)?;
    let users = roster::students(client, course_id)?;
    let submissions: Vec<Submission> =
        client.list(&format!("{path}/submissions?include%5B%5D=submission_comments&include%5B%5D=group"))?;
    let groups = Groups::fetch(client, &assignment, &submissions)?;
    let submissions = submissions.into_iter().map(|submission| (submission.user_id, submission)).collect();
    Ok(Course { assignment, points, users, submissions, groups })
}

/// The points to scale the grades to. An assignment that cannot take grades is refused.
fn points_possible(assignment: &Assignment) -> Result<Rational> {
    let refuse = |problem: &str| Err(Error::Usage(format!("the Canvas assignment {problem}")));
    if assignment.published == Some(false) {
        return refuse("is not published: publish it first");
    }
    if assignment.grading_type.as_deref() == Some("not_graded") {
        return refuse("is set to Not Graded: let it display points");
    }
    match assignment.points_possible {
        Some(points) if points > 0.0 && points <= MAX_POINTS_POSSIBLE => Ok(rational::from_float(points)),
        _ => refuse("has no points to scale the grades to: give it some"),
    }
}

fn write_preview(course: &Course, comparison: &Comparison, output: &mut dyn Write) -> io::Result<()> {
    let class = comparison.class;
    if !comparison.changed.is_empty() {
        let columns = [
            ("Student", Align::Left),
            ("Name", Align::Left),
            ("In Canvas", Align::Right),
            ("New", Align::Right),
            ("Comment", Align::Left),
        ];
        terminal::write_table(&columns, || comparison.changed.iter().map(preview_row), output)?;
    }
    writeln!(
        output,
        "{}, out of {}: {} to change, {} unchanged",
        printable(course.assignment.name.as_deref().unwrap_or("The assignment")),
        class.policy.round_points(&course.points),
        comparison.changed.len(),
        comparison.unchanged.len()
    )?;
    if let Some(notice) = class.unisolated_notice() {
        writeln!(output, "{notice}")?;
    }
    Ok(())
}

fn preview_row(update: &GradeUpdate) -> Vec<String> {
    let in_canvas = match CanvasGrade::entered_in(update.submission) {
        Some(grade) => grade.to_string(),
        None => "-".to_owned(),
    };
    let comment = match update.new_comment() {
        Some(comment) if comment.page.is_some() => "new, with feedback",
        Some(_) => "new",
        None => "",
    };
    vec![update.id.clone(), update.name.clone(), in_canvas, update.grade.to_string(), comment.to_owned()]
}

/// What is known of the late policy of the course in Canvas.
#[derive(Clone, Copy, PartialEq)]
enum CanvasLatePolicy {
    On,
    Off,
    /// A course without one answers 404, and not every teacher may read it.
    Unknown,
}

fn canvas_late_policy(client: &Client, course: u64) -> CanvasLatePolicy {
    let reply: serde_json::Value = client.get(&format!("courses/{course}/late_policy")).unwrap_or_default();
    match reply["late_policy"]["late_submission_deduction_enabled"].as_bool() {
        Some(true) => CanvasLatePolicy::On,
        Some(false) => CanvasLatePolicy::Off,
        None => CanvasLatePolicy::Unknown,
    }
}

/// For a policy with `[late]`: Canvas may take its own late penalty off as well.
fn warn_of_second_penalty(client: &Client, course: u64, comparison: &Comparison) {
    let policy = canvas_late_policy(client, course);
    let mut late = Vec::new();
    for update @ GradeUpdate { student, submission, .. } in comparison.changed.iter().chain(&comparison.unchanged) {
        let canvas_has_deducted = submission.points_deducted.is_some_and(|points| points > 0.0);
        let canvas_may_deduct = submission.late == Some(true) && policy != CanvasLatePolicy::Off;
        let is_late_here = student.score.breakdown().is_some_and(|breakdown| breakdown.days_late > 0);
        if canvas_has_deducted || (is_late_here && canvas_may_deduct) {
            late.push(update.label());
        }
    }
    if late.is_empty() && policy != CanvasLatePolicy::On {
        return;
    }
    let which = match policy {
        CanvasLatePolicy::On | CanvasLatePolicy::Off => "Canvas's late policy",
        CanvasLatePolicy::Unknown => "a late policy in Canvas, if the course has one,",
    };
    let whom = if late.is_empty() { String::new() } else { format!(", for {}", short_list(&late)) };
    warn(format_args!("{which} would apply on top of [late] in assignment.toml{whom}: keep only one of the two"));
}

fn confirm(changes: usize) -> Result<bool> {
    say_one_line(format_args!("Send {} to Canvas? [y/N]", count(changes, "change")));
    let mut answer = String::new();
    match io::stdin().read_line(&mut answer) {
        Ok(1..) => Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str())),
        _ => Err(Error::Usage("no answer came, so nothing was sent: add --yes to send without being asked".into())),
    }
}

/// Reports each failure, and returns how many were sent.
fn send_all(client: &Client, path: &str, assignment: &Assignment, changes: &[GradeUpdate]) -> usize {
    let mut sent = 0;
    let mut unclear_in_a_row = 0;
    for update in changes {
        let who = update.label();
        if !accepts(assignment, update.grade) {
            say_one_line(format_args!("failed: {who}: a complete/incomplete assignment takes only 0 or full marks"));
            continue;
        }
        let Err(error) = update.send(client, path) else {
            sent += 1;
            unclear_in_a_row = 0;
            continue;
        };
        if assignment.is_in_moderation() && matches!(error, CanvasError::Forbidden { .. }) {
            say_one_line(format_args!("failed: {who}: {MODERATED}"));
            break;
        }
        say_one_line(format_args!("failed: {who}: {error}"));
        match error {
            CanvasError::NoClearReply { .. } => unclear_in_a_row += 1,
            _ => unclear_in_a_row = 0,
        }
        if error.is_fatal() || unclear_in_a_row == MAX_UNCLEAR_REPLIES {
            say_one_line("Stopped. The same command sends only what is still missing.");
            break;
        }
    }
    sent
}

fn accepts(assignment: &Assignment, grade: CanvasGrade) -> bool {
    match grade {
        CanvasGrade::Points(Rounded(points)) if assignment.grading_type.as_deref() == Some("pass_fail") => {
            points == 0.0 || Some(points) == assignment.points_possible
        }
        _ => true,
    }
}
