//! What users would run: our engine for the SM algorithms, and OpenSSL's library for their rivals.

use std::cell::RefCell;
use std::hint::black_box;

use anyhow::{Result, ensure};
use chisu_crypto::sm4::{Mode, Padding};
use chisu_crypto::{sm2, sm3, sm4};
use openssl::cipher::Cipher;
use openssl::cipher_ctx::CipherCtx;
use openssl::pkey::Private;
use openssl::rsa::{self, Rsa};

use super::{Job, Platform, digest_of_abc};
use crate::clock::seconds;
use crate::papers::random_bytes;

pub struct Native {
    sm2: sm2::SecretKey,
    rsa: Rsa<Private>,
    /// Kept between calls, as looking a cipher up costs OpenSSL 3 more than a short message does.
    aes: RefCell<CipherCtx>,
}

impl Native {
    pub fn new() -> Result<Self> {
        let mut aes = CipherCtx::new()?;
        aes.encrypt_init(Some(Cipher::aes_256_cbc()), None, None)?;
        let sm2 = sm2::SecretKey::generate(&mut rand::rng());
        Ok(Self { sm2, rsa: Rsa::generate(3072)?, aes: aes.into() })
    }

    fn call(&self, algorithm: &str, action: &str, input: &[u8]) -> Result<Vec<u8>> {
        let (key, iv, cbc) = (&[7; 32], &[9; 16], Mode::Cbc([9; 16], Padding::Pkcs7));
        Ok(match (algorithm, action) {
            ("SM2", "generate") => {
                sm2::SecretKey::generate(&mut rand::rng()).public_key().to_bytes().into()
            }
            ("SM2", "encrypt") => self.sm2.public_key().encrypt(input, &mut rand::rng())?,
            ("SM2", _) => self.sm2.decrypt(input)?.to_vec(),
            ("RSA-3072", "generate") => Rsa::generate(3072)?.n().to_vec(),
            ("RSA-3072", _) => {
                let mut out = vec![0; 384];
                let length = match action {
                    "encrypt" => self.rsa.public_encrypt(input, &mut out, rsa::Padding::PKCS1),
                    _ => self.rsa.private_decrypt(input, &mut out, rsa::Padding::PKCS1),
                };
                out.truncate(length?);
                out
            }
            ("SM3", _) => sm3::digest(input).into(),
            ("SHA-256", _) => {
                let mut hash = openssl::sha::Sha256::new();
                hash.update(input);
                hash.finish().into()
            }
            ("SM4", "encrypt") => sm4::encrypt(&[7; 16], cbc, input)?,
            ("SM4", _) => sm4::decrypt(&[7; 16], cbc, input)?,
            _ => {
                let (mut aes, mut out) =
                    (self.aes.borrow_mut(), Vec::with_capacity(input.len() + 32));
                match action {
                    "encrypt" => aes.encrypt_init(None, Some(key), Some(iv)),
                    _ => aes.decrypt_init(None, Some(key), Some(iv)),
                }?;
                aes.cipher_update_vec(input, &mut out)?;
                aes.cipher_final_vec(&mut out)?;
                out
            }
        })
    }
}

impl Platform for Native {
    fn describe(&self) -> (&'static str, String) {
        let about =
            format!("Chisu's engine, and {} with the hardware on.", openssl::version::version());
        ("Lu: as users would run it", about)
    }

    fn samples(&mut self, job: Job) -> Result<Vec<f64>> {
        let Job { algorithm, action, iterations, .. } = job;
        let mut input = random_bytes(job.bytes);
        match action {
            "hash" => {
                let digest = hex::encode(self.call(algorithm, action, b"abc")?);
                ensure!(digest.starts_with(digest_of_abc(algorithm)), "{algorithm} is wrong");
            }
            "encrypt" | "decrypt" => {
                let sealed = self.call(algorithm, "encrypt", &input)?;
                ensure!(self.call(algorithm, "decrypt", &sealed)? == input, "{algorithm} is wrong");
                if action == "decrypt" {
                    input = sealed;
                }
            }
            _ => {}
        }
        let once = |_| black_box(self.call(algorithm, action, black_box(&input))).map(drop);
        let round =
            |_| Ok(1e9 * seconds(|| (0..iterations).try_for_each(once))? / iterations as f64);
        (0..job.rounds).map(round).collect()
    }
}
