//! The three papers' experiments, by their own sizes and statistics, on the shipped code.
//!
//! Every experiment checks its answers, and fails if one is wrong. None fails on a time.

mod chart;
mod kang;
mod lu;
mod report;
mod wen;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::ValueEnum;

use self::report::Section;
use crate::domain::Program;

#[derive(clap::Args)]
pub struct Args {
    /// The folder for report.html and one JSON file for each part
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Use tiny sizes and counts: this checks the experiments, and its times mean little
    #[arg(long)]
    quick: bool,
    /// Run these parts alone. The report keeps the others that are in DIR
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
    /// Run nothing, and write the report from the parts that are in DIR
    #[arg(long, conflicts_with_all = ["only", "quick"])]
    report_only: bool,
    #[command(flatten)]
    chisu: Program,
    /// OpenSSL's command, with its legacy provider for DES
    #[arg(long, value_name = "FILE", default_value = "openssl")]
    openssl: PathBuf,
    /// Bouncy Castle's provider
    #[arg(long, value_name = "JAR", default_value = "/usr/share/java/bcprov.jar")]
    bouncycastle: PathBuf,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    LuTraffic,
    LuSmallDevice,
    LuJava,
    LuNative,
    Wen,
    Kang,
}

impl Args {
    /// The paper's value, or the one for a quick run.
    fn scale<T>(&self, paper: T, quick: T) -> T {
        if self.quick { quick } else { paper }
    }
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let cannot_use = || format!("cannot write in {}", args.out.display());
    fs::create_dir_all(&args.out).with_context(cannot_use)?;
    let mut sections: Vec<Section> = Vec::new();
    for &part in Part::value_variants() {
        let name = part.to_possible_value().context("a part has no name")?.get_name().to_owned();
        let file = args.out.join(format!("{name}.json"));
        if !args.report_only && (args.only.is_empty() || args.only.contains(&part)) {
            eprintln!("== {name}");
            let section = run_part(part, args).with_context(|| format!("{name} failed"))?;
            fs::write(&file, serde_json::to_string_pretty(&section)?).with_context(cannot_use)?;
            sections.push(section);
        } else if file.exists() {
            let stored = serde_json::from_slice(&fs::read(&file)?);
            sections.push(
                stored.with_context(|| format!("delete {}, or run it again", file.display()))?,
            );
        }
    }
    ensure!(!sections.is_empty(), "{} holds no results yet", args.out.display());
    let page = args.out.join("report.html");
    fs::write(&page, report::html(&sections)).with_context(cannot_use)?;
    println!("{}", page.display());
    Ok(())
}

fn run_part(part: Part, args: &Args) -> anyhow::Result<Section> {
    let mut section = match part {
        Part::LuTraffic => lu::traffic::run(args),
        Part::LuSmallDevice => lu::small_device::run(args),
        Part::LuJava => lu::compare(args, lu::java::Java::start(args)?),
        Part::LuNative => lu::compare(args, lu::native::Native::new()?),
        Part::Wen => wen::run(args),
        Part::Kang => kang::run(args),
    }?;
    section.quick = args.quick;
    Ok(section)
}

fn random_bytes(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    rand::fill(&mut bytes[..]);
    bytes
}
