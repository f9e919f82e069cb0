//! Text as people save it, and text that is safe to show.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, GBK, SHIFT_JIS, UTF_8, UTF_16BE, UTF_16LE};

pub use sealmark_formats::terminal::{printable, printable_lines};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decoded {
    /// With `\n` line ends and no byte order mark.
    pub text: String,
    /// The encoding's name in the WHATWG Encoding Standard, such as `UTF-8` or `windows-1252`.
    pub encoding: &'static str,
}

/// Reads bytes by their byte order mark, else as UTF-16 or UTF-8 if they are that, else in the likeliest code page.
pub fn decode(bytes: &[u8]) -> Decoded {
    match Encoding::for_bom(bytes).or_else(|| bare_utf16(bytes).map(|encoding| (encoding, 0))) {
        Some((encoding, _)) if encoding != UTF_8 => decode_as(bytes, encoding),
        Some((_, mark)) => decode_bytewise(&bytes[mark..]),
        None => decode_bytewise(bytes),
    }
}

pub(crate) fn decode_as(bytes: &[u8], encoding: &'static Encoding) -> Decoded {
    tidy(encoding.decode_without_bom_handling(bytes).0, encoding)
}

fn tidy(text: Cow<str>, encoding: &'static Encoding) -> Decoded {
    // DOS tools end a file with Ctrl-Z.
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\x1a');
    let text = if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.to_owned() };
    Decoded { text, encoding: encoding.name() }
}

/// UTF-16 without a mark shows in its ASCII characters: many zero bytes, nearly all on one side of their pair.
fn bare_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let sample = &bytes[..bytes.len().min(4096)];
    if !bytes.len().is_multiple_of(2) || !sample.contains(&0) {
        return None;
    }
    let zeros = |side| sample.iter().skip(side).step_by(2).filter(|byte| **byte == 0).count();
    let dominant = |many: usize, few: usize| many * 10 >= sample.len() / 2 && many > few * 4;
    let (first, second) = (zeros(0), zeros(1));
    [(dominant(second, first), UTF_16LE), (dominant(first, second), UTF_16BE)]
        .into_iter()
        .find_map(|(fits, encoding)| fits.then_some(encoding))
}

/// Text in which ASCII is itself. A UTF-8 file with a line pasted from elsewhere keeps its UTF-8 lines.
fn decode_bytewise(bytes: &[u8]) -> Decoded {
    if let Ok(text) = str::from_utf8(bytes) {
        return tidy(text.into(), UTF_8);
    }
    let lines = || bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r'));
    let (valid, foreign): (Vec<_>, Vec<_>) = lines().partition(|line| str::from_utf8(line).is_ok());
    let encoding = guess(&foreign.concat());
    // A short line in a two-byte code page can be valid UTF-8 by chance.
    let weight = |lines: &[&[u8]]| lines.iter().copied().flatten().filter(|byte| !byte.is_ascii()).count();
    if !encoding.is_single_byte() && weight(&valid) <= weight(&foreign) {
        return decode_as(bytes, encoding);
    }
    let line = |line| str::from_utf8(line).map_or_else(|_| encoding.decode_without_bom_handling(line).0, Cow::from);
    tidy(lines().map(line).collect::<String>().into(), encoding)
}

/// The likeliest code page of bytes that are not UTF-8.
pub(crate) fn guess(bytes: &[u8]) -> &'static Encoding {
    const SAMPLE: usize = 64 << 10;
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..bytes.len().min(SAMPLE)], bytes.len() <= SAMPLE);
    let guessed = detector.guess(None, Utf8Detection::Deny);
    // A name or one comment is too little for the detector, which then falls back on a one-byte code page.
    let strict = |encoding: &'static Encoding| encoding.decode_without_bom_handling_and_without_replacement(bytes);
    match guessed.is_single_byte() {
        true if is_everyday_gbk(bytes) => GBK,
        true if strict(SHIFT_JIS).is_some_and(|text| text.contains(|c| matches!(c, 'ぁ'..='ヶ'))) => SHIFT_JIS,
        _ => guessed,
    }
}

/// All that is not ASCII is punctuation or among the 3,755 commonest characters, with two of them in a row.
fn is_everyday_gbk(bytes: &[u8]) -> bool {
    let everyday = |pair: &[u8]| matches!(pair, [0xa1 | 0xa3 | 0xb0..=0xd7, 0xa1..=0xfe]);
    let mut runs = bytes.split(u8::is_ascii);
    runs.clone().any(|run| run.len() >= 4) && runs.all(|run| run.chunks(2).all(everyday))
}

#[cfg(test)]
mod tests {
    use encoding_rs::{WINDOWS_1251, WINDOWS_1252};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn marks_and_line_ends_go() {
        assert_eq!(decode(b"\xef\xbb\xbfa\r\nb\rc\n"), Decoded { text: "a\nb\nc\n".into(), encoding: "UTF-8" });
    }

    #[test]
    fn utf16_is_read_with_or_without_a_mark() {
        for text in ["\u{feff}x = 'é一'\r\n", "x = 'é一'\r\n"] {
            for order in [u16::to_le_bytes, u16::to_be_bytes] {
                let bytes: Vec<u8> = text.encode_utf16().flat_map(order).collect();
                assert_eq!(decode(&bytes).text, "x = 'é一'\n");
            }
        }
    }

    #[test]
    fn code_pages_are_guessed() {
        for (text, encoding) in [
            ("# café\nprint('Müller')\n", WINDOWS_1252),
            ("# 计算两个数的和\n# 模\n", GBK),
            ("# 二つの数を足す\n", SHIFT_JIS),
            ("# сумма двух чисел\n", WINDOWS_1251),
        ] {
            assert_eq!(decode(&encoding.encode(text).0), Decoded { text: text.into(), encoding: encoding.name() });
        }
    }

    #[test]
    fn a_pasted_line_leaves_the_utf8_lines_alone() {
        assert_eq!(decode(b"# caf\xe9 d\xe9j\xe0 pr\xeat\nx = '\xc3\xa9'\n").text, "# café déjà prêt\nx = 'é'\n");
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
