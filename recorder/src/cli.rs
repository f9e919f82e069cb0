//! The command line of `sealmark-recorder`.

use std::io::{self, BufWriter, IsTerminal, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use sealmark_formats::terminal::say;
use sealmark_formats::{frame, log};
use tracing::debug;

use crate::reuse::ReusableUnits;
use crate::writer::write_line;
use crate::{merge, recording, update};

const OUTPUT_BUFFER_BYTES: usize = 64 << 10;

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
    /// Read a record on stdin, and print RECORD with that one's students in place of its own
    #[arg(long, value_name = "RECORD", exclusive = true)]
    update: Option<PathBuf>,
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
    #[error(transparent)]
    Update(#[from] update::Error),
    #[error("cannot decode frame {number}: {source}")]
    Decode { number: u64, source: frame::ReadError },
    #[error("cannot write to stdout: {0}")]
    Write(#[from] io::Error),
}

impl Error {
    /// The failure to write, if that is what this is.
    fn write_error(&self) -> Option<&io::Error> {
        match self {
            Self::Write(error)
            | Self::Recording(recording::Error::Write(error))
            | Self::Update(update::Error::Write(error))
            | Self::Merge(merge::Error::Write(error)) => Some(error),
            _ => None,
        }
    }

    /// 1 if the output was begun and broke off, and 2 if the input was refused.
    fn exit_status(&self) -> u8 {
        let input_broke_off = matches!(self, Self::Recording(recording::Error::BrokenOff { .. }) | Self::Decode { .. });
        if input_broke_off || self.write_error().is_some() { 1 } else { 2 }
    }
}

/// The entry point of `sealmark-recorder`.
pub fn main() -> ExitCode {
    log::init();
    let Err(error) = run(&Options::parse()) else { return ExitCode::SUCCESS };
    // A reader that has gone, such as `head`, wants no more and needs no message.
    let reader_has_gone = error.write_error().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe);
    if !reader_has_gone {
        say(format_args!("sealmark-recorder: {error}"));
    }
    ExitCode::from(error.exit_status())
}

fn run(options: &Options) -> Result<(), Error> {
    let output = BufWriter::with_capacity(OUTPUT_BUFFER_BYTES, io::stdout().lock());
    if !options.merge.is_empty() {
        return Ok(merge::merge(&options.merge, output)?);
    }
    if options.keys {
        return print_keys(&reusable_units(options), output);
    }
    let input = io::stdin().lock();
    if input.is_terminal() {
        return Err(recording::Error::Empty.into());
    }
    if let Some(earlier) = &options.update {
        return Ok(update::update(earlier, input, output)?);
    }
    if options.decode {
        return decode(input, output);
    }
    Ok(recording::record(input, output, options.journal.as_deref(), &reusable_units(options))?)
}

/// What `--reuse` and the journal can supply. A file that cannot be read supplies nothing, so its units run again.
fn reusable_units(options: &Options) -> ReusableUnits {
    let mut units = ReusableUnits::default();
    let Some(record) = &options.reuse else { return units };
    let mut outcomes = vec![(record, units.add_record(record))];
    if let Some(journal) = &options.journal {
        outcomes.push((journal, units.add_journal(journal)));
    }
    for (path, outcome) in outcomes {
        // Whoever reuses units has asked for their keys first, and needs the warning once.
        if options.keys
            && let Err(error) = outcome
        {
            say(format_args!("warning: nothing is reused from {}: {error}", path.display()));
        }
    }
    debug!(units = units.keys().count(), "found the units that can be reused");
    units
}

fn print_keys(units: &ReusableUnits, mut output: impl Write) -> Result<(), Error> {
    for key in units.keys() {
        writeln!(output, "{key}")?;
    }
    Ok(output.flush()?)
}

/// Prints each frame as a line of JSON, as soon as it arrives.
fn decode(mut input: impl Read, mut output: impl Write) -> Result<(), Error> {
    for number in 1.. {
        match frame::read(&mut input, frame::MAX_PLAN_BYTES) {
            Ok(Some(frame)) => write_line(&mut output, &frame)?,
            Ok(None) => break,
            Err(source) => return Err(Error::Decode { number, source }),
        }
        output.flush()?;
    }
    Ok(())
}
