//! Finds the modules that a Python file mentions, in the course or else in what the class handed in.
//!
//! A *module* is what gets an owner: one file, or a whole package, whose path then ends with `/`.

use super::contents::Contents;
use super::libraries::is_known_library;
use super::names::{is_in_tests_folder, is_tests_folder};
use crate::intake::Sample;
use crate::paths::{folder_of, folders_around, name_of, parent_of};
use crate::python::outline::{Import, Outline, is_dotted};
use crate::tests_folder::is_test_file;

/// Where tests that were written for Gradescope look for files.
const GRADESCOPE_FOLDERS: [&str; 2] = ["/autograder/submission/", "/autograder/source/"];

/// The surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum How {
    Import,
    /// In a helper's function, which the tests may never call.
    MaybeImport,
    /// A string such as `"lab.py"`.
    Path,
    /// A string such as `"lab"` or `"src.lab"`, which may be any word.
    Word,
}

#[derive(Clone, Debug)]
pub struct Mention {
    pub module: String,
    /// The file that is meant. It is the module itself, or lies in it.
    pub file: String,
    /// What it is imported as: `shop` for `shop.cart`.
    pub top_name: String,
    pub how: How,
    /// The file that imports it can do without it.
    pub is_optional: bool,
}

/// Looks names up as they would be in a run of one test file.
pub struct Resolver<'a> {
    course: &'a Contents<'a>,
    class: &'a Sample<'a>,
    test: &'a str,
    /// The folders that imports start from, in order.
    roots: Vec<String>,
}

impl<'a> Resolver<'a> {
    pub fn new(course: &'a Contents<'a>, class: &'a Sample<'a>, test: &'a str) -> Self {
        let mut roots: Vec<_> = folders_around(test).map(str::to_owned).collect();
        roots.extend(course.pytest.paths("pythonpath").filter(|path| !path.is_empty()).map(|path| format!("{path}/")));
        roots.extend(folders_around(test).map(|folder| format!("{folder}src/")));
        Self { course, class, test, roots }
    }

    /// Imports start from this folder too, after the others.
    pub fn add_root(&mut self, folder: &str) {
        if !self.roots.iter().any(|root| root == folder) {
            self.roots.push(folder.to_owned());
        }
    }

    /// What the teacher's file at `path` mentions. The folders that it adds to `sys.path` count from here on.
    pub fn mentions(&mut self, path: &str, outline: &Outline) -> Vec<Mention> {
        let named_folders = self.named_folders(outline);
        if outline.changes_sys_path {
            self.roots.splice(..0, named_folders.iter().cloned());
        }
        let mut found = self.imports(path, outline);
        for text in &outline.strings {
            for word in text.split_whitespace().filter(|word| word.ends_with(".py")) {
                found.extend(self.path(word, &named_folders));
            }
            let is_word = is_dotted(text) && !text.ends_with(".py");
            if is_word && !is_known_library(text.split('.').next().unwrap_or_default()) {
                found.extend(self.import(&self.roots, text, &[], How::Word));
            }
        }
        found
    }

    /// What a file that lies at `path` imports.
    pub fn imports(&self, path: &str, outline: &Outline) -> Vec<Mention> {
        let mut found = Vec::new();
        for import in &outline.imports {
            let mentions = self.meant_by(path, import).into_iter();
            found.extend(mentions.map(|mention| Mention { is_optional: import.is_optional, ..mention }));
        }
        found
    }

    fn meant_by(&self, path: &str, Import { level, module, names, is_nested, .. }: &Import) -> Vec<Mention> {
        let how = if *is_nested && path != self.test { How::MaybeImport } else { How::Import };
        if *level == 0 {
            return self.import(&self.roots, module, names, how);
        }
        let package = folders_around(path).nth(level - 1).unwrap_or_default();
        if module.is_empty() {
            names.iter().flat_map(|name| self.attribute_of(package, name, how)).collect()
        } else {
            self.inside(package, module, names, how)
        }
    }

    /// `from . import name`, which may be something that the package's `__init__.py` defines.
    fn attribute_of(&self, package: &str, name: &str, how: How) -> Vec<Mention> {
        let init = format!("{package}__init__.py");
        match self.in_course(package, name, &[]) {
            None if !self.is_blank(&init) => vec![self.mention(parent_of(package), init, how)],
            _ => self.inside(package, name, &[], how),
        }
    }

    /// A relative import, as if it were written from the folder around the package.
    fn inside(&self, package: &str, dotted: &str, names: &[String], how: How) -> Vec<Mention> {
        if package.is_empty() || name_of(package).contains('.') {
            return self.import(&[package.to_owned()], dotted, names, how);
        }
        self.import(&[parent_of(package).to_owned()], &format!("{}.{dotted}", name_of(package)), names, how)
    }

    pub fn import(&self, roots: &[String], dotted: &str, names: &[String], how: How) -> Vec<Mention> {
        let top = dotted.split('.').next().unwrap_or_default();
        let (last, first): (Vec<_>, Vec<_>) =
            roots.iter().map(String::as_str).partition(|root| self.may_mirror(&format!("{root}{top}/")));
        let (root, files) = first
            .iter()
            .find_map(|root| Some((*root, self.in_course(root, dotted, names)?)))
            .or_else(|| Some(("", self.in_top_package(dotted, names)?)))
            .or_else(|| first.iter().find_map(|root| Some((*root, self.in_class(root, dotted, names)?))))
            .or_else(|| last.iter().find_map(|root| Some((*root, self.in_course(root, dotted, names)?))))
            .unwrap_or_else(|| self.nowhere(roots, dotted, names));
        // Each package on the way runs its `__init__.py` too.
        let packages = files.iter().flat_map(|file| folders_around(file)).filter(|folder| folder.len() > root.len());
        let inits: Vec<_> = packages.map(|folder| format!("{folder}__init__.py")).collect();
        let inits = inits.into_iter().filter(|init| !self.is_blank(init) && !files.contains(init));
        let mut found: Vec<_> = inits.map(|init| self.mention(root, init, how.max(How::MaybeImport))).collect();
        found.extend(files.iter().map(|file| self.mention(root, file.clone(), how)));
        found
    }

    /// Whether it is a folder of tests that may be named after what they test, as `tests/shop/` is after `src/shop/`.
    fn may_mirror(&self, folder: &str) -> bool {
        is_in_tests_folder(parent_of(folder)) && self.course.under(folder).any(is_test_file)
    }

    /// The files that the import means under this root, if the course has them, or has the package that they belong in.
    fn in_course(&self, root: &str, dotted: &str, names: &[String]) -> Option<Vec<String>> {
        let base = format!("{root}{}", dotted.replace('.', "/"));
        let mut files: Vec<_> = names.iter().filter_map(|name| self.course_file(&format!("{base}/{name}"))).collect();
        if files.len() < names.len() || names.is_empty() {
            files.extend(self.course_file(&base));
        }
        if !files.is_empty() {
            return Some(files);
        }
        let (top, _) = dotted.split_once('.')?;
        if let Some(module) = self.course.files.get(&format!("{root}{top}.py")) {
            return Some(vec![module.clone()]);
        }
        let has_package = self.course.under(&format!("{root}{top}/")).next().is_some() && !is_known_library(top);
        has_package.then(|| self.in_class(root, dotted, names).unwrap_or_else(|| vec![format!("{base}.py")]))
    }

    fn course_file(&self, base: &str) -> Option<String> {
        [format!("{base}/__init__.py"), format!("{base}.py")].into_iter().find(|path| self.course.has(path))
    }

    /// The course's folder may itself be imported as a package, as in `from tests import helpers`.
    fn in_top_package(&self, dotted: &str, names: &[String]) -> Option<Vec<String>> {
        let (top, inner) = dotted.split_once('.').unwrap_or((dotted, ""));
        if !self.course.folder.root.ends_with(top) {
            return None;
        }
        if !inner.is_empty() {
            return self.in_course("", inner, names);
        }
        let files: Vec<_> = names.iter().filter_map(|name| self.course_file(name)).collect();
        (!files.is_empty() || is_tests_folder(top)).then_some(files)
    }

    /// The same, where most of the class has them in that shape.
    fn in_class(&self, root: &str, dotted: &str, names: &[String]) -> Option<Vec<String>> {
        let base = format!("{root}{}", dotted.replace('.', "/"));
        let mut files: Vec<_> = names.iter().map(|name| format!("{base}/{name}.py")).collect();
        files.retain(|path| self.class.mostly_has_in_shape(path));
        if files.is_empty() {
            let forms = [format!("{base}/__init__.py"), format!("{base}.py")];
            files.extend(forms.into_iter().find(|path| self.class.mostly_has_in_shape(path)));
        }
        (!files.is_empty()).then_some(files)
    }

    /// Where the files would have to lie.
    fn nowhere<'r>(&self, roots: &'r [String], dotted: &str, names: &[String]) -> (&'r str, Vec<String>) {
        let root = if let [only] = roots { only.as_str() } else { "" };
        let base = format!("{root}{}", dotted.replace('.', "/"));
        let file = format!("{base}.py");
        // `from shop import cart`, where an LMS has taken each `cart.py` out of its folder.
        let mut inner: Vec<_> = names.iter().map(|name| format!("{base}/{name}.py")).collect();
        inner.retain(|path| self.class.copies(path, None).is_mostly_handed_in());
        let is_flattened =
            !inner.is_empty() && !is_known_library(dotted) && self.class.copies(&file, None).handed_in == 0;
        (root, if is_flattened { inner } else { vec![file] })
    }

    /// A string such as `"src/lab.py"`. Other strings may hold its folders.
    fn path(&self, text: &str, named_folders: &[String]) -> Option<Mention> {
        let text = GRADESCOPE_FOLDERS.iter().find_map(|folder| text.strip_prefix(folder)).unwrap_or(text);
        let path = without_dots(text);
        let is_plain = |c: char| c.is_alphanumeric() || "_-./".contains(c);
        if !path.chars().all(is_plain) || !name_of(path).starts_with(char::is_alphanumeric) || path.contains("..") {
            return None;
        }
        let places = self.roots.iter().chain(named_folders).map(|root| (root.as_str(), format!("{root}{path}")));
        let in_course = places.clone().find(|(_, file)| self.course.has(file));
        let in_class = || places.clone().find(|(_, file)| self.class.mostly_has_in_shape(file));
        let (root, file) = in_course.or_else(in_class).unwrap_or(("", path.to_owned()));
        Some(self.mention(root, file, How::Path))
    }

    /// The course's folders with code in them that one of these strings names.
    fn named_folders(&self, outline: &Outline) -> Vec<String> {
        let names = outline.strings.iter().map(|text| without_dots(text).trim_end_matches('/'));
        let names = names.filter(|name| !name.is_empty());
        let folders = names.flat_map(|name| folders_around(self.test).map(move |around| format!("{around}{name}/")));
        folders.filter(|folder| self.course.under(folder).any(|path| path.ends_with(".py"))).collect()
    }

    fn mention(&self, root: &str, file: String, how: How) -> Mention {
        let top_name = file[root.len()..].split('/').next().unwrap_or_default().trim_end_matches(".py").to_owned();
        // A package goes together even where its files are imported one by one, and so does all of `src/`.
        let is_package = |folder: &&str| name_of(folder) == "src" || self.course.has(&format!("{folder}__init__.py"));
        let outside = folders_around(root).find(|folder| !is_package(folder)).unwrap_or_default();
        let packages: Vec<_> = folders_around(&file).rev().filter(|folder| folder.len() > outside.len()).collect();
        let package = packages.into_iter().find(|folder| !self.holds_tests(folder)).filter(|_| !is_test_file(&file));
        Mention { module: package.unwrap_or(&file).to_owned(), top_name, file, how, is_optional: false }
    }

    /// The files of such a folder get their owners one by one. A package may still have a folder of tests inside.
    fn holds_tests(&self, folder: &str) -> bool {
        let is_package = self.course.has(&format!("{folder}__init__.py"));
        is_tests_folder(name_of(folder))
            || folder == folder_of(self.test)
            || (self.test.starts_with(folder) && !is_package)
    }

    fn is_blank(&self, path: &str) -> bool {
        !self.course.has(path) || self.course.folder.text(path).is_ok_and(|text| text.trim().is_empty())
    }
}

/// `src/lab.py` for `../src/lab.py`.
fn without_dots(path: &str) -> &str {
    path.trim_start_matches(['.', '/'])
}
