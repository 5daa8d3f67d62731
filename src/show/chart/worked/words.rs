//! A worked example's numbers and formulas, as text.

use std::ops::Range;

use super::Sheet;
use super::cells::Lighting;
use crate::compute::plan::worked::{Caption, CellId, Formula};
use crate::units;

/// The value times the factor, if that is a whole number but for rounding.
fn whole(value: f64, factor: f64) -> Option<f64> {
    // Adding zero turns a negative zero into a plain one.
    Some((value * factor).round() + 0.0)
        .filter(|whole| (value - whole / factor).abs() < 1e-8 && value.abs() < 1e9)
}

fn exactly(value: f64) -> Option<String> {
    whole(value, 1000.0).map(|thousandths| (thousandths / 1000.0).to_string())
}

/// As one writes it by hand: `0`, `−3` or `2.25`. One with more than three decimals has three significant digits.
pub fn number(value: f64) -> String {
    exactly(value).unwrap_or_else(|| units::figure(value)).replace('-', "−")
}

/// The same, but with `1/6` for `0.167`.
pub fn fraction(value: f64) -> String {
    let parts = (3..100).find_map(|below| Some((whole(value, below.into())?, below)));
    match parts.filter(|_| exactly(value).is_none()) {
        Some((above, below)) => format!("{}/{below}", number(above)),
        None => number(value),
    }
}

/// What follows a matrix's name: where it is kept, and which part of it is shown.
pub fn note(caption: &Caption, shown: &[Range<usize>; 2]) -> String {
    let size = caption.matrix.size;
    let place = caption.in_dram.map(|count| match count {
        0 => "on chip".into(),
        _ if count == size.area() => "in DRAM".into(),
        _ => format!("{count} in DRAM, the rest on chip"),
    });
    let cuts = ["rows", "columns"]
        .iter()
        .zip(shown)
        .enumerate()
        .filter(|(axis, (_, shown))| shown.len() < size.along(*axis));
    let cuts = cuts.map(|(axis, (name, shown))| {
        format!("{name} {}–{} of {}", shown.start, shown.end - 1, size.along(axis))
    });
    Vec::from_iter(place.into_iter().chain(cuts)).join(", ")
}

/// Such as `output[0, 1]`. A given value is counted without the padding around it.
fn name(sheet: &Sheet, cell: CellId) -> String {
    let (caption, cells) = (sheet.example.caption_of(cell), &sheet.example.cells);
    let is_given = |&cell: &CellId| matches!(cells[cell].formula, Formula::Given(..));
    let first = caption.matrix.cells().find(is_given).unwrap_or(caption.matrix.cells().start);
    let [[top, left], [y, x]] = [first, cell].map(|cell| caption.matrix.position_of(cell).signed());
    format!("{}[{}, {}]", caption.name, y - top, x - left).replace('-', "−")
}

/// A cell's sum with its numbers put in, and with as many terms as `fits` allows.
pub fn formula(sheet: &Sheet, cell: CellId, fits: impl Fn(&str) -> bool) -> String {
    let (name, value, formula) = (name(sheet, cell), &sheet.texts[cell], &sheet.example.cells[cell].formula);
    if let Some(original) = formula.original() {
        return format!("{name} = {value}, a copy of {}.", self::name(sheet, original));
    }
    let factor = |&cell: &CellId| match &sheet.texts[cell] {
        text if text.starts_with('−') => format!("({text})"),
        text => text.clone(),
    };
    let terms =
        Vec::from_iter(formula.terms().iter().map(|term| Vec::from_iter(term.iter().map(factor)).join("×")));
    let equals = if exactly(sheet.values[cell]).is_some() { "=" } else { "≈" };
    let with_terms = |count: usize| match count {
        _ if matches!(formula, Formula::Zero) => format!("{name} is a zero that stands for no value."),
        0 => format!("{name} = {value}."),
        _ if count < terms.len() => format!("{name} = {} + … {equals} {value}.", terms[..count].join(" + ")),
        _ => format!("{name} = {} {equals} {value}.", terms.join(" + ")),
    };
    let counts = Vec::from_iter(1..=terms.len());
    with_terms(counts.partition_point(|&count| fits(&with_terms(count))))
}

/// The formula, and then what the cell depends on or what it feeds.
pub fn pointed(sheet: &Sheet, cell: CellId, lighting: &Lighting, fits: impl Fn(&str) -> bool) -> String {
    let example = &sheet.example;
    let count = |caption: &Caption, is_lit: &[bool]| {
        let counts = |&cell: &CellId| is_lit[cell] && !matches!(example.cells[cell].formula, Formula::Zero);
        caption.matrix.cells().filter(counts).count()
    };
    let values = |count: usize| format!("{count} value{}", if count == 1 { "" } else { "s" });
    let (input, result) = (example.input(), example.result());
    let feeds = format!("{} of {}", values(count(result, &lighting.is_computed)), result.name);
    let more = match (&example.cells[cell].formula, example.cells[cell].stage) {
        (Formula::Given(..), _) => {
            let is_kept = |other: CellId| example.caption_of(other).in_dram.is_some();
            let is_copy =
                |&other: &CellId| example.cells[other].formula.original() == Some(cell) && is_kept(other);
            match (0..example.cells.len()).filter(is_copy).count() {
                0 => format!(" It feeds {feeds}. Click to change it."),
                copies => format!(
                    " It is stored {copies} more time{} and feeds {feeds}. Click to change it.",
                    if copies == 1 { "" } else { "s" }
                ),
            }
        }
        (_, Some(stage)) if result.matrix.cells().contains(&cell) => {
            let (own, of_unit) =
                (count(input, &lighting.is_read), count(input, &example.read_for(example.written_by(stage))));
            let unit = example.stages[stage].unit.split(' ').next().unwrap_or_default().to_lowercase();
            let more = if of_unit > own && result.block != result.matrix.size {
                format!(", and its {unit} reads {of_unit}")
            } else {
                String::new()
            };
            format!(" It depends on {} of {}{more}.", values(own), input.name)
        }
        (Formula::Sum(_), _) => format!(" It feeds {feeds}."),
        _ => String::new(),
    };
    formula(sheet, cell, |text| fits(&format!("{text}{more}"))) + &more
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_written_as_by_hand() {
        let values = [-0.0, -1e-12, 0.5000000000000001, -3.0, 2.25, -1.0 / 6.0, 0.482962, 1e300, f64::NAN];
        assert_eq!(values.map(number), ["0", "0", "0.5", "−3", "2.25", "−0.167", "0.483", "1.00e300", "NaN"]);
        assert_eq!([-1.0 / 6.0, 0.25, 0.482962, 1e-7].map(fraction), ["−1/6", "0.25", "0.483", "1.00e−7"]);
    }
}
