//! The Sweep view: the ticked algorithms over the values of one field of the problem, or two.

use egui::{ComboBox, TextEdit, Ui};

use crate::compute::problem::{Problem, ProblemError, Range, Sweep};
use crate::measure::analysis::sweep::Results;
use crate::measure::session::view_state::Metric;
use crate::show::chart::drawing::Click;
use crate::show::chart::sweep;
use crate::show::ui::plot::{self, Wheel};
use crate::show::ui::state::{State, Subject};
use crate::show::ui::view::{About, View};
use crate::show::ui::{Command, theme, widgets};

const NO_FIELD: &str = "nothing";

#[derive(Default)]
pub struct SweepView {
    /// Each field with its values as they are typed.
    form: [(&'static str, String); 2],
    /// What Escape brings back in the field that has the focus.
    before_typing: String,
    /// The sweep that the form was last filled from.
    followed: Option<Sweep>,
    /// A sweep's problems, which are slow to make.
    problems: Option<(Sweep, Result<Vec<Problem>, ProblemError>)>,
    error: Option<String>,
}

impl View for SweepView {
    fn about(&self) -> About {
        About {
            id: "sweep",
            title: "Sweep",
            summary: "How the algorithms fare as a field changes.",
            subjects: &[Subject::Problem],
        }
    }

    fn chart_title(&self, state: &State) -> Option<String> {
        state.view_state.sweeps.all.get(state.view_state.sweeps.shown).map(Sweep::title)
    }

    fn show(&mut self, ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
        let shown = state.view_state.sweeps.all.get(state.view_state.sweeps.shown);
        self.fill_form(&state.problem, shown);
        ui.horizontal_wrapped(|ui| self.form(ui, state, commands));
        self.error.iter().for_each(|error| drop(ui.colored_label(theme::palette(ui).error, error)));
        let Some((sweep, filtered)) = shown.zip(state.filtered_runs()) else {
            let advice = format!(
                "Choose a field and its values, and press {}. A second field gives a map of which algorithm wins.",
                button_text(state)
            );
            return widgets::empty(ui, "No sweep yet", &advice);
        };
        self.problems.take_if(|(of, _)| of != sweep);
        let problems = match &self.problems.get_or_insert_with(|| (sweep.clone(), sweep.problems())).1 {
            Ok(problems) => problems,
            Err(error) => return widgets::empty(ui, "This sweep cannot be shown", &error.to_string()),
        };
        let results = Results::of(
            sweep,
            problems,
            state.selections_for(&sweep.problem),
            state.view_state.sweeps.metric,
            filtered,
        );
        let done = problems.iter().filter(|problem| filtered.of_problem(problem).next().is_some()).count();
        ui.horizontal(|ui| history(ui, state, [done, problems.len()], commands));
        if results.selections.is_empty() {
            return widgets::nothing_ticked(ui);
        }
        if done == 0 && state.why_not_runnable().is_some() {
            return widgets::empty(ui, "None of these is recorded", "Search lists the problems that are.");
        }
        let (id, plot) = (
            ui.scope_id().with((sweep.title(), results.metric as u8)),
            sweep::plot(&results, theme::palette(ui)),
        );
        if let Some(Click::Select(index)) =
            plot::show(ui, "Sweep plot", id, &plot, ui.available_size(), Wheel::Zooms)
        {
            let (problem, selection) = (
                &problems[index / results.selections.len()],
                &results.selections[index % results.selections.len()],
            );
            commands.extend(filtered.find(problem, selection).cloned().map(Command::Revisit));
        }
    }
}

impl SweepView {
    /// Copies a newly shown sweep into the form, and resets any field that the problem does not have.
    fn fill_form(&mut self, problem: &Problem, shown: Option<&Sweep>) {
        let fields = problem.fields();
        if let Some(sweep) = shown.filter(|sweep| self.followed.as_ref() != Some(sweep)) {
            let known = |range: &Range| {
                Some((fields.iter().find(|(field, _)| *field == range.field)?.0, range.values.join(", ")))
            };
            self.form = [Some(&sweep.across), sweep.down.as_ref()]
                .map(|range| range.and_then(known).unwrap_or_default());
            self.followed = Some(sweep.clone());
        }
        for (entry, usual) in self.form.iter_mut().zip([fields[0], (NO_FIELD, "")]) {
            if fields.iter().all(|(field, _)| *field != entry.0) {
                *entry = (usual.0, usual.1.to_owned());
            }
        }
    }

    fn form(&mut self, ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
        let names = [("Over", "Swept field", "Values"), ("and", "Second field", "Second values")];
        for (index, ((field, values), (word, name, values_name))) in
            self.form.iter_mut().zip(names).enumerate()
        {
            widgets::make_room(ui, if *field == NO_FIELD { 130.0 } else { 280.0 });
            ui.weak(word);
            let list = ComboBox::from_id_salt(name).selected_text(*field).width(84.0).height(500.0).show_ui(
                ui,
                |ui| {
                    for (other, usual) in
                        [(NO_FIELD, "")].into_iter().take(index).chain(state.problem.fields())
                    {
                        if ui.selectable_value(field, other, other).changed() {
                            *values = usual.to_owned();
                        }
                    }
                },
            );
            list.response.accessible_name(name);
            if *field != NO_FIELD {
                let editor = ui
                    .add(
                        TextEdit::singleline(values)
                            .desired_width(130.0)
                            .margin(4)
                            .background_color(theme::palette(ui).control),
                    )
                    .accessible_name(values_name);
                if editor.gained_focus() {
                    self.before_typing.clone_from(values);
                } else if editor.lost_focus() && widgets::is_escaped(ui.ctx()) {
                    values.clone_from(&self.before_typing);
                }
            }
        }
        widgets::make_room(ui, 150.0);
        if ui.add(widgets::primary_button(ui, button_text(state))).clicked() {
            let sweep = self.sweep(state.problem);
            self.error = sweep.as_ref().err().cloned();
            commands.extend(sweep.map(Command::RunSweep));
        }
    }

    fn sweep(&self, problem: Problem) -> Result<Sweep, String> {
        let [across, down] = self
            .form
            .each_ref()
            .map(|(field, values)| (*field != NO_FIELD).then(|| Range::parse(field, values)).transpose());
        let (across, down) = (
            across.map_err(|error| error.to_string())?.ok_or("choose a field")?,
            down.map_err(|error| error.to_string())?,
        );
        if down.as_ref().is_some_and(|down| down.field == across.field) {
            return Err("choose two different fields".into());
        }
        let sweep = Sweep { problem, across, down };
        sweep.problems().map(|_| sweep).map_err(|error| error.to_string())
    }
}

fn button_text(state: &State) -> &'static str {
    if state.why_not_runnable().is_some() { "Show what is recorded" } else { "Run the sweep" }
}

/// A row that chooses the metric and the sweep, and says how many of its problems are measured.
fn history(ui: &mut Ui, state: &State, [done, count]: [usize; 2], commands: &mut Vec<Command>) {
    let (sweeps, mut metric, mut shown) =
        (&state.view_state.sweeps, state.view_state.sweeps.metric, state.view_state.sweeps.shown);
    widgets::segments(
        ui,
        &mut metric,
        &[(Metric::Time, "Time"), (Metric::Throughput, "Throughput"), (Metric::Memory, "Memory")],
    );
    ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
        if ui.button("Remove").on_hover_text("Forget this sweep. Its runs stay").clicked() {
            commands.push(Command::edit(|view_state| view_state.sweeps.remove_shown()));
        }
        ui.weak(format!("{done} of {count}"));
        let list = ComboBox::from_id_salt("sweeps")
            .selected_text(sweeps.all[shown].title())
            .width(ui.available_width())
            .truncate();
        let list = list.show_ui(ui, |ui| {
            sweeps
                .all
                .iter()
                .enumerate()
                .for_each(|(index, sweep)| drop(ui.selectable_value(&mut shown, index, sweep.title())))
        });
        list.response.accessible_name("Shown sweep");
    });
    if (metric, shown) != (sweeps.metric, sweeps.shown) {
        commands.push(Command::adjust(move |view_state| {
            (view_state.sweeps.metric, view_state.sweeps.shown) = (metric, shown)
        }));
    }
}
