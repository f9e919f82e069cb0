//! The record format under its released path and names. It is defined in [`sealmark_formats::record`].

pub use sealmark_formats::record::*;
pub use sealmark_formats::record::{
    CaseResult as Case, GradedFile as Source, InterpreterIdentity as Interpreter, TraceLine as Line, UnitResult as Unit,
};
