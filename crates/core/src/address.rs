//! Names of people and domains, each with exactly one spelling.

use std::fmt;
use std::str::FromStr;

use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use crate::limits::{MAX_DOMAIN_BYTES, MAX_NAME_BYTES};

/// A person: `alice@example.org`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, MlsSize, MlsEncode, MlsDecode)]
pub struct Address {
    /// The part before the `@`.
    pub name: Name,
    /// The part after it.
    pub domain: Domain,
}

impl Address {
    /// Reads a full address, or a bare name as one in `home`.
    pub fn parse_in(text: &str, home: &Domain) -> Result<Self, AddressError> {
        if text.contains('@') {
            return text.parse();
        }
        Ok(Self { name: text.parse()?, domain: home.clone() })
    }
}

impl FromStr for Address {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let (name, domain) = text.split_once('@').ok_or(AddressError::NoDomain)?;
        Ok(Self { name: name.parse()?, domain: domain.parse()? })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.name, self.domain)
    }
}

/// Why text is not a name, a domain or an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AddressError {
    /// The name is empty or too long.
    #[error("a name takes 1 to {MAX_NAME_BYTES} bytes (a Chinese character counts as 3)")]
    NameLength,
    /// The name has a character that names may not have there.
    #[error(
        "{0:?} cannot stand there in a name; use a-z, 0-9 or Chinese characters, \
         and '.', '_' or '-' after the first"
    )]
    NameCharacter(char),
    /// The domain is not a DNS name.
    #[error(
        "a domain is a name such as example.org: labels of a-z, 0-9 and inner '-', \
         joined by dots, in at most {MAX_DOMAIN_BYTES} bytes"
    )]
    Domain,
    /// There is no `@`.
    #[error("an address needs a domain, as in alice@example.org")]
    NoDomain,
    /// The text is not `HOST:PORT`.
    #[error("a relay address is HOST:PORT, as in chat.example.org:7443 or [::1]:7443")]
    Endpoint,
}

/// Declares a string that `$check` accepts. Typed text is trimmed and put in lower case first;
/// encoded text must be in that form already, so that each value has one encoding.
macro_rules! checked_string {
    ($(#[$doc:meta])* $name:ident, $check:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, MlsSize, MlsEncode)]
        pub struct $name(String);

        impl $name {
            /// The text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = AddressError;

            fn from_str(text: &str) -> Result<Self, AddressError> {
                let text = text.trim().to_ascii_lowercase();
                $check(&text).map(|()| Self(text))
            }
        }

        impl MlsDecode for $name {
            fn mls_decode(reader: &mut &[u8]) -> Result<Self, mls_rs_codec::Error> {
                let text = String::mls_decode(reader)?;
                $check(&text).map(|()| Self(text)).map_err(|_| mls_rs_codec::Error::InvalidContent)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

checked_string!(
    /// A person's name within a domain.
    Name, check_name
);
checked_string!(
    /// One organisation's name.
    Domain, check_domain
);
checked_string!(
    /// Where a relay can be dialled: `HOST:PORT`.
    Endpoint, check_endpoint
);

/// Unified ideographs have no case and no second Unicode form. Other scripts have letters that
/// pass for Latin ones, so they are left out.
fn check_name(name: &str) -> Result<(), AddressError> {
    if name.is_empty() || name.len() > MAX_NAME_BYTES {
        return Err(AddressError::NameLength);
    }
    let allowed = |index: usize, character: char| match character {
        'a'..='z' | '0'..='9' | '\u{3400}'..='\u{4dbf}' | '\u{4e00}'..='\u{9fff}' => true,
        '.' | '_' | '-' => index > 0,
        _ => false,
    };
    match name.char_indices().find(|&(index, character)| !allowed(index, character)) {
        Some((_, character)) => Err(AddressError::NameCharacter(character)),
        None => Ok(()),
    }
}

fn check_domain(domain: &str) -> Result<(), AddressError> {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.trim_matches('-') == label
            && label.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
    };
    let valid = domain.len() <= MAX_DOMAIN_BYTES && domain.split('.').all(is_label);
    valid.then_some(()).ok_or(AddressError::Domain)
}

fn check_endpoint(endpoint: &str) -> Result<(), AddressError> {
    let valid = match endpoint.parse::<std::net::SocketAddr>() {
        Ok(socket) => socket.port() != 0 && !socket.ip().is_unspecified(),
        Err(_) => endpoint.rsplit_once(':').is_some_and(|(host, port)| {
            check_domain(host).is_ok() && port.parse::<std::num::NonZeroU16>().is_ok()
        }),
    };
    valid.then_some(()).ok_or(AddressError::Endpoint)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codec::{Malformed, Wire};

    #[test]
    fn typed_forms_give_one_address() {
        let home = "example.org".parse().unwrap();
        for typed in ["alice", " Alice\r\n", "ALICE@Example.ORG"] {
            assert_eq!(Address::parse_in(typed, &home).unwrap().to_string(), "alice@example.org");
        }
        assert_eq!(Address::parse_in("张三", &home).unwrap().to_string(), "张三@example.org");
    }

    #[test]
    fn bad_names_name_their_fault() {
        let refused = |text: &str| text.parse::<Name>().unwrap_err();
        assert!("a".repeat(64).parse::<Name>().is_ok());
        assert_eq!(refused(&"a".repeat(65)), AddressError::NameLength);
        assert_eq!(refused(""), AddressError::NameLength);
        assert_eq!(refused("-rf"), AddressError::NameCharacter('-'));
        assert_eq!(refused("a b"), AddressError::NameCharacter(' '));
        assert_eq!(refused("\u{430}lice"), AddressError::NameCharacter('\u{430}'));
        assert_eq!(refused("a\x1b[2J"), AddressError::NameCharacter('\x1b'));
    }

    #[test]
    fn domains_and_endpoints_are_checked() {
        for bad in ["", "a..b", "-a.org", "a.org.", "a/b", &"a".repeat(64)] {
            assert_eq!(bad.parse::<Domain>(), Err(AddressError::Domain), "{bad}");
        }
        for good in ["127.0.0.1:1", "[::1]:7443", "chat.example.org:443"] {
            assert_eq!(good.parse::<Endpoint>().unwrap().as_str(), good);
        }
        for bad in ["host", "host:0", "host:70000", "0.0.0.0:1", "https://host:1"] {
            assert_eq!(bad.parse::<Endpoint>(), Err(AddressError::Endpoint), "{bad}");
        }
    }

    #[test]
    fn a_second_spelling_does_not_decode() {
        assert_eq!(Name::from_wire(b"\x05alice").unwrap().as_str(), "alice");
        assert_eq!(Name::from_wire(b"\x05Alice"), Err(Malformed::Encoding));
    }
}
