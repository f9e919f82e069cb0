//! Sockets: a connected pair, as asyncio needs, and nothing that has an address.

use libc::*;

use crate::seccomp::condition::{int, wide};
use crate::seccomp::table::Table;

/// The bits of a socket's type that are not flags.
const TYPE_MASK: c_int = 0xf;

pub fn add(table: &mut Table) {
    // Landlock's network rights came late and have gaps, so the barrier is here at every ABI.
    table.refuse(&[SYS_socket, SYS_connect, SYS_bind, SYS_listen, SYS_accept, SYS_accept4], EACCES);
    // A datagram socket could send to any named socket, even as one of a pair.
    let other_types: Vec<_> = (0..=TYPE_MASK).filter(|kind| ![SOCK_STREAM, SOCK_SEQPACKET].contains(kind)).collect();
    table.refuse_if(&[SYS_socketpair], EACCES, int(0).is_not(AF_UNIX));
    table.refuse_if(&[SYS_socketpair], EACCES, int(1).masked_is_one_of(TYPE_MASK, &other_types));
    let names_an_address = wide(4).is_not(0);
    table.refuse_if(&[SYS_sendto], EACCES, names_an_address);
    // A message hides its address from the filter, and can park descriptors out of the watchdog's sight.
    // Options can enlarge buffers, which are memory that no limit counts.
    table.refuse(&[SYS_sendmsg, SYS_sendmmsg, SYS_setsockopt], EACCES);
    // These reach only the pair that it has.
    table.allow(&[SYS_recvfrom, SYS_recvmsg, SYS_shutdown, SYS_getsockname, SYS_getpeername, SYS_getsockopt]);
}
