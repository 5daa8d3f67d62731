//! The controls for denoising and compressing: what results are held against, and what the bands lose.

use std::ops::RangeInclusive;

use egui::{Button, DragValue, Ui};

use crate::compute::problem::Band;
use crate::measure::import::workbench::Workbench;
use crate::measure::session::view_state::Picture;
use crate::measure::study::{AddedNoise, Recipe, Shrink, Threshold};
use crate::show::chart::study::six_digits;
use crate::show::ui::command::FileAction;
use crate::show::ui::state::Opened;
use crate::show::ui::widgets::file_name;
use crate::show::ui::{Command, widgets};

/// A first noise and a first threshold, as shares of the picture's contrast.
const FIRST_SIGMA: f32 = 0.08;
const FIRST_THRESHOLD: f32 = 0.1;
const FIRST_PERCENT: f64 = 5.0;

#[derive(Clone, Copy, PartialEq)]
enum Rule {
    Off,
    Value,
    ByLevel,
    Bayes,
    Visu,
    Keep,
}

/// What the controls need to know of the picture's values.
#[derive(Clone, Copy)]
pub struct Units {
    /// What a value is multiplied by to be in the file's own units.
    unit: f32,
    /// From black to white, before that.
    contrast: f32,
}

impl Units {
    pub fn of(opened: Option<&Opened>) -> Self {
        let [black, white] = opened.map_or([0.0, 1.0], |opened| opened.scales.black_and_white);
        let unit = opened.map_or(1.0, |opened| opened.workbench.input().picture.unit());
        Self { unit, contrast: if white > black { white - black } else { 1.0 } }
    }

    /// A round value near this share of the contrast.
    fn round_share(self, share: f32) -> f32 {
        format!("{:.0e}", share * self.contrast * self.unit)
            .parse()
            .map_or(share, |round: f32| round / self.unit)
    }

    fn magnitude(self, ui: &mut Ui, name: &str, value: &mut f32) {
        let step = (*value / 100.0).max(self.contrast / 5000.0);
        number(ui, name, value, self.unit, 0.0..=1e30, step);
    }
}

/// A value that is shown and typed in the file's own units, with all the digits that it needs. Returns whether
/// it has changed.
pub fn number(
    ui: &mut Ui,
    name: &str,
    value: &mut f32,
    unit: f32,
    range: RangeInclusive<f64>,
    step: f32,
) -> bool {
    let before: f64 = six_digits(f64::from(*value) * f64::from(unit)).parse().unwrap_or_default();
    let mut own = before;
    let field = DragValue::new(&mut own).range(range).speed(f64::from(step) * f64::from(unit));
    let field = field.max_decimals(40).custom_formatter(|own, _| six_digits(own)).update_while_editing(false);
    ui.add_sized([ui.available_width().min(186.0), 22.0], field).accessible_name(name);
    let is_changed = own != before && own.is_finite();
    if is_changed {
        *value = (own / f64::from(unit)) as f32;
    }
    is_changed
}

pub fn percentage(ui: &mut Ui, name: &str, percent: &mut f64) {
    let mut shown = *percent as f32;
    if number(ui, name, &mut shown, 1.0, 0.0..=100.0, (*percent as f32 / 50.0).max(0.002)) {
        *percent = six_digits(shown.into()).parse().unwrap_or(*percent);
    }
}

pub fn truth(ui: &mut Ui, units: Units, picture: &mut Picture, commands: &mut Vec<Command>) {
    widgets::section(ui, "Noise and reference");
    ui.horizontal(|ui| {
        let mut has_noise = picture.noise.is_some();
        let tick = ui.checkbox(&mut has_noise, "Add noise");
        if tick.on_hover_text("Gaussian. The picture as it was becomes the reference").changed() {
            picture.noise = has_noise.then(|| AddedNoise { sigma: units.round_share(FIRST_SIGMA), seed: 0 });
        }
        if picture.reference.is_none() {
            let open =
                ui.button("Open a reference…").on_hover_text("A clean picture, to hold results against");
            commands.extend(open.clicked().then_some(Command::choose(FileAction::OpenReference)));
        } else if ui.button("Drop the reference").clicked() {
            picture.reference = None;
        }
    });
    picture
        .reference
        .iter()
        .for_each(|path| _ = widgets::hint(ui, format!("The reference is {}", file_name(path))));
    if let Some(AddedNoise { sigma, seed }) = &mut picture.noise {
        widgets::field(ui, "σ and seed", |ui| {
            ui.allocate_ui(egui::vec2(100.0, 22.0), |ui| units.magnitude(ui, "Sigma", sigma));
            ui.add_sized([ui.available_width(), 22.0], DragValue::new(seed).speed(0.05))
                .accessible_name("Seed");
        });
    }
}

pub fn bands(ui: &mut Ui, units: Units, workbench: Option<&Workbench>, recipe: &mut Recipe) {
    widgets::section(ui, "Edit the bands");
    let mut rule = Rule::of(&recipe.threshold);
    widgets::field(ui, "Details", |ui| widgets::choice(ui, "Details", &mut rule, &Rule::ALL, Rule::name));
    if rule != Rule::of(&recipe.threshold) {
        // A threshold by value starts from the one in effect, if there is one.
        let in_effect =
            workbench.and_then(|it| Some(it.studies().first()?.mean_thresholds())).unwrap_or_default();
        let first = |level: usize| {
            let value = in_effect.get(level - 1).copied().filter(|&value| value > 0.0);
            value.unwrap_or(units.round_share(FIRST_THRESHOLD))
        };
        recipe.threshold = match rule {
            Rule::Off => Threshold::Off,
            Rule::Value => Threshold::Values(vec![first(1)]),
            Rule::ByLevel => Threshold::Values((1..=recipe.levels.max(2)).map(first).collect()),
            Rule::Bayes => Threshold::Bayes,
            Rule::Visu => Threshold::Visu,
            Rule::Keep => Threshold::Keep(FIRST_PERCENT),
        };
        // BayesShrink's thresholds are derived for soft shrinking, and compressing loses least with hard.
        recipe.shrink = match rule {
            Rule::Bayes => Shrink::Soft,
            Rule::Keep => Shrink::Hard,
            _ => recipe.shrink,
        };
    }
    match &mut recipe.threshold {
        Threshold::Values(values) if values.len() == 1 => {
            widgets::field(ui, "Threshold", |ui| units.magnitude(ui, "Threshold", &mut values[0]))
        }
        Threshold::Values(_) => {
            for level in 1..=recipe.levels {
                let Threshold::Values(values) = &recipe.threshold else { unreachable!("it stays a list") };
                let (before, name) = (Threshold::of_level(values, level), format!("Level {level}"));
                let mut value = before;
                widgets::field(ui, &name, |ui| {
                    units.magnitude(ui, &format!("Threshold of level {level}"), &mut value)
                });
                if value != before {
                    recipe.threshold = Threshold::with_level(values, recipe.levels, level, value);
                }
            }
        }
        Threshold::Keep(percent) => {
            widgets::field(ui, "Percent", |ui| percentage(ui, "Percent kept", percent))
        }
        Threshold::Off => {
            _ = widgets::hint(ui, "To denoise, choose BayesShrink. To compress, choose Keep the largest.")
        }
        Threshold::Bayes | Threshold::Visu => {}
    }
    if recipe.threshold != Threshold::Off {
        let both = [(Shrink::Hard, "Hard"), (Shrink::Soft, "Soft")];
        widgets::field(ui, "Shrink", |ui| widgets::segments(ui, &mut recipe.shrink, &both));
    }
    widgets::field(ui, "Mute", |ui| mute(ui, recipe));
}

fn mute(ui: &mut Ui, recipe: &mut Recipe) {
    ui.spacing_mut().item_spacing.x = 4.0;
    for band in Band::ALL {
        let names = recipe.names_of(band);
        let button =
            Button::new(band.short_name()).selected(names.iter().all(|name| recipe.muted.contains(name)));
        let button = ui
            .add(button.min_size(egui::vec2(38.0, 0.0)))
            .accessible_name(format!("Mute {}", band.short_name()));
        if button.on_hover_text(format!("{}, at every level", band.in_words())).clicked() {
            recipe.toggle(names);
        }
    }
}

impl Rule {
    const ALL: [Self; 6] = [Self::Off, Self::Value, Self::ByLevel, Self::Bayes, Self::Visu, Self::Keep];

    fn of(threshold: &Threshold) -> Self {
        match threshold {
            Threshold::Off => Self::Off,
            Threshold::Values(values) if values.len() == 1 => Self::Value,
            Threshold::Values(_) => Self::ByLevel,
            Threshold::Bayes => Self::Bayes,
            Threshold::Visu => Self::Visu,
            Threshold::Keep(_) => Self::Keep,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Off => "Keep all",
            Self::Value => "One threshold",
            Self::ByLevel => "One for each level",
            Self::Bayes => "BayesShrink",
            Self::Visu => "VisuShrink",
            Self::Keep => "Keep the largest",
        }
    }
}
