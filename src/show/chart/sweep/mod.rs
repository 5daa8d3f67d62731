//! A figure against one field of the problem, as lines, or over two, as a map of which algorithm wins.

mod lines;
mod map;

use ecolor::Color32;

use super::LESS_ACCURATE;
use super::drawing::Palette;
use super::plot::Plot;
use crate::measure::analysis::sweep::{Results, Winner};
use crate::measure::profile::statistics::Outcome;
use crate::units;

/// A click selects by position among the runs.
pub fn plot(results: &Results<'_>, palette: &'static Palette) -> Plot {
    match &results.sweep.down {
        None => lines::plot(results, palette),
        Some(down) => map::plot(results, down, palette),
    }
}

/// What to write at a point that has runs but no winner.
fn why_no_winner(results: &Results<'_>, point: usize, palette: &Palette) -> Option<(&'static str, Color32)> {
    if results.at(point).any(|(_, run)| run.has_failed()) {
        return Some(("failed", palette.error));
    }
    results.at(point).any(|(_, run)| run.is_less_accurate()).then_some((LESS_ACCURATE, palette.warning))
}

fn lead_in_a_word(winner: &Winner<'_>) -> String {
    match winner.rival {
        None => "no rival".into(),
        Some((_, _, Outcome::Same)) => "tie".into(),
        Some((_, times, Outcome::Slower)) => format!("{}×", units::figure(times)),
        Some(_) => "unclear".into(),
    }
}

fn lead_in_a_sentence(winner: &Winner<'_>) -> String {
    let name = winner.run.asked();
    match winner.rival.map(|(rival, _, outcome)| (rival.asked(), outcome)) {
        None => format!("Only {name} is ranked here."),
        Some((rival, Outcome::Same)) => format!("{name} and {rival} are tied."),
        Some((rival, Outcome::Slower)) => format!("{name} leads {rival} by {}.", lead_in_a_word(winner)),
        Some((rival, _)) => format!("{name} is not clearly ahead of {rival}."),
    }
}
