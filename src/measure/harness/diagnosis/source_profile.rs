//! Where in its source a kernel's warps were when the GPU sampled them, and what they waited for.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Packed;

const MOST_HOT_LINES: usize = 6;
/// These only give names to instructions and to small idioms, so a line in them tells nothing.
const VOCABULARY: [&str; 3] = ["prelude.cuh", "ptx.cuh", "ptx/"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceProfile {
    pub step: usize,
    /// The lines with the most samples, and the first for each main stall, by their shares. Empty if the GPU could not be sampled.
    pub hot_lines: Vec<HotLine>,
    /// The kernel's own file, its constants, the headers that have samples, and its PTX and SASS. They are kept because the source may change.
    pub listings: Packed<Vec<Listing>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HotLine {
    pub file: String,
    pub line: usize,
    pub samples: LineSamples,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub name: String,
    pub text: String,
    /// By line, counted from one.
    pub samples: BTreeMap<usize, LineSamples>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LineSamples {
    /// Of all the kernel's samples.
    pub share: f32,
    /// The commonest state of the warps that were sampled there, by NVIDIA's name.
    pub stall: String,
}

/// How often warps were found in one state at one instruction.
pub struct Sample {
    /// In bytes from the start of the kernel.
    pub address: u64,
    pub stall: String,
    pub count: u64,
}

/// A line that an instruction comes from, or from which that line's function was called.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub path: String,
    pub line: usize,
}

impl Listing {
    pub const PTX: &str = "PTX";
    pub const SASS: &str = "SASS";

    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into(), samples: BTreeMap::new() }
    }
}

impl SourceProfile {
    /// `frames` gives an instruction's line and then those of its inlined callers.
    pub fn of(
        step: usize,
        mut listings: Vec<Listing>,
        samples: &[Sample],
        frames: impl Fn(u64) -> Vec<Frame>,
    ) -> Self {
        let lines = Vec::from_iter(listings.iter().map(|listing| Vec::from_iter(listing.text.lines())));
        let sass = listings.iter().position(|listing| listing.name == Listing::SASS);
        let sass_lines = sass.map(|sass| lines_by_address(&lines[sass])).unwrap_or_default();
        let mut counts = BTreeMap::<(usize, usize), BTreeMap<&str, u64>>::new();
        for sample in samples {
            let in_sass = sass.zip(sass_lines.get(&sample.address).copied());
            for place in charged_line(&frames(sample.address), &listings, &lines).into_iter().chain(in_sass) {
                *counts.entry(place).or_default().entry(&sample.stall).or_default() += sample.count;
            }
        }
        let all: u64 = samples.iter().map(|sample| sample.count).sum();
        let mut hot_lines = Vec::new();
        for ((listing, line), by_stall) in counts {
            let Some((&stall, _)) = by_stall.iter().max_by_key(|(_, count)| **count) else { continue };
            let share = (1e4 * by_stall.values().sum::<u64>() as f32 / all.max(1) as f32).round() / 1e4;
            let samples = LineSamples { share, stall: stall.to_owned() };
            if Some(listing) != sass {
                hot_lines.push(HotLine {
                    file: listings[listing].name.clone(),
                    line,
                    samples: samples.clone(),
                });
            }
            listings[listing].samples.insert(line, samples);
        }
        hot_lines.sort_by(|a, b| b.samples.share.total_cmp(&a.samples.share));
        let (mut rank, mut stalls) = (0, BTreeSet::new());
        hot_lines.retain(|hot| {
            rank += 1;
            stalls.insert(hot.samples.stall.clone()) || rank <= MOST_HOT_LINES
        });
        // Most of a kernel's headers have no samples, and would only lengthen the session.
        listings.retain(|listing| all == 0 || !listing.samples.is_empty() || !listing.name.ends_with(".cuh"));
        Self { step, hot_lines, listings: Packed::of(&listings) }
    }
}

/// The listing and the line that an instruction's samples are charged to: the innermost that is no mere wrapper.
fn charged_line(frames: &[Frame], listings: &[Listing], lines: &[Vec<&str>]) -> Option<(usize, usize)> {
    let places = Vec::from_iter(frames.iter().filter_map(|Frame { path, line }| {
        // The compiler puts its own folder before each name.
        let is_named = |name: &str| std::path::Path::new(path).ends_with(name);
        let named = listings.iter().enumerate().filter(|(_, listing)| is_named(&listing.name));
        Some((named.max_by_key(|(_, listing)| listing.name.len())?.0, *line))
    }));
    let is_wrapper = |&(listing, line): &(usize, usize)| {
        let text = lines[listing].get(line.wrapping_sub(1)).map_or("", |text| text.trim_end());
        let is_whole_function = [") {", ") const {"].iter().any(|head| text.contains(head))
            && text.trim_end_matches([';', ')']).ends_with('}');
        is_whole_function || VOCABULARY.iter().any(|name| listings[listing].name.starts_with(name))
    };
    places.iter().copied().find(|place| !is_wrapper(place)).or(places.last().copied())
}

/// The disassembler begins each instruction's line with its address, as `/*01a0*/`.
fn lines_by_address(sass: &[&str]) -> BTreeMap<u64, usize> {
    let address =
        |text: &str| u64::from_str_radix(text.trim_start().strip_prefix("/*")?.split('*').next()?, 16).ok();
    sass.iter().zip(1..).filter_map(|(text, line)| Some((address(text)?, line))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrappers_samples_go_to_its_caller_and_each_line_has_its_main_stall() {
        let source =
            "float get(float* p) { return *p; }\nvoid f(float* p) {\n  p[0] = get(p);\n  p[1] = widen(2);\n}";
        let listings = vec![
            Listing::new("a/f.cu", source),
            Listing::new("prelude.cuh", "first\nsecond"),
            Listing::new(Listing::SASS, "f:\n  /*0000*/ LDG\n  /*0010*/ STG\n  /*0020*/ F2F"),
        ];
        let frames = |address| {
            let frames = match address {
                0x00 => &[("/x/a/f.cu", 1), ("/x/a/f.cu", 3)][..],
                0x10 => &[("/x/a/f.cu", 3)],
                _ => &[("/cuda/cuda_fp16.h", 9), ("/x/prelude.cuh", 2), ("/x/a/f.cu", 4)],
            };
            frames.iter().map(|&(path, line)| Frame { path: path.into(), line }).collect()
        };
        let samples =
            [(0x00, "wait", 10), (0x00, "lg_throttle", 25), (0x10, "wait", 40), (0x20, "drain", 25)]
                .map(|(address, stall, count)| Sample { address, stall: stall.into(), count });

        let profile = SourceProfile::of(0, listings, &samples, frames);
        let hot =
            profile.hot_lines.iter().map(|it| (&*it.file, it.line, it.samples.share, &*it.samples.stall));
        assert_eq!(Vec::from_iter(hot), [("a/f.cu", 3, 0.75, "wait"), ("a/f.cu", 4, 0.25, "drain")]);
        let sass = profile.listings.unpack().unwrap().pop().unwrap().samples;
        assert_eq!(sass[&2], LineSamples { share: 0.35, stall: "lg_throttle".into() });
    }
}
