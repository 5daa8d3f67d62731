//! The Roofline view: each run as a point under the device's measured ceilings.

mod canvas;
mod points;

use canvas::{Canvas, Scale};
use egui::{Align, Layout, RichText, Sense, Ui};
use egui_plot::{AxisHints, GridInput, GridMark, Plot};

use super::state::{Source, State};
use super::{Command, theme, widgets};
use crate::chart::log_axis;
use crate::chart::roofline::{self, Flops, Point, Roof};

#[derive(Default)]
pub struct Roofline {
    flops: Flops,
    shows_steps: bool,
}

impl Roofline {
    pub fn show(&mut self, ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
        self.controls(ui);
        source_line(ui, state, commands);
        let Some((device, ceilings)) = state.device().zip(state.ceilings()) else {
            let text = match (&state.error, &state.source) {
                (None, Source::Machine) => "Measuring this device's ceilings…",
                _ => "There are no ceilings to draw. Choose another device at the top of the window.",
            };
            ui.centered_and_justified(|ui| ui.weak(text));
            return;
        };
        let roofs = roofline::roofs(device, &ceilings);
        let marks = points::marks(state, &ceilings, self.flops, self.shows_steps);
        let scale = Scale::for_peak(ceilings.f32_flops_per_s);

        let plot = self.plot(ui, scale, &roofs, marks.iter().map(|mark| mark.point));
        let plot = plot.show(ui, |_| ());
        let mut canvas = Canvas::new(ui, plot.transform, scale);
        canvas.roofs(&roofs);
        points::show(ui, &mut canvas, state, &marks, commands);
        canvas.roof_labels(&roofs);
        plot.response.accessible_name("Roofline plot");
    }

    fn controls(&mut self, ui: &mut Ui) {
        ui.horizontal(|ui| {
            ui.label(RichText::new("Roofline").heading().color(theme::palette(ui).strong_text));
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                ui.checkbox(&mut self.shows_steps, "Steps")
                    .on_hover_text("Split the selected run into its steps");
                ui.separator();
                ui.spacing_mut().item_spacing.x = 2.0;
                ui.selectable_value(&mut self.flops, Flops::Executed, "Executed")
                    .on_hover_text("Count the arithmetic that the kernels do");
                ui.selectable_value(&mut self.flops, Flops::Definition, "Definition")
                    .on_hover_text("Count the arithmetic that the layer's definition has");
                ui.add_space(6.0);
                ui.weak("FLOPs");
            });
        });
    }

    /// The range is in whole steps of a third of a decade, so that the axes hold still while points move.
    fn plot(
        &self,
        ui: &Ui,
        scale: Scale,
        roofs: &[Roof],
        points: impl Iterator<Item = Point>,
    ) -> Plot<'static> {
        let [ridge_x, ridge_y] = scale.position(roofs[0].ridge);
        let top = roofs.iter().map(|roof| scale.position(roof.ridge)[1]).fold(ridge_y, f64::max);
        let (mut low, mut high) = ([ridge_x - 1.4, ridge_y - 1.5], [ridge_x + 1.0, top + 0.25]);
        for position in points.map(|point| scale.position(point)) {
            for axis in 0..2 {
                low[axis] -= ((low[axis] - position[axis] + 0.2) * 3.0).ceil().max(0.0) / 3.0;
                high[axis] += ((position[axis] + 0.2 - high[axis]) * 3.0).ceil().max(0.0) / 3.0;
            }
        }

        let palette = theme::palette(ui);
        let axis = |hints: AxisHints<'static>, label: String| {
            let hints =
                hints.label(RichText::new(label).small().color(palette.weak_text)).label_spacing(26.0..=27.0);
            hints
                .formatter(|mark, _| log_axis::label(mark.value))
                .tick_label_font(theme::small_font())
                .tick_label_color(palette.weak_text)
        };
        let grid = |input: GridInput| {
            let ticks = log_axis::ticks(input.bounds.0, input.bounds.1).into_iter();
            ticks.map(|tick| GridMark { value: tick.position, step_size: tick.spacing }).collect()
        };
        Plot::new(("roofline", roofs[0].label.as_str()))
            .custom_x_axes(vec![axis(
                AxisHints::new_x(),
                "Arithmetic intensity, FLOP per modelled byte".into(),
            )])
            .custom_y_axes(vec![
                axis(AxisHints::new_y(), format!("Throughput, {}", scale.unit)).min_thickness(34.0),
            ])
            .x_grid_spacer(grid)
            .y_grid_spacer(grid)
            .grid_color(palette.line)
            .grid_spacing(3.0..=160.0)
            .show_background(false)
            .show_x(false)
            .show_y(false)
            .sense(Sense::click_and_drag())
            .set_margin_fraction(egui::Vec2::ZERO)
            .include_x(low[0])
            .include_x(high[0])
            .include_y(low[1])
            .include_y(high[1])
    }
}

/// Says whose figures these are, and offers the other kind.
fn source_line(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    let name = state.device().map_or("", |device| &device.name);
    let why_no_gpu = state.machine.as_ref().and_then(|machine| machine.why_no_gpu.as_deref());
    let is_on_cpu = state.device().is_some_and(|device| device.gpu().is_none());
    let recorded = ("Show recorded H100 runs", Command::ViewRecording);
    let (text, offer) = match (&state.source, why_no_gpu) {
        (Source::Machine, Some(_)) => {
            ("No usable NVIDIA GPU, so this measures the CPU.".to_owned(), Some(recorded))
        }
        (Source::Machine, None) if state.machine.is_none() => {
            (String::new(), state.error.is_some().then_some(recorded))
        }
        (Source::Machine, None) => {
            (format!("Measured on {name}. Hollow points are modelled."), is_on_cpu.then_some(recorded))
        }
        _ => (format!("A recording of {name}."), Some(("Back to this machine", Command::ViewMachine))),
    };
    ui.horizontal(|ui| {
        let line = widgets::hint(ui, text);
        if let Some(reason) = why_no_gpu.filter(|_| state.source == Source::Machine) {
            line.on_hover_text(reason);
        }
        if let Some((offer, command)) = offer {
            commands.extend(ui.button(RichText::new(offer).small()).clicked().then_some(command));
        }
    });
}
