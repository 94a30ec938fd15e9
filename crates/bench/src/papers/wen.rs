//! Wen: four ciphers on large files through OpenSSL's command, and our SM4 beside them.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;
use std::process::Command;

use anyhow::Context;
use chisu_crypto::sm4::{Decryptor, Encryptor, Mode, Padding};
use openssl::hash::{Hasher, MessageDigest};

use super::report::{Section, Table};
use super::{Args, random_bytes};
use crate::clock::{command_seconds, mean, seconds};

#[derive(Clone, Copy)]
enum Cipher {
    /// Its name to `openssl enc`, and the lengths of its key and block.
    OpenSsl(&'static str, usize, usize),
    Ours(Mode),
}

pub fn run(args: &Args) -> anyhow::Result<Section> {
    let (megabytes, runs) = args.scale((&[100, 500, 1000][..], 10), (&[1, 2], 2));
    let version = Command::new(&args.openssl).arg("version").output();
    let version = version.context("cannot run OpenSSL; install it, or name it with --openssl")?;
    let mut section = Section::new(
        "Wen: DES, 3DES, AES and SM4 on large files",
        format!(
            "Random files in the temporary folder, as the mean of {runs} runs, in processor time with \
             reading and writing. The paper names no mode or AES key size, so we use CBC, \
             which is OpenSSL's default, and AES-256. {}.",
            String::from_utf8_lossy(&version.stdout).trim()
        ),
    );
    let columns = || megabytes.iter().map(|size| format!("{size} MB"));
    let mut tables = [("Encryption", "s"), ("Decryption", "s"), ("Growth when encrypted", "bytes")]
        .map(|(title, unit)| Table::new(title, unit, columns()));

    let folder = tempfile::tempdir()?;
    let [plain, sealed, back] = ["plain", "sealed", "back"].map(|name| folder.path().join(name));
    for &size in megabytes {
        let mut file = File::create(&plain)?;
        (0..size).try_for_each(|_| file.write_all(&random_bytes(1 << 20)))?;
        let (original, mut sm4_cbc) = (sha256(&plain)?, Vec::new());
        for (name, cipher) in CIPHERS {
            let (mut encrypting, mut decrypting) = (Vec::new(), Vec::new());
            for _ in 0..runs {
                encrypting.push(cipher.time(args, true, &plain, &sealed)?);
                decrypting.push(cipher.time(args, false, &sealed, &back)?);
                let claim = format!(
                    "{size} MB: every decrypted file has the original's size and SHA-256, {original}"
                );
                section.check(sha256(&back)? == original, claim)?;
                fs::remove_file(&back)?;
            }
            let growth = fs::metadata(&sealed)?.len() as f64 - f64::from(size << 20);
            for (table, value) in
                tables.iter_mut().zip([mean(&encrypting), mean(&decrypting), growth])
            {
                table.add(name, value);
            }
            if name.contains("SM4-CBC") {
                sm4_cbc.push(sha256(&sealed)?);
            }
        }
        let agree = matches!(&sm4_cbc[..], [theirs, ours] if theirs == ours && *ours != original);
        section.check(agree, "our SM4-CBC ciphertext is OpenSSL's")?;
    }
    section.tables = tables.into();
    Ok(section)
}

impl Cipher {
    fn time(self, args: &Args, encrypt: bool, from: &Path, to: &Path) -> anyhow::Result<f64> {
        match self {
            Self::OpenSsl(name, key, block) => {
                let mut command = Command::new(&args.openssl);
                command.args(["enc", name, if encrypt { "-e" } else { "-d" }]);
                command.args(["-provider", "legacy", "-provider", "default"]);
                command.args(["-K", &hex::encode(&KEY[..key]), "-iv", &hex::encode(&IV[..block])]);
                command_seconds(command.arg("-in").arg(from).arg("-out").arg(to))
            }
            Self::Ours(mode) => seconds(|| stream(mode, encrypt, from, to)),
        }
    }
}

fn stream(mode: Mode, encrypt: bool, from: &Path, to: &Path) -> anyhow::Result<()> {
    let key = KEY[..16].try_into()?;
    let (mut encryptor, mut decryptor) = (Encryptor::new(key, mode), Decryptor::new(key, mode));
    let (mut file, mut out) = (File::create(to)?, Vec::new());
    each_piece(from, |piece| {
        if encrypt {
            encryptor.update(piece, &mut out)
        } else {
            decryptor.update(piece, &mut out)
        }
        file.write_all(&out)?;
        out.clear();
        Ok(())
    })?;
    if encrypt { encryptor.finish(&mut out) } else { decryptor.finish(&mut out) }?;
    Ok(file.write_all(&out)?)
}

fn sha256(path: &Path) -> anyhow::Result<String> {
    let mut hash = Hasher::new(MessageDigest::sha256())?;
    each_piece(path, |piece| Ok(hash.update(piece)?))?;
    Ok(hex::encode(hash.finish()?))
}

fn each_piece(
    path: &Path,
    mut take: impl FnMut(&[u8]) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let (mut file, mut buffer) = (File::open(path)?, vec![0; 128 << 10]);
    while let read @ 1.. = file.read(&mut buffer)? {
        take(&buffer[..read])?;
    }
    Ok(())
}

const KEY: &[u8; 32] = b"Any key serves: nothing's hidden";
const IV: [u8; 16] = *b"and so's any IV.";

const CIPHERS: [(&str, Cipher); 6] = [
    ("OpenSSL DES-CBC", Cipher::OpenSsl("-des-cbc", 8, 8)),
    ("OpenSSL 3DES-CBC", Cipher::OpenSsl("-des-ede3-cbc", 24, 8)),
    ("OpenSSL AES-256-CBC", Cipher::OpenSsl("-aes-256-cbc", 32, 16)),
    ("OpenSSL SM4-CBC", Cipher::OpenSsl("-sm4-cbc", 16, 16)),
    ("Chisu SM4-CBC", Cipher::Ours(Mode::Cbc(IV, Padding::Pkcs7))),
    ("Chisu SM4-CTR", Cipher::Ours(Mode::Ctr(IV))),
];
