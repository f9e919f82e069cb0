//! Turns `cases_from`, `[[cases]]` and `[[scenarios]]` into units, each with the spec's `[[setup]]` before it.

use std::collections::HashMap;

use sealmark_formats::plan::{Call, Case, Memory, Target, Unit};

use super::advice::quoted;
use super::call::{self, Scope};
use super::context::Context;
use super::timeout::Timeout;
use super::toml_reader::{Field, Table};
use super::{case_folder, expect, keys, meta, oracle, parametrize, program};

const MAX_WEIGHT: f64 = 1e6;
/// Of one item's units as JSON. Setup and a generated case's other keys are repeated in each unit.
const MAX_BYTES: usize = 128 << 20;

/// The units so far, and what the next one starts from.
struct Units<'a> {
    context: &'a Context<'a>,
    setup: Vec<Call>,
    scope: Scope,
    units: Vec<Unit>,
    /// The line where each name was first used.
    names: HashMap<String, usize>,
    bytes: usize,
}

/// The spec's units, in the order written.
pub fn read(spec: &Table, meta: &Table, context: &Context) -> Vec<Unit> {
    let mut scope = Scope::new(Timeout::of(context.item));
    let setup = setup(spec, context, &mut scope);
    let names = spec.present(&["rules", "lint"]).iter().map(|field| (field.key.to_owned(), field.line())).collect();
    let mut units = Units { context, setup, scope, units: Vec::new(), names, bytes: 0 };
    let folders = meta.one_or_many("cases_from");
    for &folder in &folders {
        units.add_folder(folder, folders.len() == 1);
    }
    let mut entries = [spec.one_or_many("cases"), spec.one_or_many("scenarios")].concat();
    entries.sort_by_key(|entry| entry.line());
    for entry in entries {
        if entry.key == "cases" {
            units.add_case(entry);
        } else {
            units.add_scenario(entry);
        }
    }
    units.units
}

fn setup(owner: &Table, context: &Context, scope: &mut Scope) -> Vec<Call> {
    let call =
        |field: Field| call::read(&field.table("a setup call", &[keys::CALL, &["teacher", "name"]])?, context, scope);
    owner.one_or_many("setup").into_iter().filter_map(call).collect()
}

impl Units<'_> {
    fn add_folder(&mut self, field: Field, is_alone: bool) -> Option<()> {
        let cases = case_folder::read(field, is_alone, self.context)?;
        if !self.setup.is_empty() {
            return field.reject("setup calls cannot prepare the programs of `cases_from`: give it a spec of its own");
        }
        for case in cases {
            let memory = Memory { declared: self.context.item.memory.clone(), ..Memory::default() };
            self.add_single(field, case, memory)?;
        }
        Some(())
    }

    fn add_case(&mut self, field: Field) -> Option<()> {
        let table = field
            .table("a case", &[keys::RESULT, keys::CALL, keys::TYPING, keys::EXPECT, keys::MEMORY, &["parametrize"]])?;
        let template = table.get("parametrize").and_then(parametrize::table);
        let oracle = match (table.get("oracle"), template.as_ref().and_then(|template| template.get("oracle"))) {
            (Some(_), Some(second)) => return second.reject("this case has two oracles: keep one"),
            (own, generated) => own.or(generated),
        };
        let memory = self.memory(&table);
        let mut case = self.case(&table, oracle, &self.default_labels(), &mut self.scope.clone());
        let Some(template) = template else {
            oracle::settle(&mut case, oracle)?;
            return self.add_single(field, case, memory);
        };
        let inputs = parametrize::inputs(&template, &case.name, self.context)?;
        if let Some(args) = table.get("args") {
            return args.reject("`parametrize` gives this case its arguments: move these into its `samples`");
        }
        if !matches!(case.call.as_ref()?.target, Target::Function { .. } | Target::Method { .. }) {
            return template
                .whole
                .reject("`parametrize` generates arguments, so the case needs a `function` or a `method`");
        }
        for parametrize::ArgumentSet { suffix, args } in inputs.sets {
            let mut case = Case { name: format!("{} {suffix}", case.name), ..case.clone() };
            case.call.as_mut()?.args = args;
            case.expect.parameters = inputs.parameters.clone();
            oracle::settle(&mut case, oracle)?;
            self.add_single(field, case, memory.clone())?;
        }
        Some(())
    }

    fn add_single(&mut self, at: Field, case: Case, memory: Memory) -> Option<()> {
        let case = self.checked(at, case)?;
        let setup = self.setup.clone();
        self.push(at, Unit { name: case.name.clone(), setup, cases: vec![case], memory, ..Unit::default() })
    }

    fn add_scenario(&mut self, field: Field) -> Option<()> {
        let table = field.table("a scenario", &[keys::RESULT, keys::MEMORY, &["setup", "steps", "timeout"]])?;
        let outer = labels(&table, &self.default_labels());
        self.reserve_name(field, &outer.name);
        let mut scope = self.scope.clone();
        scope.timeout = scope.timeout.within(&table);
        let setup = [self.setup.clone(), setup(&table, self.context, &mut scope)].concat();
        let memory = self.memory(&table);
        let steps = table.one_or_many("steps");
        if steps.is_empty() && !table.misspells_any(&["steps"]) {
            field.report("this scenario has no steps: add [[scenarios.steps]] below it");
        }
        let step = |field: Field| {
            let step = field.table("a step", &[keys::RESULT, keys::CALL, keys::TYPING, keys::EXPECT])?;
            let mut case = self.case(&step, step.get("oracle"), &outer, &mut scope);
            oracle::settle(&mut case, step.get("oracle"))?;
            self.checked(field, Case { name: format!("{} / {}", outer.name, case.name), ..case })
        };
        let cases: Vec<_> = steps.into_iter().filter_map(step).collect();
        let mut references = cases.iter().filter_map(|case| Some(&case.expect.reference.as_ref()?.file));
        if references.next().is_some_and(|first| references.any(|other| other != first)) {
            return field.reject("the steps of a scenario share one process, so they need one `reference` file");
        }
        if cases.is_empty() {
            return None;
        }
        self.push(field, Unit { name: outer.name, setup, cases, memory, ..Unit::default() })
    }

    fn case(&self, table: &Table, oracle: Option<Field>, outer: &Case, scope: &mut Scope) -> Case {
        let call = call::read(table, self.context, scope);
        let expect = expect::read(table, oracle, call.as_ref(), self.context);
        Case { call, expect, ..labels(table, outer) }
    }

    fn default_labels(&self) -> Case {
        Case { hidden: self.context.item.hidden, weight: 1.0, ..Case::default() }
    }

    fn memory(&self, table: &Table) -> Memory {
        Memory {
            declared: meta::budget(table).unwrap_or_else(|| self.context.item.memory.clone()),
            ..Memory::default()
        }
    }

    /// The case, if it has a name of its own and a call.
    fn checked(&mut self, at: Field, case: Case) -> Option<Case> {
        self.reserve_name(at, &case.name)?;
        let passed = case.call.as_ref()?.args.len();
        match case.expect.args.as_ref().map(Vec::len) {
            Some(listed) if listed != passed => at.reject(format_args!(
                "`expect_args` lists {listed} arguments and the call has {passed}: write it in the shape of `args`"
            )),
            _ => Some(case),
        }
    }

    fn reserve_name(&mut self, at: Field, name: &str) -> Option<()> {
        match self.names.insert(name.to_owned(), at.line()) {
            Some(line) => {
                at.reject(format_args!("the name {} is already used on line {line}: rename one", quoted(name)))
            }
            None => Some(()),
        }
    }

    /// Adds the unit, unless the item has grown too large. That is reported once.
    fn push(&mut self, at: Field, mut unit: Unit) -> Option<()> {
        if self.bytes > MAX_BYTES {
            return None;
        }
        program::settle_kind(&mut unit, at, self.context.item);
        self.bytes += serde_json::to_vec(&unit).ok()?.len();
        if self.bytes > MAX_BYTES {
            self.units.clear();
            return at.reject(format_args!(
                "the cases pass {} MiB here: put large values in [vars] or `data_files`",
                MAX_BYTES >> 20
            ));
        }
        self.units.push(unit);
        Some(())
    }
}

/// How a result is named and scored. What the table leaves out comes from `outer`.
fn labels(table: &Table, outer: &Case) -> Case {
    let name = table.require("name", "\"...\"").and_then(Field::label);
    let wanted = format!("a number from 0 to {MAX_WEIGHT}");
    let weight = table.get("weight").and_then(|field| field.number(&wanted, |n| (0.0..=MAX_WEIGHT).contains(&n)));
    Case {
        name: name.unwrap_or_else(|| format!("line {}", table.whole.line())),
        weight: weight.unwrap_or(outer.weight),
        hidden: table.flag("hidden") || outer.hidden,
        hint: table.text("hint").or_else(|| outer.hint.clone()),
        ..Case::default()
    }
}
