//! Git's patch for a file that is not text: the new content, deflated and in base 85.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::ZlibEncoder;
use sha1::{Digest, Sha1};

const DIGITS: &[u8; 85] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
/// The letter that starts a line counts its bytes, from 1.
const LENGTH_LETTERS: &[u8; 52] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
/// Git's id for a file that does not exist.
const NO_BLOB: [u8; 20] = [0; 20];

/// `None` is a file that does not exist.
pub fn write(out: &mut impl Write, old: Option<&[u8]>, new: Option<&[u8]>) -> io::Result<()> {
    let content = new.unwrap_or_default();
    writeln!(out, "index {}..{}", blob_id(old), blob_id(new))?;
    writeln!(out, "GIT binary patch")?;
    writeln!(out, "literal {}", content.len())?;
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(content)?;
    for bytes in encoder.finish()?.chunks(LENGTH_LETTERS.len()) {
        let mut line = vec![LENGTH_LETTERS[bytes.len() - 1]];
        line.extend(bytes.chunks(4).flat_map(base85));
        line.push(b'\n');
        out.write_all(&line)?;
    }
    writeln!(out)
}

/// Up to four bytes, padded with zeros, as five digits with the most significant first.
fn base85(bytes: &[u8]) -> [u8; 5] {
    let mut padded = [0; 4];
    padded[..bytes.len()].copy_from_slice(bytes);
    let mut number = u32::from_be_bytes(padded);
    let mut digits = [0; 5];
    for digit in digits.iter_mut().rev() {
        *digit = DIGITS[(number % 85) as usize];
        number /= 85;
    }
    digits
}

fn blob_id(content: Option<&[u8]>) -> String {
    let Some(content) = content else { return hex::encode(NO_BLOB) };
    let mut hash = Sha1::new();
    hash.update(format!("blob {}\0", content.len()));
    hash.update(content);
    hex::encode(hash.finalize())
}
