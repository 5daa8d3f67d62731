//! Text files as editors and shells really write them.

/// UTF-8, or UTF-16 with a byte-order mark. The mark is dropped, and what is invalid becomes U+FFFD.
pub fn decode(bytes: &[u8]) -> String {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest).into_owned(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn byte_order_marks_choose_the_encoding() {
        for bytes in [&b"k\xc3\x97"[..], b"\xef\xbb\xbfk\xc3\x97", b"\xff\xfek\0\xd7\0", b"\xfe\xff\0k\0\xd7"]
        {
            assert_eq!(super::decode(bytes), "k×");
        }
    }
}
