//! The frame format under its released path and names. It is defined in [`sealmark_formats::frame`].

pub use sealmark_formats::frame::*;
pub use sealmark_formats::frame::{
    InfraError as Broken, InfraErrorKind as Part, InterpreterIdentity as Interpreter, TraceLine as Line,
    UnitEnd as End, UnitStart as Start,
};
