//! SM3 and SM4 through the public API, on whichever back end `CHISU_CPU` leaves.
#![allow(clippy::unwrap_used, clippy::panic)]

mod vectors;
