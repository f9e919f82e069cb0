//! Conditions on a system call's arguments, as the tables write them: `int(1).is(F_SETFL)`. Arguments count from 0.

use libc::c_int;
use seccompiler::SeccompCmpArgLen::{Dword, Qword};
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{BackendError, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompRule};

/// Holds when all the comparisons of any one of its alternatives hold.
#[derive(Clone)]
pub struct Condition {
    alternatives: Vec<Vec<Comparison>>,
}

#[derive(Clone)]
struct Comparison {
    argument: u8,
    width: SeccompCmpArgLen,
    operator: SeccompCmpOp,
    value: u64,
}

impl Condition {
    fn all_of(comparisons: impl IntoIterator<Item = Comparison>) -> Self {
        Self { alternatives: vec![comparisons.into_iter().collect()] }
    }

    fn any_of(comparisons: impl IntoIterator<Item = Comparison>) -> Self {
        Self { alternatives: comparisons.into_iter().map(|comparison| vec![comparison]).collect() }
    }

    pub fn or(mut self, other: Self) -> Self {
        self.alternatives.extend(other.alternatives);
        self
    }

    pub fn and(self, other: Self) -> Self {
        let mut alternatives = Vec::new();
        for first in &self.alternatives {
            for second in &other.alternatives {
                alternatives.push([first.as_slice(), second.as_slice()].concat());
            }
        }
        Self { alternatives }
    }

    /// One of `seccompiler`'s rules for each alternative.
    pub fn to_rules(&self) -> Result<Vec<SeccompRule>, BackendError> {
        let mut rules = Vec::new();
        for alternative in &self.alternatives {
            let mut conditions = Vec::new();
            for Comparison { argument, width, operator, value } in alternative.iter().cloned() {
                conditions.push(SeccompCondition::new(argument, width, operator, value)?);
            }
            rules.push(SeccompRule::new(conditions)?);
        }
        Ok(rules)
    }
}

/// An argument of 32 bits. The kernel ignores the upper half of its register, so the filter must too.
pub fn int(argument: u8) -> IntArgument {
    IntArgument(argument)
}

pub struct IntArgument(u8);

impl IntArgument {
    pub fn is(&self, value: c_int) -> Condition {
        Condition::all_of([self.compare(Eq, value)])
    }

    pub fn is_not(&self, value: c_int) -> Condition {
        self.is_none_of(&[value])
    }

    pub fn is_none_of(&self, values: &[c_int]) -> Condition {
        Condition::all_of(values.iter().map(|&value| self.compare(Ne, value)))
    }

    /// With all bits but those of `mask` cleared, it is one of `values`.
    pub fn masked_is_one_of(&self, mask: c_int, values: &[c_int]) -> Condition {
        Condition::any_of(values.iter().map(|&value| self.compare_masked(mask, value)))
    }

    pub fn has_all(&self, bits: c_int) -> Condition {
        self.masked_is_one_of(bits, &[bits])
    }

    pub fn has_any(&self, bits: c_int) -> Condition {
        Condition::any_of(each_bit(bits).map(|bit| self.compare_masked(bit, bit)))
    }

    pub fn lacks_any(&self, bits: c_int) -> Condition {
        Condition::any_of(each_bit(bits).map(|bit| self.compare_masked(bit, 0)))
    }

    fn compare_masked(&self, mask: c_int, value: c_int) -> Comparison {
        self.compare(MaskedEq(mask.cast_unsigned().into()), value)
    }

    fn compare(&self, operator: SeccompCmpOp, value: c_int) -> Comparison {
        Comparison { argument: self.0, width: Dword, operator, value: value.cast_unsigned().into() }
    }
}

fn each_bit(bits: c_int) -> impl Iterator<Item = c_int> {
    (0..c_int::BITS).map(|position| 1 << position).filter(move |bit| bits & bit != 0)
}

/// An argument of 64 bits, such as a pointer.
pub fn wide(argument: u8) -> WideArgument {
    WideArgument(argument)
}

pub struct WideArgument(u8);

impl WideArgument {
    pub fn is(&self, value: u64) -> Condition {
        Condition::all_of([Comparison { argument: self.0, width: Qword, operator: Eq, value }])
    }

    pub fn is_not(&self, value: u64) -> Condition {
        Condition::all_of([Comparison { argument: self.0, width: Qword, operator: Ne, value }])
    }
}
