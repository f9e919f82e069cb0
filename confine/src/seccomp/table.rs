//! A table of what happens to each system call, and how `seccompiler` turns it into a filter.
//!
//! A filter of `seccompiler`'s has one action. So a table is compiled to several, which are joined and then shortened.
//! Every filter kills a process that makes a call by another architecture's convention.

use std::collections::{BTreeMap, BTreeSet};
use std::env::consts::ARCH;

use libc::{ENOSYS, c_int, c_long};
use seccompiler::{BackendError, BpfProgram, SeccompAction, SeccompFilter, SeccompRule};

use crate::error::Error;
use crate::seccomp::condition::Condition;
use crate::seccomp::join;
use crate::seccomp::shorten::shorten;

const MAX_CALLS_IN_A_GROUP: usize = 16;
/// To `seccompiler`, a call with no rules matches whatever its arguments.
const ANY_ARGUMENTS: Vec<SeccompRule> = Vec::new();

type RulesByCall = BTreeMap<c_long, Vec<SeccompRule>>;

/// What happens to a call instead of being carried out. Where two apply, the one that sorts first wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Action {
    Refuse { errno: c_int },
    Pretend,
    Defer,
}

impl Action {
    fn for_seccompiler(self) -> SeccompAction {
        match self {
            Self::Refuse { errno } => SeccompAction::Errno(errno as u32),
            Self::Pretend => SeccompAction::Errno(0),
            Self::Defer => SeccompAction::Trace(0),
        }
    }
}

/// Which uses of a call an action applies to.
enum Uses {
    All,
    Where(Condition),
}

/// What a filter does with a call that its table does not name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unlisted {
    /// It answers `ENOSYS`, as a kernel without that call would.
    DoNotExist,
    /// It leaves the call to the other filters of the process.
    PassThrough,
}

/// A call that a table names in any way is allowed, except where the table refuses, pretends or defers it.
#[derive(Default)]
pub struct Table {
    named: BTreeSet<c_long>,
    exceptions: BTreeMap<Action, BTreeMap<c_long, Uses>>,
}

impl Table {
    pub fn allow(&mut self, calls: &[c_long]) {
        self.named.extend(calls);
    }

    /// The calls fail with `errno`.
    pub fn refuse(&mut self, calls: &[c_long], errno: c_int) {
        self.add_exception(calls, Action::Refuse { errno }, None);
    }

    /// The calls fail with `errno` where `condition` holds, and are allowed elsewhere.
    pub fn refuse_if(&mut self, calls: &[c_long], errno: c_int, condition: Condition) {
        self.add_exception(calls, Action::Refuse { errno }, Some(condition));
    }

    /// For calls that only some kinds of program may make.
    pub fn allow_or_refuse(&mut self, allowed: bool, calls: &[c_long], errno: c_int) {
        if allowed {
            self.allow(calls);
        } else {
            self.refuse(calls, errno);
        }
    }

    /// The calls return success and do nothing.
    pub fn pretend(&mut self, calls: &[c_long]) {
        self.add_exception(calls, Action::Pretend, None);
    }

    /// The calls return success and do nothing where `condition` holds, and are allowed elsewhere.
    pub fn pretend_if(&mut self, calls: &[c_long], condition: Condition) {
        self.add_exception(calls, Action::Pretend, Some(condition));
    }

    /// The calls are left to a listener. They return `SECCOMP_RET_TRACE`, which gives way to another filter's
    /// `SECCOMP_RET_USER_NOTIF`, and fails the call if there is no such filter.
    pub fn defer(&mut self, calls: &[c_long]) {
        self.add_exception(calls, Action::Defer, None);
    }

    /// An exception only ever widens those that are there, so the order of a table's rows does not matter.
    fn add_exception(&mut self, calls: &[c_long], action: Action, condition: Option<Condition>) {
        self.named.extend(calls);
        let uses_by_call = self.exceptions.entry(action).or_default();
        for &call in calls {
            let uses = match (uses_by_call.remove(&call), condition.clone()) {
                (Some(Uses::All), _) | (_, None) => Uses::All,
                (Some(Uses::Where(earlier)), Some(condition)) => Uses::Where(earlier.or(condition)),
                (None, Some(condition)) => Uses::Where(condition),
            };
            uses_by_call.insert(call, uses);
        }
    }

    pub fn compile(&self, unlisted: Unlisted) -> Result<BpfProgram, Error> {
        let calls: Vec<c_long> = self.named.iter().copied().collect();
        let compiled = match unlisted {
            Unlisted::DoNotExist => self.compile_allow_list(&calls),
            Unlisted::PassThrough => self.compile_group(&calls, unlisted),
        };
        let filter = compiled.map_err(|error| Error::Filter(error.to_string()))?;
        Ok(shorten(&filter))
    }

    /// Halves the sorted `calls` until they are few.
    ///
    /// `seccompiler` tries calls one by one, and the kernel runs a new filter for every call number to fill its cache.
    /// With all calls in one list, that makes installing a filter several times as slow.
    fn compile_allow_list(&self, calls: &[c_long]) -> Result<BpfProgram, BackendError> {
        if calls.len() <= MAX_CALLS_IN_A_GROUP {
            return self.compile_group(calls, Unlisted::DoNotExist);
        }
        let (lower, upper) = calls.split_at(calls.len() / 2);
        let boundary = upper[0] as u32;
        Ok(join::by_call_number(boundary, self.compile_allow_list(lower)?, self.compile_allow_list(upper)?))
    }

    /// One filter for each action on `calls`, and then one that lists those of them that are left to allow.
    fn compile_group(&self, calls: &[c_long], unlisted: Unlisted) -> Result<BpfProgram, BackendError> {
        let mut filters = Vec::new();
        let mut allowed: RulesByCall = calls.iter().map(|&call| (call, ANY_ARGUMENTS)).collect();
        for (action, uses_by_call) in &self.exceptions {
            let mut rules = RulesByCall::new();
            for call in calls {
                match uses_by_call.get(call) {
                    Some(Uses::All) => {
                        rules.insert(*call, ANY_ARGUMENTS);
                        allowed.remove(call);
                    }
                    Some(Uses::Where(condition)) => {
                        rules.insert(*call, condition.to_rules()?);
                    }
                    None => {}
                }
            }
            if !rules.is_empty() {
                filters.push(compile_rules(rules, action.for_seccompiler(), SeccompAction::Allow)?);
            }
        }
        if unlisted == Unlisted::DoNotExist {
            filters.push(compile_rules(allowed, SeccompAction::Allow, SeccompAction::Errno(ENOSYS as u32))?);
        }
        Ok(filters.into_iter().reduce(join::in_turn).unwrap_or_default())
    }
}

fn compile_rules(
    rules: RulesByCall,
    on_match: SeccompAction,
    otherwise: SeccompAction,
) -> Result<BpfProgram, BackendError> {
    SeccompFilter::new(rules, otherwise, on_match, ARCH.try_into()?)?.try_into()
}
