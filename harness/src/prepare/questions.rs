//! Walks an item for the things that only Python can check. An item that is data alone has none, and starts no Python.
//! `judge/validate.py` answers them.

use sealmark_formats::plan::{Call, Check, Expect, Item, Target, Turn};
use serde::Serialize;
use serde_json::Value;

#[derive(Serialize)]
#[serde(tag = "kind", rename = "validate")]
pub struct Question<'i> {
    pub topic: Topic<'i>,
    /// The ids of the unit's steps so far, and a generated case's parameters. Both can be named here.
    pub ids: Vec<&'i str>,
    pub parameters: &'i [String],
    /// In the spec.
    #[serde(skip)]
    pub line: Option<usize>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Topic<'i> {
    /// An entry of `allowed_imports`.
    Library {
        name: &'i str,
    },
    /// An entry of `shared` or `imports`.
    Module {
        path: &'i str,
    },
    /// Whether the shared modules import anything else from the bundle.
    SharedImports,
    /// The prelude, or a checker script.
    File {
        path: &'i str,
    },
    /// A text that student code is given, and that may be a path into the bundle.
    Path {
        holder: &'static str,
        text: &'i str,
    },
    /// A `$name` among a call's arguments.
    Name {
        name: &'i str,
        for_student: bool,
    },
    TeacherFunction {
        name: &'i str,
    },
    /// A `call` expression.
    Call {
        code: &'i str,
    },
    ExpectedValue {
        code: &'i str,
    },
    Pattern {
        pattern: &'i str,
    },
    CheckExpression {
        code: &'i str,
    },
    CheckFunction {
        name: &'i str,
    },
}

impl Topic<'_> {
    /// The teacher's file that it is about, unless that is the spec.
    pub fn file(&self) -> Option<&str> {
        match self {
            Self::Module { path } | Self::File { path } => Some(path),
            _ => None,
        }
    }
}

/// In the order in which they are to be asked: the modules come before what names their exports.
pub fn about(item: &Item) -> Vec<Question<'_>> {
    let mut walk = Walk::default();
    for name in &item.allowed_imports {
        walk.ask(Topic::Library { name });
    }
    for path in item.shared.iter().chain(&item.imports) {
        walk.ask(Topic::Module { path });
    }
    if !item.shared.is_empty() {
        walk.ask(Topic::SharedImports);
    }
    if let Some(path) = &item.prelude {
        walk.ask(Topic::File { path });
    }
    if let Some(variables) = &item.vars {
        walk.value(&variables.0, Some("[vars]"));
    }
    for unit in &item.units {
        walk.ids.clear();
        for call in &unit.setup {
            walk.call(call);
            walk.ids.extend(call.id.as_deref());
        }
        for case in &unit.cases {
            if let Some(call) = &case.call {
                walk.case(call, &case.expect);
            }
        }
    }
    walk.questions
}

#[derive(Default)]
struct Walk<'i> {
    questions: Vec<Question<'i>>,
    ids: Vec<&'i str>,
    parameters: &'i [String],
    line: Option<usize>,
}

impl<'i> Walk<'i> {
    fn ask(&mut self, topic: Topic<'i>) {
        self.questions.push(Question { topic, ids: self.ids.clone(), parameters: self.parameters, line: self.line });
    }

    fn case(&mut self, call: &'i Call, expect: &'i Expect) {
        self.call(call);
        for argument in expect.args.iter().flatten() {
            self.value(&argument.0, None);
        }
        self.ids.extend(call.id.as_deref());

        self.parameters = &expect.parameters;
        if let Some(code) = &expect.expr {
            self.ask(Topic::ExpectedValue { code });
        }
        match &expect.check {
            Some(Check::Regex { pattern }) => self.ask(Topic::Pattern { pattern }),
            Some(Check::Expr { code }) => self.ask(Topic::CheckExpression { code }),
            Some(Check::Function { name }) => self.ask(Topic::CheckFunction { name }),
            Some(Check::Python { path }) => self.ask(Topic::File { path }),
            Some(Check::Builtin { .. } | Check::Rhai { .. }) | None => {}
        }
        self.parameters = &[];
    }

    fn call(&mut self, call: &'i Call) {
        self.line = call.line;
        let for_student = !matches!(call.target, Target::Teacher { .. });
        for argument in call.args.iter().chain(&call.kwargs) {
            self.value(&argument.0, for_student.then_some("an argument"));
        }
        for line in call.stdin.iter().flat_map(|stdin| stdin.lines()) {
            self.text(line, for_student.then_some("`stdin`"));
        }
        for turn in &call.dialogue {
            if let Turn::Regex { pattern } = turn {
                self.ask(Topic::Pattern { pattern });
            }
        }
        match &call.target {
            Target::Teacher { name } => self.ask(Topic::TeacherFunction { name }),
            Target::Expression { code } => self.ask(Topic::Call { code }),
            _ => {}
        }
    }

    /// `holder` says what the value is part of, if student code is given it.
    fn value(&mut self, value: &'i Value, holder: Option<&'static str>) {
        match value {
            Value::String(text) => self.text(text, holder),
            Value::Array(items) => items.iter().for_each(|item| self.value(item, holder)),
            Value::Object(table) => match (table.len(), table.get("$ref"), table.get("$table")) {
                (1, Some(Value::String(name)), _) => self.ask(Topic::Name { name, for_student: holder.is_some() }),
                (1, _, Some(Value::Object(inner))) => self.entries(inner, holder),
                _ => self.entries(table, holder),
            },
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    fn entries(&mut self, table: &'i serde_json::Map<String, Value>, holder: Option<&'static str>) {
        for (key, item) in table {
            self.text(key, holder);
            self.value(item, holder);
        }
    }

    fn text(&mut self, text: &'i str, holder: Option<&'static str>) {
        if let Some(holder) = holder
            && text.starts_with('/')
        {
            self.ask(Topic::Path { holder, text });
        }
    }
}
