//! Works out what a push would send to whom, and warns of each grade that must not be sent.

use std::collections::HashMap;
use std::fs;

use jiff::Timestamp;
use sealmark_formats::plan::{Student, student_label};

use super::api::{Assignment, Id, Submission, User};
use super::grade_update::{CanvasGrade, GradeUpdate, NewComment, comment_text};
use super::groups::Groups;
use super::upload::Page;
use crate::adjustments::Adjustment;
use crate::args::GradesPush;
use crate::class_results::{ClassResults, ScoredStudent};
use crate::error::Result;
use crate::lms_match::{LmsPerson, Matching};
use crate::rational::Rational;
use crate::terminal::warn;
use crate::wording::{count, short_list};
use crate::{missing_zeros, pages};

const ROSTER_ADVICE: &str = "grade with a roster from `sealmark roster-pull --assignment-id`";

/// What Canvas has.
pub struct Course {
    pub assignment: Assignment,
    /// What the assignment is worth.
    pub points: Rational,
    /// The active students.
    pub users: Vec<User>,
    pub submissions: HashMap<Id, Submission>,
    pub groups: Groups,
}

/// The class's grades, set against Canvas's.
pub struct Comparison<'a> {
    pub class: &'a ClassResults,
    pub changed: Vec<GradeUpdate<'a>>,
    pub unchanged: Vec<GradeUpdate<'a>>,
    /// How many grades cannot be sent until the teacher has done something.
    pub left_out: usize,
    /// The ids of those who get a teammate's grade.
    pub teammates: Vec<&'a str>,
}

/// The zeros of `missing` that are in doubt become withheld in `class`.
pub fn compare<'a>(class: &'a mut ClassResults, course: &'a Course, options: &'a GradesPush) -> Result<Comparison<'a>> {
    let (students, left_out) = match_users(class, course, options);
    let mut comparer = Comparer {
        class,
        course,
        options,
        record_time: record_time(class),
        students,
        left_out,
        teammates: Vec::new(),
        outdated: Vec::new(),
        in_doubt: Vec::new(),
    };
    let mut updates = Vec::new();
    for user in &course.users {
        updates.extend(comparer.update_for(user)?);
    }
    comparer.warn_of_outdated();
    comparer.warn_of_doubtful_attempts();
    if course.assignment.grades_whole_groups() {
        comparer.leave_out_uneven_groups(&mut updates);
    }
    let (changed, unchanged) = updates.into_iter().partition(GradeUpdate::changes_anything);
    Ok(Comparison {
        class: comparer.class,
        changed,
        unchanged,
        left_out: comparer.left_out,
        teammates: comparer.teammates,
    })
}

/// The index in the class of each user who is in it, and how many grades match no user.
fn match_users(class: &mut ClassResults, course: &Course, options: &GradesPush) -> (HashMap<Id, usize>, usize) {
    let people: Vec<LmsPerson> = course.users.iter().map(person).collect();
    let mut matching = Matching::one_to_one(class, &people);
    let matched = course.users.iter().zip(&matching.students);
    let mut students: HashMap<Id, usize> = matched.filter_map(|(user, index)| Some((user.id, (*index)?))).collect();

    // Canvas has the submissions of those who have left. Such work has an owner, and may be their group's too.
    matching.unmatched.retain(|&index| {
        let student = class.student(index).info;
        let user = student.lms_id.as_ref().and_then(|id| id.parse().ok()).map(Id);
        let has_left =
            |user: &Id| course.submissions.contains_key(user) && course.users.iter().all(|active| active.id != *user);
        let Some(user) = user.filter(has_left).filter(|_| !student.is_test_student()) else { return true };
        warn(format_args!("{} is left out, because they are not an active student of the course", student.label()));
        students.insert(user, index);
        false
    });
    matching.settle_unmatched(class, options.missing_zeros);
    if course.groups.is_partial && !options.missing_zeros {
        let everyone: Vec<usize> = (0..class.students().len()).collect();
        missing_zeros::hold_back(class, &everyone);
    }
    (students, matching.unmatched.iter().filter(|index| class.student(**index).grade().is_some()).count())
}

fn person(user: &User) -> LmsPerson<'_> {
    LmsPerson {
        lms_id: user.id.to_string(),
        aliases: [&user.sis_user_id, &user.login_id, &user.email].into_iter().filter_map(Option::as_deref).collect(),
        name: user.name.clone().unwrap_or_default(),
    }
}

struct Comparer<'a> {
    class: &'a ClassResults,
    course: &'a Course,
    options: &'a GradesPush,
    record_time: Option<Timestamp>,
    students: HashMap<Id, usize>,
    left_out: usize,
    teammates: Vec<&'a str>,
    /// Those whose work in Canvas is newer than what was graded.
    outdated: Vec<String>,
    /// Those for whom it may be.
    in_doubt: Vec<String>,
}

impl<'a> Comparer<'a> {
    fn student(&self, user: Id) -> Option<ScoredStudent<'a>> {
        Some(self.class.student(*self.students.get(&user)?))
    }

    fn update_for(&mut self, user: &User) -> Result<Option<GradeUpdate<'a>>> {
        let own = self.student(user.id);
        let Some((worker, student)) = self.groups_work(user.id).or(own.map(|own| (user.id, own))) else {
            return Ok(None);
        };
        let id = own.map_or(user.id.to_string(), |own| own.info.id.clone());
        let name = own.and_then(|own| own.info.name.clone()).or(user.name.clone());
        let label = student_label(&id, name.as_deref());
        let grade = match student.score.grade() {
            Ok(grade) => CanvasGrade::Points(self.class.policy.rescale(grade, &self.course.points)),
            Err(_) if student.adjustment.excused && worker == user.id => CanvasGrade::Excused,
            Err(_) if student.adjustment.excused => {
                warn(format_args!(
                    "{label} is left out, because their group's work is under an excused member: {ROSTER_ADVICE}"
                ));
                self.left_out += 1;
                return Ok(None);
            }
            Err(_) => return Ok(None),
        };
        let Some(submission) = self.course.submissions.get(&user.id) else {
            warn(format_args!("{label} is left out, because the assignment is not assigned to them"));
            self.left_out += usize::from(grade != CanvasGrade::Excused);
            return Ok(None);
        };
        let work =
            self.course.submissions.get(&worker).map(|work| GradedWork::of(student.info, work, self.record_time));
        let is_outdated = work == Some(GradedWork::Outdated);
        if grade != CanvasGrade::Excused {
            if submission.excused == Some(true) {
                warn(format_args!("{label} is left out, because they are excused in Canvas"));
                return Ok(None);
            }
            if is_outdated && !self.options.ignore_newer_attempts {
                self.outdated.push(label);
                return Ok(None);
            }
            if work == Some(GradedWork::InDoubt) && !self.options.ignore_newer_attempts {
                self.in_doubt.push(label.clone());
            }
        }
        if let Some(own) = own.filter(|_| worker != user.id) {
            self.teammates.push(&own.info.id);
            if *own.adjustment != Adjustment::default() {
                warn(format_args!("{label} gets the group's grade without their own adjustments: {ROSTER_ADVICE}"));
            }
        }

        let graded_attempt = student.info.attempt.filter(|_| is_outdated && worker == user.id);
        let reader = user.name.as_deref().filter(|_| worker != user.id);
        let comment = self.comment(student, reader, graded_attempt.or(submission.attempt))?;
        Ok(Some(GradeUpdate { id, name: name.unwrap_or_default(), student, submission, grade, comment }))
    }

    /// For a user who has no work or grade of their own here: the teammate under whose id their group's was graded.
    fn groups_work(&self, user: Id) -> Option<(Id, ScoredStudent<'a>)> {
        let has_own = |own: ScoredStudent| {
            !own.info.handed_nothing_in() || own.adjustment.excused || own.adjustment.grade.is_some()
        };
        if self.student(user).is_some_and(has_own) {
            return None;
        }
        let teammates =
            self.course.groups.members_with(user).iter().filter_map(|member| Some((*member, self.student(*member)?)));
        let workers: Vec<_> = teammates.filter(|(_, student)| !student.info.handed_nothing_in()).collect();
        workers.iter().find(|(_, student)| !student.adjustment.excused).or(workers.first()).copied()
    }

    fn comment(
        &self,
        student: ScoredStudent,
        reader: Option<&str>,
        attempt: Option<u32>,
    ) -> Result<Option<NewComment>> {
        if self.options.no_comments {
            return Ok(None);
        }
        let has_page = self.options.attach_feedback && student.grade().is_some() && !student.info.handed_nothing_in();
        let page = if has_page { Some(Page::new(pages::feedback::render(student, reader)?)) } else { None };
        Ok(Some(NewComment { text: comment_text(student), attempt: attempt.filter(|attempt| *attempt > 0), page }))
    }

    fn warn_of_outdated(&mut self) {
        if self.outdated.is_empty() {
            return;
        }
        self.left_out += self.outdated.len();
        warn(format_args!(
            "{} left out, because Canvas has newer work than was graded: {}. \
             Download and grade it, or add --ignore-newer-attempts",
            count(self.outdated.len(), "grade"),
            short_list(&self.outdated)
        ));
    }

    fn warn_of_doubtful_attempts(&self) {
        if !self.in_doubt.is_empty() {
            warn(format_args!(
                "Canvas has several attempts of {}, and the graded files do not show which they are. Check that they \
                 are the latest, or grade Canvas's own download",
                short_list(&self.in_doubt)
            ));
        }
    }

    /// Each request grades the whole group, so the last would win, even over a member whose grade is withheld.
    fn leave_out_uneven_groups(&mut self, updates: &mut Vec<GradeUpdate>) {
        let course = self.course;
        let grades: HashMap<Id, CanvasGrade> =
            updates.iter().map(|update| (update.submission.user_id, update.grade)).collect();
        for group in &course.groups.all {
            let is_graded_with_group = |user: &&User| {
                group.members.contains(&user.id)
                    && grades.get(&user.id) != Some(&CanvasGrade::Excused)
                    && course.submissions.get(&user.id).is_some_and(|submission| submission.excused != Some(true))
            };
            let members: Vec<Id> = course.users.iter().filter(is_graded_with_group).map(|user| user.id).collect();
            if members.windows(2).any(|pair| grades.get(&pair[0]) != grades.get(&pair[1])) {
                warn(format_args!(
                    "{} is left out, because its members' grades differ, and Canvas would give them all one. \
                     In the assignment's settings, turn on \"Assign grades to each student individually\"",
                    group.name
                ));
                updates.retain(|update| !members.contains(&update.submission.user_id));
                self.left_out += members.len();
            }
        }
    }
}

/// Whether the work that was graded is the latest that Canvas has.
#[derive(Clone, Copy, PartialEq)]
enum GradedWork {
    Latest,
    Outdated,
    /// Canvas has several attempts, and the record does not say which of them this is.
    InDoubt,
}

impl GradedWork {
    /// Work from plain folders has neither a time nor its files' ids. But it is older than the record.
    fn of(graded: &Student, in_canvas: &Submission, record_time: Option<Timestamp>) -> Self {
        let time = |text: &Option<String>| text.as_ref()?.parse::<Timestamp>().ok();
        let came_after = |limit: Timestamp| time(&in_canvas.submitted_at).is_some_and(|time| time > limit);
        let is_outdated = if graded.handed_nothing_in() {
            in_canvas.is_handed_in()
        } else if let Some(graded_time) = time(&graded.submitted) {
            came_after(graded_time)
        } else if !graded.attachments.is_empty() {
            in_canvas.files().iter().any(|file| !graded.attachments.contains(&file.id.0))
        } else if record_time.is_some_and(came_after) {
            true
        } else if in_canvas.attempt > Some(1) {
            return Self::InDoubt;
        } else {
            false
        };
        if is_outdated { Self::Outdated } else { Self::Latest }
    }
}

/// When the record was last written, unless it came through a pipe.
fn record_time(class: &ClassResults) -> Option<Timestamp> {
    fs::metadata(&class.record_path).ok().filter(fs::Metadata::is_file)?.modified().ok()?.try_into().ok()
}
