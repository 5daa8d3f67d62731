//! The problem as a line of text and as fields, which are kept in step.

use std::sync::LazyLock;

use egui::{Align, Button, Key, KeyboardShortcut, Layout, Modifiers, ScrollArea, TextEdit, Ui};

use crate::compute::algorithms::teaching::PRESETS;
use crate::compute::problem::{Conv, Dwt, Operator, Pass, Problem, Suite, WtConv, is_pasted};
use crate::compute::tensor::{DType, Layout as MemoryLayout, Pair};
use crate::show::ui::state::State;
use crate::show::ui::widgets::{self, counts};
use crate::show::ui::{Command, theme};
use crate::units;

static SUITES: LazyLock<Vec<Suite>> = LazyLock::new(Suite::built_in);

#[derive(Default)]
pub struct ProblemEditor {
    text: String,
    /// The problem that `text` was last made from or read as.
    shown: Option<Problem>,
    /// Why the text cannot be read.
    text_error: Option<String>,
    /// Why the fields make no valid problem.
    error: Option<String>,
    /// The problem that pasted code was read as.
    pasted: Option<Problem>,
}

impl ProblemEditor {
    pub fn show(&mut self, ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
        let mut problem = state.problem;
        ui.horizontal(|ui| {
            widgets::title(ui, "Problem");
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                presets(ui, state, &mut problem, commands)
            });
        });
        let is_run = |command: &Command| matches!(command, Command::Run | Command::Tune);
        self.text_box(ui, &mut problem, commands.iter().any(is_run));
        if let Some(error) = &self.text_error {
            commands.retain(|command| !is_run(command));
            ui.colored_label(theme::palette(ui).error, error);
        } else if self.pasted == Some(problem) {
            widgets::hint(ui, "The pasted layer was read as this problem.");
        }
        ui.scope(|ui| {
            ui.spacing_mut().item_spacing.y = 3.0;
            fields(ui, &mut problem);
        });
        if problem != state.problem {
            match problem.validate() {
                // It goes first, so that Run measures what was typed.
                Ok(()) => commands.insert(0, Command::SetProblem(problem)),
                Err(error) => self.error = Some(error.to_string()),
            }
        }
        match &self.error {
            Some(error) => drop(ui.colored_label(theme::palette(ui).error, error)),
            None => facts(ui, &state.problem),
        }
    }

    /// The text is parsed only on Enter, on Run or on leaving it, since a half-typed number would start a run.
    fn text_box(&mut self, ui: &mut Ui, problem: &mut Problem, is_run: bool) {
        if self.shown.replace(*problem) != Some(*problem) {
            (self.text, self.text_error, self.error) = (problem.to_string(), None, None);
        }
        let editor =
            TextEdit::multiline(&mut self.text).font(egui::TextStyle::Monospace).desired_rows(2).margin(6);
        let editor = editor
            .desired_width(f32::INFINITY)
            .return_key(KeyboardShortcut::new(Modifiers::SHIFT, Key::Enter));
        let response = ui.add(editor).accessible_name("Problem text").on_hover_text(
            "Type a problem, or paste a PyTorch layer with its input's shape, and press Enter",
        );
        self.text_error.take_if(|_| self.text == problem.to_string());
        if response.lost_focus() && widgets::is_escaped(ui.ctx()) {
            self.shown = None;
        } else if ((response.lost_focus() || is_run) && self.text != problem.to_string())
            || (response.has_focus() && ui.input(|input| input.key_pressed(Key::Enter)))
        {
            match self.text.parse() {
                Ok(typed) => {
                    (*problem, self.shown, self.pasted) =
                        (typed, None, is_pasted(&self.text).then_some(typed));
                    self.text_error = None;
                    // While the text has the focus, it would take Ctrl+Z and the arrow keys.
                    response.surrender_focus();
                }
                Err(error) => self.text_error = Some(error.to_string()),
            }
        }
    }
}

pub fn teaching_presets(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
    for preset in &PRESETS {
        let is_selected =
            state.focused().is_some_and(|it| it.selection.algorithm == preset.selection().algorithm);
        let button = ui.selectable_label(is_selected && preset.problem() == state.problem, preset.name);
        commands.extend(button.clicked().then_some(Command::Teach(preset)));
    }
}

fn presets(ui: &mut Ui, state: &State, problem: &mut Problem, commands: &mut Vec<Command>) {
    ui.menu_button("Presets", |ui| {
        long_menu(ui, |ui| {
            widgets::hint(ui, "Worked by hand");
            teaching_presets(ui, state, commands);
            ui.separator();
            widgets::hint(ui, "Layers of suites");
            for suite in SUITES.iter() {
                ui.menu_button(&suite.name, |ui| long_menu(ui, |ui| layers(ui, suite, problem)));
            }
        })
    });
}

/// It scrolls only where the window is too low for it.
fn long_menu(ui: &mut Ui, contents: impl FnOnce(&mut Ui)) {
    let height = ui.ctx().content_rect().height() - 130.0;
    ui.spacing_mut().item_spacing.y = 2.0;
    ScrollArea::vertical().max_height(height).min_scrolled_height(height).show(ui, contents);
}

/// A layer sets the operator and its input's shape. The type, layout and pass stay as they are.
fn layers(ui: &mut Ui, suite: &Suite, problem: &mut Problem) {
    for layer in &suite.layers {
        let preset = Problem { operator: layer.problem.operator, input: layer.problem.input, ..*problem };
        let button = Button::selectable(preset == *problem, &layer.name);
        if ui.add(button.shortcut_text(preset.input.to_string())).clicked() {
            *problem = preset;
        }
    }
}

fn fields(ui: &mut Ui, problem: &mut Problem) {
    let mut channels = problem.input.c;
    counts(ui, "N × C", [("Batch", &mut problem.input.n), ("Channels", &mut channels)], 1, 65536);
    problem.set_channels(channels);
    counts(ui, "H × W", [("Height", &mut problem.input.h), ("Width", &mut problem.input.w)], 1, 65536);
    match &mut problem.operator {
        Operator::WtConv(layer) => wtconv_fields(ui, layer),
        Operator::Dwt(dwt) => dwt_fields(ui, dwt),
        Operator::Conv(conv) | Operator::ConvTransposed { conv, .. } => conv_fields(ui, conv),
    }
    widgets::field(ui, "Type, layout", |ui| {
        ui.columns_const(|[left, right]| {
            widgets::choice(left, "Type", &mut problem.dtype, &DType::ALL, DType::name);
            widgets::choice(right, "Layout", &mut problem.layout, &MemoryLayout::ALL, MemoryLayout::name);
        });
    });
    widgets::field(ui, "Pass", |ui| {
        ui.columns_const(|[left, right]| {
            widgets::choice(left, "Pass", &mut problem.pass, &Pass::ALL, Pass::name);
            match &mut problem.operator {
                Operator::Dwt(dwt) => right.checkbox(&mut dwt.is_inverse, "Inverse"),
                Operator::WtConv(WtConv { bias, .. })
                | Operator::Conv(Conv { bias, .. })
                | Operator::ConvTransposed { conv: Conv { bias, .. }, .. } => right.checkbox(bias, "Bias"),
            }
        })
    });
}

fn wtconv_fields(ui: &mut Ui, layer: &mut WtConv) {
    counts(ui, "Filter size", [("Filter size", &mut layer.k)], 1, 15);
    counts(ui, "Levels", [("Levels", &mut layer.levels)], 1, 8);
    pair(ui, "Stride", &mut layer.stride, 1);
    widgets::wavelet(ui, &mut layer.wavelet);
}

fn dwt_fields(ui: &mut Ui, dwt: &mut Dwt) {
    counts(ui, "Levels", [("Levels", &mut dwt.levels)], 1, 8);
    widgets::wavelet(ui, &mut dwt.wavelet);
    widgets::boundary(ui, &mut dwt.mode);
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
    let (Pair { y: top, x: left }, Pair { y: bottom, x: right }) =
        (&mut conv.pad_before, &mut conv.pad_after);
    counts(
        ui,
        "Padding",
        [("Padding above", top), ("Padding left", left), ("Padding below", bottom), ("Padding right", right)],
        0,
        64,
    );
}

fn pair(ui: &mut Ui, name: &str, pair: &mut Pair, least: usize) {
    counts(
        ui,
        name,
        [(&format!("{name}, vertical"), &mut pair.y), (&format!("{name}, horizontal"), &mut pair.x)],
        least,
        64,
    );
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
