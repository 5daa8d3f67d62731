//! A plan's planes as textures, with the planes that only its baseline writes to memory.

use std::sync::Arc;

use egui::{Color32, ColorImage, Context, TextureHandle, TextureOptions};

use crate::compute::plan::diagram::Plane;
use crate::compute::tensor::Pair;
use crate::show::chart::tiles::{self, Footprint, TileCoverage};
use crate::show::ui::state::Planned;
use crate::show::ui::theme;

const MOST_SIDE: usize = 2048;

#[derive(Clone, Copy, PartialEq)]
pub struct Look {
    pub is_dark: bool,
    /// By how many tiles read a pixel, and not by its value.
    pub shades_reads: bool,
}

pub struct PlaneTextures {
    /// The plan's tile coverage, and then its baseline's if any plane of that is shown.
    pub coverages: Vec<(Arc<Planned>, TileCoverage)>,
    /// The input plane first, and the result last.
    pub panes: Vec<Pane>,
    /// See [`TileCoverage::reading`].
    pub reading: Option<(String, f64)>,
}

pub struct Pane {
    /// The position in [`PlaneTextures::coverages`], and that of the plane in its diagram.
    pub coverage: usize,
    pub index: usize,
    pub plane: Plane,
    pub title: String,
    pub texture: TextureHandle,
    /// What the texture holds.
    pub image: Arc<ColorImage>,
    pub values: Option<Vec<f64>>,
    /// For each row and each column on the screen, its position in the plane. They differ where phases are
    /// drawn apart.
    pub positions: [Vec<usize>; 2],
}

impl PlaneTextures {
    pub fn new(
        context: &Context,
        look: Look,
        own: Arc<Planned>,
        baseline: Option<Arc<Planned>>,
    ) -> Result<Self, String> {
        let with_coverage = |planned: Arc<Planned>| {
            let diagram = planned
                .plan()
                .and_then(|plan| plan.diagram.clone())
                .ok_or("This plan has no planes to draw.")?;
            TileCoverage::of(diagram).map(|coverage| (planned, coverage))
        };
        let own = with_coverage(own)?;
        let (planes, mut shown) = (
            own.1.diagram.planes.clone(),
            Vec::from_iter((0..own.1.diagram.planes.len()).map(|index| (0, index))),
        );
        let is_its_own =
            |plane: &Plane| plane.is_in_memory && planes.iter().all(|other| other.name != plane.name);
        let baseline = baseline.filter(|planned| {
            planned
                .plan()
                .and_then(|plan| plan.diagram.as_ref())
                .is_some_and(|it| it.planes.iter().any(is_its_own))
        });
        let coverages =
            Vec::from_iter([own].into_iter().chain(baseline.and_then(|planned| with_coverage(planned).ok())));
        for (_, coverage) in coverages.iter().skip(1) {
            shown.splice(
                1..1,
                (0..coverage.diagram.planes.len())
                    .filter(|&index| is_its_own(&coverage.diagram.planes[index]))
                    .map(|index| (1, index)),
            );
        }
        let mut numbers = Vec::from_iter(
            coverages.iter().map(|(planned, it)| tiles::numbers(&planned.problem, &it.diagram)),
        );
        let pane = |(number, index): (usize, usize)| {
            let (planned, coverage) = &coverages[number];
            let plane = coverage.diagram.planes[index].clone();
            let title = if number == 0 {
                plane.name.clone()
            } else {
                format!("{}: {}", planned.selection.algorithm, plane.name)
            };
            let positions = [0, 1].map(|axis| tiles::positions(&plane, axis));
            let (values, most_side) =
                (numbers[number][index].take(), context.input(|it| it.max_texture_side));
            let shown = values.as_deref().filter(|_| !look.shades_reads);
            let image =
                Arc::new(picture((coverage, index), shown, &positions, look, most_side.min(MOST_SIDE)));
            Pane {
                coverage: number,
                index,
                texture: context.load_texture(&title, image.clone(), TextureOptions::NEAREST),
                image,
                values,
                plane,
                title,
                positions,
            }
        };
        let (panes, reading) = (
            shown.into_iter().map(pane).collect(),
            coverages[0].1.reading().map(|(plane, times)| (plane.name.clone(), times)),
        );
        Ok(Self { coverages, panes, reading })
    }

    pub fn coverage(&self) -> &TileCoverage {
        &self.coverages[0].1
    }

    /// For each plane of each coverage, what a pixel of a pane depends on or feeds. The coverages share the input
    /// and the result.
    pub fn linked(&self, pane: usize, pixel: Pair) -> Vec<Vec<Footprint>> {
        let Pane { coverage: own, index, .. } = self.panes[pane];
        let of_coverage =
            |(number, (_, coverage)): (usize, &(_, TileCoverage))| match coverage.diagram.planes.len() {
                count if pane + 1 == self.panes.len() => coverage.linked(count - 1, pixel),
                _ if pane == 0 || number == own => coverage.linked(index, pixel),
                count => vec![Footprint::default(); count],
            };
        let mut linked = Vec::from_iter(self.coverages.iter().enumerate().map(of_coverage));
        if own != 0 {
            let last = linked[0].len() - 1;
            (linked[0][0], linked[0][last]) =
                (linked[own][0].clone(), linked[own][linked[own].len() - 1].clone());
        }
        linked
    }
}

/// The values that are drawn black and white. A few extreme ones would otherwise make all the rest grey.
fn contrast(values: &[f64]) -> [f64; 2] {
    // An odd step meets every column of a plane whose width is a power of two.
    let mut sample = Vec::from_iter(values.iter().copied().step_by((values.len() / 4096) | 1));
    sample.sort_by(f64::total_cmp);
    [sample[sample.len() / 100], sample[sample.len() - 1 - sample.len() / 100]]
}

/// Values are grey, and phases have colours. Without values, the result's tiles have alternating shades, and
/// elsewhere the shade grows with the number of tiles that read a pixel. Padding and inserted zeros are empty.
fn picture(
    (coverage, index): (&TileCoverage, usize),
    values: Option<&[f64]>,
    positions: &[Vec<usize>; 2],
    look: Look,
    most_side: usize,
) -> ColorImage {
    let (palette, values) =
        (theme::palette_of(look.is_dark), values.map(|values| (values, contrast(values))));
    let (plane, readers) = (&coverage.diagram.planes[index], &coverage.readers[index]);
    let (is_result, most) =
        (index + 1 == coverage.diagram.planes.len(), f32::from(readers.iter().copied().max().unwrap_or(0)));
    let is_filled = |axis: usize, position: usize| match &plane.sources[..] {
        [link] if !is_result => link.hops[0][axis].of(position).next().is_some(),
        _ => true,
    };
    let [rows, columns] = [0, 1].map(|axis| {
        let (all, count) = (&positions[axis], positions[axis].len().min(most_side));
        Vec::from_iter(
            (0..count)
                .map(|place| all[place * all.len() / count])
                .map(|position| (position, is_filled(axis, position))),
        )
    });
    let colour = |(y, has_row): (usize, bool), (x, has_column): (usize, bool)| -> Color32 {
        let shade = match coverage.tile_of_result(Pair { y, x }).filter(|_| is_result) {
            _ if !(has_row && has_column) => return palette.canvas,
            Some(tile) => [0.0, 0.14, 0.07, 0.21, 0.035][tile % 5],
            None => 0.4 * (f32::from(readers[y * plane.size.x + x]) - 1.0).max(0.0) / (most - 1.0).max(2.0),
        };
        let grey =
            values.map_or(palette.control.lerp_to_gamma(palette.text, shade), |(values, [black, white])| {
                let share = (values[y * plane.size.x + x] - black) / (white - black).max(f64::MIN_POSITIVE);
                Color32::from_gray(egui::lerp(16.0..=240.0, share.clamp(0.0, 1.0)) as u8)
            });
        match (plane.phases, (y % plane.phases.y) * plane.phases.x.min(4) + x % plane.phases.x) {
            (Pair::ONE, _) => grey,
            (_, phase) => grey.lerp_to_gamma(palette.group(phase), 0.42),
        }
    };
    let pixels = rows.iter().flat_map(|&row| columns.iter().map(move |&column| colour(row, column)));
    ColorImage::new([columns.len(), rows.len()], pixels.collect())
}
