//! Progress bars. They are drawn on standard error, and only if that is a terminal.

use chisu_client::Meter;
use indicatif::{ProgressBar, ProgressStyle};

/// A bar for `len` bytes, or a counter. It appears when it is first moved, and goes when dropped.
pub fn bar(len: Option<u64>) -> ProgressBar {
    let (bar, template) = match len {
        Some(len) => {
            (ProgressBar::new(len), "{wide_bar} {bytes}/{total_bytes} {bytes_per_sec} {eta}")
        }
        None => (ProgressBar::no_length(), "{bytes} {bytes_per_sec}"),
    };
    match ProgressStyle::with_template(template) {
        Ok(style) => bar.with_style(style),
        Err(_) => bar,
    }
}

/// Shows how far `work` has got with a file.
pub fn metered<T>(work: impl FnOnce(Meter<'_>) -> T) -> T {
    let bar = bar(Some(0));
    work(&|done, total| {
        if total > ONE_STEP {
            bar.set_length(total);
            bar.set_position(done);
        }
    })
}

/// A file this small moves in one piece, so its bar would only flicker.
const ONE_STEP: u64 = 1 << 20;
