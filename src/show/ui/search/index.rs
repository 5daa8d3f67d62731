//! All that can be searched for, and matching it against typed words.

use std::sync::Arc;

use crate::compute::algorithms::teaching::{PRESETS, Preset};
use crate::compute::problem::{Problem, Suite};
use crate::measure::analysis::LayerNames;
use crate::measure::profile::{Run, Status};
use crate::measure::session::RECORDING;
use crate::show::ui::state::{Source, State};

pub struct Item {
    pub layer: String,
    pub problem: Problem,
    /// The device of a run, or the suite of a layer.
    pub place: String,
    pub target: Target,
    /// In lower case.
    words: String,
}

pub enum Target {
    Run(Source, Arc<Run>),
    /// Of the session's suite at this position.
    Layer(usize),
    /// A layer of a built-in suite.
    Preset,
    Example(&'static Preset),
}

/// What the index is made from, taken so that it can be made on another thread.
pub struct Contents {
    runs: Vec<(Source, Arc<Run>)>,
    suites: Vec<Suite>,
    names: Arc<LayerNames>,
    shown: Source,
}

impl Contents {
    pub fn of(state: &State) -> Self {
        let runs = state.runs.all().iter().map(|run| (state.source_of(&run.device), run.clone()));
        let suites = state.view_state.compare.suites.clone();
        Self { runs: runs.collect(), suites, names: state.names.clone(), shown: state.source.clone() }
    }

    /// The worked examples, the shown device's runs, the session's layers, the other runs, and then the presets.
    pub fn index(self) -> Vec<Item> {
        let Self { mut runs, suites, names, shown } = self;
        runs.extend(RECORDING.all().iter().map(|run| (Source::recording_of(&run.device.name), run.clone())));
        runs.retain(|(_, run)| !matches!(run.status, Status::Unsupported(_)));
        for alike in runs.chunk_by_mut(|a, b| a.1.conditions() == b.1.conditions()) {
            alike.sort_by_cached_key(|(_, run)| {
                run.time_us().filter(|_| run.can_win()).map_or(u64::MAX, f64::to_bits)
            });
        }
        let of_run = |(source, run): (Source, Arc<Run>)| {
            let named = names.all(&run.problem).flat_map(|named| [named.layer.as_str(), &named.suite]);
            let words = format!("{} {} {}", Vec::from_iter(named).join(" "), run.asked(), run.cache.name());
            let place = run.device.name.trim_start_matches("NVIDIA ").to_owned();
            Item::new(names.first(&run.problem), run.problem, place, &words, Target::Run(source, run.clone()))
        };
        let (shown, others): (Vec<_>, Vec<_>) = runs.into_iter().partition(|(source, _)| *source == shown);
        let of_example = |preset: &'static Preset| {
            let words = format!("{} teaching example preset", preset.selection());
            Item::new(preset.name, preset.problem(), "worked by hand".into(), &words, Target::Example(preset))
        };
        let mut items = Vec::from_iter(PRESETS.iter().map(of_example).chain(shown.into_iter().map(of_run)));
        for (index, suite) in suites.iter().enumerate() {
            let layers = suite.layers.iter();
            items.extend(
                layers
                    .map(|it| Item::new(&it.name, it.problem, suite.name.clone(), "", Target::Layer(index))),
            );
        }
        items.extend(others.into_iter().map(of_run));
        for suite in Suite::built_in() {
            let layers = suite.layers.iter();
            items.extend(
                layers
                    .map(|it| Item::new(&it.name, it.problem, suite.name.clone(), "preset", Target::Preset)),
            );
        }
        items
    }
}

impl Item {
    fn new(layer: &str, problem: Problem, place: String, more: &str, target: Target) -> Self {
        // A problem's text leaves out its defaults.
        let (dtype, layout, pass) = (problem.dtype.name(), problem.layout.name(), problem.pass.name());
        let words = format!("{layer} {problem} dtype={dtype} layout={layout} pass={pass} {place} {more}");
        Self { layer: layer.to_owned(), problem, place, target, words: normalised(&words) }
    }

    /// `Some(true)` if the item has this whole word, and `Some(false)` if one of its words only starts with it.
    /// `f16` does not match `bf16`, but `56x56` matches `1x64x56x56`.
    fn has_whole(&self, word: &str) -> Option<bool> {
        let joins = |inner: Option<char>, outer: Option<char>| match inner.zip(outer) {
            Some((inner, 'x')) if inner.is_ascii_digit() => false,
            pair => pair.is_some_and(|(inner, outer)| inner.is_alphanumeric() && outer.is_alphanumeric()),
        };
        let starts = self.words.match_indices(word).map(|(start, _)| start);
        let starts =
            starts.filter(|&start| !joins(word.chars().next(), self.words[..start].chars().next_back()));
        starts
            .map(|start| !joins(word.chars().next_back(), self.words[start + word.len()..].chars().next()))
            .max()
    }
}

fn normalised(text: &str) -> String {
    text.to_lowercase().replace('×', "x")
}

/// The positions of the items that have every word, those with the most whole ones first.
pub fn matches(items: &[Item], query: &str) -> Vec<usize> {
    let query = normalised(query);
    let partial = |item: &Item| {
        query.split_whitespace().map(|word| item.has_whole(word).map(|is_whole| usize::from(!is_whole))).sum()
    };
    let mut found: Vec<(usize, usize)> = items
        .iter()
        .enumerate()
        .filter_map(|(index, item)| Option::zip(partial(item), Some(index)))
        .collect();
    found.sort_unstable();
    found.into_iter().map(|(_, index)| index).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_match_from_their_starts_and_whole_ones_come_first() {
        let item =
            |name, text: &str| Item::new(name, text.parse().unwrap(), String::new(), "", Target::Preset);
        let items = [
            item("cv10", "conv 1x64x56x56 out=8 k=3 dtype=bf16"),
            item("cv1", "conv 1x3x28x28 out=8 k=3 dtype=f16 layout=nhwc"),
            item("Layer1.0.Conv2", "conv 1x3x28x28 out=8 k=3"),
        ];
        let found = ["cv1", "F16", "nchw 56×56", "conv2 f32", "v1", "é"].map(|query| matches(&items, query));
        assert_eq!(found, [vec![1, 0], vec![1], vec![0], vec![2], vec![], vec![]]);
    }
}
