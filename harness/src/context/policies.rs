//! What each side may reach.

use std::env;
use std::path::{Path, PathBuf};

use sealmark_confine::{Limits, Policy, Processes};
use sealmark_formats::frame::Isolation;
use sealmark_formats::plan::Item;

use super::interpreter::Interpreter;
use super::limits;
use super::scratch::Scratch;
use super::search_paths::{LIBRARIES_VARIABLE, PACKAGES_VARIABLE, SearchPaths};
use crate::error::Error;

/// All that an interpreter needs from a prefix besides its libraries. The rest may be anything: a prefix can be a
/// home folder, or the course's own.
const IN_A_PREFIX: [&str; 5] = ["pyvenv.cfg", "ssl", "fonts", "share/zoneinfo", "share/fonts"];

const ENVIRONMENT: [(&str, &str); 12] = [
    // Runs repeat, whatever the teacher's own settings.
    ("PYTHONHASHSEED", "0"),
    ("PYTHONUTF8", "1"),
    ("LC_ALL", "C.UTF-8"),
    ("TZ", "UTC"),
    // `getpass.getuser()` cannot read the system's accounts.
    ("USER", "student"),
    // `plt.show()` returns at once.
    ("MPLBACKEND", "Agg"),
    // Thread pools do not survive a fork, and their CPU time would depend on the machine.
    ("OPENBLAS_NUM_THREADS", "1"),
    ("OMP_NUM_THREADS", "1"),
    ("MKL_NUM_THREADS", "1"),
    ("NUMEXPR_NUM_THREADS", "1"),
    // Symbols are bound once in a fork server, and not again in each child.
    ("LD_BIND_NOW", "1"),
    // Each further arena reserves 64 MiB of the address limit.
    ("MALLOC_ARENA_MAX", "1"),
];

/// Where a program finds others, after those that its spec names.
pub const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// Tells the teacher side where [`Scratch::recoded`] is.
const RECODED_VARIABLE: &str = "SEALMARK_RECODED";

/// What student code must not read.
pub struct PrivatePaths<'a> {
    pub bundle: &'a Path,
    pub submissions: &'a [PathBuf],
    pub results: &'a [PathBuf],
}

impl PrivatePaths<'_> {
    /// All of them, with links resolved.
    pub fn all(&self) -> Vec<PathBuf> {
        let others = self.submissions.iter().chain(self.results).map(PathBuf::as_path);
        others.chain([self.bundle]).map(real).collect()
    }
}

pub struct Policies {
    /// The tests folder, with links resolved.
    pub bundle: PathBuf,
    /// The interpreter and the harness's code, with the submissions, the results and the scratch folder hidden.
    base: Policy,
    /// The bundle, and the files that links in it lead to.
    teacher_files: Vec<PathBuf>,
    recoded: PathBuf,
}

impl Policies {
    pub fn new(
        isolation: Isolation,
        interpreter: &Interpreter,
        scratch: &Scratch,
        private: &PrivatePaths<'_>,
        items: &[Item],
    ) -> Result<Self, Error> {
        let bundle = real(private.bundle);
        let mut base = for_interpreter(interpreter, scratch)?;
        base.hide.extend(private.submissions.iter().chain(private.results).map(|path| real(path)));
        base.hide.push(scratch.root().to_owned());
        if items.iter().any(|item| item.whole_course) {
            base.read.extend(packages_data(interpreter));
        }

        let named = items.iter().flat_map(|item| item.teacher_files.keys()).map(|name| real(&bundle.join(name)));
        let mut teacher_files: Vec<_> = named.filter(|path| !path.starts_with(&bundle)).collect();
        teacher_files.push(bundle.clone());

        if isolation == Isolation::Sandboxed {
            if private.submissions.iter().any(|path| real(path) == bundle) {
                return Err(Error::SameFolder(bundle));
            }
            refuse_inside_libraries(interpreter, base.hide.iter().chain(&teacher_files))?;
        }
        // Results written straight into the tests folder cannot be hidden from the teacher's own code.
        base.hide.retain(|path| *path != bundle);
        Ok(Self { bundle, base, teacher_files, recoded: scratch.recoded() })
    }

    /// The interpreter, and `folder` as the working folder, the home and the place for temporary files.
    fn at_home(&self, folder: &Path) -> Policy {
        let mut policy = self.base.clone();
        for name in ["HOME", "TMPDIR"] {
            policy.env.insert(name.to_owned(), folder.to_string_lossy().into_owned());
        }
        policy.write.push(folder.to_owned());
        policy.folder = Some(folder.to_owned());
        policy
    }

    /// The student side has its own folder, and nothing of the teacher's.
    pub fn student(&self, folder: &Path) -> Policy {
        let mut policy = self.at_home(folder);
        policy.hide.extend(self.teacher_files.iter().cloned());
        policy
    }

    /// A Python student side that may start processes. `python` among them is its own interpreter.
    pub fn student_with_processes(&self, folder: &Path, interpreter: &Interpreter) -> Policy {
        let mut policy = Policy { processes: Processes::Tree, ..self.student(folder) };
        let_run_programs(&mut policy, folder, interpreter.executable.parent());
        policy
    }

    /// A built program, or its build: the system's programs and `tools` in place of the interpreter.
    pub fn built<'p>(&self, folder: &Path, tools: &Policy, on_path: impl Iterator<Item = &'p Path>) -> Policy {
        let mut policy = Policy { read: tools.read.clone(), execute: tools.execute.clone(), ..self.student(folder) };
        policy.grant_runtime();
        let_run_programs(&mut policy, folder, on_path);
        // It pays only in a fork server.
        policy.env.remove("LD_BIND_NOW");
        policy
    }

    /// Teacher code has the bundle and a private folder. It never has another submission.
    pub fn teacher(&self, private: &Path) -> Policy {
        let mut policy = self.at_home(private);
        policy.read.extend(self.teacher_files.iter().cloned());
        policy.read.push(self.recoded.clone());
        policy.env.insert(RECODED_VARIABLE.to_owned(), self.recoded.to_string_lossy().into_owned());
        if policy.hide.iter().any(|hidden| hidden.starts_with(&self.bundle)) {
            // The bundle is carved around what it holds, and its modules must still be found.
            policy.list.push(self.bundle.clone());
        }
        policy
    }
}

/// For a sandbox that guards files by their modes.
#[cfg(target_os = "linux")]
impl Policies {
    /// All that is hidden from the student side, other than the scratch folder.
    pub fn private_paths(&self, scratch: &Path) -> Vec<PathBuf> {
        let mut paths = self.student(scratch).hide;
        paths.retain(|path| !path.starts_with(scratch));
        paths
    }

    /// From here on, the teacher's files are what `copy` makes of them, given them and the paths to leave out.
    pub fn move_teacher_files(
        &mut self,
        copy: impl FnOnce(&[PathBuf], &[PathBuf]) -> Result<Vec<PathBuf>, Error>,
    ) -> Result<(), Error> {
        let copies = copy(&self.teacher_files, &self.base.hide)?;
        if let Some(place) = self.teacher_files.iter().position(|path| *path == self.bundle) {
            self.bundle.clone_from(&copies[place]);
        }
        self.teacher_files = copies;
        Ok(())
    }
}

/// Lets the system's programs run, and those in `folder`. `on_path` is searched before the system's folders.
fn let_run_programs<'p>(policy: &mut Policy, folder: &Path, on_path: impl IntoIterator<Item = &'p Path>) {
    policy.grant_system_programs();
    policy.execute.push(folder.to_owned());
    let mut folders: Vec<_> = on_path.into_iter().filter_map(Path::to_str).collect();
    folders.push(SYSTEM_PATH);
    policy.env.insert("PATH".to_owned(), folders.join(":"));
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// What any side needs in order to run at all.
fn for_interpreter(interpreter: &Interpreter, scratch: &Scratch) -> Result<Policy, Error> {
    let mut policy = Policy::default();
    policy.read.extend(interpreter.libraries.iter().cloned());
    policy.read.extend(interpreter.library_folders());
    policy.read.push(scratch.runtime());
    for prefix in &interpreter.prefixes {
        policy.read.extend(IN_A_PREFIX.map(|name| prefix.join(name)));
    }
    policy.env.extend(ENVIRONMENT.map(|(name, value)| (name.to_owned(), value.to_owned())));
    policy.limits =
        Limits { file_bytes: Some(limits::FILE_BYTES), descriptors: Some(limits::DESCRIPTORS), ..Limits::default() };
    policy.grant_runtime();
    policy.grant_program(&interpreter.executable)?;
    pass_search_paths(&mut policy, &interpreter.search_paths);
    Ok(policy)
}

fn pass_search_paths(policy: &mut Policy, search_paths: &SearchPaths) {
    for folder in &search_paths.libraries {
        if !policy.read.iter().any(|granted| folder.starts_with(granted)) {
            policy.grant_libraries_in(folder);
        }
    }
    for (name, folders) in [(PACKAGES_VARIABLE, &search_paths.packages), (LIBRARIES_VARIABLE, &search_paths.libraries)]
    {
        if let Ok(joined) = env::join_paths(folders)
            && !joined.is_empty()
        {
            policy.env.insert(name.to_owned(), joined.to_string_lossy().into_owned());
        }
    }
}

/// Where installed packages keep data of their own. A prefix that is no environment may keep anything there.
fn packages_data(interpreter: &Interpreter) -> impl Iterator<Item = PathBuf> {
    let is_environment = |prefix: &&PathBuf| prefix.join("pyvenv.cfg").exists() || prefix.join("conda-meta").exists();
    interpreter.prefixes.iter().filter(is_environment).map(|prefix| prefix.join("share"))
}

/// Carving around a secret would leave its folder unlistable, and Python lists a folder to import from it.
fn refuse_inside_libraries<'a>(
    interpreter: &Interpreter,
    secrets: impl Iterator<Item = &'a PathBuf>,
) -> Result<(), Error> {
    let libraries: Vec<_> = interpreter.path.iter().map(|library| real(library)).collect();
    for secret in secrets {
        if let Some(library) = libraries.iter().find(|library| secret.starts_with(library)) {
            return Err(Error::InsideLibrary { secret: secret.clone(), library: library.clone() });
        }
    }
    Ok(())
}
