//! A picture that a submission drew. It is a PNG and nothing else, so no page that shows it can be made to run a script.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

/// The most figures that one unit may have.
pub const MAX_IN_A_UNIT: usize = 12;
/// The largest file.
pub const MAX_BYTES: usize = 64 << 10;
/// The most pixels along either side. A small file could otherwise unpack to gigabytes in a browser.
pub const MAX_PIXELS: u32 = 2000;
/// Every PNG starts with its signature, and then the length and the name of the chunk that holds its size.
const PNG_START: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR";

/// In JSON, the file as base64.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Figure(String);

impl Figure {
    /// `None` unless it starts as a PNG does, and is within the limits.
    pub fn from_png(png: &[u8]) -> Option<Self> {
        let (size, _) = png.strip_prefix(PNG_START)?.get(..8)?.as_chunks::<4>();
        let fits = png.len() <= MAX_BYTES && size.iter().all(|side| u32::from_be_bytes(*side) <= MAX_PIXELS);
        fits.then(|| Self(STANDARD.encode(png)))
    }

    /// For an image's `src`.
    pub fn data_url(&self) -> String {
        format!("data:image/png;base64,{}", self.0)
    }
}

impl TryFrom<String> for Figure {
    type Error = &'static str;

    fn try_from(base64: String) -> Result<Self, Self::Error> {
        STANDARD.decode(base64).ok().and_then(|png| Self::from_png(&png)).ok_or("a figure is no PNG within the limits")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn png(width: u32, padding: usize) -> Vec<u8> {
        [PNG_START, &width.to_be_bytes(), &1_u32.to_be_bytes(), &vec![0; padding]].concat()
    }

    #[test]
    fn only_a_png_within_the_limits_is_a_figure() {
        let figure = Figure::from_png(&png(MAX_PIXELS, 100)).unwrap();
        assert_eq!(serde_json::from_str::<Figure>(&serde_json::to_string(&figure).unwrap()).unwrap(), figure);
        for refused in [png(MAX_PIXELS + 1, 0), png(1, MAX_BYTES), PNG_START.to_vec(), b"<svg onload=x()>".to_vec()] {
            assert_eq!(Figure::from_png(&refused), None);
        }
        assert!(serde_json::from_str::<Figure>(r#""\"><script>""#).is_err());
    }
}
