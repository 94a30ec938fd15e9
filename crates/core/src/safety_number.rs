//! The number that two people compare to learn that nobody stands between them.

use std::fmt;
use std::str::FromStr;

use chisu_crypto::sm2::PublicKey;
use chisu_crypto::sm3::Sm3;

use crate::address::Address;
use crate::codec::Wire;

/// Sixty digits, the same on both sides. Each half depends on one account alone, so an attacker
/// must match 99 bits of a given digest, and cannot search for a collision between two false keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SafetyNumber([u32; 2 * GROUPS_EACH]);

impl SafetyNumber {
    /// The number for two accounts, given in either order.
    pub fn new(one: (&Address, &PublicKey), other: (&Address, &PublicKey)) -> Self {
        let mut halves = [half(one), half(other)];
        halves.sort_unstable();
        Self(std::array::from_fn(|index| halves.as_flattened()[index]))
    }
}

fn half((address, key): (&Address, &PublicKey)) -> [u32; GROUPS_EACH] {
    let hash = Sm3::new().chain("chisu/1 safety number");
    let digest = hash.chain(address.to_wire()).chain(key.to_bytes()).finalize();
    let (fives, _) = digest.as_chunks::<5>();
    std::array::from_fn(|group| {
        fives[group].iter().fold(0, |rest, &byte| (rest << 8 | u32::from(byte)) % 100_000)
    })
}

impl fmt::Display for SafetyNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.map(|group| format!("{group:05}")).join(" "))
    }
}

/// Text that is not a safety number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a safety number is 60 digits, with or without spaces")]
pub struct BadSafetyNumber;

impl FromStr for SafetyNumber {
    type Err = BadSafetyNumber;

    fn from_str(text: &str) -> Result<Self, BadSafetyNumber> {
        let digits = text.chars().filter(|c| !c.is_whitespace()).map(|c| c.to_digit(10));
        let digits: Vec<u32> = digits.collect::<Option<_>>().ok_or(BadSafetyNumber)?;
        let (groups, []) = digits.as_chunks::<5>() else { return Err(BadSafetyNumber) };
        let values = groups.iter().map(|group| group.iter().fold(0, |sum, digit| sum * 10 + digit));
        values.collect::<Vec<u32>>().try_into().map(Self).map_err(|_| BadSafetyNumber)
    }
}

const GROUPS_EACH: usize = 6;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::World;

    #[test]
    fn both_sides_agree_until_a_key_changes() {
        let mut world = World::new(1);
        let [alice, bob, impostor] = ["alice", "bob", "bob"].map(|name| world.enrol(name).member());
        let [alice, bob, impostor] =
            [&alice, &bob, &impostor].map(|member| (&member.address, &member.account_key));

        let number = SafetyNumber::new(alice, bob);
        assert_eq!(number, SafetyNumber::new(bob, alice));
        assert_ne!(number, SafetyNumber::new(alice, impostor));

        let shown = number.to_string();
        assert_eq!(shown.len(), 60 + 11);
        assert_eq!(shown.parse(), Ok(number));
        assert_eq!(shown.replace(' ', "").parse(), Ok(number));
        assert_eq!(shown[1..].parse::<SafetyNumber>(), Err(BadSafetyNumber));
    }
}
