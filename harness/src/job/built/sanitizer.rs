//! What a program that was built with `-fsanitize` needs of its sandbox.

use sealmark_confine::Policy;

/// A finding has to fail a case that judges no status.
const ABORTING_OPTIONS: [(&str, &str); 2] = [
    ("ASAN_OPTIONS", "abort_on_error=1:quarantine_size_mb=16:allocator_may_return_null=1:color=never"),
    ("UBSAN_OPTIONS", "abort_on_error=1:halt_on_error=1:print_stacktrace=1:color=never"),
];

pub fn is_in(program: &[u8]) -> bool {
    checks_addresses(program) || has_symbol(program, b"__ubsan_handle")
}

pub fn checks_addresses(program: &[u8]) -> bool {
    has_symbol(program, b"__asan_init")
}

fn has_symbol(program: &[u8], name: &[u8]) -> bool {
    program.windows(name.len()).any(|part| part == name)
}

/// Lets the process that starts under `policy` have a sanitizer. Options that are set already stay.
pub fn allow(policy: &mut Policy) {
    // Looking for leaks needs tracing, which the sandbox refuses, and that would end a right program in an error.
    policy.env.entry("ASAN_OPTIONS".to_owned()).or_default().push_str(":detect_leaks=0");
    // A sanitizer starts before the C library, and reads its options here. The file is the program's own.
    policy.read.push("/proc/self/environ".into());
}

/// As [`allow`], and a finding ends the program with a signal.
pub fn allow_and_abort(policy: &mut Policy) {
    policy.env.extend(ABORTING_OPTIONS.map(|(name, value)| (name.to_owned(), value.to_owned())));
    allow(policy);
}
