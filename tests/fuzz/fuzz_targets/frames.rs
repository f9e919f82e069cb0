//! Whatever the frames hold, the recorder writes a record that can be read, and closes it only if they were whole.

#![no_main]

use sealmark_recorder::{Reader, record_frames};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check(bytes);
    // Nearly every change to a frame breaks its length, so each line is also tried as a frame with a right one.
    let mut framed = Vec::new();
    for line in bytes.split(|byte| *byte == b'\n') {
        framed.extend((line.len() as u32).to_be_bytes());
        framed.extend(line);
    }
    check(&framed);
});

fn check(frames: &[u8]) {
    let mut record = Vec::new();
    let whole = record_frames(frames, &mut record);
    if whole || !record.is_empty() {
        let (_, mut reader) = Reader::open(&record[..]).unwrap();
        while reader.next_unit().unwrap().is_some() {}
        assert_eq!(reader.closing().is_some(), whole);
    }
}
