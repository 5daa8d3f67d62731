use super::*;
use crate::compute::algorithms::PAPERS;
use crate::measure::profile::Status;
use crate::measure::session::Session;

fn assessment(runs: Vec<Run>, text: &str) -> (Result<f64, String>, Option<Verdict>, bool) {
    let runs = Runs::of(runs);
    let evidence = Evidence::of(&runs, &runs.devices()[0]);
    let assessment = PAPERS
        .iter()
        .flat_map(|paper| evidence.assess(paper))
        .find(|assessment| assessment.claim.text == text)
        .unwrap();
    (assessment.figure.map_err(|why| why.to_string()), assessment.verdict, assessment.is_modelled)
}

/// The recording, with each run of wt-fused this many times as fast as the reference's.
fn with_gain(gain: f64) -> Vec<Run> {
    let mut runs = Session::recorded().runs;
    for run in &mut runs {
        let time_us =
            run.problem.input.h as f64 / if run.selection.algorithm == "wt-fused" { gain } else { 1.0 };
        run.measurement.iter_mut().for_each(|measurement| measurement.samples_us = vec![time_us]);
    }
    runs
}

#[test]
fn a_figure_and_its_verdict_follow_the_runs() {
    for (gain, expected) in [(4.0, Verdict::Holds), (2.0, Verdict::HoldsInPart), (1.01, Verdict::DoesNotHold)]
    {
        let (figure, verdict, _) = assessment(with_gain(gain), "Speed over the reference, train, f32");
        assert!((figure.unwrap() - gain).abs() < 1e-9 && verdict == Some(expected));
    }
}

#[test]
fn a_missing_wrong_or_less_accurate_run_leaves_no_figure() {
    let text = "F(2×2) over cuDNN, batch 1";
    let is_it = |run: &Run| {
        run.selection.algorithm == "cudnn"
            && run.problem.to_string().starts_with("conv 1x512x14x14 out=512 k=3 pad=1")
    };
    let mut runs = Session::recorded().runs;
    assert!(assessment(runs.clone(), text).0.is_ok());
    for measurement in runs.iter_mut().filter(|run| is_it(run)).flat_map(|run| &mut run.measurement) {
        measurement.error = Some(1e-4);
    }
    assert_eq!(assessment(runs.clone(), text).0, Err("cudnn is less accurate on conv5".into()));
    runs.iter_mut().filter(|run| is_it(run)).for_each(|run| run.status = Status::Wrong("by far".into()));
    assert_eq!(assessment(runs.clone(), text).0, Err("cudnn is wrong on conv5".into()));
    runs.retain(|run| !is_it(run));
    assert_eq!(assessment(runs, text), (Err("not measured".into()), None, false));
}

#[test]
fn traffic_is_modelled_throughout_if_one_run_has_no_counters() {
    let (mut runs, text) = (Session::recorded().runs, "The same, by the counters");
    let (measured, _, is_modelled) = assessment(runs.clone(), text);
    let stage = "wtconv 64x192x28x28 levels=4".parse().unwrap();
    for run in runs.iter_mut().filter(|run| run.problem == stage && run.selection.algorithm == "wt-fused") {
        run.measurement.as_mut().unwrap().counters = None;
    }
    let (modelled, _, is_now_modelled) = assessment(runs, text);
    assert!(!is_modelled && is_now_modelled && measured != modelled);
    assert_eq!(modelled, assessment(Session::recorded().runs, "Traffic, reference over fused").0);
    assert!((modelled.unwrap() - 2.55).abs() < 0.05);
}

#[test]
fn a_total_goes_by_the_counts_and_a_rank_by_the_others() {
    let side = || {
        Side::new("vgg-e", "", "direct").map(|problem| Some(problem).filter(|problem| problem.input.c == 512))
    };
    let claim = |stated, form| Claim::new("", stated, Quantity::Time, form).by(Summary::Total);
    // The two layers occur three and four times.
    let share = claim(Stated::Better(""), Form::Share { partial: side(), whole: side(), baseline: side() });
    assert_eq!(summarise(&share, &[vec![5.0, 1.0, 9.0], vec![2.0, 1.0, 3.0]]), 0.5);
    assert_eq!(summarise(&claim(Stated::Better(""), Form::Value(side())), &[vec![10.0], vec![1.0]]), 34.0);
    let second = claim(Stated::Ranked(2), Form::Ratio(side(), side()));
    let verdicts = [1.2, 1.5, 1.0].map(|figure| judge(&second, figure, Some(&[1.5, 1.2, 1.0])).unwrap());
    assert_eq!(verdicts, [Verdict::Holds, Verdict::HoldsInPart, Verdict::DoesNotHold]);
}

#[test]
fn every_run_that_a_claim_asks_for_has_a_plan() {
    let (runs, cpu) = (Runs::default(), crate::measure::harness::cpu::CpuBackend::new());
    for device in [&Session::recorded().runs[0].device, crate::measure::harness::Backend::device(&cpu)] {
        let jobs = Evidence::of(&runs, device).jobs(PAPERS, Settings::default());
        assert!(jobs.len() > 50);
        for (job, selection) in
            jobs.iter().flat_map(|job| job.selections.iter().map(move |selection| (job, selection)))
        {
            assert_eq!(selection.plan(&job.problem, device).err(), None, "{} {selection}", job.problem);
        }
    }
}
