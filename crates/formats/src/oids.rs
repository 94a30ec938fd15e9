//! The object identifiers of GB/T 33560 and GB/T 35275, and those used beside them.

use der::asn1::ObjectIdentifier as Oid;
use der::oid::db::DB;

pub const SM2: Oid = Oid::new_unwrap("1.2.156.10197.1.301");
pub const SM2_ENCRYPTION: Oid = Oid::new_unwrap("1.2.156.10197.1.301.3");
pub const SM3: Oid = Oid::new_unwrap("1.2.156.10197.1.401");
pub const SM4: Oid = Oid::new_unwrap("1.2.156.10197.1.104");
pub const SM4_ECB: Oid = Oid::new_unwrap("1.2.156.10197.1.104.1");
pub const SM4_CBC: Oid = Oid::new_unwrap("1.2.156.10197.1.104.2");
pub const SM4_GCM: Oid = Oid::new_unwrap("1.2.156.10197.1.104.8");
pub const SM_DATA: Oid = Oid::new_unwrap("1.2.156.10197.6.1.4.2.1");
pub const SM_ENVELOPED_DATA: Oid = Oid::new_unwrap("1.2.156.10197.6.1.4.2.3");
pub const SM_SIGNED_AND_ENVELOPED_DATA: Oid = Oid::new_unwrap("1.2.156.10197.6.1.4.2.4");
pub const SM_PBKDF: Oid = Oid::new_unwrap("1.2.156.10197.6.4.1.5.1");
pub const SM_PBES: Oid = Oid::new_unwrap("1.2.156.10197.6.4.1.5.2");

pub const EC_PUBLIC_KEY: Oid = Oid::new_unwrap("1.2.840.10045.2.1");
pub const ENVELOPED_DATA: Oid = Oid::new_unwrap("1.2.840.113549.1.7.3");
pub const SIGNED_AND_ENVELOPED_DATA: Oid = Oid::new_unwrap("1.2.840.113549.1.7.4");
pub const PBE_MD5_DES: Oid = Oid::new_unwrap("1.2.840.113549.1.5.3");
pub const PBE_MD5_RC2: Oid = Oid::new_unwrap("1.2.840.113549.1.5.6");
pub const PBE_SHA1_DES: Oid = Oid::new_unwrap("1.2.840.113549.1.5.10");
pub const PBE_SHA1_RC2: Oid = Oid::new_unwrap("1.2.840.113549.1.5.11");
pub const PBKDF2: Oid = Oid::new_unwrap("1.2.840.113549.1.5.12");
pub const PBES2: Oid = Oid::new_unwrap("1.2.840.113549.1.5.13");
pub const SCRYPT: Oid = Oid::new_unwrap("1.3.6.1.4.1.11591.4.11");
pub const HMAC_MD5: Oid = Oid::new_unwrap("1.2.840.113549.2.6");
pub const HMAC_SHA1: Oid = Oid::new_unwrap("1.2.840.113549.2.7");
pub const HMAC_SHA224: Oid = Oid::new_unwrap("1.2.840.113549.2.8");
pub const HMAC_SHA256: Oid = Oid::new_unwrap("1.2.840.113549.2.9");
pub const HMAC_SHA384: Oid = Oid::new_unwrap("1.2.840.113549.2.10");
pub const HMAC_SHA512: Oid = Oid::new_unwrap("1.2.840.113549.2.11");
pub const HMAC_SHA512_224: Oid = Oid::new_unwrap("1.2.840.113549.2.12");
pub const HMAC_SHA512_256: Oid = Oid::new_unwrap("1.2.840.113549.2.13");
pub const RC2_CBC: Oid = Oid::new_unwrap("1.2.840.113549.3.2");

/// The ciphers whose only parameter is an IV, with OpenSSL's names for them.
pub const CIPHERS: [(Oid, &str); 21] = [
    (Oid::new_unwrap("1.2.156.10197.1.104.3"), "SM4-OFB"),
    (Oid::new_unwrap("1.2.156.10197.1.104.4"), "SM4-CFB"),
    (Oid::new_unwrap("1.2.156.10197.1.104.7"), "SM4-CTR"),
    (Oid::new_unwrap("2.16.840.1.101.3.4.1.1"), "AES-128-ECB"),
    (Oid::new_unwrap("2.16.840.1.101.3.4.1.2"), "AES-128-CBC"),
    (Oid::new_unwrap("2.16.840.1.101.3.4.1.3"), "AES-128-OFB"),
    (Oid::new_unwrap("2.16.840.1.101.3.4.1.4"), "AES-128-CFB"),
    (Oid::new_unwrap("2.16.840.1.101.3.4.1.21"), "AES-192-ECB"),
    (Oid::new_unwrap("2.16.840.1.101.3.4.1.22"), "AES-192-CBC"),
    (Oid::new_unwrap("2.16.840.1.101.3.4.1.23"), "AES-192-OFB"),
    (Oid::new_unwrap("2.16.840.1.101.3.4.1.24"), "AES-192-CFB"),
    (Oid::new_unwrap("2.16.840.1.101.3.4.1.41"), "AES-256-ECB"),
    (Oid::new_unwrap("2.16.840.1.101.3.4.1.42"), "AES-256-CBC"),
    (Oid::new_unwrap("2.16.840.1.101.3.4.1.43"), "AES-256-OFB"),
    (Oid::new_unwrap("2.16.840.1.101.3.4.1.44"), "AES-256-CFB"),
    (Oid::new_unwrap("1.3.14.3.2.6"), "DES-ECB"),
    (Oid::new_unwrap("1.3.14.3.2.7"), "DES-CBC"),
    (Oid::new_unwrap("1.3.14.3.2.8"), "DES-OFB"),
    (Oid::new_unwrap("1.3.14.3.2.9"), "DES-CFB"),
    (Oid::new_unwrap("1.3.14.3.2.17"), "DES-EDE-ECB"),
    (Oid::new_unwrap("1.2.840.113549.3.7"), "DES-EDE3-CBC"),
];

/// Whether `oid` is `family` or lies under it. Writers disagree on the last arcs of SM2 and SM3.
pub fn is_in(oid: Oid, family: Oid) -> bool {
    oid.as_bytes().starts_with(family.as_bytes())
}

/// The name of `oid`, or else its number, for a message.
pub fn name(oid: Oid) -> String {
    DB.by_oid(&oid).map_or_else(|| oid.to_string(), str::to_owned)
}
