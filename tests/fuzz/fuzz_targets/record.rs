//! No record makes its reader panic, and what the reader accepts can be written again with the same digest.

#![no_main]

use sealmark_recorder::{Reader, Writer};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok((header, mut reader)) = Reader::open(bytes) else { return };
    let mut copy = Vec::new();
    let mut writer = Writer::open(&mut copy, &header).unwrap();
    while let Ok(Some(unit)) = reader.next_unit() {
        writer.write(unit).unwrap();
    }
    writer.close().unwrap();
    let (_, mut again) = Reader::open(&copy[..]).unwrap();
    while again.next_unit().unwrap().is_some() {}
    assert!(again.closing().is_some());
    assert!(reader.closing().is_none_or(|closing| Some(closing) == again.closing()));
});
