//! A seeded domain for this crate's tests.

use chisu_crypto::sm2::{SecretKey, certificateless};
use rand::SeedableRng;
use rand::rngs::StdRng;

use crate::address::Address;
use crate::codec::V1;
use crate::environment::Random;
use crate::identity::{Claim, Credential, DeviceKeys, DomainKey, KeyUse, device_id};
use crate::ids::DeviceId;
use crate::roster::{Member, Role};

pub struct World {
    pub random: Random,
    pub domain: DomainKey,
    pub master: SecretKey,
}

#[derive(Clone)]
pub struct Person {
    pub credential: Credential,
    pub keys: DeviceKeys,
    pub sign: SecretKey,
    pub decrypt: SecretKey,
    pub account: SecretKey,
}

impl World {
    pub fn new(seed: u64) -> Self {
        let mut random = Random::new(StdRng::seed_from_u64(seed));
        let master = SecretKey::generate(&mut random);
        let domain =
            DomainKey { name: "example.org".parse().unwrap(), master: *master.public_key() };
        Self { random, domain, master }
    }

    pub fn enrol(&mut self, name: &str) -> Person {
        let address = Address::parse_in(name, &self.domain.name).unwrap();
        let device = DeviceId::random(&mut self.random).at(self.domain.route());
        let [(sign_w, sign), (decrypt_w, decrypt)] =
            [KeyUse::Sign, KeyUse::Decrypt].map(|key_use| {
                let id = device_id(key_use, &address, device);
                let half = SecretKey::generate(&mut self.random);
                let partial =
                    certificateless::issue(&self.master, &id, half.public_key(), &mut self.random);
                let partial = partial.unwrap();
                let key = certificateless::complete(&half, &partial, &id, &self.domain.master);
                (*partial.w(), key.unwrap())
            });
        let account = SecretKey::generate(&mut self.random);
        let account_key = *account.public_key();
        let claim = Claim { version: V1, address, device, sign_w, decrypt_w, account_key };
        let credential = claim.sign(&self.domain, &account, &mut self.random);
        Person {
            keys: credential.verify(&self.domain).unwrap(),
            credential,
            sign,
            decrypt,
            account,
        }
    }
}

impl Person {
    pub fn member(&self) -> Member {
        let Claim { address, account_key, .. } = self.credential.claim.clone();
        Member { address, account_key, role: Role::Member }
    }
}
