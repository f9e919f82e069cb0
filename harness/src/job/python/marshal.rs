//! Writes Python's `marshal` format, which the student side reads without importing anything.

/// The values that the host's own requests are made of.
pub enum Value<'a> {
    None,
    Bool(bool),
    Int(u64),
    Text(&'a str),
    Bytes(&'a [u8]),
    List(Vec<Value<'a>>),
    Dict(Vec<(&'a str, Value<'a>)>),
}

/// An integer of any size is written in digits of this many bits.
const DIGIT_BITS: u32 = 15;

impl<'a> Value<'a> {
    pub fn texts<T: AsRef<str> + ?Sized + 'a>(texts: impl IntoIterator<Item = &'a T>) -> Self {
        Self::List(texts.into_iter().map(|text| Self::Text(text.as_ref())).collect())
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut output = Vec::new();
        self.write(&mut output);
        output
    }

    fn write(&self, output: &mut Vec<u8>) {
        match self {
            Self::None => output.push(b'N'),
            Self::Bool(true) => output.push(b'T'),
            Self::Bool(false) => output.push(b'F'),
            Self::Int(number) => write_int(output, *number),
            Self::Text(text) => {
                write_header(output, b'u', text.len());
                output.extend_from_slice(text.as_bytes());
            }
            Self::Bytes(bytes) => {
                write_header(output, b's', bytes.len());
                output.extend_from_slice(bytes);
            }
            Self::List(items) => {
                write_header(output, b'[', items.len());
                for item in items {
                    item.write(output);
                }
            }
            Self::Dict(entries) => {
                output.push(b'{');
                for (key, value) in entries {
                    Self::Text(key).write(output);
                    value.write(output);
                }
                output.push(b'0');
            }
        }
    }
}

/// The limits on a submission and on a plan's line keep every length far below 2 GiB.
fn write_header(output: &mut Vec<u8>, tag: u8, length: usize) {
    output.push(tag);
    output.extend_from_slice(&(length as u32).to_le_bytes());
}

fn write_int(output: &mut Vec<u8>, number: u64) {
    let digit_count = (u64::BITS - number.leading_zeros()).div_ceil(DIGIT_BITS);
    write_header(output, b'l', digit_count as usize);
    for position in 0..digit_count {
        let digit = (number >> (position * DIGIT_BITS)) & ((1 << DIGIT_BITS) - 1);
        output.extend_from_slice(&(digit as u16).to_le_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_written_as_python_writes_them() {
        // From `marshal.dumps({"é": [None, True, b"x", 2**40]}, 2)`.
        let expected = b"{u\x02\0\0\0\xc3\xa9[\x04\0\0\0NTs\x01\0\0\0xl\x03\0\0\0\0\0\0\0\0\x040";
        let items = vec![Value::None, Value::Bool(true), Value::Bytes(b"x"), Value::Int(1 << 40)];
        assert_eq!(Value::Dict(vec![("é", Value::List(items))]).to_bytes(), expected);
    }
}
