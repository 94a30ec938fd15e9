use std::io::{self, Read, Seek, SeekFrom};

use chisu_crypto::sm2::{DEFAULT_ID, Header, SecretKey};
use chisu_formats::ciphertext::{self, Layout};
use chisu_formats::{Error, envelope, signature, text};

use crate::*;

#[test]
fn every_layout_decrypts_and_a_changed_byte_does_not() {
    let mut rng = rng();
    let key = SecretKey::generate(&mut rng);
    let decrypt = |file: &[u8]| {
        text::readings(file).iter().find_map(|bytes| ciphertext::decrypt(&key, bytes).ok())
    };
    for round in 0..1000 {
        let message = vec![round as u8; [1, 32, 200][round % 3]];
        let raw = key.public_key().encrypt(&message, &mut rng).unwrap();
        if !is_chosen(round, &raw[1..]) {
            continue;
        }
        let (x, y, c3, c2) = (&raw[1..33], &raw[33..65], &raw[65..97], &raw[97..]);
        let der = |x: &[u8], y: &[u8], third: &[u8], fourth: &[u8]| {
            tlv(0x30, &[&tlv(2, &[x]), &tlv(2, &[y]), &tlv(4, &[third]), &tlv(4, &[fourth])])
        };
        let (header, count) = (Header::split(&raw).unwrap().0, c2.len() as u32);
        let standard = der(&signed(x), &signed(y), c3, c2);
        assert_eq!([&Layout::Der.frame(&header, count.into()).unwrap().0, c2].concat(), standard);
        let mut files = vec![
            [&standard[..], &[0xcc; 3]].concat(),
            der(x, y, c2, c3),
            [&wide(x), &wide(y), c3, &count.to_le_bytes(), c2, &[0; 9]].concat(),
            [&wide(x), &wide(y), c3, &count.to_be_bytes(), c2].concat(),
            [&wide(x), &wide(y), c3, &u64::from(count).to_le_bytes(), c2].concat(),
            format!("04{}{}{}", short_hex(x), short_hex(y), hex(&raw[65..])).into(),
            base64(&standard).into(),
        ];
        let compressed = header.c1.to_compressed();
        for c1 in [&raw[..65], &raw[1..65], &compressed, &[signed(x), signed(y)].concat()] {
            for end in [&b""[..], b"\n", b"\r\n"] {
                files.extend([[c1, c3, c2, end].concat(), [c1, c2, c3, end].concat()]);
            }
        }
        for file in files {
            assert_eq!(decrypt(&file).as_deref(), Some(&message), "{file:02x?}");
        }
        for mut changed in [raw.clone(), standard] {
            changed[round % raw.len()] ^= 1;
            assert_eq!(decrypt(&changed), None);
        }
    }
}

#[test]
fn a_signature_is_found_however_its_integers_are_written() {
    let mut rng = rng();
    let key = SecretKey::generate(&mut rng);
    for round in 0..1500 {
        let made = key.sign(DEFAULT_ID, b"silk", &mut rng).unwrap();
        let raw = made.to_bytes();
        let (r, s) = raw.split_at(32);
        if !is_chosen(round, &raw) {
            continue;
        }
        for file in [
            raw.to_vec(),
            [&raw[..], b"\n"].concat(),
            [&made.to_der()[..], b"\r\n"].concat(),
            [made.to_der(), vec![0; 72 - made.to_der().len()]].concat(),
            tlv(0x30, &[&tlv(2, &[r]), &tlv(2, &[&[0], s])]),
            [signed(r), signed(s)].concat(),
            base64(&[wide(r), wide(s)].concat()).into(),
            (short_hex(r) + &short_hex(s)).into(),
        ] {
            assert!(signature::readings(&file).unwrap().contains(&made), "{file:02x?}");
        }
    }
    assert!(matches!(signature::readings(b"3006"), Err(Error::NotASignature)));
}

#[test]
fn der_goes_beyond_four_gibibytes() {
    /// A start, and then a length with nothing behind it.
    struct Hollow(io::Cursor<Vec<u8>>, u64);
    impl Read for Hollow {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            buffer.fill(0);
            self.0.read(buffer).map(|_| buffer.len())
        }
    }
    impl Seek for Hollow {
        fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
            self.0.seek(if to == SeekFrom::End(0) { SeekFrom::Start(self.1) } else { to })
        }
    }
    let header = Header { c1: *SecretKey::generate(&mut rng()).public_key(), c3: [3; 32] };
    let start = Layout::Der.frame(&header, 10 << 30).unwrap().0;
    assert!(start.ends_with(&[4, 0x85, 2, 0x80, 0, 0, 0]));
    let c2 = start.len() as u64..start.len() as u64 + (10 << 30);
    let readings = ciphertext::readings(&mut Hollow(io::Cursor::new(start), c2.end)).unwrap();
    assert_eq!(readings[0], ciphertext::Reading { header, c2 });
}

#[test]
fn an_envelope_is_read_in_ber_and_within_its_limits() {
    let mut rng = rng();
    let [key, other] = [(); 2].map(|()| SecretKey::generate(&mut rng));
    let [mine, theirs] = [&key, &other].map(|key| {
        let wrapped = key.public_key().encrypt(&[7; 16], &mut rng).unwrap();
        let algorithm = tlv(0x30, &[&oid("1.2.156.10197.1.301.2")]);
        tlv(0x30, &[&[2, 1, 2], &tlv(0x80, &[b"id"]), &algorithm, &tlv(4, &[&wrapped])])
    });
    let open = |recipients: &[&[u8]], content: &[u8]| {
        let file = [
            &[0x30, 0x80][..],
            &oid("1.2.156.10197.6.1.4.2.3"),
            &[0xa0, 0x80, 0x30, 0x80, 2, 1, 1],
            &tlv(0x31, recipients),
            &[0x30, 0x80],
            &oid("1.2.156.10197.6.1.4.2.1"),
            &tlv(0x30, &[&oid("1.2.156.10197.1.104.1")]),
            content,
        ]
        .concat();
        let envelope::Opened { cipher, mut content, .. } =
            envelope::open(&key, &file[..])?.unwrap();
        assert_eq!(*cipher.key, [7; 16]);
        let mut bytes = Vec::new();
        content.read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    let pieces = [tlv(4, &[b"si"]), tlv(4, &[]), tlv(0x24, &[&tlv(4, &[b"lk"])])].concat();
    for content in [
        tlv(0x80, &[b"silk"]),
        tlv(0xa0, &[&pieces]),
        [&[0xa0, 0x80], &pieces[..], &[0, 0]].concat(),
    ] {
        assert_eq!(open(&[&theirs, &mine], &content).unwrap(), b"silk");
        assert!(matches!(open(&[&mine], &content[..content.len() - 1]), Err(Error::Damaged(_))));
        assert!(matches!(open(&[&theirs], &content), Err(Error::WrongKey)));
    }
    let deep = [vec![0xa0, 0x80], [0x24, 0x80].repeat(8)].concat();
    assert!(matches!(open(&[&mine], &deep), Err(Error::Limit(_))));
    assert!(matches!(open(&[&[0x30, 0][..]; 1025], &[]), Err(Error::Limit(_))));
}
