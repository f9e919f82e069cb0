//! An item, loaded once a run: its teacher files, and what is worked out once for all students.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};
use std::{fs, io};

use sealmark_formats::language;
use sealmark_formats::plan::{Item, sha256};
use sealmark_planner::graders::contents::{self, Source};
use sealmark_planner::text;
use serde_json::value::{RawValue, to_raw_value};

use super::analysis::Analysis;
use super::built::Toolchain;
use super::case_files::CaseFiles;
use super::requests::{ComposedStep, GraderFiles, IdleShare, Purpose};
use crate::context::RunContext;
use crate::context::shutdown::lock;
use crate::error::Error;
use crate::process::ProcessError;
use crate::workdir::{self, Files};

/// Analyses are kept for identical submissions until they add up to this, so that memory stays flat.
const KEPT_ANALYSIS_BYTES: usize = 2 << 20;

pub struct LoadedItem {
    pub spec: Item,
    pub purpose: Purpose,
    /// The item without its units, as the judge is sent it.
    pub settings: Box<RawValue>,
    /// One for each of the spec's units.
    pub units: Vec<LoadedUnit>,
    /// The data files and shared modules, which every unit's folder gets.
    pub staged: Files,
    /// The files that some case expects a call to leave.
    pub outputs: BTreeSet<String>,
    pub case_files: CaseFiles,
    /// For an item with commands.
    pub toolchain: Option<Toolchain>,
    grader_sources: BTreeMap<String, Source>,
    /// From the judge, when the first unit needs it.
    pub idle_share: OnceLock<IdleShare>,
    analyses: Mutex<KeptAnalyses>,
}

pub struct LoadedUnit {
    /// As the judge is sent it.
    pub json: Box<RawValue>,
    /// From the judge, when the first student gets here: the setup calls, then each case's.
    pub steps: OnceLock<Vec<ComposedStep>>,
    /// For a suite's test, when the first student's run skips it: the reason, if it is skipped for everyone.
    pub skip_reason: OnceLock<Result<Option<String>, ProcessError>>,
}

#[derive(Default)]
struct KeptAnalyses {
    by_digest: HashMap<String, Arc<Analysis>>,
    bytes: usize,
}

impl LoadedItem {
    /// Reads the teacher's files, and refuses any that is not what the plan was made from.
    pub fn load(context: &RunContext, spec: Item, purpose: Purpose) -> Result<Self, Error> {
        let bad_item = || Error::BadItem(spec.name.clone());
        let mut staged = read_teacher_files(context, &spec)?;
        let read_contents = |tests| contents::read(&context.policies.bundle, tests);
        let contents = spec.grader_tests.as_ref().map(read_contents).transpose()?.unwrap_or_default();
        staged.extend(contents.given.into_iter().map(|(path, content)| (path, content.into())));
        if !staged.keys().all(|name| workdir::stays_inside(name)) {
            return Err(bad_item());
        }
        let bare = Item { units: Vec::new(), teacher_files: BTreeMap::new(), ..spec.clone() };
        let settings = to_raw_value(&bare).map_err(|_| bad_item())?;
        let mut units = Vec::new();
        for unit in &spec.units {
            let json = to_raw_value(unit).map_err(|_| bad_item())?;
            units.push(LoadedUnit { json, steps: OnceLock::new(), skip_reason: OnceLock::new() });
        }
        let outputs = expected_files(&spec);
        let case_files = CaseFiles::check(&context.policies.bundle, &spec)?;
        let toolchain =
            Toolchain::find(context, &spec).map_err(|why| Error::NoTool { spec: spec.spec.clone(), why })?;
        Ok(Self {
            spec,
            purpose,
            settings,
            units,
            staged,
            outputs,
            case_files,
            toolchain,
            grader_sources: contents.sources,
            idle_share: OnceLock::new(),
            analyses: Mutex::default(),
        })
    }

    /// The size of the arguments and expectations of the unit with this index.
    pub fn spec_bytes(&self, index: usize) -> u64 {
        let answers = self.spec.units[index].cases.iter().filter_map(|case| case.expect.stdout_file.as_ref());
        let answer_bytes: u64 = answers.map(|file| file.bytes).sum();
        (self.settings.get().len() + self.units[index].json.get().len()) as u64 + answer_bytes
    }

    /// The size of the teacher's files in a unit's folder.
    pub fn staged_bytes(&self) -> u64 {
        self.staged.values().map(|content| content.len() as u64).sum()
    }

    pub fn grader_files(&self) -> GraderFiles<'_> {
        GraderFiles { sources: &self.grader_sources, given: self.staged.keys().collect() }
    }

    pub fn analysis_of(&self, digest: &str) -> Option<Arc<Analysis>> {
        lock(&self.analyses).by_digest.get(digest).cloned()
    }

    pub fn keep_analysis(&self, digest: &str, analysis: &Arc<Analysis>) {
        let mut kept = lock(&self.analyses);
        if kept.bytes > KEPT_ANALYSIS_BYTES {
            *kept = KeptAnalyses::default();
        }
        kept.bytes += digest.len() + analysis.size();
        kept.by_digest.insert(digest.to_owned(), Arc::clone(analysis));
    }
}

fn expected_files(item: &Item) -> BTreeSet<String> {
    let mut paths = BTreeSet::new();
    for case in item.units.iter().flat_map(|unit| &unit.cases) {
        paths.extend(case.expect.files.keys().cloned());
        paths.extend(case.expect.reference.iter().flat_map(|reference| reference.files.clone()));
    }
    paths
}

/// Returns the files to stage.
fn read_teacher_files(context: &RunContext, item: &Item) -> Result<Files, Error> {
    let mut staged = Files::new();
    for (name, digest) in &item.teacher_files {
        let path = context.policies.bundle.join(name);
        let mut content = fs::read(&path).map_err(|source| Error::Read { path: path.clone(), source })?;
        if sha256(&content) != *digest {
            return Err(Error::Changed(path));
        }
        if item.commands.is_some() && language::is_source(name) && !name.ends_with(".py") {
            // A compiler reads neither UTF-16 nor, in Java, a byte order mark.
            content = text::decode(&content).text.into_bytes();
        }
        if name.ends_with(".py") {
            let source = text::decode_python(&content).text;
            if source.as_bytes() != content {
                let folder = context.scratch.recoded();
                keep_recoded(&folder, &path, &source).map_err(|source| Error::Scratch { folder, source })?;
            }
            if item.shared.contains(name) {
                let file_name = name.rsplit('/').next().unwrap_or(name);
                staged.insert(file_name.to_owned(), source.into_bytes().into());
            }
        }
        if item.data_files.iter().chain(&item.starter_files).any(|entry| Path::new(name).starts_with(entry)) {
            staged.entry(name.clone()).or_insert_with(|| content.into());
        }
    }
    Ok(staged)
}

/// The teacher side reads this copy in place of the file, so that it needs no decoder of its own.
fn keep_recoded(recoded: &Path, original: &Path, source: &str) -> io::Result<()> {
    let real = original.canonicalize()?;
    let copy = recoded.join(real.strip_prefix("/").unwrap_or(&real));
    if let Some(parent) = copy.parent() {
        workdir::create(parent)?;
    }
    fs::write(copy, source)
}
