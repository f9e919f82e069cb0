//! The languages that sealmark knows by a file's ending. Any other is graded through a spec's own commands.

/// Files that C and C++ include, and never compile alone.
const HEADER_ENDINGS: [&str; 4] = [".h", ".hpp", ".hh", ".hxx"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Language {
    Python,
    C,
    Cpp,
    Java,
}

impl Language {
    pub const ALL: [Self; 4] = [Self::Python, Self::C, Self::Cpp, Self::Java];

    /// The language of a source file that is no header.
    pub fn of(path: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|language| language.endings().iter().any(|ending| path.ends_with(ending)))
    }

    /// The usual one comes first.
    pub fn endings(self) -> &'static [&'static str] {
        match self {
            Self::Python => &[".py"],
            Self::C => &[".c"],
            Self::Cpp => &[".cpp", ".cc", ".cxx", ".c++"],
            Self::Java => &[".java"],
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Python => "Python",
            Self::C => "C",
            Self::Cpp => "C++",
            Self::Java => "Java",
        }
    }

    /// The names that its compiler goes by, in the order in which they are looked for.
    pub fn compilers(self) -> &'static [&'static str] {
        match self {
            Self::Python => &[],
            Self::C => &["gcc", "cc", "clang"],
            Self::Cpp => &["g++", "c++", "clang++"],
            Self::Java => &["javac"],
        }
    }
}

pub fn is_header(path: &str) -> bool {
    HEADER_ENDINGS.iter().any(|ending| path.ends_with(ending))
}

/// Whether the file is source code in a known language, a header included.
pub fn is_source(path: &str) -> bool {
    Language::of(path).is_some() || is_header(path)
}
