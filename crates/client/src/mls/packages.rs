//! Key packages: what lets others start a conversation with a device that is offline.

use std::time::Duration;

use chisu_core::environment::Timestamp;
use mls_rs::ExtensionList;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};
use mls_rs_core::key_package::KeyPackageData;

use super::{Staging, client, mls_time};
use crate::Error;
use crate::device::Device;
use crate::vault::record;

/// A key package's private half.
#[derive(MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct KeyPackage {
    pub id: Vec<u8>,
    /// Kept after a use. The others are deleted by their first.
    pub last_resort: bool,
    /// When the relay stopped handing it out.
    pub retired_at: Option<Timestamp>,
    pub(super) secrets: KeyPackageData,
}

record!(KeyPackage, KeyPackage, Vec<u8>);

impl KeyPackage {
    /// A new package's private half, and the MLS message to publish.
    pub fn generate(device: &Device, last_resort: bool) -> Result<(Self, Vec<u8>), Error> {
        let staging = Staging::default();
        let message = client(device, &staging).generate_key_package_message(
            ExtensionList::new(),
            ExtensionList::new(),
            Some(valid_from(device.now())),
        )?;
        let made = staging.lock().packages.pop_first();
        let (id, secrets) =
            made.ok_or_else(|| Error::Internal("MLS stored no key package".into()))?;
        Ok((Self { id, last_resort, retired_at: None, secrets }, message.to_bytes()?))
    }
}

pub(super) fn valid_from(now: Timestamp) -> mls_rs::time::MlsTime {
    mls_time(Timestamp::EPOCH + (now - (Timestamp::EPOCH + BACKDATING)))
}

/// Lets a device whose clock is behind ours use the package.
pub(super) const BACKDATING: Duration = Duration::from_hours(30 * 24);

/// A device that is away for longer cannot be written to until it is back.
pub(super) const LIFETIME: Duration = Duration::from_hours(400 * 24);
