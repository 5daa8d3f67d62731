//! The problem as a line of text and as fields, each following the other.

use egui::{Align, DragValue, Key, KeyboardShortcut, Layout, Modifiers, TextEdit, Ui};

use super::state::State;
use super::{Command, theme, widgets};
use crate::problem::{Conv, Dwt, Mode, Operator, Pass, Problem, Suite, Wavelet, WtConv};
use crate::tensor::{DType, Layout as MemoryLayout, Pair};
use crate::units;

#[derive(Default)]
pub struct ProblemEditor {
    text: String,
    /// The problem that `text` was last made from or read as.
    shown: Option<Problem>,
    error: Option<String>,
}

impl ProblemEditor {
    pub fn show(&mut self, ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
        let mut problem = state.problem;
        ui.horizontal(|ui| {
            widgets::title(ui, "Problem");
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| presets(ui, &mut problem));
        });
        self.text_box(ui, &mut problem);
        fields(ui, &mut problem);
        if problem != state.problem {
            match problem.validate() {
                Ok(()) => commands.push(Command::SetProblem(problem)),
                Err(error) => self.error = Some(error.to_string()),
            }
        }
        match &self.error {
            Some(error) => drop(ui.colored_label(theme::palette(ui).error, error)),
            None => facts(ui, &state.problem),
        }
    }

    /// Text is read when it is entered: half a number would start a run of some other problem.
    fn text_box(&mut self, ui: &mut Ui, problem: &mut Problem) {
        if self.shown.replace(*problem) != Some(*problem) {
            (self.text, self.error) = (problem.to_string(), None);
        }
        let editor =
            TextEdit::multiline(&mut self.text).font(egui::TextStyle::Monospace).desired_rows(2).margin(6);
        let editor = editor
            .desired_width(f32::INFINITY)
            .return_key(KeyboardShortcut::new(Modifiers::SHIFT, Key::Enter));
        let response =
            ui.add(editor).accessible_name("Problem text").on_hover_text("Type a problem and press Enter");
        if response.lost_focus() || (response.has_focus() && ui.input(|input| input.key_pressed(Key::Enter)))
        {
            match self.text.parse() {
                Ok(typed) => (*problem, self.shown) = (typed, None),
                Err(error) => self.error = Some(error.to_string()),
            }
        }
    }
}

/// A preset is a layer: the type, layout and pass stay as they are.
fn presets(ui: &mut Ui, problem: &mut Problem) {
    let list = egui::ComboBox::from_id_salt("presets")
        .selected_text("Presets")
        .width(84.0)
        .height(600.0)
        .show_ui(ui, |ui| {
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
            ui.spacing_mut().item_spacing.y = 2.0;
            for suite in Suite::built_in() {
                widgets::hint(ui, suite.name);
                for layer in suite.layers {
                    let preset =
                        Problem { operator: layer.problem.operator, input: layer.problem.input, ..*problem };
                    let button = egui::Button::selectable(preset == *problem, layer.name);
                    if ui.add(button.shortcut_text(preset.input.to_string())).clicked() {
                        *problem = preset;
                    }
                }
            }
        });
    list.response.accessible_name("Presets");
}

fn fields(ui: &mut Ui, problem: &mut Problem) {
    let (channels, groups) = (problem.input.c, problem.groups());
    let input = &mut problem.input;
    counts(ui, "N × C", [("Batch", &mut input.n), ("Channels", &mut input.c)], 1, 65536);
    counts(ui, "H × W", [("Height", &mut input.h), ("Width", &mut input.w)], 1, 65536);
    match &mut problem.operator {
        Operator::WtConv(layer) => wtconv_fields(ui, layer),
        Operator::Dwt(dwt) => dwt_fields(ui, dwt),
        Operator::Conv(conv) | Operator::ConvTransposed { conv, .. } => {
            // A depthwise layer stays one when its channels are dragged.
            if (groups, conv.out_channels) == (channels, channels) {
                (conv.groups, conv.out_channels) = (input.c, input.c);
            }
            conv_fields(ui, conv);
        }
    }
    widgets::field(ui, "Type, layout", |ui| {
        ui.columns_const(|[left, right]| {
            widgets::choice(left, "Type", &mut problem.dtype, &DType::ALL, DType::name);
            widgets::choice(right, "Layout", &mut problem.layout, &MemoryLayout::ALL, MemoryLayout::name);
        });
    });
    widgets::field(ui, "Pass", |ui| widgets::choice(ui, "Pass", &mut problem.pass, &Pass::ALL, Pass::name));
}

fn wtconv_fields(ui: &mut Ui, layer: &mut WtConv) {
    counts(ui, "Filter size", [("Filter size", &mut layer.k)], 1, 15);
    counts(ui, "Levels", [("Levels", &mut layer.levels)], 1, 8);
    pair(ui, "Stride", &mut layer.stride, 1);
    widgets::field(ui, "Wavelet", |ui| {
        ui.columns_const(|[left, right]| {
            widgets::choice(left, "Wavelet", &mut layer.wavelet, &Wavelet::all(), Wavelet::name);
            right.checkbox(&mut layer.bias, "Bias");
        });
    });
}

fn dwt_fields(ui: &mut Ui, dwt: &mut Dwt) {
    counts(ui, "Levels", [("Levels", &mut dwt.levels)], 1, 8);
    widgets::field(ui, "Wavelet", |ui| {
        ui.columns_const(|[left, right]| {
            widgets::choice(left, "Wavelet", &mut dwt.wavelet, &Wavelet::all(), Wavelet::name);
            right.checkbox(&mut dwt.is_inverse, "Inverse");
        });
    });
    widgets::field(ui, "Edges", |ui| widgets::choice(ui, "Edges", &mut dwt.mode, &Mode::ALL, Mode::name));
}

fn conv_fields(ui: &mut Ui, conv: &mut Conv) {
    counts(
        ui,
        "Out, groups",
        [("Output channels", &mut conv.out_channels), ("Groups", &mut conv.groups)],
        1,
        65536,
    );
    pair(ui, "Filter size", &mut conv.k, 1);
    pair(ui, "Stride", &mut conv.stride, 1);
    pair(ui, "Dilation", &mut conv.dilation, 1);
    pair(ui, "Pad before", &mut conv.pad_before, 0);
    pair(ui, "Pad after", &mut conv.pad_after, 0);
    widgets::field(ui, "", |ui| ui.checkbox(&mut conv.bias, "Bias"));
}

fn pair(ui: &mut Ui, name: &str, pair: &mut Pair, least: usize) {
    counts(
        ui,
        name,
        [(&format!("{name}, down"), &mut pair.y), (&format!("{name}, across"), &mut pair.x)],
        least,
        64,
    );
}

/// Numbers side by side, which can be dragged within a range. Text can give others.
fn counts<const COUNT: usize>(
    ui: &mut Ui,
    name: &str,
    values: [(&str, &mut usize); COUNT],
    least: usize,
    most: usize,
) {
    widgets::field(ui, name, |ui| {
        let width =
            (ui.available_width() + ui.spacing().item_spacing.x) / COUNT as f32 - ui.spacing().item_spacing.x;
        for (name, value) in values {
            let speed = (*value as f64 / 100.0).max(0.05);
            let number =
                DragValue::new(value).range(least..=most).clamp_existing_to_range(false).speed(speed);
            ui.add_sized([width, 22.0], number.update_while_editing(false)).accessible_name(name);
        }
    });
}

fn facts(ui: &mut Ui, problem: &Problem) {
    let field = problem.receptive_field();
    let (flops, bytes) = (units::count(problem.flops() as f64, "FLOP"), units::bytes(problem.input_bytes()));
    widgets::hint(
        ui,
        format!(
            "{flops} on an input of {bytes}\n{} parameters, receptive field {}×{}",
            problem.parameter_count(),
            field.y,
            field.x
        ),
    );
    for note in problem.notes() {
        ui.label(egui::RichText::new(note).small().color(theme::palette(ui).warning));
    }
}
