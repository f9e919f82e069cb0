//! Turns bytes into text. Every file that a person saved is read here, by one call to `encoding_rs`.
//!
//! That call goes by the byte order mark. For a file without one it takes the encoding that a coding line declares, or
//! that `chardetng` finds likeliest. A guess can be wrong, so callers tell the teacher: see [`Decoded::is_certain`].

mod coding_line;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
// The released paths of these two.
pub use sealmark_formats::terminal::{printable, printable_lines};

pub(crate) use coding_line::declare_utf8;

/// The detector is slow, so it is given this much of a file, counted from the first byte that is not ASCII.
const DETECTOR_BYTES: usize = 64 << 10;

/// A file's text, and how its bytes were read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decoded {
    /// With `\n` line ends and no byte order mark. A byte that the encoding does not have became U+FFFD.
    pub text: String,
    /// The encoding's name in the WHATWG Encoding Standard, such as `UTF-8` or `windows-1252`.
    pub encoding: &'static str,
}

impl Decoded {
    /// Whether this is surely the text that was saved: it was Unicode, and all of it could be read.
    pub fn is_certain(&self) -> bool {
        self.encoding.starts_with("UTF") && !self.has_unread_bytes()
    }

    /// What follows "read as" in a message.
    pub fn read_as(&self) -> String {
        if self.has_unread_bytes() {
            format!("{}, which some of its characters are not", self.encoding)
        } else {
            self.encoding.to_owned()
        }
    }

    /// The warning for a teacher's own file of this name, unless the text is certain.
    pub fn warning(&self, file: &str) -> Option<String> {
        if self.is_certain() {
            return None;
        }
        Some(format!("{file} was read as {}. If that is wrong, save it as UTF-8", self.read_as()))
    }

    fn has_unread_bytes(&self) -> bool {
        self.text.contains(char::REPLACEMENT_CHARACTER)
    }
}

/// Why a file with zero bytes is refused. It reads on from the file's name.
pub(crate) const NOT_TEXT: &str =
    "is not text, or is UTF-16 without a byte order mark (it holds zero bytes): save it as UTF-8";

/// Reads a text file by its byte order mark, or else in its likeliest encoding.
pub fn decode(bytes: &[u8]) -> Decoded {
    decode_as(bytes, likeliest_encoding(bytes))
}

/// Like [`decode`], for Python source: a coding line that names a code page is honoured.
///
/// In the text that line says `utf-8`, so that Python reads the text correctly once it is written out as UTF-8. Lines
/// keep their numbers.
pub fn decode_python(bytes: &[u8]) -> Decoded {
    let encoding = coding_line::code_page(bytes).unwrap_or_else(|| likeliest_encoding(bytes));
    let mut decoded = decode_as(bytes, encoding);
    declare_utf8(&mut decoded.text);
    decoded
}

/// The detector's verdict: UTF-8 for bytes that are valid in it, and otherwise a code page.
pub(crate) fn likeliest_encoding(bytes: &[u8]) -> &'static Encoding {
    let sample_end = bytes.len().min(Encoding::ascii_valid_up_to(bytes) + DETECTOR_BYTES);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..sample_end], sample_end == bytes.len());
    detector.guess(None, Utf8Detection::Allow)
}

/// Reads bytes in this encoding, unless a byte order mark names another.
pub(crate) fn decode_as(bytes: &[u8], encoding: &'static Encoding) -> Decoded {
    let (text, encoding, _) = encoding.decode(bytes);
    // Some editors add a second mark, and DOS tools end a file with Ctrl-Z.
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\x1a');
    Decoded { text: text.replace("\r\n", "\n").replace('\r', "\n"), encoding: encoding.name() }
}

#[cfg(test)]
mod tests {
    use encoding_rs::{GBK, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn python(bytes: &[u8]) -> String {
        decode_python(bytes).text
    }

    #[test]
    fn marks_and_line_ends_go() {
        assert_eq!(decode(b"\xef\xbb\xbfa\r\nb\rc\n"), Decoded { text: "a\nb\nc\n".into(), encoding: "UTF-8" });
    }

    #[test]
    fn utf16_is_read_by_its_mark() {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes: Vec<u8> = "\u{feff}x = 'é一'\r\n".encode_utf16().flat_map(order).collect();
            assert_eq!(decode(&bytes).text, "x = 'é一'\n");
            assert!(decode(&bytes).is_certain());
        }
    }

    #[test]
    fn code_pages_are_guessed() {
        for (text, encoding) in [
            ("# café\nprint('Müller')\n", WINDOWS_1252),
            ("# 计算两个数的和\n# 模\n", GBK),
            ("# 二つの数を足して、その結果を返します。\n", SHIFT_JIS),
            ("# сумма двух чисел\n", WINDOWS_1251),
        ] {
            assert_eq!(decode(&encoding.encode(text).0), Decoded { text: text.into(), encoding: encoding.name() });
        }
    }

    #[test]
    fn a_code_page_is_guessed_however_late_it_shows() {
        let text = format!("{}# café\n", "x = 1\n".repeat(DETECTOR_BYTES));
        assert_eq!(decode(&WINDOWS_1252.encode(&text).0).text, text);
    }

    #[test]
    fn a_file_in_two_encodings_is_not_certain() {
        let mixed = b"x = '\xc3\xa9'\n# caf\xe9\n";
        assert!(!decode(mixed).is_certain());
        assert!(!decode(&[b"\xef\xbb\xbf", &mixed[..]].concat()).is_certain());
        assert!(decode("x = 'é'\n# café\n".as_bytes()).is_certain());
    }

    #[test]
    fn a_coding_line_is_honoured_and_then_says_utf8() {
        assert_eq!(
            python(b"#!/bin/python\r\n# -*- coding: koi8_r -*-\r\n'\xc4'"),
            "#!/bin/python\n# -*- coding: utf-8 -*-\n'д'"
        );
        assert_eq!(python(b"# coding=latin-1\n'\xe8\xf8'"), "# coding=utf-8\n'èø'");
    }

    #[test]
    fn a_false_coding_line_is_overruled() {
        assert_eq!(python(b"# coding: utf-8\n'caf\xe9'"), "# coding: utf-8\n'café'");
        assert_eq!(python("# coding: ascii\n'é'".as_bytes()), "# coding: utf-8\n'é'");
        assert_eq!(python("\u{feff}# coding: gbk\n'é'".as_bytes()), "# coding: utf-8\n'é'");
        assert_eq!(python(b"# Coding exercise, coding: Ada\n"), "# Coding exercise, coding: utf-8\n");
    }

    #[test]
    fn only_a_leading_comment_is_a_coding_line() {
        for source in ["x = 'coding: gbk'\n", "x = 1\n# coding: gbk\n", "\n\n# coding: gbk\n"] {
            assert_eq!(python(source.as_bytes()), source);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_bytes_become_showable_text(bytes: Vec<u8>) {
            let text = decode(&bytes).text;
            prop_assert!(!text.contains('\r'));
            prop_assert!(!printable(&text).chars().any(char::is_control));
        }
    }
}
