//! `submissions-pull`: a folder like Canvas's own zip, with a list of when each submission came.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::ExitCode;

use sealmark_formats::plan::student_label;
use sealmark_formats::terminal::say_one_line;
use sealmark_planner::intake::{RECEIPTS, Receipt};

use super::api::{Assignment, Attachment, Id, Submission};
use super::client::Client;
use super::groups::Groups;
use super::urls::assignment_path;
use crate::args::SubmissionsPull;
use crate::atomic_write::PendingFolder;
use crate::error::{CanvasError, Error, Result};
use crate::terminal::warn;
use crate::wording::count;

/// With the student's name and the ids before it, a file's name stays within 255 bytes.
const MAX_NAME_BYTES: usize = 140;
const MAX_STUDENT_LETTERS: usize = 16;

pub fn pull(options: &SubmissionsPull) -> Result<ExitCode> {
    let folder = &options.output;
    let client = Client::new(&options.assignment.course.canvas_url)?;
    let earlier_files = earlier_files(folder)?;
    let path = assignment_path(options.assignment.course.course_id, options.assignment.assignment_id);
    let assignment: Assignment = client.get(&format!("{path}?override_assignment_dates=false"))?;
    let submissions: Vec<Submission> =
        client.list(&format!("{path}/submissions?include%5B%5D=user&include%5B%5D=group"))?;
    let groups = Groups::fetch(&client, &assignment, &submissions)?;
    let by_user: HashMap<Id, &Submission> = submissions.iter().map(|found| (found.user_id, found)).collect();

    let mut downloader = Downloader { client, folder, pending: PendingFolder::begin(folder)? };
    let mut users_seen = HashSet::new();
    let mut receipts = Vec::new();
    for own in submissions.iter().filter(|submission| users_seen.insert(submission.user_id)) {
        let teammates = groups.members_with(own.user_id).iter().filter_map(|member| by_user.get(member).copied());
        let work = work_of(own, teammates);
        if work.is_handed_in() {
            let mut receipt = receipt(own, work, &assignment, &groups);
            downloader.download(work, &mut receipt)?;
            receipts.push(receipt);
        }
    }
    downloader.commit(&receipts, earlier_files)?;

    let failed = receipts.iter().filter(|receipt| receipt.problem.is_some()).count();
    say_one_line(format_args!("Pulled {} into {}", count(receipts.len() - failed, "submission"), folder.display()));
    if failed == 0 {
        return Ok(ExitCode::SUCCESS);
    }
    let failed = count(failed, "submission");
    say_one_line(format_args!("{failed} failed, and will be withheld. The same command fetches what is missing."));
    Ok(ExitCode::FAILURE)
}

/// A member who has no files has the group's latest, as does one who joined after it had handed in.
fn work_of<'a>(own: &'a Submission, teammates: impl Iterator<Item = &'a Submission>) -> &'a Submission {
    if !own.files().is_empty() {
        return own;
    }
    teammates.filter(|other| !other.files().is_empty()).max_by_key(|other| &other.submitted_at).unwrap_or(own)
}

/// It has no files yet.
fn receipt(own: &Submission, work: &Submission, assignment: &Assignment, groups: &Groups) -> Receipt {
    let submitted = work.submitted_at.clone().max(own.submitted_at.clone());
    // The class's own deadline is left to the policy, which may differ from Canvas's on purpose.
    let own_due = own.cached_due_date.clone().filter(|_| own.cached_due_date != assignment.due_at);
    Receipt {
        due: if cannot_be_late(own, assignment) { submitted.clone() } else { own_due },
        id: own.user_id.to_string(),
        name: own.user.as_ref().and_then(|user| user.sortable_name.clone().or(user.name.clone())),
        submitted,
        late: work.late == Some(true),
        files: Vec::new(),
        problem: None,
        attempt: own.attempt,
        group: groups.of(own.user_id).map(|group| group.name.clone()),
    }
}

/// The teacher has taken the late mark off in Canvas, or has assigned the work to this student with no due date.
fn cannot_be_late(submission: &Submission, assignment: &Assignment) -> bool {
    let is_waived = matches!(submission.late_policy_status.as_deref(), Some("none" | "extended"));
    is_waived || (assignment.due_at.is_some() && submission.cached_due_date.is_none())
}

/// What an earlier pull put there. A folder with other content is refused, since it would be graded too.
fn earlier_files(folder: &Path) -> Result<HashSet<String>> {
    let path = folder.join(RECEIPTS);
    if path.is_file() {
        let json = fs::read(&path).map_err(Error::reading(&path))?;
        let receipts: Vec<Receipt> = serde_json::from_slice(&json)
            .map_err(|error| Error::file(&path, format!("not valid ({error}): give -o a new folder")))?;
        return Ok(receipts.into_iter().flat_map(|receipt| receipt.files).collect());
    }
    let is_visible = |entry: fs::DirEntry| !entry.file_name().to_string_lossy().starts_with('.');
    if fs::read_dir(folder).is_ok_and(|mut entries| entries.any(|entry| entry.is_ok_and(is_visible))) {
        return Err(Error::file(folder, "this folder has files that no pull put there: give -o a new folder"));
    }
    Ok(HashSet::new())
}

struct Downloader<'a> {
    client: Client,
    folder: &'a Path,
    pending: PendingFolder,
}

impl Downloader<'_> {
    /// A file that cannot be fetched is noted in the receipt, so that the student's grade is withheld.
    fn download(&mut self, submission: &Submission, receipt: &mut Receipt) -> Result<()> {
        let who = student_label(&receipt.id, receipt.name.as_deref());
        for attachment in submission.files() {
            let name = file_name(receipt, attachment);
            // An attachment's content never changes, so one that is there already is kept.
            if !self.folder.join(&name).is_file() {
                match self.fetch(attachment) {
                    Ok(bytes) => self.pending.write(&name, &bytes)?,
                    Err(error) if error.is_fatal() => return Err(error.into()),
                    Err(error) => {
                        say_one_line(format_args!("failed: {who}: {name}: {error}"));
                        receipt.problem = Some(format!("{name} could not be downloaded: run submissions-pull again"));
                    }
                }
            }
            receipt.files.push(name);
        }
        if receipt.files.is_empty() {
            let kind = submission.submission_type.as_deref().unwrap_or("unknown type");
            warn(format_args!("the submission of {who} has no file ({kind})"));
        }
        Ok(())
    }

    fn fetch(&self, attachment: &Attachment) -> Result<Vec<u8>, CanvasError> {
        let refused = |problem: String| CanvasError::Refused { place: format!("file {}", attachment.id), problem };
        let url = attachment.url.as_deref().unwrap_or_default();
        if url.is_empty() {
            return Err(refused("it is locked in Canvas".into()));
        }
        let bytes = self.client.download(url)?;
        if let Some(size) = attachment.size
            && size != bytes.len() as u64
        {
            return Err(refused(format!("{} of its {size} bytes came", bytes.len())));
        }
        Ok(bytes)
    }

    /// Puts the files and their receipts in place, and removes the earlier files that no receipt names.
    fn commit(mut self, receipts: &[Receipt], earlier_files: HashSet<String>) -> Result<()> {
        let mut stale = earlier_files;
        for name in receipts.iter().flat_map(|receipt| &receipt.files) {
            stale.remove(name);
        }
        let json = serde_json::to_vec_pretty(receipts).map_err(Error::Json)?;
        self.pending.write(RECEIPTS, &json)?;
        self.pending.commit(|path| path.file_name().and_then(OsStr::to_str).is_some_and(|name| stale.contains(name)))
    }
}

/// `<name>[_LATE]_<user id>_<attachment id>_<file>`. Students choose both names, so neither may steer the path.
fn file_name(receipt: &Receipt, attachment: &Attachment) -> String {
    let student = safe_student_name(receipt.name.as_deref().unwrap_or_default());
    let late = if receipt.late { "_LATE" } else { "" };
    let file =
        safe_file_name(attachment.display_name.as_deref().or(attachment.filename.as_deref()).unwrap_or("unnamed"));
    format!("{student}{late}_{}_{}_{file}", receipt.id, attachment.id)
}

/// The name's first letters, unless they make a word that means something else in a Canvas download.
fn safe_student_name(name: &str) -> String {
    let letters = name.chars().filter(|letter| letter.is_alphabetic()).flat_map(char::to_lowercase);
    let name: String = letters.take(MAX_STUDENT_LETTERS).collect();
    if ["", "anon", "late"].contains(&name.as_str()) { "student".to_owned() } else { name }
}

/// A long name loses its start, so that it keeps its extension.
fn safe_file_name(name: &str) -> String {
    let name = name.replace(|letter: char| letter.is_control() || r#"/\:*?"<>|"#.contains(letter), "_");
    let mut start = name.len().saturating_sub(MAX_NAME_BYTES);
    while !name.is_char_boundary(start) {
        start += 1;
    }
    name[start..].to_owned()
}
