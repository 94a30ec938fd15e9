//! Many SM2 operations in one call, which share the vector unit and the inversions.

use std::io::Cursor;

use chisu_core::environment::Random;
use chisu_crypto::sm2::{Header, Signature, batch};
use chisu_formats::ciphertext;
use pyo3::conversion::FromPyObjectOwned;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::buffer::Input;
use crate::error::{Result, invalid};
use crate::forms::{Encoded, ciphertext_layout, signature_readings, signature_writer, signer_id};
use crate::long::STRETCH_LEN;
use crate::sm2::{PrivateKey, PublicKey};

/// `count` new private keys.
#[pyfunction]
pub fn generate_many(py: Python<'_>, count: usize) -> Result<Vec<PrivateKey>> {
    let mut keys = Vec::new();
    while keys.len() < count {
        py.check_signals()?;
        let next = (count - keys.len()).min(GROUP_LEN);
        let made = py.detach(|| batch::generate(next, &mut Random::system()));
        keys.extend(made.into_iter().map(PrivateKey::from));
    }
    Ok(keys)
}

/// The signature for each (key, data).
#[pyfunction]
#[pyo3(signature = (jobs, *, id = None, layout = "der".into()), text_signature = "(jobs, *, id=None, layout='der')")]
pub fn sign_many(
    jobs: &Bound<'_, PyAny>,
    id: Option<Input>,
    layout: String,
) -> Result<Vec<Vec<u8>>> {
    let (id, write) = (signer_id(&id), signature_writer(&layout)?);
    in_groups(
        jobs,
        |(_, data): &(Py<PrivateKey>, Input)| data.len(),
        |group| {
            let jobs = group.iter().map(|(key, data)| Ok((key.get().secret()?, id, &data[..])));
            let signatures = batch::sign(&jobs.collect::<Result<Vec<_>>>()?, &mut Random::system());
            signatures.into_iter().map(|signature| Ok(write(&signature?))).collect()
        },
    )
}

/// Whether each (key, signature, data) is good.
#[pyfunction]
#[pyo3(signature = (jobs, *, id = None))]
pub fn verify_many(jobs: &Bound<'_, PyAny>, id: Option<Input>) -> Result<Vec<bool>> {
    let id = signer_id(&id);
    in_groups(
        jobs,
        |(.., data): &(Py<PublicKey>, Encoded, Input)| data.len(),
        |group| {
            let readings: Vec<(usize, Signature)> = (group.iter().enumerate())
                .flat_map(|(at, (_, signature, _))| {
                    signature_readings(&signature.0).into_iter().flatten().map(move |it| (at, it))
                })
                .collect();
            let jobs: Vec<_> = (readings.iter())
                .map(|(at, signature)| {
                    (group[*at].0.get().point(), id, &group[*at].2[..], signature)
                })
                .collect();
            let mut verdicts = vec![false; group.len()];
            for ((at, _), verdict) in readings.iter().zip(batch::verify(&jobs)) {
                verdicts[*at] |= verdict.is_ok();
            }
            Ok(verdicts)
        },
    )
}

/// The ciphertext for each (key, data). `layout` is "der", "c1c3c2" or "c1c2c3".
#[pyfunction]
#[pyo3(signature = (jobs, *, layout = "der".into(), prefix = true), text_signature = "(jobs, *, layout='der', prefix=True)")]
pub fn encrypt_many(jobs: &Bound<'_, PyAny>, layout: String, prefix: bool) -> Result<Vec<Vec<u8>>> {
    let layout = ciphertext_layout(&layout, prefix)?;
    let layout = layout.ok_or_else(|| invalid("a batch cannot make envelopes; use encrypt"))?;
    in_groups(
        jobs,
        |(_, data): &(Py<PublicKey>, Input)| data.len(),
        |group| {
            let jobs: Vec<_> =
                group.iter().map(|(key, data)| (key.get().point(), &data[..])).collect();
            let lay_out = |raw: &[u8]| -> Result<_> {
                let (header, c2) = Header::split(raw)?;
                let (start, end) = layout.frame(&header, c2.len() as u64)?;
                Ok([&start, c2, &end].concat())
            };
            batch::encrypt(&jobs, &mut Random::system())
                .into_iter()
                .map(|raw| lay_out(&raw?))
                .collect()
        },
    )
}

/// The plaintext of each (key, ciphertext), or `None` for one that does not decrypt.
#[pyfunction]
pub fn decrypt_many<'py>(jobs: &Bound<'py, PyAny>) -> Result<Vec<Option<Bound<'py, PyBytes>>>> {
    let plaintexts = in_groups(
        jobs,
        |(_, file): &(Py<PrivateKey>, Encoded)| file.0.len(),
        |group| {
            let likeliest: Vec<_> =
                group.iter().map(|(_, file)| likeliest_reading(&file.0)).collect();
            let jobs = group
                .iter()
                .zip(&likeliest)
                .map(|((key, _), raw)| Ok((key.get().secret()?, &raw[..])));
            let jobs = jobs.collect::<Result<Vec<_>>>()?;
            let outcomes = batch::decrypt(&jobs).into_iter().zip(&jobs).zip(group);
            Ok(outcomes
                .map(|((outcome, (key, _)), (_, file))| {
                    outcome.or_else(|_| ciphertext::decrypt_any(key, &file.0)).ok()
                })
                .collect())
        },
    )?;
    Ok(plaintexts.iter().map(|text| Some(PyBytes::new(jobs.py(), text.as_ref()?))).collect())
}

/// As C1C3C2, or else empty.
fn likeliest_reading(file: &[u8]) -> Vec<u8> {
    let readings = ciphertext::readings(&mut Cursor::new(file)).unwrap_or_default();
    readings.first().map_or_else(Vec::new, |ciphertext::Reading { header, c2 }| {
        [&header.to_bytes(), &file[c2.start as usize..c2.end as usize]].concat()
    })
}

/// Runs `work` without the GIL, on groups of jobs that are brief enough for Ctrl-C to wait for.
fn in_groups<'py, J: FromPyObjectOwned<'py> + Sync, T: Send>(
    jobs: &Bound<'py, PyAny>,
    size: impl Fn(&J) -> usize,
    work: impl Fn(&[J]) -> Result<Vec<T>> + Sync,
) -> Result<Vec<T>> {
    let (py, jobs) = (jobs.py(), collect::<J>(jobs)?);
    let largest = jobs.iter().map(size).max().unwrap_or_default();
    let mut results = Vec::with_capacity(jobs.len());
    for group in jobs.chunks((STRETCH_LEN / (largest + 1)).clamp(1, GROUP_LEN)) {
        py.check_signals()?;
        results.extend(py.detach(|| work(group))?);
    }
    Ok(results)
}

/// Every item of any iterable.
pub fn collect<'py, T: FromPyObjectOwned<'py>>(items: &Bound<'py, PyAny>) -> PyResult<Vec<T>> {
    items.try_iter()?.map(|item| item?.extract().map_err(Into::into)).collect()
}

/// About 20 ms of work.
const GROUP_LEN: usize = 256;
