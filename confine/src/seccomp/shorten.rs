//! Shortens a filter without changing any verdict.
//!
//! The kernel compiles a child's filter for every unit, in a time that grows with its length. Two thirds of what
//! `seccompiler` writes is jumps to jumps, repeated verdicts, and instructions that nothing reaches.

use std::collections::BTreeMap;

use libc::{BPF_JA, BPF_JMP, BPF_RET};
use seccompiler::{BpfProgram, sock_filter};

use crate::seccomp::join::jump;

/// A comparison can skip 255 instructions. One is kept spare, for a jump that is added for its other outcome.
const MAX_SKIP: usize = 254;

/// Where an instruction leads, as indices into its filter.
enum Flow {
    Return,
    Jump { target: usize },
    Compare { if_true: usize, if_false: usize },
    GoOn,
}

impl Flow {
    fn of(filter: &[sock_filter], index: usize) -> Self {
        const CLASS_BITS: u32 = 0x07;
        let sock_filter { code, jt, jf, k } = filter[index];
        let code = u32::from(code);
        let next = index + 1;
        match code & CLASS_BITS {
            BPF_RET => Self::Return,
            BPF_JMP if code == BPF_JMP | BPF_JA => Self::Jump { target: next + k as usize },
            BPF_JMP => Self::Compare { if_true: next + usize::from(jt), if_false: next + usize::from(jf) },
            _ => Self::GoOn,
        }
    }
}

/// Copies the filter from its end to its start, so that whatever an instruction leads to has been placed already.
pub fn shorten(filter: &[sock_filter]) -> BpfProgram {
    let reachable = reachable(filter);
    let mut copy = BackwardCopy::default();
    // For each instruction, the place in the copy that does its work.
    let mut places = vec![0; filter.len()];
    for index in (0..filter.len()).rev().filter(|&index| reachable[index]) {
        let instruction = filter[index].clone();
        places[index] = match Flow::of(filter, index) {
            Flow::Return => copy.add_return(instruction),
            Flow::Jump { target } => places[target],
            Flow::Compare { if_true, if_false } => copy.add_comparison(instruction, places[if_true], places[if_false]),
            Flow::GoOn => copy.add_before(instruction, places[index + 1]),
        };
    }
    copy.finish()
}

fn reachable(filter: &[sock_filter]) -> Vec<bool> {
    let mut reachable: Vec<bool> = (0..filter.len()).map(|index| index == 0).collect();
    for index in 0..filter.len() {
        if !reachable[index] {
            continue;
        }
        match Flow::of(filter, index) {
            Flow::Return => {}
            Flow::Jump { target } => reachable[target] = true,
            Flow::Compare { if_true, if_false } => {
                reachable[if_true] = true;
                reachable[if_false] = true;
            }
            Flow::GoOn => reachable[index + 1] = true,
        }
    }
    reachable
}

/// A filter that is written last instruction first. Each `add` returns a *place*, which is an index into `reversed`.
#[derive(Default)]
struct BackwardCopy {
    reversed: BpfProgram,
    /// The latest place that returns each verdict.
    verdicts: BTreeMap<u32, usize>,
}

impl BackwardCopy {
    /// Adds nothing if the same verdict is within reach.
    fn add_return(&mut self, instruction: sock_filter) -> usize {
        let verdict = instruction.k;
        if let Some(&place) = self.verdicts.get(&verdict)
            && self.skip_to(place) <= MAX_SKIP
        {
            return place;
        }
        let place = self.add(instruction);
        self.verdicts.insert(verdict, place);
        place
    }

    fn add_comparison(&mut self, instruction: sock_filter, if_true: usize, if_false: usize) -> usize {
        let if_true = self.bring_within(MAX_SKIP, if_true);
        let if_false = self.bring_within(MAX_SKIP, if_false);
        self.add(sock_filter { jt: self.skip_to(if_true) as u8, jf: self.skip_to(if_false) as u8, ..instruction })
    }

    fn add_before(&mut self, instruction: sock_filter, next: usize) -> usize {
        self.bring_within(0, next);
        self.add(instruction)
    }

    /// `place` if it is near enough, or else a new jump to it.
    fn bring_within(&mut self, max_skip: usize, place: usize) -> usize {
        let skip = self.skip_to(place);
        if skip <= max_skip { place } else { self.add(jump(skip)) }
    }

    /// How many instructions the next one to be added would skip to reach `place`.
    fn skip_to(&self, place: usize) -> usize {
        self.reversed.len() - (place + 1)
    }

    fn add(&mut self, instruction: sock_filter) -> usize {
        self.reversed.push(instruction);
        self.reversed.len() - 1
    }

    fn finish(mut self) -> BpfProgram {
        self.reversed.reverse();
        self.reversed
    }
}
