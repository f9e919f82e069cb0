//! Joins `seccompiler`'s filters into one, because each filter that is installed has a fixed cost.
//!
//! A filter is a list of classic BPF instructions. A jump only goes forward, and says how many instructions to skip.

use libc::{BPF_ABS, BPF_JA, BPF_JGE, BPF_JMP, BPF_LD, BPF_RET, BPF_W, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS};
use seccompiler::{BpfProgram, sock_filter};

/// One filter that runs `first`, and goes on to `second` wherever `first` would allow the call.
pub fn in_turn(mut first: BpfProgram, second: BpfProgram) -> BpfProgram {
    let length = first.len();
    for (index, instruction) in first.iter_mut().enumerate() {
        if returns(instruction, SECCOMP_RET_ALLOW) {
            *instruction = jump(length - (index + 1));
        }
    }
    // `first` has made that check already.
    first.extend_from_slice(after_architecture_check(&second));
    first
}

/// One filter that runs `lower` for the calls whose number is below `boundary`, and `upper` for the rest.
pub fn by_call_number(boundary: u32, lower: BpfProgram, upper: BpfProgram) -> BpfProgram {
    const OFFSET_OF_CALL_NUMBER: u32 = 0;
    let load_number = sock_filter { code: (BPF_LD | BPF_W | BPF_ABS) as u16, jt: 0, jf: 0, k: OFFSET_OF_CALL_NUMBER };
    let skip_next_if_below = sock_filter { code: (BPF_JMP | BPF_JGE) as u16, jt: 0, jf: 1, k: boundary };
    let mut filter = vec![load_number, skip_next_if_below, jump(lower.len())];
    filter.extend(lower);
    filter.extend(upper);
    filter
}

/// Each of `seccompiler`'s filters starts with a check that ends in killing the process, which no table's row does.
fn after_architecture_check(filter: &[sock_filter]) -> &[sock_filter] {
    match filter.iter().position(|instruction| returns(instruction, SECCOMP_RET_KILL_PROCESS)) {
        Some(end_of_check) => &filter[end_of_check + 1..],
        None => filter,
    }
}

/// The instruction that always skips the next `skipped` instructions.
pub fn jump(skipped: usize) -> sock_filter {
    sock_filter { code: (BPF_JMP | BPF_JA) as u16, jt: 0, jf: 0, k: skipped as u32 }
}

/// Whether this instruction ends the filter with `verdict`.
pub fn returns(instruction: &sock_filter, verdict: u32) -> bool {
    u32::from(instruction.code) == BPF_RET && instruction.k == verdict
}
