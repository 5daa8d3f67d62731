//! The real window, driven through its accessibility tree against a real worker.

mod driving_tests;
mod gpu_tests;
mod render_tests;

use std::time::{Duration, Instant};

use egui::accesskit::Role;
use egui::{Key, Modifiers};
use egui_kittest::kittest::Queryable;

use super::app::App;
use super::theme;
use crate::device::DeviceChoice;
use crate::worker::{Target, Worker};

type Window = egui_kittest::Harness<'static, App>;

fn open(device: DeviceChoice, size: [f32; 2], pixels_per_point: f32) -> Window {
    let builder = Window::builder()
        .with_size(size)
        .with_pixels_per_point(pixels_per_point)
        .with_context_setup(theme::install);
    let mut window = builder.build_eframe(|creation| {
        App::new(&creation.egui_ctx, Worker::THREAD, Target { device, ..Target::default() }, None)
    });
    window.state_mut().files.has_system_dialog = false;
    window
}

/// On a problem small enough for any build.
fn open_small(size: [f32; 2]) -> Window {
    let mut window = open(DeviceChoice::Cpu, size, 1.0);
    enter(&mut window, "Problem text", "wtconv 2x8x32x32 levels=2");
    settle(&mut window);
    window
}

/// Runs frames until the worker has nothing left to do.
fn settle(window: &mut Window) {
    let start = Instant::now();
    window.run_steps(3);
    while window.state().runner.activity().is_some() {
        assert!(start.elapsed() < Duration::from_secs(600), "the worker hangs");
        std::thread::sleep(Duration::from_millis(10));
        window.step();
    }
    window.run_steps(3);
}

fn click(window: &mut Window, label: &str) {
    let is_control = |node: &egui_kittest::Node<'_>| {
        egui_kittest::kittest::NodeT::accesskit_node(node).role() != Role::Label
    };
    window.get_all_by_label(label).find(is_control).unwrap().click();
    // Enough for the command to be carried out, and for a dialog that it opens to be laid out.
    window.run_steps(5);
}

/// Replaces the text of a field and presses Enter.
fn enter(window: &mut Window, label: &str, text: &str) {
    click(window, label);
    window.key_press_modifiers(Modifiers::COMMAND, Key::A);
    window.event(egui::Event::Text(text.into()));
    window.run_steps(2);
    window.key_press(Key::Enter);
    window.run_steps(3);
}

/// Renders the window and, if `CONVSCOPE_SCREENSHOTS` names a folder, saves the picture there.
/// Returns how many pixels have each algorithm's colour.
fn screenshot(window: &mut Window, name: &str) -> [usize; 12] {
    window.remove_cursor();
    window.run_steps(3);
    let picture = window.render().unwrap();
    if let Some(folder) = std::env::var_os("CONVSCOPE_SCREENSHOTS") {
        picture.save(std::path::Path::new(&folder).join(format!("{name}.png"))).unwrap();
    }
    let palette = if window.ctx.theme() == egui::Theme::Dark { &theme::DARK } else { &theme::LIGHT };
    let plot = window.get_by_label("Roofline plot").rect()
        * (picture.width() as f32 / window.ctx.content_rect().width());
    let in_plot =
        picture.enumerate_pixels().filter(|(x, y, _)| plot.contains(egui::pos2(*x as f32, *y as f32)));
    std::array::from_fn(|index| {
        in_plot.clone().filter(|(.., pixel)| pixel.0 == palette.series[index].to_array()).count()
    })
}
