//! Computes the table of multiples of the SM2 base point, so that no process has to at start-up.

#[allow(dead_code)]
#[path = "src/sm2/curve/textbook.rs"]
mod textbook;

use std::{env, error::Error, fmt::Write, fs, path::Path};
use textbook::{P, add, generator, limbs};

/// Bits of a scalar for each row. The table's type in `comb.rs` must agree, or it will not compile.
const WIDTH: usize = 7;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let montgomery = |value| limbs(&((value << 256) % &*P));
    let mut source = String::from("[\n");
    let mut base = generator();
    for _ in 0..256_usize.div_ceil(WIDTH) {
        let twice = add(&base, &base);
        let mut multiple = base.clone();
        source += "Row([\n";
        for entry in 0..1 << (WIDTH - 1) {
            if entry > 0 {
                multiple = add(&multiple, &twice);
            }
            let (x, y) = multiple.clone().ok_or("a multiple of the base point is infinite")?;
            writeln!(
                source,
                "Affine {{ x: Fe({:?}), y: Fe({:?}) }},",
                montgomery(x),
                montgomery(y)
            )?;
        }
        source += "]),\n";
        base = add(&multiple, &base);
    }
    source += "]\n";
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("base_table.rs"), source)?)
}
