//! Whole frame streams, sound and broken, through the recorder.

use std::fs;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use sealmark_formats::frame::{Cause, Finding};
use sealmark_formats::record::{Fault, Status};

use super::*;
use crate::testing::{self, bytes, passing, read, start, unit};

fn digest(frames: &[Frame]) -> String {
    read(&testing::record(&bytes(frames)).0).unwrap().1.unwrap()
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_order_of_completion_changes_nothing(order in Just((0..8).collect::<Vec<u64>>()).prop_shuffle()) {
        prop_assert_eq!(testing::record(&bytes(&passing(4, order))).0, testing::record(&bytes(&passing(4, 0..8))).0);
    }

    #[test]
    fn a_stream_cut_anywhere_gives_a_readable_record_with_no_closing(cut in any::<prop::sample::Index>()) {
        let stream = bytes(&passing(2, [1, 0, 3, 2]));
        let (record, result) = testing::record(&stream[..cut.index(stream.len())]);
        prop_assert!(result.is_err());
        prop_assert!(record.is_empty() || read(&record).unwrap().1.is_none());
    }
}

#[test]
fn more_early_units_than_memory_holds_come_out_in_order_with_each_source_once() {
    let (record, result) = testing::record(&bytes(&passing(700, (1..1400).chain([0]))));
    result.unwrap();
    let (units, _) = read(&record).unwrap();
    assert!(units.iter().map(|unit| unit.key.clone()).eq((0..1400).map(|sequence| format!("key{sequence}"))));
    assert!(units.iter().all(|unit| unit.handed_in.is_some() == (unit.unit == 0)));
}

#[test]
fn the_digest_covers_outcomes_but_not_timings_messages_or_paths() {
    let mut frames = passing(1, 0..2);
    let plain = digest(&frames);
    for frame in &mut frames {
        match frame {
            Frame::Header(header) => header.plan.bundle = "/elsewhere".into(),
            Frame::Unit(start) => start.key.push('x'),
            Frame::Verdict(verdict) => verdict.detail.message = Some("at 0x7f00".to_owned()),
            Frame::End(end) => end.cpu_ms = 5.0,
            _ => {}
        }
    }
    assert_eq!(digest(&frames), plain);
    frames.splice(1..4, unit(0, Finding::Failed(Cause::Wrong)));
    assert_ne!(digest(&frames), plain);
}

#[test]
fn a_frame_past_its_bound_ends_the_stream_unread_and_earlier_ones_stand() {
    let mut frames = passing(2, [2, 1]);
    frames.truncate(6);
    let claim = (frame::MAX_RESULT_BYTES as u32 + 1).to_be_bytes();
    let (record, result) = testing::record(&[&bytes(&frames)[..], &claim].concat());
    assert!(result.unwrap_err().to_string().contains("frame 7: a frame claims 262145 bytes"));
    let (units, digest) = read(&record).unwrap();
    assert_eq!(digest, None);
    let faults: Vec<_> = units.iter().flat_map(|unit| &unit.cases).map(|case| case.fault).collect();
    assert_eq!(faults, [None, Some(Fault::Environment), Some(Fault::Environment), None]);
}

#[test]
fn units_that_are_repeated_left_out_or_foreign_break_the_stream() {
    let reason = |frames: Vec<Frame>| testing::record(&bytes(&frames)).1.unwrap_err().to_string();
    assert!(reason(passing(1, [0, 0])).contains("came twice"));
    assert!(reason(passing(1, [1])).contains("unit 0 of the plan never came"));
    assert!(reason(passing(1, 0..3)).contains("no student \"s1\""));
    assert!(reason(unit(0, Finding::Passed)).contains("does not start with"));
}

#[test]
fn a_journal_supplies_skipped_units_but_never_a_lost_one() {
    let folder = tempfile::tempdir().unwrap();
    let journal = folder.path().join("journal");
    fs::write(&journal, "{\"student\": \"torn").unwrap();
    let mut frames = passing(1, [0]);
    frames.splice(4.., unit(1, Finding::Failed(Cause::Spawn)));
    record(&bytes(&frames)[..], io::sink(), Some(&journal), &ReusableUnits::default()).unwrap_err();

    let mut earlier = ReusableUnits::default();
    earlier.add_journal(&journal).unwrap();
    assert!(earlier.keys().eq(["key0"]));
    let skipped = Frame::End(UnitEnd { reused: true, ..UnitEnd::default() });
    frames.splice(1.., [start(0), skipped.clone(), start(1), skipped, Frame::Done]);
    let mut output = Vec::new();
    record(&bytes(&frames)[..], &mut output, None, &earlier).unwrap();
    let (units, _) = read(str::from_utf8(&output).unwrap()).unwrap();
    assert_eq!(units[0].cases[0].status, Status::Passed);
    assert_eq!(units[1].cases[0].cause, Some(Cause::Harness));
}
