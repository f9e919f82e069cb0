//! Git's patch for a file that is not text: the new content, deflated and in base 85.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::ZlibEncoder;
use sha1::{Digest, Sha1};

const DIGITS: &[u8; 85] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
/// The letter that starts a line counts its bytes, from 1.
const LENGTHS: &[u8; 52] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// `None` is a file that does not exist.
pub fn write(out: &mut impl Write, [old, new]: [Option<&[u8]>; 2]) -> io::Result<()> {
    let content = new.unwrap_or_default();
    writeln!(out, "index {}..{}\nGIT binary patch\nliteral {}", blob_id(old), blob_id(new), content.len())?;
    let mut deflated = ZlibEncoder::new(Vec::new(), Compression::fast());
    deflated.write_all(content)?;
    for bytes in deflated.finish()?.chunks(LENGTHS.len()) {
        let mut line = vec![LENGTHS[bytes.len() - 1]];
        line.extend(bytes.chunks(4).flat_map(base85));
        line.push(b'\n');
        out.write_all(&line)?;
    }
    writeln!(out)
}

fn base85(bytes: &[u8]) -> [u8; 5] {
    let mut word = [0; 4];
    word[..bytes.len()].copy_from_slice(bytes);
    [4, 3, 2, 1, 0].map(|place| DIGITS[(u32::from_be_bytes(word) / 85u32.pow(place) % 85) as usize])
}

fn blob_id(content: Option<&[u8]>) -> String {
    let digest =
        |bytes: &[u8]| Sha1::new().chain_update(format!("blob {}\0", bytes.len())).chain_update(bytes).finalize();
    hex::encode(content.map(digest).unwrap_or_default())
}
