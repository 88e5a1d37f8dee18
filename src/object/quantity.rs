//! Kubernetes resource quantities, exact to the nano unit as the API server's are.

use std::fmt;

use super::Value;

const NANOS: i128 = 1_000_000_000;
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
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

impl Quantity {
    pub fn parse(text: &str) -> Option<Quantity> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (number, suffix) =
            unsigned.split_at(unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let mut digits: i128 =
            if fraction.is_empty() { whole.parse().ok()? } else { format!("{whole}{fraction}").parse().ok()? };
        let (power, notation) = if let Some(index) = DECIMAL.iter().position(|known| *known == suffix) {
            (3 * index as i64 - 9, Notation::Decimal)
        } else if let Some(index) = BINARY.iter().position(|known| *known == suffix) {
            digits = digits.checked_mul(1 << (10 * index))?;
            (0, Notation::Binary)
        } else {
            (i64::from(suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?), Notation::Exponent)
        };
        let power = power + 9 - fraction.len() as i64;
        let scale = 10_i128.checked_pow(u32::try_from(power.unsigned_abs()).ok()?);
        let size = match scale {
            Some(scale) if power >= 0 => digits.checked_mul(scale)?,
            // The server rounds what is too small away from zero.
            Some(scale) => digits / scale + i128::from(digits % scale != 0),
            None if power < 0 || digits == 0 => digits.signum(),
            None => return None,
        };
        Some(Quantity { nanos: if text.starts_with('-') { -size } else { size }, notation })
    }

    /// A field that holds a quantity: a string or a number.
    pub fn of_field(value: &Value) -> Option<Quantity> {
        match value {
            Value::String(text) => Quantity::parse(text),
            Value::Int(number) => Some(Quantity::whole(*number)),
            Value::Double(number) => Quantity::parse(&number.to_string()),
            _ => None,
        }
    }

    pub fn whole(number: i64) -> Quantity {
        Quantity { nanos: i128::from(number) * NANOS, notation: Notation::Decimal }
    }

    pub fn nanos(self) -> i128 {
        self.nanos
    }

    pub fn as_integer(self) -> Option<i64> {
        i64::try_from(self.nanos / NANOS).ok().filter(|_| self.nanos % NANOS == 0)
    }

    pub fn as_double(self) -> f64 {
        self.nanos as f64 / NANOS as f64
    }

    /// Rounded away from zero.
    pub fn in_whole_thousandths(self) -> Quantity {
        let (step, rest) = (NANOS / 1000, self.nanos % (NANOS / 1000));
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
        let reduce = |mut number: i128, base: i128, steps: usize| {
            let mut step = 0;
            while step + 1 < steps && number % base == 0 {
                number /= base;
                step += 1;
            }
            (number, step)
        };
        if self.notation == Notation::Binary && self.nanos % NANOS == 0 && self.nanos.abs() >= 1024 * NANOS {
            let (number, step) = reduce(self.nanos / NANOS, 1024, BINARY.len());
            return write!(f, "{number}{}", BINARY[step]);
        }
        let (number, step) = reduce(self.nanos, 1000, DECIMAL.len());
        match (self.notation, 3 * step as i32 - 9) {
            (Notation::Exponent, power) if power != 0 => write!(f, "{number}e{power}"),
            _ => write!(f, "{number}{}", DECIMAL[step]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Quantity;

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
}
