//! Who a path can belong to.

/// From the most open to the most closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    /// Only the student's copy is ever used.
    Student,
    /// The student's copy is used, or the course's where none was handed in.
    Starter,
    /// Both sides get the course's copy.
    Given,
    /// Only the tests can read it.
    Private,
}

impl Owner {
    pub fn word(self) -> &'static str {
        match self {
            Self::Student => "student",
            Self::Starter => "starter",
            Self::Given => "given",
            Self::Private => "private",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Decision {
    pub owner: Owner,
    /// It continues "because ...".
    pub reason: &'static str,
    /// The file could be the student's after all, so a student's change to it is reported.
    pub is_guess: bool,
}

impl Decision {
    pub const fn sure(owner: Owner, reason: &'static str) -> Self {
        Self { owner, reason, is_guess: false }
    }

    pub const fn guess(owner: Owner, reason: &'static str) -> Self {
        Self { owner, reason, is_guess: true }
    }
}
