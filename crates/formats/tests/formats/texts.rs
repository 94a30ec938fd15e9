use std::io::{Read, Write};

use chisu_formats::checksums::{self, Line};
use chisu_formats::text::{Decoder, Encoder, Encoding};
use rand::{Rng, RngExt};

use crate::{base64, hex, rng};

fn decode(file: &[u8], encoding: Encoding) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    Decoder::new(file, encoding).read_to_end(&mut bytes).ok().map(|_| bytes)
}

#[test]
fn a_stream_of_text_comes_back_however_it_was_saved() {
    let mut rng = rng();
    for len in [0, 1, 2, 47, 48, 49, 32_768, 49_151, 49_152, 100_000] {
        let mut bytes = vec![0; len];
        rng.fill_bytes(&mut bytes);
        for (encoding, line) in [(Encoding::Hex, hex(&bytes)), (Encoding::Base64, base64(&bytes))] {
            let [one_line, wrapped] = [false, true].map(|wraps| {
                let mut text = Vec::new();
                let mut encoder = Encoder::new(&mut text, encoding, wraps);
                bytes
                    .chunks(rng.random_range(1..5000))
                    .for_each(|piece| encoder.write_all(piece).unwrap());
                encoder.finish().unwrap();
                String::from_utf8(text).unwrap()
            });
            assert_eq!(one_line, format!("{line}\n"));
            let windows = format!("\u{feff}{}", wrapped.replace('\n', "\u{3000}\r\n"));
            let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let url_safe = line.replace('+', "-").replace('/', "_").replace('=', "");
            for file in [line.into(), url_safe.into(), windows.into(), utf16] {
                assert!(decode(&file, encoding).unwrap() == bytes, "{len}");
                assert!(len < 47 || Encoding::detect(&file) == Some(encoding));
            }
        }
        assert_eq!(Encoding::detect(&bytes), None);
    }
}

#[test]
fn damaged_text_is_an_error() {
    assert_eq!(decode(b"abc", Encoding::Hex), None);
    assert_eq!(decode(b"YWJj*", Encoding::Base64), None);
    for groups in 16_380..16_386 {
        let padded_inside = "AAAA".repeat(groups) + "AA==AAAAAAAA";
        assert_eq!(decode(padded_inside.as_bytes(), Encoding::Base64), None);
    }
}

#[test]
fn a_list_of_digests_is_read_in_each_style() {
    let (digest, digits) = ([0xab; 32], "ab".repeat(32));
    for name in ["a", " a (b) = c", "尺素\\\n\r.txt"] {
        let line =
            String::from_utf8(checksums::format(&format!("{digits}  "), name.as_bytes(), ""))
                .unwrap();
        assert_eq!(
            Line::parse(line.trim_end().as_bytes()),
            Some(Line { digest, name: name.into() })
        );
    }
    for line in ["# *a=b", "# a=b", "SM3 (a=b) = #", "SM3(a=b)= #"] {
        let line = line.replace('#', &digits.to_uppercase());
        assert_eq!(Line::parse(line.as_bytes()), Some(Line { digest, name: "a=b".into() }));
    }
    for line in ["abab  a", &digits, &format!("\\{digits}  a\\x")] {
        assert_eq!(Line::parse(line.as_bytes()), None);
    }
}
