//! The recovery code: what a person writes down, and the key to their backup.

use std::fmt;
use std::str::FromStr;

use chisu_crypto::sm3::Sm3;
use unicode_normalization::UnicodeNormalization;
use zeroize::Zeroizing;

use crate::environment::Random;
use crate::hybrid;
use crate::secret::Secret;

/// 128 random bits. `Display` writes them, with a checksum, as nine groups of four digits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecoveryCode(Secret<16>);

/// Text that is not a recovery code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the recovery code is mistyped or cut short; it is nine groups of four of 0-9 and A-F")]
pub struct BadRecoveryCode;

impl RecoveryCode {
    /// A fresh code.
    pub fn random(random: &mut Random) -> Self {
        Self(Secret::random(random))
    }

    /// The key that opens the backup.
    pub fn key(&self) -> hybrid::SecretKey {
        hybrid::SecretKey::from_seed(&*Secret::<32>::derive("chisu/1 recovery", &*self.0, &[]))
    }

    fn checksum(&self) -> [u8; 2] {
        let digest = Sm3::new().chain("chisu/1 recovery check").chain(&self.0[..]).finalize();
        [digest[0], digest[1]]
    }
}

impl fmt::Display for RecoveryCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chunks(2).try_for_each(|pair| write!(f, "{:02X}{:02X}-", pair[0], pair[1]))?;
        f.write_str(&hex::encode_upper(self.checksum()))
    }
}

impl FromStr for RecoveryCode {
    type Err = BadRecoveryCode;

    /// Letter case, full-width forms and whatever stands between the groups make no difference.
    fn from_str(text: &str) -> Result<Self, BadRecoveryCode> {
        let digits = text.nfkc().filter(|character| character.is_alphanumeric());
        let mut bytes = Zeroizing::new([0; 18]);
        hex::decode_to_slice(&*Zeroizing::new(digits.collect::<String>()), &mut *bytes)
            .map_err(|_| BadRecoveryCode)?;
        let code = Secret::from_slice(&bytes[..16]).map(Self);
        code.filter(|code| code.checksum() == bytes[16..]).ok_or(BadRecoveryCode)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::World;

    #[test]
    fn a_code_reads_as_people_type_it_and_every_slip_is_caught() {
        let code = RecoveryCode::random(&mut World::new(1).random);
        let text = code.to_string();
        let wide = text.chars().map(|c| char::from_u32(c as u32 + 0xfee0).unwrap()).collect();
        for typed in [text.to_lowercase().replace('-', " "), format!("\u{feff}{text}\r\n"), wide] {
            assert_eq!(typed.parse(), Ok(code.clone()));
        }
        for at in (0..text.len()).filter(|at| at % 5 != 4) {
            let slip = if &text[at..=at] == "0" { "1" } else { "0" };
            let mistyped = [&text[..at], slip, &text[at + 1..]].concat();
            assert_eq!(mistyped.parse::<RecoveryCode>(), Err(BadRecoveryCode));
            assert_eq!(text[..at].parse::<RecoveryCode>(), Err(BadRecoveryCode));
        }
    }
}
