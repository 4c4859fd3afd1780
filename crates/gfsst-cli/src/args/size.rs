//! Sizes and ranges, which are taken exactly or not at all.

use std::ops::Range;

pub fn parse_size(text: &str) -> Result<u64, String> {
    let parse = |text: &str| parse_size::Config::new().with_binary().parse_size(text).ok();
    let malformed = || format!("'{text}' is not a size such as 4096, 64K or 2G");
    let size = parse(text).ok_or_else(malformed)?;

    let plain = text.replace([' ', '_'], "");
    let number = plain.trim_end_matches(char::is_alphabetic);
    let unit = parse(&format!("1{}", &plain[number.len()..])).ok_or_else(malformed)?;
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    if mantissa == number && fraction.len() == 3 && whole.len() <= 3 && !whole.starts_with('0') {
        return Err(format!(
            "'{text}' is ambiguous, as its point may mark thousands; leave it out"
        ));
    }
    // The parser rounds, so its result is scaled back and compared with the digits.
    let is_exact = || {
        let fraction = fraction.trim_end_matches('0');
        let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
        let places = fraction.len() as i64 - i64::from(exponent.parse::<i32>().ok()?);
        let Ok(places) = u32::try_from(places) else { return Some(true) };
        let scaled = u128::from(size).checked_mul(10u128.checked_pow(places)?)?;
        Some(scaled == digits.checked_mul(unit.into())?)
    };
    if is_exact() == Some(true) {
        Ok(size)
    } else {
        Err(format!("'{text}' is not a whole number of bytes"))
    }
}

pub fn parse_range(text: &str) -> Result<Range<u64>, String> {
    let (offset, len) = text.split_once(':').ok_or("expected OFFSET:LENGTH, such as 1M:4K")?;
    let start = parse_size(offset)?;
    let len = if len.is_empty() { u64::MAX } else { parse_size(len)? };
    Ok(start..start.saturating_add(len))
}

pub fn parse_rows(text: &str) -> Result<Range<u64>, &'static str> {
    let parse = || {
        let (first, count) = text.split_once(':')?;
        let count = if count.is_empty() { u64::MAX } else { count.parse().ok()? };
        first.parse().ok().map(|first: u64| first..first.saturating_add(count))
    };
    parse().ok_or("expected FIRST:COUNT in whole numbers, such as 1000:10")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_is_exact_or_refused() {
        let exact = [
            ("0", 0),
            ("1_000", 1000),
            ("2.0", 2),
            ("1.5K", 1536),
            ("1.5 kib", 1536),
            ("0.125M", 128 << 10),
            ("1.1250M", 1152 << 10),
            ("1e3", 1000),
            ("1.234e3", 1234),
            ("50e-1B", 5),
            ("1E", 1 << 60),
            ("18446744073709551615", u64::MAX),
        ];
        for (text, size) in exact {
            assert_eq!(parse_size(text), Ok(size), "{text}");
        }
        let refused = [
            (
                "whole number",
                &["0.5", "1.5B", "1.1K", "0.001", "1e-1", "1.00000000000000000001"][..],
            ),
            ("ambiguous", &["1.000", "12.500K", "999.000 MB"]),
            ("not a size", &["", "K", "-1", "1,000", "1,5K", "1.000.000", "0x10", "16E", "१"]),
        ];
        for (cause, texts) in refused {
            for text in texts {
                assert!(parse_size(text).is_err_and(|error| error.contains(cause)), "{text}");
            }
        }
    }
}
