//! The panels for a WTConv layer: where its weights come from, and each branch's filters and share.

use egui::{Color32, ComboBox, DragValue, Mesh, Rect, RichText, Sense, Ui, Vec2, vec2};

use super::results::save_menu;
use crate::compute::problem::Band;
use crate::compute::tensor::Pair;
use crate::measure::import::workbench::{Contents, Workbench};
use crate::measure::session::view_state::Weights;
use crate::measure::study::{LayerStudy, Recipe};
use crate::show::chart::drawing::{DARK, signed_colour};
use crate::show::ui::command::FileAction;
use crate::show::ui::state::State;
use crate::show::ui::widgets::file_name;
use crate::show::ui::{Command, widgets};
use crate::units;

const FILTER_SIDE: f32 = 55.0;

/// The colour of a branch's receptive field. It is drawn over the picture, so it has no theme.
pub fn colour_of(branch: usize) -> Color32 {
    const APART: [usize; 8] = [11, 2, 7, 9, 12, 6, 0, 13];
    DARK.series[APART[branch % APART.len()]]
}

pub fn controls(
    ui: &mut Ui,
    workbench: Option<&Workbench>,
    weights: &mut Weights,
    recipe: &mut Recipe,
    commands: &mut Vec<Command>,
) {
    let checkpoint = workbench.and_then(|workbench| match &workbench.contents {
        Contents::Layer { weights, .. } => weights.as_ref(),
        Contents::Transform { .. } => None,
    });
    match weights {
        Weights::Seeded(seed) => {
            widgets::wavelet(ui, &mut recipe.wavelet);
            widgets::counts(ui, "Levels", [("Levels", &mut recipe.levels)], 1, 10);
            widgets::field(ui, "Seed", |ui| {
                ui.add_sized([ui.available_width(), 22.0], DragValue::new(seed).speed(0.05))
                    .accessible_name("Seed")
            });
        }
        Weights::File { path, layer, channel } => {
            widgets::hint(ui, file_name(path));
            if let Some(checkpoint) = checkpoint {
                choose_layer(ui, &checkpoint.prefixes, &checkpoint.prefix, layer);
                widgets::counts(
                    ui,
                    "Its channel",
                    [("Channel of the layer", channel)],
                    0,
                    checkpoint.channels - 1,
                );
                if checkpoint.layer.wavelet.is_none() {
                    widgets::hint(ui, "The checkpoint does not say which wavelet it was trained with.");
                    widgets::wavelet(ui, &mut recipe.wavelet);
                }
            }
        }
    }
    ui.horizontal(|ui| {
        let open =
            ui.button("Open weights…").on_hover_text("A safetensors file with one or more WTConv2d layers");
        commands.extend(open.clicked().then_some(Command::choose(FileAction::Open)));
        if matches!(weights, Weights::File { .. }) && ui.button("Use seeded ones").clicked() {
            *weights = Weights::Seeded(0);
        }
    });
}

fn choose_layer(ui: &mut Ui, all: &[String], shown: &str, chosen: &mut Option<String>) {
    let name = |prefix: &str| if prefix.is_empty() { "the whole file".to_owned() } else { prefix.to_owned() };
    widgets::field(ui, "Layer", |ui| {
        let list = ComboBox::from_id_salt("Layer").width(ui.available_width()).height(400.0).truncate();
        let list = list.selected_text(name(shown)).show_ui(ui, |ui| {
            for prefix in all {
                if ui.selectable_label(prefix == shown, name(prefix)).clicked() {
                    *chosen = Some(prefix.clone());
                }
            }
        });
        list.response.accessible_name("Layer")
    });
}

pub fn details(ui: &mut Ui, study: &LayerStudy, state: &State, commands: &mut Vec<Command>) {
    let layer = study.layer;
    let plural = if layer.levels == 1 { "" } else { "s" };
    widgets::title(
        ui,
        &format!("{} level{plural} of {1}×{1}, {2}", layer.levels, layer.k, layer.wavelet.name()),
    );
    widgets::hint(ui, "Point at a pixel of the output to see each branch's receptive field.");
    save_menu(ui, &[("Output", FileAction::ExportLayerOutput)], state, commands);
    for (index, (branch, share)) in study.energy_shares().enumerate() {
        widgets::section_with(ui, &branch.name, |ui| {
            ui.label(RichText::new("■").color(colour_of(index)))
                .on_hover_text("The colour of its receptive field");
            ui.label(format!("{} of the energy", units::percent(share)))
        });
        let largest =
            branch.filters.values.iter().fold(f32::MIN_POSITIVE, |most, weight| weight.abs().max(most));
        ui.horizontal(|ui| {
            for (band, weights) in Band::ALL.into_iter().zip(branch.filters.values.chunks(layer.k * layer.k))
            {
                let name = if index == 0 { "Filter" } else { band.short_name() };
                ui.vertical(|ui| {
                    filter(ui, &format!("{}, {name}", branch.name), weights, layer.k, largest);
                    ui.label(RichText::new(name).small().weak());
                });
            }
        });
    }
}

/// The weights as coloured squares, with the one under the pointer in a tooltip.
fn filter(ui: &mut Ui, name: &str, weights: &[f32], k: usize, largest: f32) {
    let (rect, response) = ui.allocate_exact_size(Vec2::splat(FILTER_SIDE), Sense::hover());
    // A filter with more weights than there are points to draw it with shows some of them.
    let (count, mut mesh) = (k.min(FILTER_SIDE as usize), Mesh::default());
    let side = FILTER_SIDE / count as f32;
    let place = |y: usize, x: usize| Pair { y: y * k / count, x: x * k / count };
    for (y, x) in (0..count).flat_map(|y| (0..count).map(move |x| (y, x))) {
        let (square, at) =
            (Rect::from_min_size(rect.min + side * vec2(x as f32, y as f32), Vec2::splat(side)), place(y, x));
        mesh.add_colored_rect(square, signed_colour(weights[at.y * k + at.x] / largest));
    }
    ui.painter().add(mesh);
    response.widget_info(|| egui::WidgetInfo::labeled(egui::accesskit::Role::Image, true, name));
    if let Some(offset) = response.hover_pos().map(|at| (at - rect.min) / side) {
        let at = place((offset.y as usize).min(count - 1), (offset.x as usize).min(count - 1));
        let weight = units::figure(weights[at.y * k + at.x].into());
        response
            .on_hover_text_at_pointer(format!("Row {}, column {}, times its scale: {weight}", at.y, at.x));
    }
}
