//! No plan makes its reader panic, and every unit that it yields is in the header.

#![no_main]

use sealmark_formats::plan::Reader;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok((header, mut reader)) = Reader::open(bytes) else { return };
    assert!(header.members().count() <= header.students.len());
    assert!(header.items.iter().all(|item| item.unit_digests().len() == item.units.len()));
    while let Ok(Some(unit)) = reader.next_unit(&header) {
        assert!(header.locate(&unit).is_some());
    }
});
