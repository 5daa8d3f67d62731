//! Quantities written for people: three significant digits and a unit.

/// `0.0123`, `1.23`, `123`, `12345`; exponents only for the very small and the very large.
pub fn figure(value: f64) -> String {
    let size = value.abs();
    if value == 0.0 || !value.is_finite() {
        return value.to_string();
    }
    if !(1e-3..1e9).contains(&size) {
        return format!("{value:.2e}");
    }
    // Just under a power of ten rounds up to it, and then has a digit to spare.
    let magnitude = (size / 0.9995).log10().floor();
    let decimals = (2.0 - magnitude).max(0.0) as usize;
    format!("{value:.decimals$}")
}

pub fn time(time_us: f64) -> String {
    let (value, unit) = scaled(time_us, 1000.0, &["µs", "ms", "s"]);
    format!("{} {unit}", figure(value))
}

pub fn bytes(count: u64) -> String {
    match scaled(count as f64, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB", "PiB"]) {
        (_, "B") => format!("{count} B"),
        (value, unit) => format!("{} {unit}", figure(value)),
    }
}

/// `rate(3.04e12, "B")` is `3.04 TB/s`.
pub fn rate(per_s: f64, unit: &str) -> String {
    count(per_s, unit) + "/s"
}

/// `count(1.5e9, "FLOP")` is `1.50 GFLOP`.
pub fn count(amount: f64, unit: &str) -> String {
    let (value, prefix) = scaled(amount, 1000.0, &["", "k", "M", "G", "T", "P"]);
    format!("{} {prefix}{unit}", figure(value))
}

fn scaled(mut value: f64, step: f64, units: &[&'static str]) -> (f64, &'static str) {
    let mut index = 0;
    while value.abs() >= step - 0.5 && index + 1 < units.len() {
        value /= step;
        index += 1;
    }
    (value, units[index])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_three_digits() {
        let figures = [0.0, 2.5e-7, 0.01234, 1.0, 9.996, 99.94, 123.4, 12345.6].map(figure);
        assert_eq!(figures, ["0", "2.50e-7", "0.0123", "1.00", "10.0", "99.9", "123", "12346"]);
    }

    #[test]
    fn units_step_up_where_rounding_would_reach_the_next() {
        assert_eq!([57.0, 999.7, 2.5e6].map(time), ["57.0 µs", "1.00 ms", "2.50 s"]);
        assert_eq!([0, 1023, 1024, 77_070_336].map(bytes), ["0 B", "1023 B", "1.00 KiB", "73.5 MiB"]);
        assert_eq!(rate(3.04e12, "B"), "3.04 TB/s");
    }
}
