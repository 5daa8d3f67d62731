use egui::Key;
use egui_kittest::kittest::Queryable;

use super::*;

const VERSION_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sessions/version-1.ron");

#[test]
fn a_bad_file_loses_nothing_and_a_good_one_asks_first() {
    let (mut window, folder) = (open_small(), tempfile::tempdir().unwrap());
    let [path, cut] = ["mine.ron", "cut.ron"].map(|name| folder.path().join(name));
    click_all(&mut window, &["scales", "Run wt-reference"]);
    let saved = session(&window);
    press(&mut window, Key::S);
    enter_path(&mut window, &path);
    window.get_by_label("mine.ron");

    set_problem(&mut window, "wtconv 1x2x8x8");
    std::fs::write(&cut, &std::fs::read(&path).unwrap()[..500]).unwrap();
    press(&mut window, Key::O);
    enter_path(&mut window, &cut);
    window.get_by_label_contains("cut short");
    enter_path(&mut window, &path);
    assert_ne!(session(&window), saved);
    click_all(&mut window, &["Discard"]);
    assert_eq!(session(&window), saved);
    window.get_by_label("wt-fused:scales=off, measured");
}

#[test]
fn saving_first_goes_on_to_open_and_both_files_are_recent() {
    let folder = tempfile::tempdir().unwrap();
    let mut window =
        made_small(open(on_cpu(), ConfigFolder { folder: Some(folder.path().join("home")) }, SMALL, 1.0));
    click_all(&mut window, &["File", "Open a typed path…"]);
    enter_path(&mut window, Path::new(VERSION_1));
    click(&mut window, "Save first");
    enter_path(&mut window, &folder.path().join("mine.ron"));
    window.get_by_label("version-1.ron");

    click(&mut window, "File");
    window.get_by_label_contains("Open recent").click();
    window.run_steps(5);
    click_all(&mut window, &["mine.ron"]);
    assert_eq!(window.state().state.problem.to_string(), "wtconv 2x8x32x32 levels=2");
}

/// A window whose unsaved work has been copied to this config folder, and that work.
fn with_crash_copy(folder: &Path) -> (Window, ConfigFolder, Session) {
    let config = ConfigFolder { folder: Some(folder.into()) };
    let mut window = made_small(open(on_cpu(), config.clone(), SMALL, 1.0));
    let work = session(&window);
    wait_until(&mut window, |_| crash_copies(folder).any(|copy| copy.runs == work.runs));
    (window, config, work)
}

#[test]
fn unsaved_work_is_offered_after_a_crash_and_not_before() {
    let folder = tempfile::tempdir().unwrap();
    let (crashing, config, work) = with_crash_copy(folder.path());
    assert!(open(on_cpu(), config.clone(), SMALL, 1.0).query_by_label("Recover it").is_none());
    drop(crashing);

    let mut window = open(on_cpu(), config.clone(), SMALL, 1.0);
    click_all(&mut window, &["Recover it"]);
    assert_eq!(session(&window), work);
    press(&mut window, Key::S);
    enter_path(&mut window, &folder.path().join("mine.ron"));
    assert_eq!(crash_copies(folder.path()).count(), 0);
}

#[test]
fn the_work_of_a_crash_is_discarded_only_once_that_is_confirmed() {
    let folder = tempfile::tempdir().unwrap();
    let (crashing, config, work) = with_crash_copy(folder.path());
    drop(crashing);

    let mut window = open(on_cpu(), config, SMALL, 1.0);
    for (answer, copies) in [("Keep it", 1), ("Discard", 0)] {
        click_all(&mut window, &["Discard it…", answer]);
        assert_eq!(crash_copies(folder.path()).filter(|copy| copy.runs == work.runs).count(), copies);
    }
}

#[test]
fn a_saved_file_stands_beside_the_runs_and_the_chart_is_exported() {
    let (mut window, folder) = (open_small(), tempfile::tempdir().unwrap());
    click_all(&mut window, &["Compare", "Add a saved session…"]);
    enter_path(&mut window, Path::new(VERSION_1));
    window.get_by_label("wt-onepass on wtconv 64x768x7x7 levels=2: baseline");
    click_all(&mut window, &["Keep these runs", "File", "Export the chart…"]);
    enter_path(&mut window, &folder.path().join("both.svg"));
    let chart = std::fs::read_to_string(folder.path().join("both.svg")).unwrap();
    assert!(
        ["version-1.ron", "NVIDIA H100", "wtconv 2x8x32x32 levels=2"].iter().all(|part| chart.contains(part))
    );
    assert_eq!(chart.matches(">wt-reference<").count(), 1);
}

#[test]
fn files_that_are_no_picture_or_no_layer_say_so() {
    let (mut window, folder) = (open_small(), tempfile::tempdir().unwrap());
    let [picture, weights] = ["cut.png", "layer.safetensors"].map(|name| folder.path().join(name));
    std::fs::write(&picture, &crate::measure::import::samples::SAMPLES[1].file[..4000]).unwrap();
    drop_file(&mut window, &picture);
    window.get_by_label("This picture cannot be shown");
    click_all(&mut window, &["brick"]);

    let tensor = |operand: crate::compute::problem::Operand| {
        // Only the second channel's base filter is not zero.
        let is_set = |index| operand.name.starts_with("base") && index >= operand.elements() / 2;
        let values = (0..operand.elements()).map(|index| f32::from(is_set(index))).collect();
        (format!("blocks.0.{}", operand.name), crate::compute::tensor::Tensor { dims: operand.dims, values })
    };
    let parameters =
        "wtconv 1x2x8x8 k=3 levels=3".parse::<crate::compute::problem::Problem>().unwrap().parameters();
    let mut tensors: crate::compute::tensor::Tensors = parameters.into_iter().map(tensor).collect();
    crate::measure::session::tensors::write(&weights, &tensors).unwrap();
    drop_file(&mut window, &weights);
    assert_eq!(window.get_all_by_label("0% of the energy").count(), 4);
    enter(&mut window, "Channel of the layer", "1");
    settle(&mut window);
    let shares = window.get_all_by_label_contains("of the energy").filter_map(|node| node.value());
    assert_eq!(Vec::from_iter(shares), ["100%", "0%", "0%", "0%"].map(|it| format!("{it} of the energy")));

    let haar = [1, 1, 1, 1, 1, 1, -1, -1, 1, -1, 1, -1, 1, -1, -1, 1];
    for (scale, [label, shown]) in
        [(0.4, ["wt_filter", "has been trained"]), (0.5, ["levels of 3×3", "haar"])]
    {
        let values = haar.repeat(2).into_iter().map(|sign: i8| scale * f32::from(sign)).collect();
        let filter = crate::compute::tensor::Tensor { dims: vec![8, 1, 2, 2], values };
        tensors.insert("blocks.0.wt_filter".into(), filter);
        crate::measure::session::tensors::write(&weights, &tensors).unwrap();
        drop_file(&mut window, &weights);
        assert!(text(&window, label).contains(shown));
    }

    tensors.remove("blocks.0.wavelet_scale.1.weight");
    crate::measure::session::tensors::write(&weights, &tensors).unwrap();
    drop_file(&mut window, &weights);
    window.get_by_label_contains(
        "no tensor 'blocks.0.wavelet_scale.1.weight', which must have the shape [1, 8, 1, 1]",
    );
}

#[test]
fn saving_a_kernel_in_place_or_by_renaming_runs_the_selected_algorithm_again() {
    let folder = tempfile::tempdir().unwrap();
    include_dir::include_dir!("$CARGO_MANIFEST_DIR/cuda").extract(folder.path()).unwrap();
    let target = Target { kernels: Some(folder.path().into()), ..on_cpu() };
    let mut window = made_small(open(target, ConfigFolder::default(), SMALL, 1.0));
    let [path, copy] = ["pyramid/filter.cu", "pyramid/filter.cu.tmp"].map(|name| folder.path().join(name));
    for (number, is_renamed) in [false, true, true, false].into_iter().enumerate() {
        let before = session(&window).runs;
        std::fs::write(if is_renamed { &copy } else { &path }, format!("// edit {number}")).unwrap();
        if is_renamed {
            std::fs::rename(&copy, &path).unwrap();
        }
        wait_until(&mut window, |window| session(window).runs != before);
        let fresh = session(&window).runs.into_iter().filter(|run| !before.contains(run));
        assert_eq!(Vec::from_iter(fresh.map(|run| run.selection.algorithm)), ["wt-onepass"]);
    }
}

#[test]
fn closing_asks_first_even_when_the_window_is_not_drawn() {
    use eframe::App as _;
    let mut window = open_small();
    let mut input = egui::RawInput::default();
    input.viewports.entry(egui::ViewportId::ROOT).or_default().events.push(egui::ViewportEvent::Close);
    let mut output = egui::Context::default()
        .run_ui(input, |ui| window.state_mut().logic(ui.ctx(), &mut eframe::Frame::_new_kittest()));
    output.textures_delta.clear();
    assert!(
        output.viewport_output[&egui::ViewportId::ROOT]
            .commands
            .contains(&egui::ViewportCommand::CancelClose)
    );
    window.run_steps(5);
    window.get_by_label("Save first");
}
