//! Quantities written for people: three significant digits and a unit.

use bytesize::ByteSize;

pub const MIB: f64 = (1 << 20) as f64;

/// `0.0123`, `1.23`, `123`, `12345`; exponents only for the very small and the very large.
pub fn figure(value: f64) -> String {
    let size = value.abs();
    if value == 0.0 || !value.is_finite() {
        return value.to_string();
    }
    if !(1e-3..1e9).contains(&size) {
        return format!("{value:.2e}");
    }
    format!("{value:.*}", decimals(size))
}

/// How many decimals make three significant digits.
fn decimals(size: f64) -> usize {
    // A size just under a power of ten rounds up to it, and then needs one decimal fewer.
    (2.0 - (size / 0.9995).log10().floor()).max(0.0) as usize
}

pub fn time(time_us: f64) -> String {
    let (value, unit) = scaled(time_us, 1000.0, &["µs", "ms", "s"]);
    format!("{} {unit}", figure(value))
}

/// `93.7 to 94.2 µs`, with as many more digits as tell the ends apart.
pub fn time_range([low_us, high_us]: [f64; 2]) -> String {
    let (high, unit) = scaled(high_us, 1000.0, &["µs", "ms", "s"]);
    let (low, least) = (low_us * high / high_us, decimals(high).min(9));
    let ends = (least..least + 3).map(|decimals| [low, high].map(|end| format!("{end:.decimals$}")));
    match ends.into_iter().find(|[low, high]| low != high) {
        Some([low, high]) => format!("{low} to {high} {unit}"),
        None => time(high_us),
    }
}

/// A share of one as `47%`, or as `0.3%` where whole percents would hide it.
pub fn percent(share: f64) -> String {
    match 100.0 * share {
        percent if percent > 0.0 && percent < 0.05 => "<0.1%".into(),
        percent if percent > 0.0 && percent < 9.95 => format!("{percent:.1}%"),
        percent => format!("{percent:.0}%"),
    }
}

/// The step from one figure to another: `+12%` if it is small, and `3.10×` or `÷3.10` if it is not.
pub fn change(from: f64, to: f64) -> String {
    match to / from {
        _ if (to - from).abs() <= 5e-4 * from => "same".into(),
        ratio if !ratio.is_normal() => String::new(),
        ratio @ 1e4.. => format!("{ratio:.0e}×"),
        ratio @ ..=1e-4 => format!("÷{:.0e}", 1.0 / ratio),
        ratio @ 2.0.. => format!("{}×", figure(ratio)),
        ratio @ ..=0.5 => format!("÷{}", figure(1.0 / ratio)),
        ratio @ 1.0.. => format!("+{}", percent(ratio - 1.0)),
        ratio => format!("−{}", percent(1.0 - ratio)),
    }
}

/// The one unit for an axis of times up to this, with its µs.
pub fn time_unit(most_us: f64) -> (f64, &'static str) {
    [(1e6, "s"), (1e3, "ms")]
        .into_iter()
        .find(|&(unit_us, _)| most_us >= 5.0 * unit_us)
        .unwrap_or((1.0, "µs"))
}

/// The one unit for an axis of sizes up to this, with its bytes.
pub fn size_unit(most_bytes: f64) -> (f64, &'static str) {
    let units = [(1024.0 * MIB, "GiB"), (MIB, "MiB"), (1024.0, "KiB")];
    units.into_iter().find(|&(unit, _)| most_bytes >= 5.0 * unit).unwrap_or((1.0, "B"))
}

pub fn bytes(count: u64) -> String {
    let unit = 1024_u64.pow(count.max(1).ilog(1024));
    format!("{:.*}", decimals(count.max(1) as f64 / unit as f64), ByteSize(count).display().iec())
}

/// Reads `4096`, `64 MiB` or `1.5GB`. A bare `K`, `M`, `G` or `T` is a power of 1024.
pub fn parse_bytes(text: &str) -> Result<u64, &'static str> {
    let text = text.trim().to_lowercase();
    // bytesize would take a bare prefix for a power of 1000.
    let binary = if text.ends_with(['k', 'm', 'g', 't']) { "ib" } else { "" };
    (text + binary).parse().map(|ByteSize(bytes)| bytes).map_err(|_| "give a size such as 0, 64MiB or 1.5GB")
}

/// `rate(3.04e12, "B")` is `3.04 TB/s`.
pub fn rate(per_s: f64, unit: &str) -> String {
    count(per_s, unit) + "/s"
}

/// The one unit for a column or an axis of throughputs, with its FLOPs a second.
pub fn throughput_unit(is_gpu: bool) -> (f64, &'static str) {
    if is_gpu { (1e12, "TFLOP/s") } else { (1e9, "GFLOP/s") }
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
    fn a_range_has_the_digits_that_tell_its_ends_apart() {
        let ranges = [[93.7, 94.2], [127.96, 128.04], [128.0, 128.0], [980.0, 1020.0]].map(time_range);
        assert_eq!(ranges, ["93.7 to 94.2 µs", "127.96 to 128.04 µs", "128 µs", "0.98 to 1.02 ms"]);
    }

    #[test]
    fn a_change_is_a_percentage_while_it_is_small() {
        let changes = [100.0, 100.4, 131.0, 60.0, 310.0, 25.0, 0.0, 2e7, 3e-4].map(|to| change(100.0, to));
        assert_eq!(changes, ["same", "+0.4%", "+31%", "−40%", "3.10×", "÷4.00", "", "2e5×", "÷3e5"]);
    }

    #[test]
    fn sizes_are_read_with_either_kind_of_prefix() {
        let sizes = ["0", "512b", "64 MiB", "2k", "1.5GB"].map(parse_bytes);
        assert_eq!(sizes, [0, 512, 64 << 20, 2048, 1_500_000_000].map(Ok));
        assert!(["", "-1", "MiB", "1.2.3", "5 lots", "nan"].iter().all(|text| parse_bytes(text).is_err()));
    }

    #[test]
    fn units_step_up_where_rounding_would_reach_the_next() {
        assert_eq!([57.0, 999.7, 2.5e6].map(time), ["57.0 µs", "1.00 ms", "2.50 s"]);
        assert_eq!([0, 1023, 1024, 77_070_336].map(bytes), ["0 B", "1023 B", "1.00 KiB", "73.5 MiB"]);
        assert_eq!(rate(3.04e12, "B"), "3.04 TB/s");
    }
}
