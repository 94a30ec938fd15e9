//! A measured value as text.

/// At least three significant digits, with commas between thousands.
pub fn number(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 6.0);
    let mut text = format!("{value:.*}", if value == 0.0 { 0 } else { decimals as usize });
    if value >= 100.0 {
        for place in (1..=text.len() - 3).rev().step_by(3) {
            text.insert(place, ',');
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_three_digits_and_group_thousands() {
        let texts = [0.0, 0.04307, 46.06, 198.0, 999.7, 572_718.0, 1_234_567.0].map(number);
        assert_eq!(texts, ["0", "0.0431", "46.1", "198", "1,000", "572,718", "1,234,567"]);
    }
}
