//! A measured value as text.

/// At least three significant digits.
pub fn number(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 6.0);
    format!("{value:.*}", if value == 0.0 { 0 } else { decimals as usize })
}
