use proptest::prelude::*;

use super::*;
use crate::measure::profile::Status;
use crate::tests::{mutated, seeded};

/// Written by the first release. It must open, whole, in every later one.
const VERSION_1: &str = include_str!("../../../tests/sessions/version-1.ron");

/// The same format, with all that is optional in it.
const VERSION_1_WITH_VIEWS: &str = include_str!("../../../tests/sessions/version-1-desk.ron");

fn parse(text: &str) -> Result<Session, String> {
    text::parse(text).map(|parsed| parsed.session)
}

#[test]
fn no_word_or_number_of_a_fixture_is_lost() {
    let words = |text: &str| {
        let words = text.split(|letter: char| "()[]{},:".contains(letter) || letter.is_whitespace());
        Vec::from_iter(words.filter(|word| !word.is_empty()).map(str::to_owned))
    };
    for fixture in [VERSION_1, VERSION_1_WITH_VIEWS] {
        // Later fields may come between them.
        let mut saved_again = words(&text::print(&parse(fixture).unwrap()).unwrap()).into_iter();
        assert_eq!(words(fixture).into_iter().find(|word| !saved_again.any(|other| other == *word)), None);
    }
    let session = parse(VERSION_1_WITH_VIEWS).unwrap();
    assert_eq!(
        (session.view_state.compare.kept.len(), session.view_state.notes.as_str()),
        (3, "WTConv beside the 7x7.")
    );
    assert!(session.runs.last().unwrap().counted().is_some());
}

#[test]
fn a_version_1_file_opens_whole() {
    let session = parse(VERSION_1).unwrap();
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
    for session in [parse(VERSION_1).unwrap(), Session::recorded()] {
        session.save(&path).unwrap();
        assert_eq!(Session::open(&path).unwrap(), session);
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn the_recording_is_of_verified_runs() {
    let runs = Session::recorded().runs;
    assert!(runs.iter().all(|run| matches!(run.status, Status::Ok | Status::Unsupported(_))));
    assert_eq!(distinct(runs.iter().map(|run| &run.device.name)), ["NVIDIA H100 80GB HBM3", "NVIDIA H200"]);
}

#[test]
fn every_field_of_the_released_files_is_known() {
    for released in RECORDED.into_iter().chain([VERSION_1, VERSION_1_WITH_VIEWS]) {
        assert_eq!(text::parse(released).unwrap().unknown_field, None);
    }
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    let whole = VERSION_1.trim_end();
    for end in (0..whole.len()).step_by(7).filter(|&end| whole.is_char_boundary(end)) {
        let cause = parse(&whole[..end]).unwrap_err();
        assert!(end < 20 || cause.contains("cut short"), "{end}: {cause}");
    }
}

#[test]
fn other_versions_and_impossible_figures_say_so() {
    let cause = |from: &str, to: &str| parse(&VERSION_1.replacen(from, to, 1)).unwrap_err();
    assert!(cause("version:1", "version:2").contains("update convscope"));
    assert!(parse("(version: 7, all_new: ())").unwrap_err().contains("version 7"));
    let reordered = "#![enable(implicit_some)]\n(runs: [(version: 1)], version: 7)";
    assert!(parse(reordered).unwrap_err().contains("version 7"));
    assert!(cause("runs:", "desk:(picture:(recipe:(levels:4000000000))),runs:").contains("1 to 16 levels"));
    for desk in [
        "picture:(recipe:(threshold:NaN))",
        "picture:(pinned:Some((details:Keep(101))))",
        "picture_view:(gain:0)",
    ] {
        assert!(cause("runs:", &format!("desk:({desk}),runs:")).starts_with("its picture has"));
    }
    assert!(cause("samples_us:[", "samples_us:[NaN,").contains("run 1 is damaged"));
    assert!(cause("multiprocessors:132", "multiprocessors:0").contains("could not exist"));
    assert!(parse("{}").unwrap_err().contains("not a convscope session"));
}

#[test]
fn a_newer_versions_algorithm_and_field_still_open() {
    let newer =
        VERSION_1.replace("wt-onepass", "wt-future").replace("seed:0,", "seed:0,clock_mhz:Some(1980),");
    assert_eq!(parse(&newer).unwrap().runs[0].selection.algorithm, "wt-future");
}

#[test]
fn a_file_edited_by_hand_opens_and_a_fault_in_it_is_placed() {
    let folder = tempfile::tempdir().unwrap();
    let open = |text: String| {
        std::fs::write(folder.path().join("mine.ron"), text).unwrap();
        Session::open(&folder.path().join("mine.ron")).map_err(|error| error.to_string())
    };
    let edited = format!(
        "\u{feff}// Mine (\"\r\n/* {} */\r\n{}",
        "[".repeat(99),
        VERSION_1.replace('\n', " // and )\r\n")
    );
    assert_eq!(open(edited.clone()), parse(VERSION_1));
    assert!(open(edited.replacen("version:1", "version: 12", 1)).unwrap_err().contains("version 12"));
    assert!(open("(\nversion:1,\nproblem: None;".into()).unwrap_err().contains("line 3, column 14"));
    assert!(
        open(format!("(version:1,\nmore:{}", "(".repeat(1 << 20)))
            .unwrap_err()
            .contains("more than 48 deep at line 2, column 5")
    );

    std::fs::File::create(folder.path().join("huge.ron")).unwrap().set_len(text::MOST_BYTES + 1).unwrap();
    assert!(
        Session::open(&folder.path().join("huge.ron"))
            .unwrap_err()
            .to_string()
            .contains("larger than 1.00 GiB")
    );
}

#[test]
fn a_later_releases_file_is_not_written_over() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("later.ron");
    std::fs::write(&path, "(version: 2, news: [])").unwrap();
    assert!(parse(VERSION_1).unwrap().save(&path).unwrap_err().to_string().contains("version 2"));
    assert_eq!(std::fs::read(&path).unwrap(), b"(version: 2, news: [])");
}

#[test]
fn any_session_survives_a_round_trip() {
    let (recorded, names) = (
        Session::recorded().runs,
        proptest::collection::vec(any::<char>(), 0..20).prop_map(String::from_iter),
    );
    let times = proptest::collection::vec(proptest::num::f64::POSITIVE | proptest::num::f64::NORMAL, 1..9);
    seeded(300, (0..recorded.len(), names, times, any::<u64>()), |(index, name, samples_us, seed)| {
        let mut run = Run { seed, ..recorded[index].clone() };
        run.device.name.clone_from(&name);
        run.measurement.iter_mut().for_each(|measurement| measurement.samples_us.clone_from(&samples_us));
        let mut session = Session::new(Some(run.problem), vec![run.selection.clone()], vec![run.clone()]);
        session.view_state.compare.kept.push(view_state::KeptRun {
            run: run.into(),
            is_baseline: false,
            origin: Some(name.clone()),
        });
        session.view_state.notes = name;
        prop_assert_eq!(parse(&text::print(&session).unwrap()), Ok(session));
        Ok(())
    });
}

#[test]
fn a_mutated_session_is_refused_or_drawn() {
    let mut small = Session::recorded();
    small.runs.truncate(2);
    let opened = std::cell::Cell::new(0);
    seeded(
        3000,
        mutated(vec![VERSION_1.to_owned(), VERSION_1_WITH_VIEWS.to_owned(), text::print(&small).unwrap()]),
        |text| {
            if let Ok(session) = parse(&text) {
                opened.set(opened.get() + 1);
                crate::tests::draw_everything(session.runs);
            }
            Ok(())
        },
    );
    assert!(opened.get() > 100);
}
