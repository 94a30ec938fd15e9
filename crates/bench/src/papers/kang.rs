//! Kang: each of ParaSM2's techniques alone and together, its cost model, and its rivals.

use chisu_crypto::sm2::SecretKey;
use chisu_crypto::sm3;
use chisu_crypto::sm3::para::{self, Schedule, Techniques};
use chisu_crypto::sm4::{Cbc, Gcm};

use super::report::{Section, Table, size};
use super::{Args, random_bytes};
use crate::clock::{median, seconds, timed};

pub fn run(args: &Args) -> anyhow::Result<Section> {
    let (count, runs) = args.scale((6, 21), (2, 3));
    let sizes: Vec<usize> = (0..count).map(|step| 64 << 10 << (2 * step)).collect();
    let lanes = |lanes| Techniques { lanes, ..Techniques::NONE };
    let runs_here = |&width: &usize| {
        Schedule::Apart(lanes(width)).encrypt(&SHARED, &mut [0]) != Err(para::Error::Lanes(width))
    };
    let widths: Vec<usize> = [4, 8, 16].into_iter().filter(runs_here).collect();
    let mut section = Section::new(
        "Kang: ParaSM2",
        format!(
            "The median of {runs} runs, in memory and in processor time. The techniques are timed on C2 \
             and C3, without the two curve operations; the whole schemes include theirs. The vector \
             widths here, in lanes: {}. The envelope is an SM2-encrypted key and SM4-CBC.",
            widths.iter().map(usize::to_string).collect::<Vec<_>>().join(", ")
        ),
    );
    let mut tables = [
        "Techniques: encryption",
        "Techniques: decryption",
        "Schemes: encryption",
        "Schemes: decryption",
    ]
    .map(|title| Table::new(title, "ms", sizes.iter().map(|&bytes| size(bytes))));
    let [encrypting, decrypting, sealing, opening] = &mut tables;

    for &bytes in &sizes {
        let message = random_bytes(bytes);
        let standard = standard(&message);
        for (name, schedule) in schedules(&widths) {
            let mut c2 = message.clone();
            let c3 = schedule.encrypt(&SHARED, &mut c2)?;
            section.check((c2, c3) == standard, "every schedule gives the standard's C2 and C3")?;
            let times = time_both_ways(&mut section, runs, &message, |data| {
                round_trip(
                    data,
                    |data| Ok(schedule.encrypt(&SHARED, data)?),
                    |c3, data| {
                        anyhow::ensure!(
                            schedule.decrypt(&SHARED, data)? == c3,
                            "{name}: C3 differs"
                        );
                        Ok(())
                    },
                )
            })?;
            encrypting.add(&name, times[0]);
            decrypting.add(&name, times[1]);
        }
        let key = SecretKey::generate(&mut rand::rng());
        for (name, scheme) in SCHEMES {
            let times = time_both_ways(&mut section, runs, &message, |data| scheme(&key, data))?;
            sealing.add(name, times[0]);
            opening.add(name, times[1]);
        }
    }
    let model = cost_model(encrypting, &widths, sizes[count - 1], runs)?;
    section.tables = tables.into_iter().chain([model]).collect();
    Ok(section)
}

fn schedules(widths: &[usize]) -> Vec<(String, Schedule)> {
    let none = Techniques::NONE;
    let all = Techniques {
        reuse_prefix: true,
        sparse_expansion: true,
        three_word_expansion: true,
        ..none
    };
    let alone = [
        (PLAIN, none),
        (PREFIX, Techniques { reuse_prefix: true, ..none }),
        ("sparse expansion alone", Techniques { sparse_expansion: true, ..none }),
        (THREE_WORDS, Techniques { three_word_expansion: true, ..none }),
    ];
    let with = |name: fn(usize) -> String, base| {
        widths.iter().map(move |&lanes| (name(lanes), Techniques { lanes, ..base }))
    };
    let apart = alone.map(|(name, techniques)| (name.into(), techniques)).into_iter();
    let apart = apart.chain(with(lanes_alone, none)).chain(with(all_together, all));
    let apart = apart.map(|(name, techniques)| (name, Schedule::Apart(techniques)));
    let bundle = widths.contains(&4).then(|| (BUNDLE.into(), Schedule::Bundled));
    apart.chain(bundle).chain([("Chisu's schedule".into(), Schedule::Interleaved)]).collect()
}

/// C2 and C3 from nothing but whole digests.
fn standard(message: &[u8]) -> (Vec<u8>, [u8; 32]) {
    let mask = (1u32..)
        .flat_map(|counter| sm3::Sm3::new().chain(SHARED).chain(counter.to_be_bytes()).finalize());
    let c2 = message.iter().zip(mask).map(|(byte, mask)| byte ^ mask).collect();
    (c2, sm3::digest(&[&SHARED[..32], message, &SHARED[32..]].concat()))
}

/// The median milliseconds to encrypt and to decrypt. `round_trip` times one of each, in place.
fn time_both_ways(
    section: &mut Section,
    runs: usize,
    message: &[u8],
    round_trip: impl Fn(&mut [u8]) -> anyhow::Result<[f64; 2]>,
) -> anyhow::Result<[f64; 2]> {
    let (mut data, mut times) = (message.to_vec(), Vec::new());
    for _ in 0..runs {
        times.push(round_trip(&mut data)?);
        section.check(data == message, "every run decrypts to the message")?;
    }
    Ok([0, 1].map(|way| 1e3 * median(times.iter().map(|pair| pair[way]).collect())))
}

/// The paper counts compressions. Their costs come from other measurements than those predicted:
/// T1 from plain SM2, Tp from p lanes alone, and T3' from a plain digest.
fn cost_model(
    measured: &Table,
    widths: &[usize],
    bytes: usize,
    runs: usize,
) -> anyhow::Result<Table> {
    let time = |name: &str| {
        let row = measured.rows.iter().find(|row| row.name == name);
        row.and_then(|row| row.values.last().copied()).unwrap_or(f64::NAN)
    };
    let (kdf, hash) = (bytes.div_ceil(32) as f64, (1 + (8 * bytes + 65).div_ceil(512)) as f64);
    let message = random_bytes(bytes);
    let digests = (0..runs).map(|_| seconds(|| Ok(sm3::digest(&message))));
    let t3 = 1e3 * median(digests.collect::<Result<_, _>>()?) / hash;
    let t1 = time(PLAIN) / (hash + 2.0 * kdf);
    let tp = |lanes: usize| (time(&lanes_alone(lanes)) - hash * t1) / (2.0 * kdf / lanes as f64);

    let mut cases = vec![
        (PREFIX.to_owned(), "prefix".to_owned(), (1.0 + kdf + hash) * t1),
        (THREE_WORDS.into(), "three words".into(), 2.0 * kdf * t1 + hash * t3),
    ];
    for &lanes in widths {
        let predicted = t1 + kdf / lanes as f64 * tp(lanes) + hash * t3;
        cases.push((all_together(lanes), format!("all, {lanes} lanes"), predicted));
    }
    if widths.contains(&4) {
        cases.push((BUNDLE.into(), "bundle".into(), 3.0 * t1 + kdf / 2.0 * tp(4)));
    }
    let title = format!("The cost model, encrypting {}", size(bytes));
    let mut table = Table::new(&title, "ms", cases.iter().map(|(_, column, _)| column));
    for (name, _, predicted) in &cases {
        table.add("predicted", *predicted);
        table.add("measured", time(name));
    }
    Ok(table)
}

/// Encrypts and decrypts in place, and returns the seconds of each.
type Scheme = fn(&SecretKey, &mut [u8]) -> anyhow::Result<[f64; 2]>;

const SCHEMES: [(&str, Scheme); 4] = [
    ("SM2, as Chisu ships it", |key, data| {
        round_trip(
            data,
            |data| Ok(key.public_key().encrypt_in_place(data, &mut rand::rng())?),
            |header, data| Ok(key.decrypt_in_place(&header, data)?),
        )
    }),
    ("SM4-GCM", |_, data| {
        round_trip(
            data,
            |data| Ok(Gcm::new(&KEY).seal_in_place(&[0; 12], &[], data)?),
            |tag, data| Ok(Gcm::new(&KEY).open_in_place(&[0; 12], &[], data, &tag)?),
        )
    }),
    ("SM4-CBC and SM3", |_, data| {
        let encrypt = |data: &mut [u8]| {
            let digest = sm3::digest(data);
            Cbc::new(&KEY, &[0; 16]).encrypt_blocks(data.as_chunks_mut().0);
            Ok(digest)
        };
        round_trip(data, encrypt, |digest, data| {
            Cbc::new(&KEY, &[0; 16]).decrypt_blocks(data.as_chunks_mut().0);
            anyhow::ensure!(sm3::digest(data) == digest, "the digest differs");
            Ok(())
        })
    }),
    ("SM2 digital envelope", |key, data| {
        let encrypt = |data: &mut [u8]| {
            Cbc::new(&KEY, &[0; 16]).encrypt_blocks(data.as_chunks_mut().0);
            Ok(key.public_key().encrypt(&KEY, &mut rand::rng())?)
        };
        round_trip(data, encrypt, |wrapped, data| {
            Cbc::new(key.decrypt(&wrapped)?[..].try_into()?, &[0; 16])
                .decrypt_blocks(data.as_chunks_mut().0);
            Ok(())
        })
    }),
];

fn round_trip<T>(
    data: &mut [u8],
    encrypt: impl FnOnce(&mut [u8]) -> anyhow::Result<T>,
    decrypt: impl FnOnce(T, &mut [u8]) -> anyhow::Result<()>,
) -> anyhow::Result<[f64; 2]> {
    let (beside, encrypting) = timed(|| encrypt(data))?;
    Ok([encrypting.cpu, seconds(|| decrypt(beside, data))?])
}

fn lanes_alone(lanes: usize) -> String {
    format!("{lanes} lanes alone")
}

fn all_together(lanes: usize) -> String {
    format!("all together, {lanes} lanes")
}

const PLAIN: &str = "plain SM2";
const PREFIX: &str = "reused prefix alone";
const THREE_WORDS: &str = "three-word expansion alone";
const BUNDLE: &str = "KDF bundled with C3, 4 lanes";

const SHARED: [u8; 64] = *b"x2 and y2: no technique's time depends on the value of the point";
const KEY: [u8; 16] = *b"nor on SM4's key";
