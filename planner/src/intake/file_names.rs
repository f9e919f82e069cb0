//! Decodes, splits and lists file names, and knows the ones that are nobody's work.

use encoding_rs::Encoding;
use unicode_normalization::UnicodeNormalization;

use super::name_match;
use crate::text;

/// The upper half of code page 437, as far as it holds letters.
const CP437: &str = "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑ";
const CP437_SHARP_S: u8 = 0xe1;

/// Decodes the names of one folder or archive, whose names that are not UTF-8 share a code page.
pub enum NameDecoder {
    /// Zip's own default, which `encoding_rs` lacks.
    Cp437,
    Other(&'static Encoding),
}

impl NameDecoder {
    pub fn new<'a>(names: impl Iterator<Item = &'a [u8]>) -> Self {
        let foreign = names.filter(|name| str::from_utf8(name).is_err()).collect::<Vec<_>>().join(&b'\n');
        if foreign.iter().all(|byte| cp437(*byte).is_some()) {
            return Self::Cp437;
        }
        Self::Other(text::likeliest_encoding(&foreign))
    }

    /// In composed form, since macOS writes `é` as two characters.
    pub fn decode(&self, name: &[u8]) -> String {
        match (str::from_utf8(name), self) {
            (Ok(name), _) if name.is_ascii() => name.to_owned(),
            (Ok(name), _) => name.nfc().collect(),
            (_, Self::Other(encoding)) => text::decode_as(name, encoding).text,
            (_, Self::Cp437) => name.iter().filter_map(|byte| cp437(*byte)).collect(),
        }
    }
}

fn cp437(byte: u8) -> Option<char> {
    match byte {
        0..0x80 => Some(byte.into()),
        CP437_SHARP_S => Some('ß'),
        _ => CP437.chars().nth(usize::from(byte) - 0x80),
    }
}

/// What operating systems, editors and tools leave behind. Compiled Python is among it: `[rules]` could not read it.
pub fn is_junk(name: &str, is_folder: bool) -> bool {
    if is_folder {
        return name.starts_with('.') || matches!(name, "__MACOSX" | "__pycache__" | "node_modules" | "site-packages");
    }
    matches!(name, ".DS_Store" | ".git" | "Thumbs.db" | "desktop.ini" | "Icon\r" | "pyvenv.cfg")
        || name.starts_with("._")
        || name.starts_with(".#")
        || [".pyc", ".swp", "~", ":Zone.Identifier"].iter().any(|end| name.ends_with(end))
}

/// What lies beside this name is a virtual or conda environment.
pub fn marks_environment(name: &str) -> bool {
    matches!(name, "pyvenv.cfg" | "conda-meta")
}

/// Only these parts of an environment are skipped, since beginners keep their own files inside one.
pub fn is_environment_part(name: &str) -> bool {
    ["bin", "conda-meta", "etc", "include", "lib", "lib64", "scripts", "share"].contains(&&*name.to_ascii_lowercase())
}

/// The name without its ending, if that is the ending of an archive.
pub fn archive_stem(name: &str) -> Option<&str> {
    let endings = [".zip", ".tar.gz", ".tgz", ".tar", ".tar.bz2", ".tar.xz", ".tar.zst", ".rar", ".7z", ".zipx"];
    endings.iter().find_map(|ending| strip_ending(name, ending)).or_else(|| {
        // A copy's mark may split the ending, as in `src.tar-1.gz` from an older Canvas, or `src.tar (1).gz`.
        let original = name_match::original_name(name)?;
        let stem = endings.iter().find_map(|ending| strip_ending(&original, ending))?;
        name.get(..stem.len())
    })
}

/// Like `strip_suffix`, in any letter case.
pub fn strip_ending<'a>(name: &'a str, ending: &str) -> Option<&'a str> {
    let (stem, end) = name.split_at_checked(name.len().checked_sub(ending.len())?)?;
    end.eq_ignore_ascii_case(ending).then_some(stem)
}

/// A path's folder, with its closing `/`, and its file name.
pub fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

/// The first few names in quotes, and how many more there are.
pub fn listed(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(10).map(|name| format!("\"{}\"", name.as_ref())).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use encoding_rs::GBK;

    use super::*;

    #[test]
    fn names_are_read_in_their_code_page() {
        let gbk = |name| GBK.encode(name).0.into_owned();
        for (bytes, name) in [
            (b"M\x81ller/\x82t\x82.py".to_vec(), "Müller/été.py"),
            (b"caf\xe9.py".to_vec(), "café.py"),
            ("e\u{301}.py".into(), "é.py"),
            (gbk("张三/lab.py"), "张三/lab.py"),
            (gbk("作业乗\\lab.py"), "作业乗\\lab.py"),
        ] {
            assert_eq!(NameDecoder::new([&bytes[..]].into_iter()).decode(&bytes), name);
        }
    }
}
