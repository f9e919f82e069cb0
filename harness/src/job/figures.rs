//! Collects the figures that a unit has drawn. Its verdicts are in by then, so nothing here can change a grade.

use std::io;

use sealmark_formats::figure::{self, Figure};
use sealmark_formats::plan::{Item, Unit, UnitKind};

use super::python::protocol;
use super::unit::RunningUnit;
use crate::context::limits;
use crate::process::student::{Budget, Observation};

/// An item's later units mostly draw more of the same.
const UNITS_WITH_FIGURES: usize = 10;

/// Which of a unit's figures are wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    None,
    /// Loading the file draws the same figures in every unit.
    AfterLoading,
    All,
}

impl Wanted {
    pub fn of(item: &Item, index: usize) -> Self {
        let is_visible = |unit: &Unit| unit.cases.iter().all(|case| !case.hidden);
        if item.allowed_imports.is_empty() && !item.whole_course {
            Self::None
        } else if item.units[index].kind != UnitKind::Calls
            || index == item.units.iter().position(is_visible).unwrap_or(0)
        {
            Self::All
        } else if index < UNITS_WITH_FIGURES {
            Self::AfterLoading
        } else {
            Self::None
        }
    }
}

pub fn collect(unit: &mut RunningUnit<'_, '_>) -> io::Result<()> {
    let has_ended = unit.student.has_ended() || !unit.report.student_ran;
    if has_ended || Wanted::of(&unit.job.item.spec, unit.index) == Wanted::None {
        return Ok(());
    }
    let spent = unit.student.spent;
    unit.student.limits.memory.bytes = limits::FIGURE_MEMORY_BYTES;
    unit.student.watch()?;
    while unit.report.figures.len() < figure::MAX_IN_A_UNIT {
        let budget = Budget::seconds(limits::FIGURE_SECONDS);
        let Observation::Answered(answer) = unit.student.ask(&protocol::next_figure(), budget)? else { break };
        let Some(figure) = protocol::read_figure(&answer).and_then(Figure::from_png) else { break };
        unit.report.figures.push(figure);
    }
    unit.student.spent = spent;
    Ok(())
}
