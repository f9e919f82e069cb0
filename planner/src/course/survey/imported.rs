//! Gives an owner to the course's modules that the student's code imports.
//!
//! That code is known from the course's own versions of it, and from the class. One student's `import` never opens a
//! private module.

use std::collections::{BTreeMap, BTreeSet};

use super::{Survey, TestRun};
use crate::course::code_rules::{self, IMPORTED_BY_STUDENTS, Imported, Verdict};
use crate::course::mentions::Mention;
use crate::course::owner::{Decision, Owner};
use crate::course::{names, sample_folder};
use crate::paths::stem_of;
use crate::python::outline::Outline;

/// Who imports a module.
#[derive(Default)]
struct Demand {
    /// The course's version of a student's file, or a module that students get.
    by_course: bool,
    /// One of those, which students are known to have.
    by_handout: bool,
    /// Their places in the sample.
    students: BTreeSet<usize>,
    /// It defines what the course's copy of the importing file does, so it is another version of that.
    is_rival: bool,
    /// The course has that copy, with stubs: the folder is what students were given.
    is_beside_starter: bool,
}

impl Survey<'_> {
    pub(super) fn decide_imported(&mut self) {
        if !self.items.iter().any(|item| item.whole_course) {
            return;
        }
        for index in 0..self.runs.len() {
            let mentions = self.runs[index].mentions.iter();
            let mut queue: Vec<_> =
                mentions.filter(|it| self.owner(&it.module) < Some(Owner::Private)).cloned().collect();
            let mut done = BTreeSet::new();
            while let Some(importer) = queue.pop() {
                if self.owner(&importer.module).is_none() || !done.insert(importer.file.clone()) {
                    continue;
                }
                for (mention, demand) in self.demands(&self.runs[index], &importer).into_values() {
                    self.decide_one(&mention, &demand);
                    self.imported.entry(importer.module.clone()).or_default().insert(mention.module.clone());
                    if self.owner(&mention.module) < Some(Owner::Private) {
                        queue.push(mention);
                    }
                }
            }
        }
    }

    /// The course's modules that some version of this file imports, by file.
    fn demands(&self, run: &TestRun, importer: &Mention) -> BTreeMap<String, (Mention, Demand)> {
        let file = &importer.file;
        let own = self.course.outline(file);
        let is_students = self.is_students(&importer.module);
        let mut demands = BTreeMap::new();
        let mut note = |outline: &Outline, change: &dyn Fn(&mut Demand)| {
            for mention in run.resolver.imports(file, outline).into_iter().filter(|it| self.course.has(&it.file)) {
                change(&mut demands.entry(mention.file.clone()).or_insert((mention, Demand::default())).1);
            }
        };
        note(&own, &|demand| {
            demand.by_course = true;
            demand.by_handout |= own.has_stubs || !is_students;
        });
        if is_students {
            if let Some(solution) = sample_folder::solution_for(self.course, run.test, file) {
                note(&self.course.outline(&solution), &|demand| demand.by_course = true);
            }
            for (student, source) in self.class.sources(file).enumerate() {
                note(&Outline::of(&source.unwrap_or_default()), &|demand| _ = demand.students.insert(student));
            }
        }
        for (path, (_, demand)) in &mut demands {
            let theirs = self.course.outline(path);
            let shared = own.definitions.iter().filter(|name| theirs.definitions.contains(name)).count();
            demand.is_rival = is_students && !demand.by_course && shared * 2 > own.definitions.len();
            demand.is_beside_starter = is_students && own.has_stubs;
        }
        demands
    }

    fn decide_one(&mut self, mention: &Mention, demand: &Demand) {
        let module = mention.module.as_str();
        let code = self.code_of(module);
        let copies = self.most_telling_copies(code.iter().copied());
        let is_imported_by_most = demand.students.len() >= 2 && demand.students.len() * 2 > self.class.size();
        let is_in_a_students_hands = copies.handed_in > copies.changed;
        let is_wanted = !demand.students.is_empty() || self.class.size() == 0;
        let has_cause = demand.by_course || demand.is_beside_starter || is_imported_by_most || is_in_a_students_hands;
        let is_solution = names::is_in_solution_folder(module) || names::is_solution_name(stem_of(module));
        let facts = Imported {
            declared: self.declared_owner_of_module(module, &code),
            is_teachers: is_solution
                || demand.is_rival
                || self.is_part_of_tests(module)
                || names::is_in_tests_folder(module),
            has_stubs: code.iter().any(|path| self.course.outline(path).has_stubs),
            copies,
            is_handed_out: demand.by_handout || (is_wanted && has_cause),
            is_imported_by_course: demand.by_course,
        };
        let is_used_by_tests = self.runs.iter().flat_map(|run| &run.mentions).any(|it| it.module == module);
        let verdict = match self.decision(module) {
            Some(Decision { owner: Owner::Private, reason, .. }) if is_used_by_tests => {
                // A helper of the tests holds their secrets, so lying beside a starter does not open it.
                let is_shared = demand.by_course || is_imported_by_most || is_in_a_students_hands;
                let may_open = !facts.is_teachers && ![code_rules::DECLARED, code_rules::TEST].contains(&reason);
                let given = Decision::guess(Owner::Given, "the tests and the student's code both import it");
                (is_shared && may_open).then_some(Verdict::Owned(given))
            }
            Some(Decision { owner: Owner::Private, .. }) | None if !is_used_by_tests => {
                IMPORTED_BY_STUDENTS.iter().find(|rule| (rule.applies)(&facts)).map(|rule| rule.verdict)
            }
            _ => None,
        };
        self.verdicts.extend(verdict.map(|verdict| (module.to_owned(), verdict)));
    }
}
