//! Small frame streams for the tests.

use sealmark_formats::frame::{self, Finding, Frame, UnitEnd, UnitStart, Verdict};
use sealmark_formats::record::{Detail, UnitResult};
use serde_json::{from_value, json};

use crate::reuse::ReusableUnits;
use crate::{Reader, recording};

/// A class of `s0`, `s1`, ..., and one item with a case `one` and a scenario of `a`, `b` and `c`.
pub fn header(students: u64) -> frame::Header {
    let case = |name| json!({"name": name, "weight": 1.0});
    let units = json!([
        {"name": "one", "cases": [case("one")]},
        {"name": "steps", "cases": [case("a"), case("b"), case("c")]},
    ]);
    let item = json!({"name": "lab", "spec": "lab.toml", "digest": "d", "files": [], "timeout": 1.0, "units": units});
    let students: Vec<_> = (0..students).map(|index| json!({"id": format!("s{index}"), "units": 2})).collect();
    let plan = json!({
        "format": "sealmark-plan", "version": 1, "bundle": "/tests", "inputs": [], "python": "/python",
        "items": [item], "students": students,
    });
    let interpreter = json!({"path": "/python", "version": "3.12.0", "digest": "i"});
    let header = json!({
        "format": frame::FORMAT, "version": 1, "isolation": "sandboxed", "interpreter": interpreter, "plan": plan,
    });
    from_value(header).unwrap()
}

/// The first frame of a unit. Each student has two units, so `sequence` says whose it is and which.
pub fn start(sequence: u64) -> Frame {
    let file = json!({"path": "lab.py", "sha256": "f", "text": "x = 1\n".repeat(500)});
    let plan = json!({
        "student": format!("s{}", sequence / 2), "item": "lab", "unit": sequence % 2, "name": "",
        "submission": {"digest": "s", "files": [file]},
    });
    Frame::Unit(Box::new(UnitStart { sequence, key: format!("key{sequence}"), plan: from_value(plan).unwrap() }))
}

pub fn verdict(case: usize, finding: Finding) -> Verdict {
    Verdict { case, finding, detail: Detail::default() }
}

/// The frames of a unit whose every case has this finding.
pub fn unit(sequence: u64, finding: Finding) -> Vec<Frame> {
    let cases = if sequence.is_multiple_of(2) { 1 } else { 3 };
    let verdicts = (0..cases).map(|case| Frame::Verdict(Box::new(verdict(case, finding))));
    [start(sequence)].into_iter().chain(verdicts).chain([Frame::End(UnitEnd::default())]).collect()
}

/// A whole stream in which these units pass, in this order.
pub fn passing(students: u64, order: impl IntoIterator<Item = u64>) -> Vec<Frame> {
    let units = order.into_iter().flat_map(|sequence| unit(sequence, Finding::Passed));
    [Frame::Header(Box::new(header(students)))].into_iter().chain(units).chain([Frame::Done]).collect()
}

pub fn bytes(frames: &[Frame]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for one in frames {
        frame::write(&mut bytes, one).unwrap();
    }
    bytes
}

/// The record of a stream, and how recording it ended.
pub fn record(stream: &[u8]) -> (String, Result<(), recording::Error>) {
    let mut output = Vec::new();
    let result = recording::record(stream, &mut output, None, &ReusableUnits::default());
    (String::from_utf8(output).unwrap(), result)
}

/// A record's units, and its digest if it is whole.
pub fn read(record: &str) -> Result<(Vec<UnitResult>, Option<String>), crate::Error> {
    let (_, mut reader) = Reader::open(record.as_bytes())?;
    let units = std::iter::from_fn(|| reader.next_unit().transpose()).collect::<Result<_, _>>()?;
    Ok((units, reader.closing().map(|closing| closing.digest.clone())))
}
