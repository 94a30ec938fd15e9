//! `info` and `speed`: what the engine is and does on this machine.

use std::io::{self, Write};

use serde_json::json;

use crate::speed::{self, Row};
use crate::terminal::json_line;

#[derive(clap::Args)]
pub struct Info {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct Speed {
    /// Time only the operations that start with these, such as sm4-gcm or sm2
    #[arg(value_name = "OP")]
    prefixes: Vec<String>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

pub fn info(args: &Info) -> anyhow::Result<()> {
    let (mut out, version) = (io::stdout(), env!("CARGO_PKG_VERSION"));
    let back_ends = chisu_crypto::cpu::back_ends();
    if args.json {
        return Ok(json_line(
            &mut out,
            &[("version", version)].into_iter().chain(back_ends).collect(),
        )?);
    }
    writeln!(out, "chisu {version}")?;
    for (algorithm, back_end) in back_ends {
        writeln!(out, "{algorithm}: {back_end}")?;
    }
    Ok(())
}

pub fn speed(args: &Speed) -> anyhow::Result<()> {
    let mut out = io::stdout();
    speed::run(&args.prefixes, &mut |Row { op, bytes, ns_per_op }| match bytes {
        _ if args.json => {
            json_line(&mut out, &json!({ "op": op, "bytes": bytes, "ns_per_op": ns_per_op }))
        }
        0 => writeln!(out, "{op:<32}{ns_per_op:>13.0} ns{:>10.0} a second", 1e9 / ns_per_op),
        _ => {
            let rate = bytes as f64 * 1e3 / ns_per_op;
            writeln!(out, "{op:<21}{bytes:>9} B{ns_per_op:>13.0} ns{rate:>10.1} MB/s")
        }
    })
}
