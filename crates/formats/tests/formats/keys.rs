use chisu_crypto::sm2::SecretKey;
use chisu_crypto::sm4::{self, Mode, Padding};
use chisu_formats::key::{self, Key};
use chisu_formats::{Error, pem};

use crate::*;

fn read(file: impl AsRef<[u8]>) -> Result<Key, Error> {
    Key::read(file.as_ref(), Some("passphrase"))
}

#[test]
fn a_point_is_found_however_its_coordinates_are_written() {
    let mut rng = rng();
    for round in 0..1500 {
        let key = *SecretKey::generate(&mut rng).public_key();
        let point = key.to_bytes();
        let (x, y) = point[1..].split_at(32);
        if !is_chosen(round, &point[1..]) {
            continue;
        }
        let binary = [
            point.to_vec(),
            point[1..].to_vec(),
            key.to_compressed().to_vec(),
            [&[6 | y[31] & 1], x, y].concat(),
            [signed(x), signed(y)].concat(),
            [vec![0, 1, 0, 0], wide(x), wide(y)].concat(),
            key::to_spki(&key).unwrap(),
        ];
        let short = short_hex(x) + &short_hex(y);
        let texts = binary.iter().flat_map(|bytes| [hex(bytes).to_uppercase(), base64(bytes)]);
        let texts = texts.chain([format!("04{short}"), format!("0x{short}\r\n")]);
        for file in texts.map(String::into_bytes).chain(binary.clone()) {
            assert!(matches!(read(&file), Ok(Key::Public(found)) if found == key), "{file:02x?}");
        }
    }
}

#[test]
fn a_private_key_is_found_with_zeros_lost_or_added() {
    for start in [[0, 0x91], [0x07, 0x11], [0x91, 0x11], [0x02, 0x11]] {
        let d = [&start[..], &[0xa7; 30]].concat();
        let key = SecretKey::from_bytes(&d).unwrap();
        let point = key.public_key().to_bytes();
        let files = [
            hex(&d).trim_start_matches('0').into(),
            hex(&signed(&d)).into(),
            base64(&wide(&d)).into(),
            [vec![0, 1, 0, 0], wide(&d)].concat(),
            [&point[1..], &d].concat(),
            tlv(0x30, &[&[2, 1, 1], &tlv(2, &[&signed(&d)])]),
            tlv(
                0x30,
                &[&[2, 1, 1], &tlv(4, &[&signed(&d)]), &tlv(0xa1, &[&tlv(3, &[&[0], &point])])],
            ),
            key::to_pkcs8(&key).unwrap().to_vec(),
            d,
        ];
        for file in files {
            assert_eq!(read(&file).unwrap().private().unwrap().to_bytes(), key.to_bytes());
        }
    }
}

#[test]
fn pem_survives_editors_and_configuration_files() {
    let key = SecretKey::generate(&mut rng());
    let clean = pem::encode("PRIVATE KEY", &key::to_pkcs8(&key).unwrap()).unwrap().to_string();
    let files = [
        clean.replace('\n', "\r\n\r\n").into_bytes(),
        clean.replace('\n', "").into(),
        clean.replace('\n', " ").into(),
        format!("{{\"key\": {clean:?}}}").into(),
        clean.replace('\n', "\u{a0}\n\t").into(),
        [b"\xc3\xdc\xd4\xbf:\n", clean.as_bytes()].concat(),
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for file in files {
        assert_eq!(read(file).unwrap().private().unwrap().to_bytes(), key.to_bytes());
    }
    assert!(matches!(read(&clean[..100]), Err(Error::Damaged(_))));
}

#[test]
fn what_is_not_one_key_is_refused_by_name() {
    let mut rng = rng();
    let [one, two] = [(); 2].map(|()| SecretKey::generate(&mut rng));
    for file in [
        "",
        "0123456789abcdeffedcba9876543210",
        "thirty-two bytes of plain words!",
        &"a1".repeat(22),
        &"0".repeat(64),
    ] {
        assert!(matches!(read(file), Err(Error::NotAKey)), "{file}");
    }
    let mut point = one.public_key().to_bytes();
    point[64] ^= 1;
    assert!(matches!(read(hex(&point)), Err(Error::NotOnCurve)));
    let mixed = [&one.public_key().to_bytes()[..], &*two.to_bytes()].concat();
    assert!(matches!(read(mixed), Err(Error::KeyMismatch)));
    let [one, two] = [one, two].map(|key| pem::encode("X", &key::to_pkcs8(&key).unwrap()).unwrap());
    assert!(matches!(read(format!("{}{}", *one, *two)), Err(Error::SeveralKeys)));
    assert!(matches!(read(one.repeat(65)), Err(Error::Limit(_))));
    assert!(matches!(read(vec![b' '; key::MAX_FILE_LEN + 1]), Err(Error::Limit(_))));
}

#[test]
fn a_ruinous_cost_is_refused_before_it_is_paid() {
    let (salt, huge) = (tlv(4, &[b"saltsalt"]), tlv(2, &[&[0x40, 0, 0, 0]]));
    let sequence = |parts: &[&[u8]]| tlv(0x30, parts);
    let cipher = sequence(&[&oid("1.2.156.10197.1.104.2"), &tlv(4, &[&[0; 16]])]);
    let pbes2 = |kdf: &str, parameters: &[&[u8]]| {
        let kdf = sequence(&[&oid(kdf), &sequence(parameters)]);
        sequence(&[&oid("1.2.840.113549.1.5.13"), &sequence(&[&kdf, &cipher])])
    };
    for scheme in [
        pbes2("1.2.840.113549.1.5.12", &[&salt, &huge]),
        pbes2("1.3.6.1.4.1.11591.4.11", &[&salt, &huge, &[2, 1, 8], &[2, 1, 1]]),
        pbes2("1.3.6.1.4.1.11591.4.11", &[&salt, &[2, 1, 2], &[2, 1, 1], &huge]),
        sequence(&[&oid("1.2.840.113549.1.5.3"), &sequence(&[&salt, &huge])]),
        sequence(&[&oid("1.2.840.113549.1.12.1.3"), &sequence(&[&salt, &huge])]),
    ] {
        assert!(matches!(read(sequence(&[&scheme, &tlv(4, &[&[0; 32]])])), Err(Error::Limit(_))));
    }
}

#[test]
fn an_enveloped_key_opens_in_each_form_and_only_for_its_owner() {
    let mut rng = rng();
    let (owner, sm4_key) = (SecretKey::generate(&mut rng), [7; 16]);
    let ecb = |plain: &[u8], padding| sm4::encrypt(&sm4_key, Mode::Ecb(padding), plain).unwrap();
    let inner = std::iter::repeat_with(|| SecretKey::generate(&mut rng))
        .find(|key| ecb(&*key.to_bytes(), Padding::None).ends_with(&[0]))
        .unwrap();
    let (d, point) = (inner.to_bytes(), inner.public_key().to_bytes());
    let raw = owner.public_key().encrypt(&sm4_key, &mut rng).unwrap();
    let (x, y, c3, c2) = (&raw[1..33], &raw[33..65], &raw[65..97], &raw[97..]);
    let standard = |encrypted: &[u8]| {
        let wrapped = tlv(
            0x30,
            &[&tlv(2, &[&signed(x)]), &tlv(2, &[&signed(y)]), &tlv(4, &[c3]), &tlv(4, &[c2])],
        );
        let algorithm = tlv(0x30, &[&oid("1.2.156.10197.1.104")]);
        tlv(0x30, &[&algorithm, &wrapped, &tlv(3, &[&[0], &point]), &tlv(3, &[&[0], encrypted])])
    };
    let blob = |encrypted: &[u8]| {
        let public = [vec![0, 1, 0, 0], wide(&point[1..33]), wide(&point[33..])].concat();
        let counts = [1, 0, 0, 0, 1, 4, 0, 0, 0, 1, 0, 0];
        [&counts, encrypted, &public, &wide(x), &wide(y), c3, &[16, 0, 0, 0], c2].concat()
    };
    let pair = owner.public_key().encrypt(&[&point[1..], &*d].concat(), &mut rng).unwrap();
    let cfca = base64(&tlv(0x30, &[&[2, 1, 1], &tlv(4, &[&pair[1..]])]));
    let bare = ecb(&*d, Padding::None);
    for file in [
        standard(&bare),
        standard(&bare[..31]),
        standard(&ecb(&*d, Padding::Pkcs7)),
        base64(&standard(&ecb(&wide(&*d), Padding::None))).into(),
        blob(&wide(&bare)),
        blob(&[bare.clone(), vec![0; 32]].concat()),
        format!("{0:016}{0:016}{1:048},{2},{3}", 1, cfca.len() + 2, &cfca[..64], &cfca[64..])
            .into(),
    ] {
        assert_eq!(key::unwrap_enveloped(&owner, &file).unwrap().to_bytes(), d);
        assert!(matches!(key::unwrap_enveloped(&inner, &file), Err(Error::WrongKey)));
    }
    assert!(matches!(key::unwrap_enveloped(&owner, &standard(&[1; 32])), Err(Error::KeyMismatch)));
    assert!(matches!(read(standard(&bare)), Err(Error::Enveloped)));
}
