//! Many independent operations at once, with one result for each job, in order.
//!
//! A batch shares its inversions, and runs four jobs at a time with AVX2, or eight with AVX-512 IFMA.
//! A job that fails does not disturb the others.

use super::curve::{self, Jacobian, Scalar};
use super::encrypt::{open_copy, seal, with_header};
use super::nonce::{Nonces, Purpose, random_seed};
use super::scrub::scrubbed_batch;
use super::sign::Claim;
use super::{CompactKey, Error, Header, PublicKey, SecretKey, Signature};
use rand_core::CryptoRng;
use zeroize::Zeroizing;

/// As [`SecretKey::generate`].
pub fn generate(count: usize, rng: &mut (impl CryptoRng + ?Sized)) -> Vec<SecretKey> {
    scrubbed_batch(|| {
        let scalars: Vec<_> = (0..count).map(|_| SecretKey::random_scalar(rng)).collect();
        let points = Jacobian::to_affine_each(&curve::mul_base_each(&Vec::from_iter(&scalars)));
        scalars
            .iter()
            .zip(points.iter())
            .map(|(d, point)| SecretKey::from_parts(d, *point))
            .collect()
    })
}

/// As [`SecretKey::sign`]. A job is a key, an id and a message.
pub fn sign(
    jobs: &[(&SecretKey, &[u8], &[u8])],
    rng: &mut (impl CryptoRng + ?Sized),
) -> Vec<Result<Signature, Error>> {
    scrubbed_batch(|| {
        let seed = random_seed(rng);
        let started = Vec::from_iter(jobs.iter().map(|&(key, id, message)| {
            let digest = key.public_key().digest(id, message)?;
            Ok((key, digest, Nonces::new(Purpose::Signature, key, &digest, &seed).next()))
        }));
        let nonces: Vec<_> = started.iter().flatten().map(|(_, _, k)| k).collect();
        let points = Jacobian::to_affine_each(&curve::mul_base_each(&nonces));
        finish(&started, |i, (key, digest, k)| {
            Ok(key
                .finish_signature(digest, k, &points[i])
                .unwrap_or_else(|| key.sign_seeded(digest, &seed)))
        })
    })
}

/// A key, an id, a message and its signature.
pub type Signed<'a> = (&'a PublicKey, &'a [u8], &'a [u8], &'a Signature);

/// As [`PublicKey::verify`].
pub fn verify(jobs: &[Signed]) -> Vec<Result<(), Error>> {
    let started = Vec::from_iter(jobs.iter().map(|&(key, id, message, signature)| {
        Ok((key, Claim::new(&key.digest(id, message)?, signature)?))
    }));
    let (s, t): (Vec<_>, Vec<_>) =
        started.iter().flatten().map(|(key, claim)| (&claim.s, (key.point(), &claim.t))).unzip();
    let (s_g, t_p) = (curve::mul_base_each_vartime(&s), curve::mul_each_vartime(&t));
    finish(&started, |i, (_, claim)| claim.check(&s_g[i], &t_p[i]))
}

/// As [`SecretKey::diffie_hellman`].
pub fn diffie_hellman(jobs: &[(&SecretKey, &PublicKey)]) -> Vec<Zeroizing<[u8; 32]>> {
    scrubbed_batch(|| {
        let products: Vec<_> =
            jobs.iter().map(|(key, peer)| (peer.point(), key.scalar())).collect();
        let shared = Jacobian::to_affine_each(&curve::mul_each(&products));
        shared.iter().map(|point| Zeroizing::new(point.x.to_bytes())).collect()
    })
}

/// As [`PublicKey::encrypt`], with a fresh k for each job.
pub fn encrypt(
    jobs: &[(&PublicKey, &[u8])],
    rng: &mut (impl CryptoRng + ?Sized),
) -> Vec<Result<Vec<u8>, Error>> {
    encrypt_by(jobs, rng, |nonces| {
        curve::mul_each(&Vec::from_iter(jobs.iter().zip(nonces).map(|(job, k)| (job.0.point(), k))))
    })
}

/// As [`encrypt`], by each key's table.
pub fn encrypt_compact(
    jobs: &[(&CompactKey, &[u8])],
    rng: &mut (impl CryptoRng + ?Sized),
) -> Vec<Result<Vec<u8>, Error>> {
    let plain: Vec<_> =
        jobs.iter().map(|&(key, plaintext)| (key.public_key(), plaintext)).collect();
    encrypt_by(&plain, rng, |nonces| {
        let keys = jobs.iter().map(|job| job.0).zip(nonces);
        curve::mul_teeth_each(&Vec::from_iter(
            keys.map(|(key, k)| (key.public_key().point(), &key.table, k)),
        ))
    })
}

/// `mul_keys` multiplies each job's key by its k.
fn encrypt_by(
    jobs: &[(&PublicKey, &[u8])],
    rng: &mut (impl CryptoRng + ?Sized),
    mul_keys: impl FnOnce(&[Scalar]) -> Zeroizing<Vec<Jacobian>>,
) -> Vec<Result<Vec<u8>, Error>> {
    if jobs.is_empty() {
        return Vec::new();
    }
    scrubbed_batch(|| {
        let nonces: Vec<_> = jobs.iter().map(|_| Scalar::random(rng)).collect();
        let (c1, shared) = (curve::mul_base_each(&Vec::from_iter(&nonces)), mul_keys(&nonces));
        let points = Jacobian::to_affine_each(&Zeroizing::new([c1.as_slice(), &shared].concat()));
        let (c1, shared) = points.split_at(jobs.len());
        Vec::from_iter(jobs.iter().enumerate().map(|(i, (key, plaintext))| {
            with_header(plaintext, |data| match seal(&c1[i], &shared[i], data)? {
                Some(header) => Ok(header),
                None => key.encrypt_in_place(data, rng),
            })
        }))
    })
}

/// As [`SecretKey::decrypt`].
pub fn decrypt(jobs: &[(&SecretKey, &[u8])]) -> Vec<Result<Zeroizing<Vec<u8>>, Error>> {
    scrubbed_batch(|| {
        let started: Vec<_> =
            jobs.iter().map(|&(key, ciphertext)| Ok((key, Header::split(ciphertext)?))).collect();
        let products: Vec<_> = started
            .iter()
            .flatten()
            .map(|(key, (header, _))| (header.c1.point(), key.scalar()))
            .collect();
        let shared = Jacobian::to_affine_each(&curve::mul_each(&products));
        finish(&started, |i, (_, (header, c2))| open_copy(&shared[i], header, c2))
    })
}

/// Completes the jobs that started well, numbering only those, and keeps the others' errors in place.
fn finish<T, U>(
    started: &[Result<T, Error>],
    complete: impl Fn(usize, &T) -> Result<U, Error>,
) -> Vec<Result<U, Error>> {
    let mut count = 0;
    Vec::from_iter(started.iter().map(|job| {
        let job = job.as_ref().map_err(|error| *error)?;
        count += 1;
        complete(count - 1, job)
    }))
}
