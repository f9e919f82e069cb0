//! Whatever an archive holds, its student gets files that stay inside a unit's folder, or a reason why not.

#![no_main]

mod intake;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let name = match bytes {
        [b'P', b'K', ..] => "work.zip",
        [0x1f, 0x8b, ..] => "work.tar.gz",
        _ => "work.tar",
    };
    intake::hand_in(name, bytes);
});
