//! Runs the filters in a small interpreter, for calls that are unsafe to make or that few kernels have.

use libc::*;
use nix::unistd::Pid;
use seccompiler::{BpfProgram, sock_filter};

use crate::policy::{Broker, Processes};
use crate::seccomp::condition::int;
use crate::seccomp::filters::{self, ExecCookie, PID_PLACEHOLDER};
use crate::seccomp::rules::Coverage;
use crate::seccomp::table::{Table, Unlisted};

#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: u32 = 0xc000_003e;
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: u32 = 0xc000_00b7;

const OWN_PID: u64 = PID_PLACEHOLDER as u64;
const COOKIE: [u64; 2] = [0x1111_2222_3333_4444, 0x5555_6666_7777_8888];
const KINDS: [Processes; 4] = [Processes::Single, Processes::ForkServer, Processes::Tree, Processes::SupervisedTree];
const NEW_KERNEL: Coverage = Coverage { truncation: true, signals: true };
const OLD_KERNEL: Coverage = Coverage { truncation: false, signals: false };
const THREAD: u64 = (CLONE_THREAD | CLONE_VM | CLONE_FILES | CLONE_SIGHAND) as u64;

const ALLOWED: u32 = SECCOMP_RET_ALLOW;
const PRETENDED: u32 = SECCOMP_RET_ERRNO;

fn refused(errno: c_int) -> u32 {
    SECCOMP_RET_ERRNO | errno as u32
}

fn program_filter(kind: Processes, coverage: Coverage, broker: Broker) -> BpfProgram {
    filters::for_program(kind, coverage, Pid::from_raw(OWN_PID as i32), ExecCookie(COOKIE), broker).unwrap()
}

fn filter(kind: Processes) -> BpfProgram {
    program_filter(kind, NEW_KERNEL, Broker::Absent)
}

/// The kernel's `struct seccomp_data`, as 32-bit words.
fn call_data(architecture: u32, call: c_long, arguments: &[u64]) -> [u32; 16] {
    let mut data = [0; 16];
    data[0] = call as u32;
    data[1] = architecture;
    for (index, &argument) in arguments.iter().enumerate() {
        data[4 + 2 * index] = argument as u32;
        data[5 + 2 * index] = (argument >> 32) as u32;
    }
    data
}

fn interpret(filter: &[sock_filter], data: &[u32; 16]) -> u32 {
    const LOAD: u32 = BPF_LD | BPF_W | BPF_ABS;
    const AND: u32 = BPF_ALU | BPF_AND;
    const JUMP: u32 = BPF_JMP | BPF_JA;
    const JUMP_IF_EQUAL: u32 = BPF_JMP | BPF_JEQ;
    const JUMP_IF_AT_LEAST: u32 = BPF_JMP | BPF_JGE;
    let mut next = 0;
    let mut accumulator = 0;
    loop {
        let sock_filter { code, jt, jf, k } = filter[next];
        next += 1;
        match u32::from(code) {
            BPF_RET => return k,
            LOAD => accumulator = data[k as usize / 4],
            AND => accumulator &= k,
            JUMP => next += k as usize,
            JUMP_IF_EQUAL => next += usize::from(if accumulator == k { jt } else { jf }),
            JUMP_IF_AT_LEAST => next += usize::from(if accumulator >= k { jt } else { jf }),
            code => panic!("unknown instruction {code}"),
        }
    }
}

fn verdict(filter: &[sock_filter], call: c_long, arguments: &[u64]) -> u32 {
    interpret(filter, &call_data(ARCHITECTURE, call, arguments))
}

/// As the kernel combines two filters: the stricter action wins, and in a tie the one that was installed later.
fn stacked_verdict(earlier: &[sock_filter], later: &[sock_filter], call: c_long, arguments: &[u64]) -> u32 {
    let verdicts = [verdict(later, call, arguments), verdict(earlier, call, arguments)];
    verdicts.into_iter().min_by_key(|verdict| (verdict & SECCOMP_RET_ACTION_FULL).cast_signed()).unwrap()
}

#[test]
fn x32_numbers_and_newer_calls_do_not_exist() {
    const X32: c_long = 0x4000_0000;
    for filter in KINDS.map(filter) {
        assert_eq!(verdict(&filter, SYS_getpid, &[]), ALLOWED);
        for call in (453..2048).chain(X32..X32 + 1024).chain([-1]) {
            assert_eq!(verdict(&filter, call, &[]), refused(ENOSYS), "call {call}");
        }
    }
}

#[test]
fn a_call_by_another_architecture_is_fatal() {
    const I386: u32 = 0x4000_0003;
    for filter in KINDS.map(filter) {
        for call in 0..512 {
            assert_eq!(interpret(&filter, &call_data(I386, call, &[])), SECCOMP_RET_KILL_PROCESS, "call {call}");
        }
    }
}

#[test]
fn without_landlocks_scope_no_signal_goes_to_every_process() {
    let single = program_filter(Processes::Single, OLD_KERNEL, Broker::Absent);
    let child = filters::for_child(OLD_KERNEL).unwrap();
    for filter in [single, child] {
        assert_eq!(verdict(&filter, SYS_kill, &[OWN_PID]), ALLOWED);
        for target in [u64::MAX, u32::MAX.into(), OWN_PID + 1, OWN_PID << 32 | 1] {
            assert_eq!(verdict(&filter, SYS_kill, &[target]), refused(EPERM), "target {target}");
        }
    }
}

#[test]
fn only_the_whole_cookie_lets_a_side_execute() {
    for filter in [Processes::Single, Processes::ForkServer].map(filter) {
        assert_eq!(verdict(&filter, SYS_execve, &[0, 0, 0, COOKIE[0], COOKIE[1]]), ALLOWED);
        for [first, second] in [[1, 0], [1 << 32, 0], [0, 1], [0, 1 << 32]] {
            let arguments = [0, 0, 0, COOKIE[0] ^ first, COOKIE[1] ^ second];
            assert_eq!(verdict(&filter, SYS_execve, &arguments), refused(EACCES));
        }
    }
}

#[test]
fn nothing_can_clone_into_a_namespace_or_type_into_a_terminal() {
    for filter in KINDS.map(filter) {
        assert_eq!(verdict(&filter, SYS_clone, &[THREAD]), ALLOWED);
        assert_eq!(verdict(&filter, SYS_clone, &[THREAD | CLONE_NEWNET as u64]), refused(EPERM));
        assert_eq!(verdict(&filter, SYS_clone, &[CLONE_NEWUSER as u64]), refused(EPERM));
        assert_eq!(verdict(&filter, SYS_ioctl, &[0, TCGETS as _]), ALLOWED);
        for request in [TIOCSTI, TIOCLINUX, TIOCSCTTY, TCSETS] {
            let with_upper_half = u64::from(request as u32) | 1 << 32;
            assert_eq!(verdict(&filter, SYS_ioctl, &[0, with_upper_half]), refused(ENOTTY));
        }
    }
}

#[test]
fn a_fork_servers_child_gets_the_same_answers_as_a_single_program() {
    let first_arguments = [0, PR_SET_PDEATHSIG as u64, SIGCHLD as u64, THREAD, THREAD | CLONE_NEWNET as u64, OWN_PID];
    for coverage in [OLD_KERNEL, NEW_KERNEL] {
        let single = program_filter(Processes::Single, coverage, Broker::Absent);
        let server = program_filter(Processes::ForkServer, coverage, Broker::Absent);
        let child = filters::for_child(coverage).unwrap();
        // The child keeps this call, which can only narrow it further.
        for call in (0..512).filter(|&call| call != SYS_landlock_restrict_self) {
            for argument in first_arguments {
                let expected = verdict(&single, call, &[argument]);
                assert_eq!(stacked_verdict(&server, &child, call, &[argument]), expected, "call {call}({argument})");
            }
        }
    }
}

#[test]
fn a_brokered_call_reaches_the_listener_and_is_never_simply_allowed() {
    let program = program_filter(Processes::SupervisedTree, OLD_KERNEL, Broker::Listening);
    let broker = filters::for_broker(OLD_KERNEL).unwrap();
    for call in [SYS_fchmodat, SYS_kill] {
        assert_eq!(stacked_verdict(&broker, &program, call, &[1]), SECCOMP_RET_USER_NOTIF);
        assert_eq!(verdict(&program, call, &[1]), SECCOMP_RET_TRACE);
    }
    assert_eq!(stacked_verdict(&broker, &program, SYS_getpid, &[]), ALLOWED);
}

#[test]
fn a_refusal_wins_over_a_pretence() {
    let filter = filter(Processes::Single);
    let core = RLIMIT_CORE as c_int as u64;
    let pointer = 1 << 40;
    assert_eq!(verdict(&filter, SYS_prlimit64, &[0, core, 0]), ALLOWED);
    assert_eq!(verdict(&filter, SYS_prlimit64, &[0, core, pointer]), PRETENDED);
    assert_eq!(verdict(&filter, SYS_prlimit64, &[1, core, pointer]), refused(EPERM));
    assert_eq!(verdict(&filter, SYS_utimensat, &[0, pointer, pointer]), PRETENDED);
    assert_eq!(verdict(&filter, SYS_utimensat, &[0, pointer, 0]), refused(EPERM));
}

#[test]
fn no_row_of_a_table_weakens_another() {
    let mut table = Table::default();
    table.refuse(&[SYS_read], EPERM);
    table.refuse_if(&[SYS_read, SYS_write], EPERM, int(0).is(1));
    table.refuse_if(&[SYS_write], EPERM, int(0).is(2));
    table.allow(&[SYS_read, SYS_write]);
    let filter = table.compile(Unlisted::DoNotExist).unwrap();
    assert_eq!(verdict(&filter, SYS_read, &[0]), refused(EPERM));
    assert_eq!(verdict(&filter, SYS_write, &[0]), ALLOWED);
    assert_eq!(verdict(&filter, SYS_write, &[1]), refused(EPERM));
    assert_eq!(verdict(&filter, SYS_write, &[2]), refused(EPERM));
}

#[test]
fn a_long_table_gives_each_call_and_argument_its_own_verdict() {
    // The lengths run past the longest jump that a comparison can make.
    for length in [1, 2, 100].into_iter().chain(120..135).chain(250..260) {
        let values: Vec<c_int> = (0..length).collect();
        let errno = |call: c_long| 1 + call as c_int % 7;
        let mut table = Table::default();
        for call in (0..200).step_by(2) {
            match call % 50 {
                0 => table.refuse_if(&[call], errno(call), int(0).is_none_of(&values)),
                10 | 20 => table.refuse(&[call], errno(call)),
                _ => table.allow(&[call]),
            }
        }
        let filter = table.compile(Unlisted::DoNotExist).unwrap();
        for call in 0..200 {
            for argument in [0, length / 2, length - 1, length] {
                let expected = match call % 50 {
                    odd if odd % 2 == 1 => refused(ENOSYS),
                    0 if argument == length => refused(errno(call)),
                    10 | 20 => refused(errno(call)),
                    _ => ALLOWED,
                };
                assert_eq!(verdict(&filter, call, &[argument as u64]), expected, "{length}: call {call}({argument})");
            }
        }
    }
}
