//! The command line of `sealmark-recorder`.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use sealmark_formats::frame;

use crate::reuse::Earlier;
use crate::{merge, reader, recording};

/// Checks the frames on stdin against their plan, and writes the record to stdout.
///
/// Exit status: 0 with a whole record, 1 if the frames broke off, 2 if nothing could be recorded.
#[derive(Parser)]
#[command(name = "sealmark-recorder", version)]
#[command(
    after_help = "Example:\n  sealmark-planner subs -t tests | sealmark-harness | sealmark-recorder > record.jsonl"
)]
struct Options {
    /// Print each frame as a line of JSON, instead of recording it
    #[arg(long, exclusive = true)]
    decode: bool,
    /// Join the records of a run's shards, instead of reading frames
    #[arg(long, value_name = "RECORD", num_args = 1.., exclusive = true)]
    merge: Vec<PathBuf>,
    /// Also append the header to FILE, and each unit as soon as it finishes
    #[arg(long, value_name = "FILE")]
    journal: Option<PathBuf>,
    /// Take the units that the harness skipped from this record, and from the journal
    #[arg(long, value_name = "RECORD")]
    reuse: Option<PathBuf>,
    /// Print the keys of the units that --reuse can supply, for sealmark-harness --skip, instead of reading frames
    #[arg(long, requires = "reuse")]
    keys: bool,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Recording(#[from] recording::Error),
    #[error(transparent)]
    Merge(#[from] merge::Error),
    #[error("cannot decode frame {0}: {1}")]
    Decode(u64, frame::ReadError),
    #[error("cannot write to stdout: {0}")]
    Write(#[from] io::Error),
}

/// The entry point of `sealmark-recorder`.
pub fn main() -> ExitCode {
    let Err(error) = run(&Options::parse()) else { return ExitCode::SUCCESS };
    let (status, closed_pipe) = match &error {
        Error::Write(error)
        | Error::Recording(recording::Error::Write(error))
        | Error::Merge(merge::Error::Write(error)) => (1, error.kind() == io::ErrorKind::BrokenPipe),
        Error::Recording(recording::Error::Broken { .. }) | Error::Decode(..) => (1, false),
        _ => (2, false),
    };
    if !closed_pipe {
        let _ = writeln!(io::stderr(), "sealmark-recorder: {error}");
    }
    ExitCode::from(status)
}

fn run(options: &Options) -> Result<(), Error> {
    let mut output = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    if !options.merge.is_empty() {
        return Ok(merge::merge(&options.merge, output)?);
    }
    if options.keys {
        earlier(options).keys().try_for_each(|key| writeln!(output, "{key}"))?;
        return Ok(output.flush()?);
    }
    if io::stdin().is_terminal() {
        return Err(recording::Error::Empty.into());
    }
    if options.decode {
        return decode(io::stdin().lock(), output);
    }
    Ok(recording::record(io::stdin().lock(), output, options.journal.as_deref(), &earlier(options))?)
}

fn earlier(options: &Options) -> Earlier {
    let mut earlier = Earlier::default();
    let mut add = |path: &Path, adder: fn(&mut Earlier, File) -> Result<(), reader::Error>| {
        let added = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            opened => opened.map_err(reader::Error::Io).and_then(|file| adder(&mut earlier, file)),
        };
        // Whoever reuses units has asked for their keys first, and needs the warning once.
        if let (Err(error), true) = (added, options.keys) {
            let _ = writeln!(io::stderr(), "warning: nothing is reused from {}: {error}", path.display());
        }
    };
    if let Some(record) = &options.reuse {
        add(record, Earlier::add_record);
        options.journal.iter().for_each(|journal| add(journal, Earlier::add_journal));
    }
    earlier
}

fn decode(mut input: impl Read, mut output: impl Write) -> Result<(), Error> {
    for number in 1.. {
        let read = frame::read(&mut input, frame::MAX_PLAN_BYTES);
        let Some(frame) = read.map_err(|error| Error::Decode(number, error))? else { break };
        crate::writer::write_line(&mut output, &frame)?;
        output.flush()?;
    }
    Ok(())
}
