//! The plan's whole planes, with one tile lit, and with what a pixel reads and feeds.

use std::sync::Arc;
use std::time::Duration;

use egui::accesskit::Role;
use egui::{Color32, Label, RichText, Sense, Ui, WidgetInfo};

use super::pane::{self, NUMBERS_SCALE, PlacedPane};
use super::stepper::{Stepper, Steps};
use super::textures::{Look, PlaneTextures};
use crate::compute::tensor::Pair;
use crate::measure::session::view_state::{TilesState, TilesZoom};
use crate::show::chart::LESS_ACCURATE;
use crate::show::chart::drawing::Marker;
use crate::show::chart::tiles::Footprint;
use crate::show::ui::background::BackgroundValue;
use crate::show::ui::panels::algorithm_list;
use crate::show::ui::state::{Planned, State};
use crate::show::ui::{Command, presentation, theme, widgets};
use crate::units;

const PACE: Duration = Duration::from_millis(350);

/// A plan, and its baseline's.
type Plans = (Arc<Planned>, Option<Arc<Planned>>);

#[derive(Default)]
pub struct Planes {
    pub textures: BackgroundValue<(Plans, Look), Result<Arc<PlaneTextures>, String>>,
}

impl Planes {
    /// `scale` is the smallest side of a pixel, in points.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        state: &State,
        (tiles, scale): (&mut TilesState, f32),
        stepper: &mut Stepper,
        zooms: impl FnOnce(&mut Ui, &mut TilesState),
        commands: &mut Vec<Command>,
    ) {
        let textures = match self.follow(ui, state, tiles) {
            Some(Ok(textures)) => textures,
            missing => {
                ui.horizontal(|ui| zooms(ui, tiles));
                return match missing {
                    Some(Err(cause)) => widgets::empty(ui, "These planes cannot be drawn", &cause),
                    _ => widgets::empty(ui, "Tracing the tiles", ""),
                };
            }
        };
        let size = textures.coverage().diagram.result().size;
        let chosen =
            tiles.pixel.map(|[y, x]| Pair { y, x }).filter(|pixel| pixel.y < size.y && pixel.x < size.x);
        let mut pinned = chosen.unwrap_or(size.zip(size, |side, _| side / 2));
        let before = pinned;

        ui.horizontal_wrapped(|ui| {
            zooms(ui, tiles);
            let (coverage, unit) = (textures.coverage(), textures.coverage().unit_of(pinned));
            let steps = Steps { count: coverage.unit_count(), unit_starts: &[], pace: PACE };
            let next = stepper.show(ui, unit.unwrap_or(0), steps);
            if next != unit.unwrap_or(0) {
                pinned = coverage.middle_of(next);
            }
            if let Some(unit) = coverage.unit_of(pinned) {
                ui.add(Label::new(RichText::new(coverage.unit_name(unit)).weak()).extend());
            }
        });
        if state.shows_gpu() && !presentation::is_on(ui.ctx()) {
            ui.horizontal_wrapped(|ui| algorithm_list::tuning_row(ui, state, commands));
        }
        egui::Sides::new().shrink_left().wrap().show(
            ui,
            |ui| ui.label(&textures.coverage().diagram.caption),
            |ui| {
                ui.checkbox(&mut tiles.shades_reads, "Overlap")
                    .on_hover_text("Shade each pixel by how many tiles read it")
            },
        );
        ui.with_layout(egui::Layout::bottom_up(egui::Align::Min), |ui| {
            widgets::hint(ui, figures(state, &textures));
            let line = ui.allocate_response(egui::vec2(ui.available_width(), 16.0), Sense::hover());
            let sentence = planes(ui, &textures, &mut pinned, (&mut tiles.zoom, scale));
            ui.new_child(egui::UiBuilder::new().max_rect(line.rect)).add(Label::new(sentence).truncate());
        });
        if pinned != before {
            tiles.pixel = Some([pinned.y, pinned.x]);
        }
    }

    fn follow(
        &mut self,
        ui: &Ui,
        state: &State,
        tiles: &TilesState,
    ) -> Option<Result<Arc<PlaneTextures>, String>> {
        let (planned, context) = (state.shared_plan(state.focus)?, ui.ctx().clone());
        let name = planned.selection.baseline();
        let baseline = state.listed().find(|(_, choice)| Some(choice.selection.algorithm.as_str()) == name);
        let plans = (planned.clone(), baseline.and_then(|(index, _)| state.shared_plan(index)).cloned());
        let look = Look { is_dark: ui.visuals().dark_mode, shades_reads: tiles.shades_reads };
        self.textures.follow(ui.ctx(), (plans, look), move |((own, baseline), look)| {
            PlaneTextures::new(&context, look, own, baseline).map(Arc::new)
        });
        self.textures.value().cloned()
    }
}

/// Returns what the highlighted pixel reads or feeds, in words.
fn planes(
    ui: &mut Ui,
    textures: &PlaneTextures,
    pinned: &mut Pair,
    (zoom, scale): (&mut Option<TilesZoom>, f32),
) -> String {
    let (palette, last) = (theme::palette(ui), textures.panes.len() - 1);
    let rooms = pane::arrange(ui.available_rect_before_wrap().shrink(1.0), textures.panes.len());
    let around = textures.linked(last, *pinned);
    let placed: Vec<PlacedPane<'_>> = (textures.panes.iter().zip(rooms))
        .map(|(pane, room)| PlacedPane::new(pane, room, scale, &around[pane.coverage][pane.index]))
        .collect();

    let mut pointed = None;
    for (number, placed) in placed.iter().enumerate() {
        let response = ui.interact(placed.window, ui.scope_id().with(("plane", number)), Sense::CLICK);
        response
            .widget_info(|| WidgetInfo::labeled(Role::Image, true, format!("Plane {}", placed.pane.title)));
        let Some(pixel) = response.hover_pos().map(|point| placed.pixel_at(point)) else { continue };
        let (_, _, linked) = pointed.insert((number, pixel, textures.linked(number, pixel)));
        let factor = ui.input(|input| input.zoom_delta() * (input.smooth_scroll_delta().y / 200.0).exp());
        if factor != 1.0 {
            *zoom = Some(TilesZoom::Planes((scale.max(placed.scale) * factor).min(2.0 * NUMBERS_SCALE)));
        }
        if let Some(middle) = linked[0].last().and_then(Footprint::middle).filter(|_| response.clicked()) {
            *pinned = middle;
        }
    }
    let (number, pixel, lit) = pointed.unwrap_or((last, *pinned, around));
    let coverage = textures.coverage();
    let unit = coverage.unit_of(pixel).filter(|_| number == last).map(|unit| coverage.read_by_unit(unit));
    for placed in &placed {
        let (painter, pane) = (ui.painter(), placed.pane);
        placed.paint_plane(painter, palette);
        // Where a plane's phases are interleaved, a highlighted tile would hide their colours.
        let is_interleaved = pane.plane.phases != Pair::ONE && !pane.plane.is_split;
        if pane.coverage == 0 && !is_interleaved {
            if [0, last].map(|end| textures.panes[end].index).contains(&pane.index) {
                placed.paint_borders(painter, coverage);
            }
            if let Some(unit) = &unit {
                placed.highlight(painter, &unit[pane.index], palette.accent, Color32::TRANSPARENT);
            }
        }
        let marker =
            Marker::of(theme::palette_of(true), &textures.coverages[pane.coverage].0.selection.algorithm);
        placed.highlight(painter, &lit[pane.coverage][pane.index], marker.colour, marker.colour);
        placed.paint_numbers(painter);
    }
    sentence(textures, number, pixel, &lit[textures.panes[number].coverage])
}

fn sentence(textures: &PlaneTextures, number: usize, pixel: Pair, lit: &[Footprint]) -> String {
    let (pane, coverage) = (&textures.panes[number], textures.coverage());
    let pixels = |footprint: &Footprint| match footprint.count() {
        1 => "1 pixel".to_owned(),
        count => format!("{count} pixels"),
    };
    let own = format!("Pixel {}, {} of {}", pixel.y, pixel.x, pane.title);
    let depends = format!("depends on {} of {}", pixels(&lit[0]), textures.panes[0].title);
    let feeds = format!("feeds {} of {}", pixels(&lit[lit.len() - 1]), coverage.diagram.result().name);
    if number + 1 < textures.panes.len() {
        return if number == 0 {
            format!("{own} {feeds}.")
        } else {
            format!("{own} {depends}, and {feeds}.")
        };
    }
    let cell = coverage.diagram.result().cell;
    let of_cell = (cell != Pair::ONE)
        .then(|| format!(", and its tile reads {}", pixels(&coverage.read_by_cell(pixel)[0])));
    let tile = coverage
        .tile_of_result(pixel)
        .filter(|_| coverage.tile_count() > 1)
        .map(|tile| coverage.read_by_tile(tile));
    let of_tile =
        tile.zip(coverage.diagram.tiling.as_ref()).filter(|(tile, _)| tile[pane.index].count() > cell.area());
    let of_tile = of_tile.map(|(tile, tiling)| {
        format!(
            " Its {}, in blue, computes {} and reads {}.",
            tiling.computed_by,
            tile[pane.index].count(),
            tile[0].count()
        )
    });
    format!("{own} {depends}{}.{}", of_cell.unwrap_or_default(), of_tile.unwrap_or_default())
}

/// The figures that a change of tile size affects.
fn figures(state: &State, textures: &PlaneTextures) -> String {
    let entry = state.entry(state.focus);
    let parts = [
        textures.reading.as_ref().map(|(plane, times)| {
            format!("Tiles read {}× the plane's size from {plane}", units::figure(*times))
        }),
        entry.figures.map(|figures| format!("{} of DRAM, modelled", units::bytes(figures.traffic_bytes()))),
        entry
            .run
            .and_then(|run| run.counted())
            .map(|counted| format!("{} of L2, measured", units::bytes(counted.l2))),
        Some(entry.run.and_then(|run| run.time_us()).map_or("not timed".into(), units::time)),
        entry.is_less_accurate().then(|| LESS_ACCURATE.into()),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join("  ·  ")
        + "\nOne channel, with example values. Point at any pixel, or click to go to it."
}
