//! Sockets: a connected pair, as asyncio needs, and nothing that has an address.

use libc::*;

use super::Table;
use super::bpf::Action::{Allow, Fail};
use super::bpf::{is, is_wide, masked};

pub fn add(table: &mut Table) {
    // Landlock's network rights came late and have gaps, so the barrier is here at every ABI.
    table.set(&[SYS_socket, SYS_connect, SYS_bind, SYS_listen, SYS_accept, SYS_accept4], Fail(EACCES));
    // A datagram socket could send to any named socket, even as one of a pair.
    let pair_of = |kind: c_int| [is(0, AF_UNIX as u32), masked(1, 0xf, kind as u32)];
    let pairs = Fail(EACCES).unless(&pair_of(SOCK_STREAM), Allow).unless(&pair_of(SOCK_SEQPACKET), Allow);
    table.set(&[SYS_socketpair], pairs);
    table.set(&[SYS_sendto], Fail(EACCES).unless(&is_wide(4, 0), Allow));
    // A message hides its address from the filter, and can park descriptors out of the watchdog's sight.
    // Options can enlarge buffers, which are memory that no limit counts.
    table.set(&[SYS_sendmsg, SYS_sendmmsg, SYS_setsockopt], Fail(EACCES));
    table.set(&[SYS_recvfrom, SYS_recvmsg, SYS_shutdown, SYS_getsockname, SYS_getpeername, SYS_getsockopt], Allow);
}
