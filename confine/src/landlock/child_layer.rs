//! The second layer of sandbox, which each child of a fork server adds to the one that it inherits.
//!
//! The server may fork, and its children must not. Nor may they signal the server or each other. The layer is built
//! here, as a Landlock ruleset and a seccomp filter, and the child applies it with [`CHILD_LAYER_PY`].

use std::os::fd::OwnedFd;

use seccompiler::sock_filter;

use crate::error::Error;
use crate::landlock::ruleset;
use crate::landlock::support::support;
use crate::policy::Policy;
use crate::seccomp::filters;

/// The Python module whose `ChildLayer` applies a [`recipe`] and a [`layer`] in a fork server's child.
pub const CHILD_LAYER_PY: &str = include_str!("../../python/_sealmark_child_layer.py");

/// [`CHILD_LAYER_PY`], with its class also named `Stack`.
pub const STACK_PY: &str = concat!(include_str!("../../python/_sealmark_child_layer.py"), "\n\nStack = ChildLayer\n");

/// The Landlock ruleset that a fork server's child adds to its server's. It lets nothing be executed.
///
/// Whoever holds the descriptor can add rules to it, so a child must close it before it runs untrusted code.
pub fn layer(policy: &Policy) -> Result<OwnedFd, Error> {
    let ruleset = ruleset::for_child(policy, support()?.landlock_abi())?;
    Option::<OwnedFd>::from(ruleset).ok_or(Error::NoLandlock)
}

/// One argument that tells [`CHILD_LAYER_PY`] this machine's system call numbers, and the seccomp filter for a child.
///
/// Its fields are joined by colons: the numbers of `prctl`, `landlock_restrict_self` and `seccomp`, the filter in
/// hexadecimal, and then the index of each 32-bit word of the filter that is to hold the child's pid.
/// For an unisolated policy the filter is empty.
pub fn recipe(policy: &Policy) -> Result<String, Error> {
    let filter = if policy.unisolated { Vec::new() } else { filters::for_child(support()?.coverage())? };
    let mut fields = vec![
        libc::SYS_prctl.to_string(),
        libc::SYS_landlock_restrict_self.to_string(),
        libc::SYS_seccomp.to_string(),
        hex::encode(as_bytes(&filter)),
    ];
    for (index, instruction) in filter.iter().enumerate() {
        if instruction.k == filters::PID_PLACEHOLDER {
            // An instruction is two words, and its constant is the second.
            fields.push((2 * index + 1).to_string());
        }
    }
    Ok(fields.join(":"))
}

/// The filter as the kernel reads it from memory.
fn as_bytes(filter: &[sock_filter]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for instruction in filter {
        bytes.extend(instruction.code.to_ne_bytes());
        bytes.push(instruction.jt);
        bytes.push(instruction.jf);
        bytes.extend(instruction.k.to_ne_bytes());
    }
    bytes
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn the_released_module_still_has_its_released_class() {
        let recipe = recipe(&Policy { unisolated: true, ..Policy::default() }).unwrap();
        let script = format!("{STACK_PY}\nprint(Stack({recipe:?}).apply.__name__)");
        let output = Command::new("python3").arg("-c").arg(script).output().unwrap();
        assert_eq!(output.stdout, b"apply\n", "{}", String::from_utf8_lossy(&output.stderr));
    }
}
