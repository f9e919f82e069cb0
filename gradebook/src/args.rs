//! The command line. The doc comments here are the text of `--help`.

use std::path::{Path, PathBuf};

use clap::{Args, Parser, Subcommand, ValueEnum};

/// Turns a record and a grading policy into grades, reports and exports.
///
/// Without a command, it reads a record on stdin and prints the class's grades.
///
/// Exit status: 0 graded, whatever the marks; 1 finished, with a teacher's or the environment's fault; 2 refused.
#[derive(Debug, Parser)]
#[command(name = "sealmark-gradebook", version, args_conflicts_with_subcommands = true)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Print JSON in place of the table
    #[arg(long)]
    pub json: bool,
    /// Also write grades.csv, report.html and feedback/ into this folder
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
    /// Say on stderr whose grades differ from those of this earlier record
    #[arg(long, value_name = "RECORD")]
    pub previous: Option<PathBuf>,
    #[command(flatten)]
    pub scoring: ScoringArgs,
}

/// The commands that the gradebook carries out.
#[derive(Debug, Subcommand)]
pub enum Command {
    /// Score a finished run again under the current policy, and rewrite its reports
    Summarize(Summarize),
    /// Print one student's cases in full, hidden ones too
    Show(Show),
    /// Write the grades for a spreadsheet, an LMS or a CI system
    Export(Export),
    /// Download a Canvas course's students as a roster
    RosterPull(RosterPull),
    /// Download a Canvas assignment's submissions
    SubmissionsPull(SubmissionsPull),
    /// Send the grades to a Canvas assignment, after showing what would change
    GradesPush(GradesPush),
    /// List pairs of submissions that share unusual code, as leads to look at
    Similarity(Similarity),
}

#[derive(Debug, Default, Args)]
pub(crate) struct ScoringArgs {
    /// The grading policy [default: assignment.toml beside the tests folder]
    #[arg(long, value_name = "FILE")]
    pub policy: Option<PathBuf>,
    /// Extensions, excuses and manual points [default: adjustments.csv in the results folder or beside the policy]
    #[arg(long, value_name = "FILE")]
    pub adjustments: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub(crate) struct RecordArgs {
    /// A results folder, a record file, or - for a record on stdin
    pub results: PathBuf,
    #[command(flatten)]
    pub scoring: ScoringArgs,
}

impl RecordArgs {
    pub fn is_stdin(&self) -> bool {
        self.results == Path::new("-")
    }

    /// The folder that holds the record.
    pub fn folder(&self) -> Option<&Path> {
        if self.is_stdin() {
            None
        } else if self.results.is_dir() {
            Some(&self.results)
        } else {
            self.results.parent()
        }
    }
}

#[derive(Debug, Args)]
pub struct Summarize {
    #[command(flatten)]
    pub(crate) record: RecordArgs,
    /// Print JSON in place of the table
    #[arg(long)]
    pub(crate) json: bool,
    /// Where grades.csv, report.html and feedback/ go [default: RESULTS, if it is a folder]
    #[arg(short, long, value_name = "DIR")]
    pub(crate) output: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Show {
    #[command(flatten)]
    pub(crate) record: RecordArgs,
    /// An id, login, e-mail address or full name [default: every student]
    pub(crate) student: Option<String>,
}

#[derive(Debug, Args)]
pub struct Export {
    #[command(flatten)]
    pub(crate) record: RecordArgs,
    /// The format
    #[arg(long, value_name = "FORMAT")]
    pub(crate) to: ExportFormat,
    /// The file to write [default: stdout; grades.xlsx, moodle-feedback.zip, or gradescope/ for a whole class, in the results folder]
    #[arg(short, long, value_name = "PATH")]
    pub(crate) output: Option<PathBuf>,
    /// For canvas and moodle: the gradebook export or grading worksheet that you downloaded
    #[arg(long, value_name = "FILE", required_if_eq_any = [("to", "canvas"), ("to", "moodle")])]
    pub(crate) sheet: Option<PathBuf>,
    /// The sheet's column to fill: its title, or Canvas's assignment id [default: the only one that fits]
    #[arg(long, value_name = "TITLE", visible_alias = "assignment-id", requires = "sheet")]
    pub(crate) column: Option<String>,
    /// Export this student alone
    #[arg(long, value_name = "ID")]
    pub(crate) student: Option<String>,
    /// Export the zeros of `missing = "zero"` even while some submission matches nobody
    #[arg(long)]
    pub(crate) missing_zeros: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum ExportFormat {
    /// One row a student, as in grades.csv
    Csv,
    /// A workbook with grades, cases and an about sheet
    Xlsx,
    /// Your Canvas gradebook export, filled in for import
    Canvas,
    /// Your Moodle grading worksheet, filled in for upload
    Moodle,
    /// A zip of the feedback pages, for Moodle's "Upload multiple feedback files in a zip"
    MoodleFeedback,
    /// A results.json for each student
    Gradescope,
    /// JUnit XML, one test suite a student
    Junit,
    /// A sheet of what is still to mark by hand, with the columns of adjustments.csv
    Unmarked,
}

#[derive(Debug, Args)]
pub(crate) struct CourseArgs {
    /// Your Canvas site, such as https://canvas.example.edu. The access token is read from CANVAS_TOKEN
    #[arg(long, value_name = "URL")]
    pub canvas_url: String,
    /// The number after /courses/ in the course's address
    #[arg(long, value_name = "ID")]
    pub course_id: u64,
}

#[derive(Debug, Args)]
pub(crate) struct AssignmentArgs {
    #[command(flatten)]
    pub course: CourseArgs,
    /// The number after /assignments/ in the assignment's address
    #[arg(long, value_name = "ID")]
    pub assignment_id: u64,
}

#[derive(Debug, Args)]
pub struct RosterPull {
    #[command(flatten)]
    pub(crate) course: CourseArgs,
    /// If this assignment is for groups, add a column with each student's group
    #[arg(long, value_name = "ID")]
    pub(crate) assignment_id: Option<u64>,
    /// The CSV file to write [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    pub(crate) output: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct SubmissionsPull {
    #[command(flatten)]
    pub(crate) assignment: AssignmentArgs,
    /// The folder to fill: a new one, or one that an earlier pull made
    #[arg(short, long, value_name = "DIR", default_value = "submissions")]
    pub(crate) output: PathBuf,
}

#[derive(Debug, Args)]
pub struct GradesPush {
    #[command(flatten)]
    pub(crate) record: RecordArgs,
    #[command(flatten)]
    pub(crate) assignment: AssignmentArgs,
    /// Send without asking
    #[arg(short, long)]
    pub(crate) yes: bool,
    /// Show what would change, and send nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// Send grades alone, without a comment on each
    #[arg(long)]
    pub(crate) no_comments: bool,
    /// Attach each student's feedback page to their comment
    #[arg(long, conflicts_with = "no_comments")]
    pub(crate) attach_feedback: bool,
    /// Send the zeros of `missing = "zero"` even while some submission matches nobody
    #[arg(long)]
    pub(crate) missing_zeros: bool,
    /// Send a grade even if Canvas has a newer attempt than the one that was graded
    #[arg(long)]
    pub(crate) ignore_newer_attempts: bool,
}

#[derive(Debug, Args)]
pub struct Similarity {
    /// Folders or LMS downloads, as for `grade`
    #[arg(required = true)]
    pub(crate) submissions: Vec<PathBuf>,
    /// A folder or file of code that the class was given, which never counts as a match
    #[arg(long, value_name = "DIR")]
    pub(crate) starter: Vec<PathBuf>,
    /// The class list, as for `grade`. It gives names to the students whom the download knows by id alone
    #[arg(long, value_name = "FILE")]
    pub(crate) roster: Option<PathBuf>,
    /// How many pairs to list
    #[arg(long, value_name = "N", default_value_t = 25)]
    pub(crate) top: usize,
    /// Print JSON in place of the text
    #[arg(long)]
    pub(crate) json: bool,
    /// Also write the pairs as an HTML page
    #[arg(short, long, value_name = "FILE")]
    pub(crate) output: Option<PathBuf>,
}
