//! A session's charts, each under a heading that says what was measured and on what.

use emath::vec2;

use crate::compute::algorithms::Selection;
use crate::compute::problem::{Problem, Sweep};
use crate::measure::analysis::network::Network;
use crate::measure::analysis::sweep::Results;
use crate::measure::analysis::{Card, fastest};
use crate::measure::profile::Run;
use crate::measure::session::view_state::CompareState;
use crate::measure::session::{FilteredRuns, Runs, Session, ViewState, distinct};
use crate::show::chart::comparison::Comparison;
use crate::show::chart::drawing::{Drawing, Palette};
use crate::show::chart::plot::Plot;
use crate::show::chart::roofline::Roofline;
use crate::show::chart::timeline::TimelineChart;
use crate::show::chart::traffic::{self, Flow};
use crate::show::chart::{Entry, network, sweep};

const WIDTH: f32 = 900.0;
const PLOT_HEIGHT: f32 = 480.0;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Chart {
    Roofline,
    Compare,
    Traffic,
    Sweep,
    Suite,
    Timeline,
}

/// One chart of the problem, the sweep or the suite that the session shows.
pub fn shown(
    session: &Session,
    runs: &Runs,
    chart: Chart,
    palette: &'static Palette,
) -> Result<Drawing, String> {
    let (run, view_state) = (session.shown_run().ok_or("the session has no run")?, &session.view_state);
    let charts = Charts { filtered: runs.like(run), view_state, palette };
    let no_sweep = "the session has no sweep: make one in the window, or run one problem with a list such as --batch 1,2,4";
    let (title, drawing) = match chart {
        Chart::Roofline => {
            (run.problem.to_string(), charts.roofline(&run.problem, true).ok_or("the runs have no ceilings")?)
        }
        Chart::Compare => (run.problem.to_string(), charts.comparison(&run.problem, true)),
        Chart::Traffic => (run.problem.to_string(), charts.traffic(&run.problem, true)),
        Chart::Timeline => {
            let mut drawing = Drawing::new(vec2(WIDTH, 0.0), palette);
            for (run, chart) in timelines(shown_runs(session, runs))? {
                drawing.heading(&run.selection.to_string());
                drawing.append(chart.draw(vec2(WIDTH, PLOT_HEIGHT), palette));
            }
            (run.problem.to_string(), drawing)
        }
        Chart::Sweep => {
            let sweep = view_state.sweeps.all.get(view_state.sweeps.shown).ok_or(no_sweep)?;
            (sweep.title(), charts.sweep(sweep)?)
        }
        Chart::Suite => {
            let shown =
                view_state.compare.shown_suite().ok_or("the session has no suite: run one with --suite")?;
            ("Totals".to_owned(), charts.suite(shown, true))
        }
    };
    Ok(page(&title, charts.filtered, [drawing], palette))
}

/// The latest run of each algorithm on the problem that the session shows.
pub fn shown_runs<'a>(session: &'a Session, runs: &'a Runs) -> Vec<&'a Run> {
    session.shown_run().map(|run| runs.like(run).latest(&run.problem)).unwrap_or_default()
}

/// Of those runs that have one. If none has, the error is the first run's reason.
pub fn timelines<'a>(
    runs: impl IntoIterator<Item = &'a Run>,
) -> Result<Vec<(&'a Run, TimelineChart)>, String> {
    let (mut charts, mut cause) = (Vec::new(), None);
    for run in runs {
        match TimelineChart::of(run) {
            Ok(chart) => charts.push((run, chart)),
            Err(own) => _ = cause.get_or_insert(format!("{} has no timeline. {own}", run.selection)),
        }
    }
    if charts.is_empty() { Err(cause.unwrap_or("there is no run".into())) } else { Ok(charts) }
}

/// Drawings one under another, below a title and a line that says where their runs were measured.
pub fn page(
    title: &str,
    filtered: FilteredRuns<'_>,
    drawings: impl IntoIterator<Item = Drawing>,
    palette: &'static Palette,
) -> Drawing {
    let mut body = Drawing::new(vec2(0.0, 0.0), palette);
    for drawing in drawings {
        body.row(8.0);
        body.append(drawing);
    }
    let mut page = Drawing::new(vec2(body.size.x, 0.0), palette);
    page.heading(title);
    page.paragraph(&conditions(filtered));
    page.append(body);
    page
}

pub fn conditions(FilteredRuns { device, cache, workspace_limit, .. }: FilteredRuns<'_>) -> String {
    let limit = workspace_limit.map(|bytes| format!(", workspace limited to {}", crate::units::bytes(bytes)));
    format!("{}, {} cache{}", device.name, cache.name(), limit.unwrap_or_default())
}

pub struct Charts<'a> {
    pub filtered: FilteredRuns<'a>,
    pub view_state: &'a ViewState,
    pub palette: &'static Palette,
}

impl<'a> Charts<'a> {
    fn entry(&self, run: &'a Run) -> Entry<'a> {
        let is_focused = self.view_state.focus.as_ref().is_some_and(|focus| run.answers(focus));
        Entry { is_focused, ..Entry::of(run, self.filtered.ceilings()) }
    }

    /// As the window shows them, or else all of them.
    fn entries(&self, problem: &Problem, is_as_shown: bool) -> Vec<Entry<'a>> {
        let is_unticked = |run: &Run| is_as_shown && self.view_state.unticked.contains(&run.asked());
        self.filtered
            .latest(problem)
            .into_iter()
            .filter(|run| !is_unticked(run))
            .map(|run| self.entry(run))
            .collect()
    }

    fn drawn(plot: &Plot) -> Drawing {
        plot.draw(vec2(WIDTH, PLOT_HEIGHT), &plot.fitted())
    }

    /// As the window shows it, or else with the problem's own runs alone.
    pub fn roofline(&self, problem: &Problem, is_as_shown: bool) -> Option<Drawing> {
        let bare = ViewState { roofline: self.view_state.roofline.clone(), ..ViewState::default() };
        let view_state = if is_as_shown { self.view_state } else { &bare };
        let roofline = Roofline::of(*problem, self.entries(problem, is_as_shown), self.filtered, view_state)?;
        Some(Self::drawn(&roofline.plot(self.palette)))
    }

    pub fn comparison(&self, problem: &Problem, is_as_shown: bool) -> Drawing {
        let bare =
            CompareState { baseline: self.view_state.compare.baseline.clone(), ..CompareState::default() };
        let table = if is_as_shown { &self.view_state.compare } else { &bare };
        let mut current = self.entries(problem, is_as_shown);
        current.retain(|entry| entry.applies() && !entry.run.is_some_and(|run| table.has_kept(run)));
        Comparison::of(table, *problem, &current, self.filtered).draw(WIDTH, false, self.palette)
    }

    /// As the window shows it, it has the steps of the algorithm in focus, or else of the fastest.
    pub fn traffic(&self, problem: &Problem, is_as_shown: bool) -> Drawing {
        let flow = |entry| Flow { entry, default_figures: None, bytes: self.view_state.roofline.bytes };
        let flows: Vec<Flow<'_>> = self.entries(problem, is_as_shown).into_iter().map(flow).collect();
        let mut drawing = traffic::lanes(&flows, WIDTH, 56.0, self.palette);
        drawing.paragraph(traffic::KEY);
        let focused = flows.iter().find(|flow| flow.entry.is_focused).and_then(|flow| flow.entry.run);
        let fastest = fastest(flows.iter().filter_map(|flow| flow.entry.run));
        if let Some(run) = focused.or(fastest).filter(|_| is_as_shown) {
            drawing.row(12.0);
            drawing.append(traffic::steps(&flow(self.entry(run)), WIDTH, self.palette));
        }
        drawing
    }

    pub fn sweep(&self, sweep: &'a Sweep) -> Result<Drawing, String> {
        let problems = sweep.problems().map_err(|error| error.to_string())?;
        let mut selections: Vec<Selection> = distinct(
            problems.iter().flat_map(|problem| self.filtered.of_problem(problem)).map(|run| run.asked()),
        );
        selections.retain(|selection| !self.view_state.unticked.contains(selection));
        let results = Results::of(sweep, &problems, selections, self.view_state.sweeps.metric, self.filtered);
        Ok(Self::drawn(&sweep::plot(&results, self.palette)))
    }

    /// One suite's roofline and layers, under the totals of all if those are wanted.
    pub fn suite(&self, shown: usize, has_totals: bool) -> Drawing {
        let (suites, settings, palette) =
            (&self.view_state.compare.suites, &self.view_state.roofline, self.palette);
        let mut drawing = Drawing::new(vec2(WIDTH, 0.0), palette);
        if has_totals {
            let networks = Vec::from_iter(suites.iter().map(|suite| Network::of(suite, self.filtered)));
            drawing.append(network::totals(&networks, shown, WIDTH, palette));
            drawing.row(8.0);
        }
        let network = Network::of(&suites[shown], self.filtered);
        let other = Card::overlaid(settings, self.filtered.runs, self.filtered.device);
        drawing.heading(&network.title);
        drawing.append(network::headline(&network, other.as_ref(), WIDTH, palette));
        if let Some(plot) = network::plot(&network, self.filtered, settings, None, palette) {
            drawing.append(Self::drawn(&plot));
        }
        let table = network::table(&network, other.as_ref(), palette);
        drawing.append(table.whole(WIDTH, Some(&network::by_recoverable_time())));
        network.skipped.iter().for_each(|layer| drawing.paragraph(&format!("Skipped {layer}")));
        drawing
    }
}
