use super::*;
use crate::profile::Status;

/// Written by the first release. It must open, whole, in every later one.
const VERSION_1: &str = include_str!("../../tests/sessions/version-1.ron");

#[test]
fn a_version_1_file_opens_whole() {
    let session = Session::parse(VERSION_1).unwrap();
    assert_eq!(session.problem.unwrap().to_string(), "wtconv 64x768x7x7 levels=2");
    assert_eq!(session.selections[0].to_string(), "wt-fused:scales=off");
    let statuses: Vec<&str> = session.runs.iter().map(|run| run.status.name()).collect();
    assert_eq!(statuses, ["ok", "ok", "unsupported", "failed"]);
    assert_eq!(session.runs[0].time_us(), Some(33.44));
    assert_eq!(session.runs[0].measurement.as_ref().unwrap().kernels[0].registers, 96);
}

#[test]
fn what_is_saved_comes_back() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("é session.ron");
    for session in [Session::parse(VERSION_1).unwrap(), Session::recorded()] {
        session.save(&path).unwrap();
        assert_eq!(Session::open(&path).unwrap(), session);
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn the_recording_is_of_verified_runs() {
    let runs = Session::recorded().runs;
    assert!(
        runs.len() >= 27
            && runs.iter().all(|run| matches!(run.status, Status::Ok | Status::Unsupported(_))
                && run.device.name.contains("H100"))
    );
}

#[test]
fn the_gpu_allocated_what_the_recorded_plans_said() {
    for run in Session::recorded().runs.into_iter().filter(|run| run.status == Status::Ok) {
        assert_eq!(
            run.measurement.unwrap().allocated_bytes,
            run.figures.unwrap().peak_bytes,
            "{}",
            run.problem
        );
    }
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    let whole = VERSION_1.trim_end();
    for end in (0..whole.len()).step_by(7).filter(|&end| whole.is_char_boundary(end)) {
        let cause = Session::parse(&whole[..end]).unwrap_err();
        assert!(end < 20 || cause.contains("cut short"), "{end}: {cause}");
    }
}

#[test]
fn other_versions_and_impossible_figures_say_so() {
    let cause = |from: &str, to: &str| Session::parse(&VERSION_1.replacen(from, to, 1)).unwrap_err();
    assert!(cause("version:1", "version:2").contains("update convscope"));
    assert!(Session::parse("(version: 7, all_new: ())").unwrap_err().contains("version 7"));
    assert!(cause("samples_us:[", "samples_us:[NaN,").contains("run 1 is damaged"));
    assert!(cause("multiprocessors:132", "multiprocessors:0").contains("could not exist"));
    assert!(Session::parse("{}").unwrap_err().contains("not a convscope session"));
}

#[test]
fn a_newer_versions_algorithm_and_field_still_open() {
    let newer =
        VERSION_1.replace("wt-onepass", "wt-future").replace("seed:0,", "seed:0,clock_mhz:Some(1980),");
    assert_eq!(Session::parse(&newer).unwrap().runs[0].selection.algorithm, "wt-future");
}
