//! A whole session as one page that needs no other file and no script.

use super::charts::{Charts, conditions};
use super::{element, escaped, html_study, svg, table};
use crate::compute::problem::Problem;
use crate::measure::analysis::{fastest, findings, groups};
use crate::measure::session::{Runs, Session, distinct};
use crate::show::chart::drawing::{Drawing, Palette};
use crate::show::chart::{findings as words, remarks, verdict};

/// Past this many problems, the rest are only in the table.
const MOST_DRAWN: usize = 100;

struct Page {
    body: String,
    figures: usize,
}

pub fn report(session: &Session, runs: &Runs, palette: &'static Palette) -> String {
    let mut page = Page { body: String::new(), figures: 0 };
    let suites = Vec::from_iter(session.view_state.compare.suites.iter().map(|suite| suite.name.as_str()));
    let title =
        if (1..=4).contains(&suites.len()) { suites.join("; ") } else { "Convolution runs".to_owned() };
    page.add("h1", &title);
    page.add("p", &session.view_state.notes);
    for filtered in runs.by_conditions() {
        let charts = Charts { filtered, view_state: &session.view_state, palette };
        let held = || session.runs.iter().filter(|run| filtered.holds(run));
        page.add("h2", &conditions(filtered));
        let software = held()
            .filter_map(|run| run.measurement.as_ref()?.provenance.as_ref())
            .flat_map(|of| of.software.clone());
        page.add("small", &distinct(software).join(", "));
        page.add_overview(&charts);
        page.add_problems(&charts, &distinct(held().map(|run| run.problem)));
    }
    page.body += &html_study::section(&session.view_state);
    if !session.runs.is_empty() {
        page.add("h2", "All runs");
        page.add_table(session);
        page.add(
            "small",
            "Times are medians of the whole pipeline. Each run that is ok was verified against f64.",
        );
    }

    let [canvas, line, text, strong, weak] =
        [palette.canvas, palette.line, palette.text, palette.strong_text, palette.weak_text].map(svg::hex);
    format!(
        r#"<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>{}</title><style>{}
body {{ font: 14px/1.5 {}; color: {text}; background: {canvas}; max-width: 900px; margin: 40px auto; padding: 0 24px }}
h1, h2, h3, summary {{ color: {strong}; font-weight: 600; overflow-wrap: anywhere }}
h2 {{ margin: 36px 0 0 }} p {{ white-space: pre-wrap }} small, th {{ color: {weak} }}
svg {{ display: block; width: calc(100% + 32px); height: auto; margin: 0 -16px }}
ul {{ margin: 2px 0 8px }} details {{ border-top: 1px solid {line}; padding: 6px 0 }} summary {{ cursor: pointer; font-weight: 400 }}
table {{ border-collapse: collapse; width: 100%; font-size: 12px; margin: 8px 0 }}
th, td {{ text-align: right; padding: 3px 6px; border-bottom: 1px solid {line}; font-weight: 400; white-space: nowrap }}
tr > :first-child, tr > :last-child {{ text-align: left; white-space: normal }} td:first-child {{ min-width: 90px }}
td[colspan] {{ padding-top: 14px; color: {strong} }} thead {{ position: sticky; top: 0; background: {canvas} }}
.panes {{ display: grid; grid-template-columns: 1fr 1fr; gap: 12px }} figure {{ margin: 0 }} figure img {{ width: 100% }}
figcaption {{ font-size: 12px; color: {weak} }} .figures tr > :last-child {{ text-align: right }} code {{ font-size: 12px }}
</style></head><body>
{}</body></html>
"#,
        escaped(&title),
        svg::font_faces(),
        svg::FAMILY,
        page.body
    )
}

impl Page {
    fn add(&mut self, tag: &str, text: &str) {
        if !text.is_empty() {
            self.body += &element(tag, text);
        }
    }

    fn add_figure(&mut self, drawing: Option<Drawing>) {
        self.figures += 1;
        self.body.extend(drawing.map(|drawing| svg::element(&drawing, self.figures) + "\n"));
    }

    /// The suites and the sweeps.
    fn add_overview(&mut self, charts: &Charts<'_>) {
        for index in 0..charts.view_state.compare.suites.len() {
            self.add_figure(Some(charts.suite(index, index == 0)));
        }
        for sweep in &charts.view_state.sweeps.all {
            self.add("h3", &format!("Over {}", sweep.title()));
            self.add_figure(charts.sweep(sweep).ok());
        }
    }

    fn add_problems(&mut self, charts: &Charts<'_>, problems: &[Problem]) {
        self.add("h3", "Problems");
        for problem in problems.iter().take(MOST_DRAWN) {
            self.body += if problems.len() <= 3 { "<details open>" } else { "<details>" };
            self.add("summary", &problem.to_string());
            self.add_figure(Some(charts.comparison(problem, problems.len() == 1)));
            let (runs, ceilings) = (charts.filtered.latest(problem), charts.filtered.ceilings());
            if let Some(best) = fastest(runs.clone()) {
                let remarks = remarks(best, ceilings).join(" ");
                self.add("p", &format!("{}. {} {remarks}", best.asked(), verdict(best, ceilings)));
            }
            for run in &runs {
                let lines = findings::of(run, ceilings).into_iter().map(|finding| words::line(&finding, run));
                let items = String::from_iter(lines.map(|line| element("li", &line)));
                if !items.is_empty() {
                    self.body += &format!("{}<ul>{items}</ul>\n", element("b", &run.asked().to_string()));
                }
            }
            if runs.iter().any(|run| run.verified().is_some()) {
                self.add_figure(charts.roofline(problem, false));
                self.add_figure(Some(charts.traffic(problem, false)));
            }
            self.body += "</details>\n";
        }
        if problems.len() > MOST_DRAWN {
            self.add("p", &format!("The other {} are in the table below.", problems.len() - MOST_DRAWN));
        }
    }

    /// Each problem heads its runs, whose status comes last since it may be long.
    fn add_table(&mut self, session: &Session) {
        let row = |tag: &str, [_, algorithm, _, status, figures @ ..]: [String; 10]| {
            let cells = [algorithm].into_iter().chain(figures).chain([status]);
            format!(
                "<tr>{}</tr>\n",
                String::from_iter(cells.map(|cell| format!("<{tag}>{}</{tag}>", escaped(&cell))))
            )
        };
        self.body += &format!("<table><thead>{}</thead>", row("th", table::HEADINGS.map(str::to_owned)));
        for group in groups(&session.runs) {
            let [problem, _, device, ..] = table::cells(group[0]).map(|cell| escaped(&cell));
            self.body +=
                &format!("<tr><td colspan=\"8\"><b>{problem}</b> <small>{device}</small></td></tr>\n");
            self.body.extend(group.into_iter().map(|run| row("td", table::cells(run))));
        }
        self.body += "</table>\n";
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::show::chart::drawing::LIGHT;

    #[test]
    fn a_run_from_a_busy_device_is_shown_against_the_best_ceilings_of_its_session() {
        let mut session = Session::recorded();
        session.keep_only(session.runs[0].problem);
        let shown = |session: &Session| {
            let rows = table::json(&table::rows(session, true)).unwrap();
            (report(session, &Runs::of(session.runs.clone()), &LIGHT), rows)
        };
        let (best, before) = (session.runs[0].ceilings, shown(&session));
        session.runs[1].ceilings = best;
        let low = session.runs[0].ceilings.as_mut().unwrap();
        (low.dram_bytes_per_s, low.f32_flops_per_s) = (low.dram_bytes_per_s / 2.0, low.f32_flops_per_s / 2.0);
        assert!(shown(&session) == before);
    }
}
