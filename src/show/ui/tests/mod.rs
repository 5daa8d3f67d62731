//! The real window, driven through its accessibility tree against a real worker.

mod benchmarks;
mod file_tests;
mod finding_tests;
mod gpu_tests;
mod layer_tests;
mod model_tests;
mod navigation_tests;
mod own_code_tests;
mod render_tests;
mod saving_tests;
mod side_by_side_tests;
mod state_tests;
mod teaching_tests;
mod view_tests;
mod wavelet_tests;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use egui::accesskit::Role;
use egui::{Key, Modifiers, Pos2};
use egui_kittest::kittest::{NodeT, Queryable};

use super::app::App;
use super::theme;
use crate::compute::device::DeviceChoice;
use crate::measure::session::{ConfigFolder, Session};
use crate::measure::worker::{Launcher, Target};

type Window = egui_kittest::Harness<'static, App>;

const SMALL: [f32; 2] = [1280.0, 720.0];
const CV5: &str = "conv 128x96x24x24 out=256 k=5 dtype=f16 layout=nhwc";

fn open(target: Target, config: ConfigFolder, size: [f32; 2], pixels_per_point: f32) -> Window {
    open_with(Launcher::Thread, target, config, size, pixels_per_point)
}

fn open_with(
    worker: Launcher,
    target: Target,
    config: ConfigFolder,
    size: [f32; 2],
    pixels_per_point: f32,
) -> Window {
    let builder = Window::builder()
        .with_size(size)
        .with_pixels_per_point(pixels_per_point)
        .with_context_setup(theme::install);
    let mut window =
        builder.build_eframe(|creation| App::new(&creation.egui_ctx, vec![worker], target, config));
    window.state_mut().controller.files.has_system_dialog = false;
    window
}

fn view_titles() -> Vec<&'static str> {
    super::views::all().iter().map(|view| view.about().title).collect()
}

fn on_cpu() -> Target {
    Target { device: DeviceChoice::Cpu, ..Target::default() }
}

fn open_small() -> Window {
    made_small(open(on_cpu(), ConfigFolder::default(), SMALL, 1.0))
}

/// On a problem small enough for any build, with few samples.
fn made_small(mut window: Window) -> Window {
    window.state_mut().state.settings.sampling_budget_s = 0.002;
    set_problem(&mut window, "wtconv 2x8x32x32 levels=2");
    window
}

fn set_problem(window: &mut Window, text: &str) {
    enter(window, "Problem text", text);
    settle(window);
}

fn wait_until(window: &mut Window, is_done: impl Fn(&Window) -> bool) {
    let start = Instant::now();
    while !is_done(window) {
        assert!(start.elapsed() < Duration::from_secs(600), "the window hangs");
        std::thread::sleep(Duration::from_millis(16));
        window.step();
    }
}

/// Runs frames until nothing is left to do, and then enough more for what the last work brought, such as a
/// dialog, to be laid out.
fn settle(window: &mut Window) {
    let mut calm_frames = 0;
    while calm_frames < 4 {
        window.step();
        calm_frames += 1;
        if window.state().is_busy() {
            wait_until(window, |window| !window.state().is_busy());
            calm_frames = 0;
        }
    }
}

fn click(window: &mut Window, label: &str) {
    let control =
        window.get_all_by_label(label).find(|node| node.accesskit_node().role() != Role::Label).unwrap();
    control.click();
    // Enough for the command to be carried out, and for a dialog that it opens to be laid out.
    window.run_steps(5);
}

fn click_all(window: &mut Window, labels: &[&str]) {
    for label in labels {
        click(window, label);
        settle(window);
    }
}

fn replace_text(window: &mut Window, label: &str, text: &str) {
    click(window, label);
    window.key_press_modifiers(Modifiers::COMMAND, Key::A);
    window.event(egui::Event::Text(text.into()));
    window.run_steps(2);
}

/// Replaces the text of a field and presses Enter.
fn enter(window: &mut Window, label: &str, text: &str) {
    replace_text(window, label, text);
    window.key_press(Key::Enter);
    window.run_steps(3);
}

fn press(window: &mut Window, key: Key) {
    window.key_press_modifiers(Modifiers::COMMAND, key);
    window.run_steps(4);
}

/// Opens the search, and types into it.
fn search(window: &mut Window, words: &str) {
    press(window, Key::F);
    window.event(egui::Event::Text(words.into()));
    settle(window);
}

fn enter_path(window: &mut Window, path: &Path) {
    enter(window, "Path", path.to_str().unwrap());
    settle(window);
}

fn drop_file(window: &mut Window, path: &Path) {
    #[derive(Debug)]
    struct Dropped(PathBuf);
    impl egui::DroppedFile for Dropped {
        fn path(&self) -> &Path {
            &self.0
        }

        fn bytes(&self) -> Result<Vec<u8>, String> {
            std::fs::read(&self.0).map_err(|error| error.to_string())
        }
    }
    window.input_mut().dropped_files.push(std::sync::Arc::new(Dropped(path.into())));
    settle(window);
}

fn point(window: &Window, name: &str) -> Pos2 {
    window.get_by_label(name).rect().center()
}

/// The whole text of the one label that has this part.
fn text(window: &Window, part: &str) -> String {
    let node = window.get_by_label_contains(part).accesskit_node();
    node.label().or(node.value()).unwrap()
}

fn session(window: &Window) -> Session {
    window.state().state.snapshot().session()
}

/// The crash copies in this config folder.
fn crash_copies(config: &Path) -> impl Iterator<Item = Session> {
    let entries = config.join("unsaved").read_dir().into_iter().flatten();
    entries.filter_map(|entry| Session::open(&entry.unwrap().path()).ok())
}

/// Renders the window and, if `CONVSCOPE_SCREENSHOTS` names a folder, saves the picture there.
fn screenshot(window: &mut Window, name: &str) -> image::RgbaImage {
    let picture = window.render().unwrap();
    if let Some(folder) = std::env::var_os("CONVSCOPE_SCREENSHOTS") {
        picture.save(Path::new(&folder).join(format!("{name}.png"))).unwrap();
    }
    picture
}
