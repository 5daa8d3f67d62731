//! `convscope papers`.

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;

use super::checklist::Existing;
use super::measuring::Measuring;
use super::output::{self, Format};
use super::{Failure, TargetArgs, WorkerArgs};
use crate::compute::algorithms::PAPERS;
use crate::compute::algorithms::paper::Paper;
use crate::compute::device::Device;
use crate::measure::analysis::papers::{Assessment, Evidence, Verdict};
use crate::measure::profile::{Run, Settings};
use crate::measure::session::{Runs, Session, distinct};
use crate::show::chart::papers::words;
use crate::suggest;

#[derive(Args)]
pub struct Arguments {
    #[arg(value_name = "PAPER", help = format!("Any of {} [default: all]", names().join(", ")), value_parser = parse_paper)]
    papers: Vec<&'static Paper>,
    /// Read the runs from this session; repeatable [default: the built-in recording of an H100]
    #[arg(long, value_name = "FILE.ron")]
    from: Vec<PathBuf>,
    /// Measure on a device what the given sessions lack, which takes minutes on a GPU
    #[arg(long)]
    measure: bool,
    /// Keep what is measured in this session, beside the runs that it has
    #[arg(long, value_name = "FILE.ron", requires = "measure")]
    save: Option<PathBuf>,
    /// Replace the saved file whatever it holds
    #[arg(long, requires = "save")]
    overwrite: bool,
    /// Give each layer's figure too
    #[arg(long)]
    layers: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    workers: WorkerArgs,
}

/// Scripts rely on these names.
#[derive(Clone, Serialize)]
struct Row<'a> {
    paper: &'static str,
    claim: &'a str,
    layer: Option<&'a str>,
    card: Option<&'static str>,
    stated: String,
    device: &'a str,
    figure: Option<f64>,
    is_modelled: bool,
    verdict: Option<&'static str>,
    reason: Option<String>,
    method: String,
}

/// One paper on one device.
struct Section<'a>(&'static Paper, &'a Device, Vec<Assessment<'a>>);

pub fn papers(arguments: &Arguments) -> Result<(), Failure> {
    if !arguments.measure
        && (arguments.target.target() != Default::default() || !arguments.workers.worker.is_empty())
    {
        return Err(Failure::Usage("add --measure, or the device is not used".into()));
    }
    let papers = if arguments.papers.is_empty() { PAPERS } else { &arguments.papers };
    let sessions = arguments.from.iter().map(|path| Session::open(path)).collect::<Result<Vec<_>, _>>()?;
    let mut runs: Vec<Run> = sessions.into_iter().flat_map(|session| session.runs).collect();
    let (mut measured, mut outcome) = (None, Ok(()));
    if arguments.measure {
        outcome = measure(arguments, papers, &mut runs, &mut measured);
    } else if arguments.from.is_empty() {
        output::note("these are recorded runs; --measure takes this machine's");
        // Only the first card's recording covers the papers.
        runs = Session::recorded().runs;
        let first = runs[0].device.clone();
        runs.retain(|run| run.device == first);
    } else if runs.is_empty() {
        return Err(Failure::Failed("the given sessions have no runs".into()));
    }

    let runs = Runs::of(runs);
    let devices = if arguments.measure { measured.as_slice() } else { runs.devices() };
    let sections = devices.iter().flat_map(|device| papers.iter().map(move |paper| (paper, device)));
    let sections: Vec<Section<'_>> = sections
        .map(|(paper, device)| Section(paper, device, Evidence::of(&runs, device).assess(paper)))
        .collect();
    let rows: Vec<Row<'_>> = sections.iter().flat_map(|section| section.rows(arguments.layers)).collect();
    let for_people =
        || Vec::from_iter(sections.iter().map(|section| section.text(arguments.layers))).join("\n");
    let printed = if rows.is_empty() { Ok(()) } else { output::print(arguments.format, &rows, for_people) };
    outcome.and(printed.map_err(Failure::from))
}

/// Adds what it measures to `runs`, and sets `device`, even if it then fails.
fn measure(
    arguments: &Arguments,
    papers: &[&Paper],
    runs: &mut Vec<Run>,
    device: &mut Option<Device>,
) -> Result<(), Failure> {
    if let Some(path) = arguments.save.as_ref().filter(|_| arguments.overwrite) {
        // Its runs would count as done, and then be dropped.
        super::keep_apart(&arguments.from, path)?;
    }
    let existing = if arguments.overwrite { Existing::Overwrite } else { Existing::Resume };
    let mut measuring = Measuring::new(Session::default(), arguments.save.as_deref(), existing)?;
    measuring.takes_one_device = true;
    let known = Runs::of(runs.clone());
    let jobs = |opened: &Device| {
        *device = Some(opened.clone());
        Evidence::of(&known, opened).jobs(papers, Settings::default())
    };
    let outcome = measuring.run(None, jobs, &arguments.workers.launchers(), arguments.target.target());
    let failed = measuring.checklist.results().filter(|run| run.has_failed()).count();
    runs.extend(measuring.checklist.to_print().cloned());
    outcome.and(if failed == 0 {
        Ok(())
    } else {
        Err(Failure::Failed(format!("{failed} runs failed or were wrong")))
    })
}

impl Section<'_> {
    fn rows(&self, has_layers: bool) -> Vec<Row<'_>> {
        let (Self(paper, device, assessments), mut rows) = (self, Vec::new());
        for assessment in assessments {
            let whole = Row {
                paper: paper.name,
                claim: &assessment.claim.text,
                layer: None,
                card: paper.card,
                stated: words::stated(assessment.claim),
                device: &device.name,
                figure: assessment.figure.ok(),
                is_modelled: assessment.is_modelled,
                verdict: assessment.verdict.map(Verdict::name),
                reason: assessment.figure.err().map(|why| why.to_string()),
                method: words::method(assessment.claim),
            };
            rows.push(whole.clone());
            for (name, values) in assessment.layers.iter().filter(|_| has_layers) {
                let figure = Some(assessment.claim.form.combine(values));
                rows.push(Row { layer: Some(name), figure, verdict: None, ..whole.clone() });
            }
        }
        rows
    }

    fn text(&self, has_layers: bool) -> String {
        let (Self(paper, device, assessments), mut rows) = (self, Vec::new());
        let remarks = distinct(
            assessments.iter().map(|assessment| assessment.claim.remark).filter(|remark| !remark.is_empty()),
        );
        for assessment in assessments {
            let number = remarks.iter().position(|remark| *remark == assessment.claim.remark);
            let mark = number.map_or(String::new(), |index| format!(" [{}]", index + 1));
            rows.push(vec![
                assessment.claim.text.clone() + &mark,
                words::stated(assessment.claim),
                words::found(assessment),
                words::outcome(assessment),
            ]);
            for (name, values) in assessment.layers.iter().filter(|_| has_layers) {
                let [figure, parts] = words::of_layer(assessment.claim, values);
                rows.push(vec![format!("  {name}"), String::new(), figure, parts]);
            }
        }
        let card = paper.card.map_or("paper".into(), |card| format!("paper, {card}"));
        let batch = if device.gpu().is_some() { "" } else { ", at batch 1" };
        let table = output::table(&["claim", &card, "here", ""], rows);
        let notes = remarks.iter().zip(1..).map(|(remark, number)| format!("  [{number}] {remark}\n"));
        format!(
            "{}\n{}\nHere: {}{batch}\n{table}{}",
            paper.title,
            paper.conditions,
            device.name,
            String::from_iter(notes)
        )
    }
}

fn names() -> Vec<&'static str> {
    PAPERS.iter().map(|paper| paper.name).collect()
}

fn parse_paper(word: &str) -> Result<&'static Paper, String> {
    PAPERS
        .iter()
        .copied()
        .find(|paper| paper.name.eq_ignore_ascii_case(word))
        .ok_or_else(|| suggest::choices(word, &names()))
}
