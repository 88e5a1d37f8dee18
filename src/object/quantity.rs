//! Kubernetes resource quantities, exact to the nano unit as the API server's are.

use std::fmt;

const NANOS: i128 = 1_000_000_000;
/// Each suffix is 1000 times the one before it, starting at 10^-9.
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
/// Each suffix is 1024 times the one before it.
const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Notation {
    Decimal,
    Binary,
    Exponent,
}

#[derive(Clone, Copy, Debug)]
pub struct Quantity {
    nanos: i128,
    notation: Notation,
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Quantity) -> bool {
        self.nanos == other.nanos
    }
}

/// What a suffix multiplies the number by.
struct Suffix {
    notation: Notation,
    factor: i128,
    power_of_ten: i64,
}

impl Suffix {
    fn parse(text: &str) -> Option<Suffix> {
        if let Some(index) = DECIMAL.iter().position(|known| *known == text) {
            return Some(Suffix { notation: Notation::Decimal, factor: 1, power_of_ten: 3 * index as i64 - 9 });
        }
        if let Some(index) = BINARY.iter().position(|known| *known == text) {
            return Some(Suffix { notation: Notation::Binary, factor: 1 << (10 * index), power_of_ten: 0 });
        }
        let exponent: i32 = text.strip_prefix(['e', 'E'])?.parse().ok()?;
        Some(Suffix { notation: Notation::Exponent, factor: 1, power_of_ten: exponent.into() })
    }
}

/// `digits` times 10 to the `power`. The server rounds what is too small away from zero.
fn times_power_of_ten(digits: i128, power: i64) -> Option<i128> {
    match 10_i128.checked_pow(u32::try_from(power.unsigned_abs()).ok()?) {
        Some(scale) if power >= 0 => digits.checked_mul(scale),
        Some(scale) => Some(digits / scale + i128::from(digits % scale != 0)),
        None if power < 0 || digits == 0 => Some(digits.signum()),
        None => None,
    }
}

impl Quantity {
    pub fn parse(text: &str) -> Option<Quantity> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let number_end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len());
        let (number, suffix) = unsigned.split_at(number_end);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits: i128 =
            if fraction.is_empty() { whole.parse().ok()? } else { format!("{whole}{fraction}").parse().ok()? };
        let suffix = Suffix::parse(suffix)?;
        let power = suffix.power_of_ten + 9 - fraction.len() as i64;
        let size = times_power_of_ten(digits.checked_mul(suffix.factor)?, power)?;
        Some(Quantity { nanos: if text.starts_with('-') { -size } else { size }, notation: suffix.notation })
    }

    pub fn whole(number: i64) -> Quantity {
        Quantity { nanos: i128::from(number) * NANOS, notation: Notation::Decimal }
    }

    pub fn nanos(self) -> i128 {
        self.nanos
    }

    pub fn as_integer(self) -> Option<i64> {
        if self.nanos % NANOS != 0 {
            return None;
        }
        i64::try_from(self.nanos / NANOS).ok()
    }

    pub fn as_double(self) -> f64 {
        self.nanos as f64 / NANOS as f64
    }

    /// Rounded away from zero.
    pub fn in_whole_thousandths(self) -> Quantity {
        let step = NANOS / 1000;
        let rest = self.nanos % step;
        self.plus_nanos(rest.signum() * step - rest).unwrap_or(self)
    }

    pub fn plus_nanos(self, nanos: i128) -> Option<Quantity> {
        Some(Quantity { nanos: self.nanos.checked_add(nanos).filter(|sum| *sum != i128::MIN)?, ..self })
    }
}

/// The canonical spelling, which the server stores for built-in kinds.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.nanos == 0 {
            return f.write_str("0");
        }
        if self.notation == Notation::Binary && self.nanos % NANOS == 0 && self.nanos.abs() >= 1024 * NANOS {
            let (number, step) = largest_exact_unit(self.nanos / NANOS, 1024, &BINARY);
            return write!(f, "{number}{}", BINARY[step]);
        }
        let (number, step) = largest_exact_unit(self.nanos, 1000, &DECIMAL);
        match (self.notation, 3 * step as i32 - 9) {
            (Notation::Exponent, power) if power != 0 => write!(f, "{number}e{power}"),
            _ => write!(f, "{number}{}", DECIMAL[step]),
        }
    }
}

/// `number` in the largest unit that keeps it whole, and the index of that unit in `suffixes`.
fn largest_exact_unit(mut number: i128, base: i128, suffixes: &[&str]) -> (i128, usize) {
    let mut step = 0;
    while step + 1 < suffixes.len() && number % base == 0 {
        number /= base;
        step += 1;
    }
    (number, step)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::object::arbitrary;

    fn quantity(text: &str) -> Quantity {
        Quantity::parse(text).unwrap()
    }

    #[test]
    fn spellings_become_canonical() {
        let cases = [
            ("1024Mi", "1Gi"),
            ("1.5Gi", "1536Mi"),
            ("0.5", "500m"),
            ("1000m", "1"),
            ("1000", "1k"),
            ("12e6", "12e6"),
            ("0.5Ki", "512"),
            ("-0.0000000001", "-1n"),
            ("0Gi", "0"),
        ];
        for (written, canonical) in cases {
            assert_eq!(Quantity::parse(written).unwrap().to_string(), canonical);
        }
    }

    #[test]
    fn nonsense_is_no_quantity() {
        for text in ["", "Gi", "1GB", "1.2.3", "1e", "1e999999", "--1"] {
            assert_eq!(Quantity::parse(text), None, "{text}");
        }
    }

    #[test]
    fn suffixes_scale_the_number() {
        let cases = [
            ("1n", 1),
            ("2.5u", 2_500),
            (".5", NANOS / 2),
            ("+3k", 3_000 * NANOS),
            ("1Ki", 1_024 * NANOS),
            ("1e-3", 1_000_000),
            ("1E2", 100 * NANOS),
            ("1E", 10_i128.pow(27)),
        ];
        for (written, nanos) in cases {
            assert_eq!(quantity(written).nanos(), nanos, "{written}");
        }
    }

    #[test]
    fn only_a_whole_number_that_fits_is_an_integer() {
        assert_eq!(quantity("2Ki").as_integer(), Some(2048));
        assert_eq!(quantity("-3000m").as_integer(), Some(-3));
        assert_eq!(quantity("1500m").as_integer(), None);
        assert_eq!(quantity("8Ei").as_integer(), None);
    }

    #[test]
    fn thousandths_round_away_from_zero() {
        for (written, rounded) in [("1n", "1m"), ("-1500u", "-2m"), ("2m", "2m")] {
            assert_eq!(quantity(written).in_whole_thousandths().to_string(), rounded);
        }
    }

    #[test]
    fn a_sum_keeps_the_notation_unless_it_overflows() {
        assert_eq!(quantity("1Gi").plus_nanos(quantity("512Mi").nanos()).unwrap().to_string(), "1536Mi");
        assert_eq!(quantity("1").plus_nanos(i128::MAX), None);
    }

    proptest! {
        #![proptest_config(arbitrary::config())]

        #[test]
        fn the_canonical_spelling_is_the_same_amount(
            text in "-?[0-9]{1,6}([.][0-9]{1,4})?([numkMGT]|[KMGT]i|e-?[0-9])?",
        ) {
            let amount = quantity(&text);
            prop_assert_eq!(quantity(&amount.to_string()), amount);
        }
    }
}
