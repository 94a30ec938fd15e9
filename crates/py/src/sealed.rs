//! Sealed files.

use chisu_core::environment::Random;
use chisu_core::sealed::{Error, Header};
use chisu_toolbox::destination::Content;
use chisu_toolbox::{key_file, spool};
use pyo3::exceptions::PyUserWarning;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::batch::collect;
use crate::error::{Result, invalid};
use crate::long::abandonable;
use crate::sm2::{PrivateKey, PublicKey};
use crate::streams::Stream;

/// Encrypts `source` to `target`, each a path or a binary file, so that any change to it shows.
///
/// Each of `recipients` can open it, and so can `passphrase`. A path is written whole or not at all.
#[pyfunction]
#[pyo3(signature = (source, target, recipients = None, *, passphrase = None, signer = None))]
pub fn seal(
    source: &Bound<'_, PyAny>,
    target: &Bound<'_, PyAny>,
    recipients: Option<&Bound<'_, PyAny>>,
    passphrase: Option<PyBackedStr>,
    signer: Option<&PrivateKey>,
) -> Result<()> {
    let (py, random) = (source.py(), &mut Random::system());
    let recipients = recipients.map(collect::<Py<PublicKey>>).transpose()?.unwrap_or_default();
    let keys: Vec<_> = recipients.iter().map(|key| &*key.get().0).collect();
    if key_file::is_mixed(&keys) {
        let warning = c"not every recipient's key is hybrid, so the file is not quantum-resistant";
        PyErr::warn(py, &py.get_type::<PyUserWarning>(), warning, 1)?;
    }
    let (input, mut output) = (Stream::source(source)?, Stream::target(target, Content::Binary)?);
    py.detach(|| {
        let sealer = key_file::sealer(&keys, passphrase.as_deref(), random)?;
        let sealer = sealer.threads(input.threads(&output)?);
        match signer {
            Some(signer) => sealer.seal_signed(signer.secret()?, input, &mut output, random)?,
            None => sealer.seal(input, &mut output)?,
        }
        output.finish()
    })
}

/// Decrypts the sealed file `source` to `target`, with any of `keys` or with `passphrase`.
///
/// With `signer`, nothing is released unless that key signed it. A path is written whole or not at
/// all. Without `signer` a file object gets each chunk as it verifies: discard them after an error.
#[pyfunction]
#[pyo3(signature = (source, target, keys = None, *, passphrase = None, signer = None))]
pub fn unseal(
    source: &Bound<'_, PyAny>,
    target: &Bound<'_, PyAny>,
    keys: Option<&Bound<'_, PyAny>>,
    passphrase: Option<PyBackedStr>,
    signer: Option<&PublicKey>,
) -> Result<()> {
    let keys = keys.map(collect::<Py<PrivateKey>>).transpose()?.unwrap_or_default();
    if keys.is_empty() && passphrase.is_none() {
        return Err(invalid("give keys or a passphrase to open the file with").into());
    }
    let (py, mut input, is_costly) = (source.py(), Stream::source(source)?, passphrase.is_some());
    let header = py.detach(|| Header::read(&mut input))?;
    let unlock = move || {
        let keys: Vec<_> = keys.iter().map(|key| &*key.get().0).collect();
        Ok(key_file::unlock(&header, &keys, passphrase.as_deref())?)
    };
    // The file's maker chose the passphrase's cost, which may be many seconds.
    let opener = if is_costly { abandonable(py, unlock) } else { py.detach(unlock) }?;
    let mut output = Stream::target(target, Content::Plaintext)?;
    let opener = opener.threads(input.threads(&output)?);
    py.detach(|| {
        match signer.map(PublicKey::point) {
            None => opener.open(input, &mut output),
            Some(_) if !opener.is_signed() => Err(Error::NotSigned),
            Some(signer) if output.is_staged() => opener.open_signed(signer, input, &mut output),
            Some(signer) => spool::verify_first(input, &mut output, |input, output| {
                opener.open_signed(signer, input, output)
            }),
        }?;
        output.finish()
    })
}
