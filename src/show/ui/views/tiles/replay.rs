//! The measured order of blocks, replayed on planes of the result.

use std::time::Duration;

use egui::accesskit::Role;
use egui::{
    Align2, Color32, ColorImage, Label, Rect, Sense, TextureHandle, TextureOptions, Ui, Vec2, WidgetInfo,
};
use egui::{pos2, vec2};

use super::stepper::{Stepper, Steps};
use crate::measure::harness::OutputMap;
use crate::measure::session::view_state::{ReplayColours, TilesState};
use crate::show::chart::drawing::Font;
use crate::show::chart::replay::Replay;
use crate::show::chart::timeline::{TimelineChart, microseconds};
use crate::show::ui::background::Identity;
use crate::show::ui::state::State;
use crate::show::ui::views::timeline::SelectedTimeline;
use crate::show::ui::{Command, theme, widgets};
use crate::units;

const LAST_MOMENT: usize = 120;
const PACE: Duration = Duration::from_millis(50);
const CAPTION_HEIGHT: f32 = 16.0;
const GAP: f32 = 6.0;

/// The timeline, the moment, the colours, and whether the theme is dark.
type Look = (Identity, u64, ReplayColours, bool);

#[derive(Default)]
pub struct ReplayPane {
    pub source: SelectedTimeline,
    /// Counted back from the end, so that it opens on the finished result.
    moments_left: usize,
    /// One for each plane of the map.
    textures: Option<(Look, Vec<TextureHandle>)>,
}

impl ReplayPane {
    pub fn show(
        &mut self,
        ui: &mut Ui,
        state: &State,
        tiles: &mut TilesState,
        stepper: &mut Stepper,
        zooms: impl FnOnce(&mut Ui, &mut TilesState),
        commands: &mut Vec<Command>,
    ) {
        let mut moment = LAST_MOMENT - self.moments_left;
        ui.horizontal_wrapped(|ui| {
            zooms(ui, tiles);
            moment = stepper.show(ui, moment, Steps { count: LAST_MOMENT + 1, unit_starts: &[], pace: PACE });
            widgets::make_room(ui, 140.0);
            let colourings = [(ReplayColours::Sm, "By SM"), (ReplayColours::Time, "By time")];
            widgets::segments(ui, &mut tiles.replay_colours, &colourings);
        });
        let Some(chart) = self.source.follow(ui, state, commands) else { return };
        let Some(replay) = Replay::of(&chart.timeline) else {
            let cause = "Its result comes from a library, or from blocks that may wait for each other.";
            return widgets::empty(ui, "Its blocks' outputs are not known", cause);
        };
        let now_ns = replay.moment_ns(moment as f64 / LAST_MOMENT as f64);
        ui.spacing_mut().slider_width = ui.available_width();
        ui.add(egui::Slider::new(&mut moment, 0..=LAST_MOMENT).show_value(false)).accessible_name("Moment");
        ui.label(progress(&chart, &replay, now_ns));

        let look = (Identity::of(&chart), now_ns, tiles.replay_colours, ui.visuals().dark_mode);
        self.moments_left = LAST_MOMENT - moment;
        self.textures.take_if(|(of, _)| *of != look);
        let (_, textures) = self.textures.get_or_insert_with(|| {
            let ([.., rows, columns], palette) = (replay.map.sampled, theme::palette(ui));
            let texture = |pixels: &[Color32]| {
                let image = ColorImage::new([columns, rows], pixels.to_vec());
                ui.ctx().load_texture("replay", image, TextureOptions::NEAREST)
            };
            (
                look,
                replay
                    .colours(now_ns, tiles.replay_colours, palette)
                    .chunks(rows * columns)
                    .map(texture)
                    .collect(),
            )
        });
        ui.with_layout(egui::Layout::bottom_up(egui::Align::Min), |ui| {
            let line = ui.allocate_response(vec2(ui.available_width(), 16.0), Sense::hover());
            let pointed = planes(ui, replay.map, textures).and_then(|value| replay.writer_of(value));
            let key = match tiles.replay_colours {
                ReplayColours::Sm => {
                    "Each colour is an SM, and is pale while its block runs. Point at a block."
                }
                ReplayColours::Time => {
                    "Early blocks are purple, late ones yellow, and running ones pale. Point at a block."
                }
            };
            let sentence = pointed.map_or(key.to_owned(), |span| chart.describe(span));
            ui.new_child(egui::UiBuilder::new().max_rect(line.rect)).add(Label::new(sentence).truncate());
        });
    }
}

fn progress(chart: &TimelineChart, replay: &Replay<'_>, now_ns: u64) -> String {
    let ([start, end], OutputMap { tensor, dims, sampled, .. }) = (replay.time_ns, replay.map);
    let [now, all] = [now_ns - start, end - start].map(|time| units::time(microseconds(time)));
    let planes = format!("{} of the {} planes of {tensor}", sampled[0] * sampled[1], dims[0] * dims[1]);
    match now_ns < end {
        true => {
            let (busy, all_sms) = (replay.busy_sms(now_ns), chart.timeline.multiprocessors);
            format!("{planes} after {now} of {all}, with {busy} of {all_sms} SMs at work.")
        }
        false => format!("{planes}, as they were written in {all}."),
    }
}

/// Lays the planes out as large as they fit. Returns the value of the map under the pointer.
fn planes(ui: &mut Ui, map: &OutputMap, textures: &[TextureHandle]) -> Option<usize> {
    let (room, count, [_, _, rows, columns]) = (ui.available_rect_before_wrap(), textures.len(), map.sampled);
    // A very long plane is drawn shorter than it is, so that its rows can be seen.
    let shape = vec2((map.dims[3] as f32 / map.dims[2] as f32).clamp(0.125, 8.0), 1.0);
    let cell = |across: usize| room.size() / vec2(across as f32, count.div_ceil(across) as f32);
    let size = |across: usize| {
        shape * ((cell(across) - vec2(GAP, GAP + CAPTION_HEIGHT)) / shape).min_elem().max(1.0)
    };
    // The planes of one image stay in one row.
    let counts = (1..=count).filter(|across| map.sampled[0] == 1 || across % map.sampled[1] == 0);
    let across = counts.max_by_key(|&across| size(across).y as u32).unwrap_or(1);

    let response = ui.interact(room, ui.scope_id().with("replay"), Sense::hover());
    response.widget_info(|| WidgetInfo::labeled(Role::Image, true, "Replay of the blocks"));
    let (pitch, mut pointed) = (size(across) + vec2(GAP, GAP + CAPTION_HEIGHT), None);
    let origin = room.center() - pitch * vec2(across as f32, count.div_ceil(across) as f32) / 2.0;
    for (plane, texture) in textures.iter().enumerate() {
        let corner = origin + pitch * vec2((plane % across) as f32, (plane / across) as f32);
        let rect = Rect::from_min_size(corner + vec2(0.0, CAPTION_HEIGHT), size(across));
        let [image, channel, ..] = map.coordinates(plane * rows * columns);
        let caption = [format!("image {image}, channel {channel}"), format!("n {image}, c {channel}")];
        let caption = &caption[usize::from(Font::SMALL.measure(&caption[0]).x > rect.width())];
        let (caption, colour) = (Font::SMALL.fit(caption, pitch.x), theme::palette(ui).weak_text);
        ui.painter().text(corner, Align2::LEFT_TOP, caption, theme::font(Font::SMALL), colour);
        ui.painter().image(
            texture.id(),
            rect,
            Rect::from_min_size(pos2(0.0, 0.0), Vec2::ONE),
            Color32::WHITE,
        );
        if let Some(at) = response.hover_pos().filter(|&at| rect.contains(at)) {
            let share = (at - rect.min) / rect.size();
            let [y, x] = [(share.y, rows), (share.x, columns)]
                .map(|(it, all)| ((it * all as f32) as usize).min(all - 1));
            pointed = Some((plane * rows + y) * columns + x);
        }
    }
    pointed
}
