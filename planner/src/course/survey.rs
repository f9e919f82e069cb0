//! Gives an owner to each module that the tests use, and then to each that the student's code imports.

mod imported;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use sealmark_formats::plan::Item;
use tracing::debug;

use super::code_rules::{self, Company, Facts, RULES_BEFORE_ASKING, USED_BY_TESTS, Verdict};
use super::contents::Contents;
use super::libraries::{Installed, Libraries, TEST_TOOLS};
use super::mentions::{How, Mention, Resolver};
use super::names;
use super::owner::{Decision, Owner};
use crate::intake::{Copies, Sample};
use crate::paths::{folders_around, is_covered, name_of, stem_of};
use crate::spec::Declared;
use crate::tests_folder::is_test_file;

/// One test file, with all that it uses.
pub struct TestRun<'a> {
    pub test: &'a str,
    /// The teacher's files that run with it: itself, `conftest.py`, plugins and helpers.
    pub sources: Vec<String>,
    /// In the order of their texts.
    pub mentions: Vec<Mention>,
    pub resolver: Resolver<'a>,
}

pub struct Survey<'a> {
    pub course: &'a Contents<'a>,
    pub class: &'a Sample<'a>,
    /// The items of one spec, or of a course that has none. Their settings are the same.
    pub items: &'a [Item],
    pub declared: &'a Declared,
    pub runs: Vec<TestRun<'a>>,
    /// By module.
    pub verdicts: BTreeMap<String, Verdict>,
    /// The modules that each of the student's modules imports, directly or not.
    pub imported: BTreeMap<String, BTreeSet<String>>,
    /// The course's files by their names, where they lie in a solution's folder.
    solutions: BTreeSet<&'a str>,
    tests: BTreeSet<&'a str>,
    copies: RefCell<BTreeMap<String, Copies>>,
}

impl<'a> Survey<'a> {
    pub fn new(course: &'a Contents, class: &'a Sample, items: &'a [Item], declared: &'a Declared) -> Self {
        let in_solutions = course.files.iter().filter(|path| names::is_in_solution_folder(path));
        let mut survey = Self {
            course,
            class,
            items,
            declared,
            runs: Vec::new(),
            verdicts: BTreeMap::new(),
            imported: BTreeMap::new(),
            solutions: in_solutions.map(|path| name_of(path)).collect(),
            tests: items.iter().flat_map(|item| &item.suite).map(String::as_str).collect(),
            copies: RefCell::default(),
        };
        survey.runs = items.iter().flat_map(|item| &item.suite).map(|test| survey.start_run(test)).collect();
        survey
    }

    /// Applies the first rule that fits any module, to all that it fits, until each has its verdict.
    pub fn decide(&mut self, installed: Installed) {
        let mut libraries = Libraries::new(installed);
        loop {
            self.follow_helpers();
            let mut open = self.open_modules(&libraries);
            let first_rule = |open: &[(Mention, Facts)]| {
                USED_BY_TESTS.iter().position(|rule| open.iter().any(|(_, facts)| (rule.applies)(facts)))
            };
            if first_rule(&open).is_some_and(|rule| rule >= RULES_BEFORE_ASKING) {
                let doubtful = open.iter().filter(|(_, facts)| !facts.is_in_course && could_be_imported(facts));
                libraries.look_up(doubtful.map(|(mention, _)| mention.top_name.clone()).collect());
                open.iter_mut().for_each(|(mention, facts)| facts.is_installed = libraries.has(&mention.top_name));
            }
            let Some(rule) = first_rule(&open).map(|index| &USED_BY_TESTS[index]) else { break };
            for (mention, _) in open.into_iter().filter(|(_, facts)| (rule.applies)(facts)) {
                if rule.verdict != Verdict::Nobodys {
                    debug!(module = mention.module, verdict = ?rule.verdict, "found a module's owner");
                }
                self.verdicts.insert(mention.module, rule.verdict);
            }
        }
        self.find_subjects_of_idle_tests();
        self.decide_imported();
    }

    pub fn decision(&self, module: &str) -> Option<Decision> {
        match self.verdicts.get(module)? {
            Verdict::Owned(decision) => Some(*decision),
            _ => None,
        }
    }

    pub fn owner(&self, module: &str) -> Option<Owner> {
        self.decision(module).map(|decision| decision.owner)
    }

    pub fn is_students(&self, module: &str) -> bool {
        self.owner(module) == Some(Owner::Student)
    }

    /// Whether the spec has a `file`.
    pub fn is_list_closed(&self) -> bool {
        self.items.iter().any(|item| !item.files.is_empty()) || !self.declared.student.is_empty()
    }

    /// The spec's word on one file.
    pub fn declared_owner(&self, path: &str) -> Option<Owner> {
        let item = self.items.first()?;
        let covers = |entries: &[String]| entries.iter().any(|entry| is_covered(path, entry));
        let is_teachers_code = covers(&item.imports) || item.prelude.as_deref() == Some(path);
        if covers(&item.files) {
            Some(Owner::Student)
        } else if covers(&self.declared.private) || is_teachers_code {
            Some(Owner::Private)
        } else if covers(&item.shared) || covers(&item.data_files) {
            Some(Owner::Given)
        } else if covers(&self.declared.student) && !self.is_part_of_tests(path) {
            Some(Owner::Student)
        } else {
            None
        }
    }

    /// A package is the student's if any of its files is.
    fn declared_owner_of_module(&self, module: &str, files: &[&str]) -> Option<Owner> {
        let mut named = self.items.iter().take(1).flat_map(|item| &item.files);
        if module.ends_with('/') && named.any(|file| file.starts_with(module)) {
            return Some(Owner::Student);
        }
        files.iter().filter_map(|file| self.declared_owner(file)).min()
    }

    pub fn is_part_of_tests(&self, path: &str) -> bool {
        is_test_file(path) || name_of(path) == "conftest.py" || self.tests.contains(path)
    }

    pub fn copies(&self, path: &str) -> Copies {
        let count = || match self.class.copies(path, None) {
            unread @ Copies { handed_in: 0, .. } => unread,
            _ => self.class.copies(path, self.course.fingerprint(path).as_deref()),
        };
        *self.copies.borrow_mut().entry(path.to_owned()).or_insert_with(count)
    }

    /// The Python files of a module, without the tests inside it.
    pub fn code_of(&self, module: &str) -> Vec<&'a str> {
        let mut files = self.course.code_of(module);
        if module.ends_with('/') {
            files.retain(|path| !self.is_part_of_tests(path) && !names::is_in_tests_folder(&path[module.len()..]));
        }
        files
    }

    fn start_run(&self, test: &'a str) -> TestRun<'a> {
        let mut resolver = Resolver::new(self.course, self.class, test);
        for file in self.items.iter().take(1).flat_map(|item| &item.files) {
            folders_around(file).for_each(|folder| resolver.add_root(folder));
        }
        let conftests = folders_around(test).rev().map(|folder| format!("{folder}conftest.py"));
        let sources: Vec<_> = conftests.filter(|path| self.course.has(path)).chain([test.to_owned()]).collect();
        let mut mentions = Vec::new();
        for path in &sources {
            mentions.extend(resolver.mentions(path, &self.course.outline(path)));
        }
        for plugin in self.course.pytest.plugins() {
            mentions.extend(resolver.import(&[String::new()], plugin, &[], How::MaybeImport));
        }
        mentions.retain(|mention| self.could_be_meant(test, mention));
        TestRun { test, sources, mentions, resolver }
    }

    /// Most words in a test's strings name nothing.
    fn could_be_meant(&self, test: &str, Mention { file, how, .. }: &Mention) -> bool {
        *how != How::Word
            || self.course.has(file)
            || self.solutions.contains(name_of(file))
            || names::subject_of(test) == Some(stem_of(file))
            || self.declared_owner(file).is_some()
            || self.class.copies(file, None).handed_in > 0
    }

    /// Adds what the teacher's helpers mention to each run that imports them.
    fn follow_helpers(&mut self) {
        for index in 0..self.runs.len() {
            let mut next = 0;
            while let Some(Mention { module, file, how, .. }) = self.runs[index].mentions.get(next).cloned() {
                next += 1;
                let is_helper = how <= How::MaybeImport && self.owner(&module) >= Some(Owner::Given);
                if is_helper && self.course.has(&file) && !self.runs[index].sources.contains(&file) {
                    let mut found = self.runs[index].resolver.mentions(&file, &self.course.outline(&file));
                    found.retain(|mention| self.could_be_meant(self.runs[index].test, mention));
                    self.runs[index].mentions.extend(found);
                    self.runs[index].sources.push(file);
                }
            }
        }
    }

    /// Each module that has no verdict yet, by its surest mention.
    fn open_modules(&self, libraries: &Libraries) -> Vec<(Mention, Facts)> {
        let has_student_file = self.verdicts.keys().any(|module| self.is_students(module));
        let mut uses = BTreeMap::<&str, Vec<(&TestRun, &Mention)>>::new();
        for run in &self.runs {
            for mention in run.mentions.iter().filter(|mention| !self.verdicts.contains_key(&mention.module)) {
                uses.entry(&mention.module).or_default().push((run, mention));
            }
        }
        let described = uses.values().filter_map(|uses| {
            let (_, surest) = uses.iter().min_by_key(|(_, mention)| mention.how)?;
            Some(((*surest).clone(), self.facts(surest, uses, libraries, has_student_file)))
        });
        described.collect()
    }

    fn facts(
        &self,
        surest: &Mention,
        uses: &[(&TestRun, &Mention)],
        libraries: &Libraries,
        has_student_file: bool,
    ) -> Facts {
        let module = surest.module.as_str();
        let code = self.code_of(module);
        let used: Vec<_> = uses.iter().map(|(_, mention)| mention.file.as_str()).collect();
        let files: BTreeSet<_> = code.iter().chain(&used).copied().collect();
        let outlines: Vec<_> = code.iter().map(|path| self.course.outline(path)).collect();
        let is_plugin = self.course.pytest.plugins().any(|plugin| plugin.split('.').next() == Some(&surest.top_name));
        let is_subject = |(run, mention): &(&TestRun, &Mention)| {
            let subject = names::subject_of(run.test).unwrap_or_default();
            [stem_of(&mention.file), stem_of(module)].iter().any(|name| name.eq_ignore_ascii_case(subject))
        };
        Facts {
            how: surest.how,
            is_optional: uses.iter().all(|(_, mention)| mention.is_optional || mention.how > How::Import),
            declared: self.declared_owner_of_module(module, &Vec::from_iter(files.iter().copied())),
            is_list_closed: self.is_list_closed(),
            is_in_course: !code.is_empty(),
            is_installed: libraries.has(&surest.top_name),
            is_run_by_pytest: is_plugin || self.is_part_of_tests(module),
            is_in_tests_folder: names::is_in_tests_folder(module),
            is_under_src: name_of(module) == "src",
            is_named_after_test: uses.iter().any(is_subject) && !names::is_in_solution_folder(module),
            has_solution_name: names::is_in_solution_folder(module) || names::is_solution_name(stem_of(module)),
            has_solution: self.solutions.contains(name_of(&surest.file)) && stem_of(&surest.file) != "__init__",
            has_helper_name: names::is_helper_name(stem_of(module)),
            imports_test_tool: outlines.iter().any(|outline| TEST_TOOLS.iter().any(|tool| outline.imports(tool))),
            has_blanks: outlines.iter().any(|outline| outline.has_stubs || outline.has_markers),
            copies: self.most_telling_copies(files),
            company: Company { has_student_file, ..self.company(module, uses) },
        }
    }

    /// A package counts as changed, or as handed in, if one of its files is.
    fn most_telling_copies<'f>(&self, files: impl IntoIterator<Item = &'f str>) -> Copies {
        let each = files.into_iter().map(|file| self.copies(file));
        each.max_by_key(|copies| (copies.is_rewritten(), copies.changed, copies.handed_in)).unwrap_or_default()
    }

    fn company(&self, module: &str, uses: &[(&TestRun, &Mention)]) -> Company {
        let mut company = Company::default();
        for (run, own) in uses {
            let others = run.mentions.iter().filter(|other| other.module != module);
            let students: Vec<_> = others.clone().filter(|other| self.is_students(&other.module)).collect();
            let is_rival = |other: &Mention| other.how <= own.how && !self.verdicts.contains_key(&other.module);
            company.has_open_import |= others.clone().any(|other| other.how == How::Import && is_rival(other));
            company.is_lacking |= students.is_empty();
            company.is_only_candidate |= students.is_empty() && !others.clone().any(is_rival);
            for Mention { module, file, .. } in students {
                company.has_absent_student_file |= self.course.code_of(module).is_empty();
                company.has_starter |= self.course.has(file) && self.course.outline(file).has_stubs;
                company.has_handed_in_file |= self.copies(file).is_mostly_handed_in();
            }
        }
        company
    }

    /// A test file that uses nothing of the student's would pass everyone. Where students call their file
    /// `solution.py` or `utils.py`, the name has misled.
    fn find_subjects_of_idle_tests(&mut self) {
        let is_busy = |run: &&TestRun| run.mentions.iter().any(|mention| self.is_students(&mention.module));
        let (busy, idle): (Vec<_>, Vec<_>) = self.runs.iter().partition(is_busy);
        let mut subjects = Vec::new();
        for run in idle {
            let mut candidates: Vec<_> = run.mentions.iter().filter(|it| self.could_be_subject(it, &busy)).collect();
            let is_changed = |mention: &&Mention| self.copies(&mention.file).changed > 0;
            if candidates.iter().any(is_changed) {
                candidates.retain(is_changed);
            }
            let modules: BTreeSet<_> = candidates.into_iter().map(|mention| mention.module.clone()).collect();
            let only = Verdict::Owned(Decision::sure(Owner::Student, "its test uses no other module"));
            let verdict = if modules.len() == 1 { only } else { Verdict::Unknown };
            subjects.extend(modules.into_iter().map(|module| (module, verdict)));
        }
        self.verdicts.extend(subjects);
    }

    fn could_be_subject(&self, mention: &Mention, busy: &[&TestRun]) -> bool {
        let Some(decision) = self.decision(&mention.module) else { return false };
        let serves_others = busy.iter().flat_map(|run| &run.mentions).any(|other| other.module == mention.module);
        // Some courses have students fill in an adapter among the tests.
        let is_adapter = decision.reason == code_rules::IN_TESTS_FOLDER && self.course.outline(&mention.file).has_stubs;
        let is_doubtful =
            decision.reason == code_rules::SOLUTION || ((decision.is_guess || is_adapter) && busy.is_empty());
        is_doubtful && !self.is_list_closed() && !serves_others
    }
}

/// A word that names nothing is not worth asking Python about.
fn could_be_imported(facts: &Facts) -> bool {
    facts.how == How::Import || (facts.how != How::Path && (facts.copies.handed_in > 0 || facts.is_named_after_test))
}
