//! One encoding for everything signed, stored or sent: the presentation language of RFC 9420.

use mls_rs_codec::{Error, MlsDecode, MlsEncode, MlsSize};

/// A value with a byte encoding.
pub trait Wire: MlsEncode + MlsDecode {
    /// The value's bytes.
    fn to_wire(&self) -> Vec<u8> {
        encode(self)
    }

    /// Reads a value that fills `bytes` exactly.
    fn from_wire(mut bytes: &[u8]) -> Result<Self, Malformed> {
        let value = Self::mls_decode(&mut bytes)?;
        if bytes.is_empty() { Ok(value) } else { Err(Malformed::Encoding) }
    }
}

impl<T: MlsEncode + MlsDecode> Wire for T {}

/// The bytes of a value that is only ever written, such as a tuple of references.
#[expect(clippy::expect_used, reason = "only a vector of 1 GiB fails, far above every limit")]
pub fn encode(value: &impl MlsEncode) -> Vec<u8> {
    value.mls_encode_to_vec().expect("a value within the limits encodes")
}

/// Why bytes could not be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    /// The bytes are not an encoding of the expected value.
    #[error("it is not in Chisu's format")]
    Encoding,
    /// The bytes start with a version that this release does not know.
    #[error("it has format version {0}, which needs a newer Chisu")]
    Version(u8),
}

impl From<Error> for Malformed {
    fn from(error: Error) -> Self {
        match error {
            Error::Custom(version) => Self::Version(version),
            _ => Self::Encoding,
        }
    }
}

/// The first field of every format: the single byte 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct V1;

impl V1 {
    /// The byte itself.
    pub const BYTE: u8 = 1;
}

impl MlsSize for V1 {
    fn mls_encoded_len(&self) -> usize {
        1
    }
}

impl MlsEncode for V1 {
    fn mls_encode(&self, writer: &mut Vec<u8>) -> Result<(), Error> {
        Self::BYTE.mls_encode(writer)
    }
}

impl MlsDecode for V1 {
    fn mls_decode(reader: &mut &[u8]) -> Result<Self, Error> {
        match u8::mls_decode(reader)? {
            Self::BYTE => Ok(Self),
            other => Err(Error::Custom(other)),
        }
    }
}

/// Declares the functions that `#[mls_codec(with = "...")]` needs for a foreign type of fixed size.
macro_rules! fixed_size_codec {
    ($(#[$doc:meta])* $module:ident, $type:ident, $len:literal, $to_bytes:ident) => {
        $(#[$doc])*
        pub mod $module {
            use chisu_crypto::sm2::$type;
            use mls_rs_codec::{Error, MlsEncode};

            /// The encoded length.
            pub fn mls_encoded_len(_: &$type) -> usize {
                $len
            }

            /// Appends the value.
            pub fn mls_encode(value: &$type, writer: &mut Vec<u8>) -> Result<(), Error> {
                value.$to_bytes().mls_encode(writer)
            }

            /// Reads and validates the value.
            pub fn mls_decode(reader: &mut &[u8]) -> Result<$type, Error> {
                let bytes = reader.split_off(..$len).ok_or(Error::UnexpectedEOF)?;
                $type::from_bytes(bytes).map_err(|_| Error::InvalidContent)
            }
        }
    };
}

fixed_size_codec!(
    /// A curve point as `04 || x || y`.
    point, PublicKey, 65, to_bytes
);
fixed_size_codec!(
    /// A curve point as `02 || x` or `03 || x`, where people copy the bytes.
    compressed_point, PublicKey, 33, to_compressed
);
fixed_size_codec!(
    /// A signature as `r || s`.
    signature, Signature, 64, to_bytes
);
fixed_size_codec!(
    /// A private key as its big-endian scalar.
    secret_key, SecretKey, 32, to_bytes
);
