//! What a domain's admin says of a person. Nothing signs it, so it is shown beside the address and
//! never in its place.

use std::fmt;
use std::str::FromStr;

use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use crate::limits::MAX_LABEL_BYTES;

/// A person's entry in the directory. Either part may be empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct Profile {
    /// What colleagues call them.
    pub display_name: Label,
    /// Where they work.
    pub department: Label,
}

/// One short line of text, with nothing in it that moves or hides other text.
#[derive(Clone, Debug, Default, PartialEq, Eq, MlsSize, MlsEncode)]
pub struct Label(String);

/// Why text is not a [`Label`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LabelError {
    /// It is past the limit.
    #[error("it is longer than {MAX_LABEL_BYTES} bytes (a Chinese character counts as 3)")]
    Length,
    /// It has a control character.
    #[error("it has the invisible character {0:?}; type it again")]
    Character(char),
}

impl Label {
    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn new(text: String) -> Result<Self, LabelError> {
        let turns_text = |c| matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        match text.chars().find(|&c| c.is_control() || turns_text(c)) {
            Some(character) => Err(LabelError::Character(character)),
            None if text.len() > MAX_LABEL_BYTES => Err(LabelError::Length),
            None => Ok(Self(text)),
        }
    }
}

impl FromStr for Label {
    type Err = LabelError;

    /// Each run of white space becomes one space.
    fn from_str(text: &str) -> Result<Self, LabelError> {
        Self::new(text.split_whitespace().collect::<Vec<_>>().join(" "))
    }
}

impl MlsDecode for Label {
    fn mls_decode(reader: &mut &[u8]) -> Result<Self, mls_rs_codec::Error> {
        Self::new(String::mls_decode(reader)?).map_err(|_| mls_rs_codec::Error::InvalidContent)
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codec::Wire;

    #[test]
    fn a_label_is_one_harmless_line() {
        assert_eq!(" 张\u{3000}三\r\n".parse::<Label>().unwrap().as_str(), "张 三");
        assert_eq!("a\u{202e}b".parse::<Label>(), Err(LabelError::Character('\u{202e}')));
        assert_eq!("x".repeat(MAX_LABEL_BYTES + 1).parse::<Label>(), Err(LabelError::Length));
        assert!(Label::from_wire(b"\x04\x1b[2J").is_err());
    }
}
