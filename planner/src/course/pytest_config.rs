//! Reads the settings of pytest that decide which files are tests, and where their imports are looked for.

use std::collections::HashMap;

use crate::tests_folder::TestsFolder;

/// In pytest's order. The first that has the section is the only one that counts.
pub const FILES: [&str; 6] = ["pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"];

/// The words of each setting.
#[derive(Default)]
pub struct PytestConfig(HashMap<String, Vec<String>>);

impl PytestConfig {
    /// A file that cannot be parsed is left for pytest to report.
    pub fn read(folder: &TestsFolder) -> Self {
        let settings = FILES.iter().find_map(|name| {
            let text = folder.text(name).ok()?;
            match *name {
                "pytest.toml" => toml_table(&text, &["pytest"]),
                "pyproject.toml" => toml_table(&text, &["tool", "pytest", "ini_options"])
                    .or_else(|| toml_table(&text, &["tool", "pytest"])),
                "setup.cfg" => ini_section(&text, "[tool:pytest]"),
                _ => ini_section(&text, "[pytest]"),
            }
        });
        Self(settings.unwrap_or_default())
    }

    pub fn words(&self, setting: &str) -> &[String] {
        self.0.get(setting).map_or(&[], Vec::as_slice)
    }

    /// `pythonpath` or `testpaths`, without a leading `./` or a closing `/`.
    pub fn paths(&self, setting: &str) -> impl Iterator<Item = &str> {
        self.words(setting).iter().map(|path| path.trim_start_matches("./").trim_end_matches(['/', '.']))
    }

    /// The modules that `addopts` loads with `-p`.
    pub fn plugins(&self) -> impl Iterator<Item = &str> {
        let words = self.words("addopts");
        let named = words.iter().enumerate().filter_map(|(index, word)| match word.strip_prefix("-p")? {
            "" => words.get(index + 1).map(String::as_str),
            joined => Some(joined),
        });
        named.filter(|name| !name.starts_with("no:"))
    }
}

fn toml_table(text: &str, keys: &[&str]) -> Option<HashMap<String, Vec<String>>> {
    let document: toml::Table = text.parse().ok()?;
    let table = keys.iter().try_fold(&document, |table, key| table.get(*key)?.as_table())?;
    let words = |value: &toml::Value| match value.as_array() {
        Some(list) => list.iter().filter_map(toml::Value::as_str).map(str::to_owned).collect(),
        None => value.as_str().and_then(shlex::split).unwrap_or_default(),
    };
    Some(table.iter().map(|(key, value)| (key.clone(), words(value))).collect())
}

/// An indented line continues the value above it.
fn ini_section(text: &str, heading: &str) -> Option<HashMap<String, Vec<String>>> {
    let mut lines = text.lines();
    lines.find(|line| line.trim() == heading)?;
    let mut settings = HashMap::<String, Vec<String>>::new();
    let mut key = "";
    for line in lines.take_while(|line| !line.starts_with('[')).filter(|line| !line.starts_with(['#', ';'])) {
        let mut value = line;
        if !line.starts_with(char::is_whitespace)
            && let Some(halves) = line.split_once(['=', ':'])
        {
            (key, value) = halves;
        }
        settings.entry(key.trim().to_owned()).or_default().extend(shlex::split(value).unwrap_or_default());
    }
    Some(settings)
}
