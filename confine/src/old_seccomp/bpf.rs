//! Compiles rules to classic BPF.
//!
//! This is not left to `seccompiler`, which has one action for a whole filter and tries the calls one by one.

use std::collections::BTreeMap;

use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JA, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_LD, BPF_RET, BPF_W, sock_filter};

#[cfg(target_arch = "x86_64")]
pub const ARCHITECTURE: u32 = 0xc000_003e;
#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
pub const ARCHITECTURE: u32 = 0xc000_00b7;

// Offsets in `struct seccomp_data`.
const NUMBER_AT: u32 = 0;
const ARCHITECTURE_AT: u32 = 4;
const ARGUMENTS_AT: u32 = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Allow,
    /// Returns this error number.
    Fail(i32),
    /// Returns success and does nothing.
    Pretend,
    /// Asks this filter's listener.
    Notify,
    /// Gives way to another filter's `Notify`, and fails if there is none.
    Defer,
}

/// A condition on 32 bits of an argument.
#[derive(Clone, Copy, PartialEq)]
pub struct Test {
    offset: u32,
    mask: u32,
    value: u32,
}

/// An argument of type `int` has this value. The kernel ignores its upper half, so the filter must too.
pub fn is(argument: u32, value: u32) -> Test {
    masked(argument, u32::MAX, value)
}

/// The bits `mask` of an argument have this value.
pub fn masked(argument: u32, mask: u32, value: u32) -> Test {
    Test { offset: ARGUMENTS_AT + 8 * argument, mask, value }
}

/// All 64 bits of an argument have this value.
pub fn is_wide(argument: u32, value: u64) -> [Test; 2] {
    let low = is(argument, value as u32);
    [low, Test { offset: low.offset + 4, value: (value >> 32) as u32, ..low }]
}

/// The action of the first case whose tests all hold, or else a default.
#[derive(Clone, PartialEq)]
pub struct Rule {
    cases: Vec<(Vec<Test>, Action)>,
    otherwise: Action,
}

impl From<Action> for Rule {
    fn from(otherwise: Action) -> Self {
        Self { cases: Vec::new(), otherwise }
    }
}

impl Action {
    /// This action, but `instead` where all of `tests` hold.
    pub fn unless(self, tests: &[Test], instead: Action) -> Rule {
        Rule::from(self).unless(tests, instead)
    }

    /// This action, but the call is allowed where `argument` is one of `values`.
    pub fn unless_among(self, argument: u32, values: impl IntoIterator<Item = u32>) -> Rule {
        values.into_iter().fold(self.into(), |rule, value| rule.unless(&[is(argument, value)], Action::Allow))
    }

    fn compile(self) -> sock_filter {
        let verdict = match self {
            Self::Allow => libc::SECCOMP_RET_ALLOW,
            Self::Fail(errno) => libc::SECCOMP_RET_ERRNO | errno as u32,
            Self::Notify => libc::SECCOMP_RET_USER_NOTIF,
            Self::Defer => libc::SECCOMP_RET_TRACE,
            Self::Pretend => libc::SECCOMP_RET_ERRNO,
        };
        step(BPF_RET, verdict)
    }
}

impl Rule {
    /// Adds a case after those already there.
    pub fn unless(mut self, tests: &[Test], instead: Action) -> Self {
        self.cases.push((tests.to_vec(), instead));
        self
    }

    fn compile(&self) -> Vec<sock_filter> {
        let mut code = Vec::new();
        for (tests, action) in &self.cases {
            code.extend(tests.iter().rev().fold(vec![action.compile()], |rest, test| {
                let mask = (test.mask != u32::MAX).then(|| step(BPF_ALU | BPF_AND, test.mask));
                [load(test.offset)].into_iter().chain(mask).chain(if_equal(test.value, rest)).collect()
            }));
        }
        code.push(self.otherwise.compile());
        code
    }
}

/// A filter that finds a call's rule by binary search. A call by another architecture's convention is fatal.
pub fn search(rules: &BTreeMap<u32, Rule>, otherwise: Action) -> Vec<sock_filter> {
    let otherwise = Rule::from(otherwise);
    let past_the_last = rules.keys().next_back().map_or(0, |last| last + 1);
    let mut spans: Vec<_> = (0..=past_the_last).map(|call| (call, rules.get(&call).unwrap_or(&otherwise))).collect();
    spans.dedup_by(|next, span| next.1 == span.1);
    let mut code = vec![
        load(ARCHITECTURE_AT),
        jump(BPF_JEQ, ARCHITECTURE, 1, 0),
        step(BPF_RET, libc::SECCOMP_RET_KILL_PROCESS),
        load(NUMBER_AT),
    ];
    code.extend(bisect(&spans));
    code
}

/// A filter that tries its few rules in turn. It must be stacked with one that checks the architecture.
pub fn chain(rules: &BTreeMap<u32, Rule>, otherwise: Action) -> Vec<sock_filter> {
    let tried = rules.iter().flat_map(|(&call, rule)| if_equal(call, rule.compile()));
    [load(NUMBER_AT)].into_iter().chain(tried).chain([otherwise.compile()]).collect()
}

/// Each span is the first of a run of calls, and the rule that they share.
fn bisect(spans: &[(u32, &Rule)]) -> Vec<sock_filter> {
    if let [(_, rule)] = spans {
        return rule.compile();
    }
    let (below, above) = spans.split_at(spans.len() / 2);
    let (pivot, below) = (above[0].0, bisect(below));
    let fork = match u8::try_from(below.len()) {
        Ok(length) => vec![jump(BPF_JGE, pivot, length, 0)],
        Err(_) => vec![jump(BPF_JGE, pivot, 0, 1), step(BPF_JMP | BPF_JA, below.len() as u32)],
    };
    [fork, below, bisect(above)].concat()
}

fn if_equal(value: u32, body: Vec<sock_filter>) -> Vec<sock_filter> {
    let length = u8::try_from(body.len()).expect("a rule of this crate is shorter than the longest jump");
    [vec![jump(BPF_JEQ, value, 0, length)], body].concat()
}

fn load(offset: u32) -> sock_filter {
    step(BPF_LD | BPF_W | BPF_ABS, offset)
}

fn jump(condition: u32, k: u32, jt: u8, jf: u8) -> sock_filter {
    sock_filter { jt, jf, ..step(BPF_JMP | condition, k) }
}

fn step(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}
