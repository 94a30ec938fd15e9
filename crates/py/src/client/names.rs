//! The SDK's addresses, ids and roles, from the strings that Python gives.

use std::fmt::Display;
use std::str::FromStr;

use chisu_client::{Address, Client, Error, Role};
use pyo3::prelude::*;

use crate::error::{Result, choose, invalid};

pub fn addresses(client: &Client, names: &[String]) -> std::result::Result<Vec<Address>, Error> {
    names.iter().map(|name| client.resolve(name)).collect()
}

pub fn bare(group: &str) -> &str {
    group.strip_prefix("group:").unwrap_or(group)
}

pub fn parse<T: FromStr<Err: Display>>(text: &str) -> PyResult<T> {
    text.parse().map_err(invalid)
}

pub fn parse_role(name: &str) -> Result<Role> {
    choose("role", name, &[Role::Admin, Role::Member, Role::Reader].map(|role| (role.name(), role)))
}
