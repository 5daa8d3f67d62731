//! These print times and judge none. Run them with `cargo test --release --lib -- --ignored --nocapture benchmarks`.

use std::sync::Arc;

use egui_kittest::kittest::Queryable;

use super::*;
use crate::compute::problem::{Layer, Suite, Wavelet};
use crate::measure::profile::{Run, quantile};
use crate::measure::session::RECORDING;
use crate::measure::session::view_state::Zoom;
use crate::measure::study::{Recipe, Threshold};
use crate::show::ui::Command;
use crate::show::ui::command::FileAction;
use crate::show::ui::state::{OtherSession, Source};

type Named<From, To> = (&'static str, fn(From) -> To);

/// Frames as eframe runs them, with tessellation, and with no accessibility tree to check.
struct Frames {
    context: egui::Context,
    app: App,
}

impl Frames {
    fn new() -> Self {
        let context = egui::Context::default();
        theme::install(&context);
        let app = App::new(&context, vec![Launcher::Thread], on_cpu(), ConfigFolder::default());
        let mut frames = Self { app, context };
        std::sync::LazyLock::force(&RECORDING);
        while frames.time_ms(None)[0] > 0.0 && frames.app.is_busy() {
            std::thread::sleep(Duration::from_millis(16));
        }
        frames
    }

    /// The seconds from a command until the Wavelets view has drawn what it comes to.
    fn until_drawn(&mut self, command: Command) -> f64 {
        let start = Instant::now();
        self.time_ms(Some(command));
        let is_behind = |App { state, controller, tabs, .. }: &App| {
            controller.files.is_busy() || state.picture.is_behind() || tabs.shown(state).is_redrawing()
        };
        while is_behind(&self.app) {
            std::thread::sleep(Duration::from_millis(8));
            self.time_ms(None);
        }
        start.elapsed().as_secs_f64()
    }

    /// By the clock, and as this thread's own work: on a CPU, the jobs take the cores from it.
    fn time_ms(&mut self, command: Option<Command>) -> [f64; 2] {
        use eframe::App as _;
        let screen = egui::Rect::from_min_size(Pos2::ZERO, egui::vec2(1920.0, 1080.0));
        let events = vec![egui::Event::PointerMoved(screen.lerp_inside(egui::vec2(0.6, 0.3)))];
        let (input, start) = (
            egui::RawInput { screen_rect: Some(screen), events, ..Default::default() },
            (Instant::now(), cpu_time::ThreadTime::now()),
        );
        self.app.execute(&self.context, command);
        let mut output = self.context.run_ui(input, |ui| {
            self.app.logic(ui.ctx(), &mut eframe::Frame::_new_kittest());
            self.app.ui(ui, &mut eframe::Frame::_new_kittest());
        });
        output.textures_delta.clear();
        std::hint::black_box(self.context.tessellate(output.shapes, 1.0));
        [start.0.elapsed(), start.1.elapsed()].map(|time| time.as_secs_f64() * 1e3)
    }
}

#[test]
#[ignore = "a benchmark"]
fn frames_with_5000_runs_and_500_layers() {
    let mut frames = Frames::new();
    let state = &mut frames.app.state;
    let machine = state.machine.clone().expect("the CPU has opened");
    let varied = |(index, run): (usize, &Arc<Run>)| {
        let problem = run.problem.with("batch", &(100 + index).to_string()).unwrap();
        Run { problem, device: machine.device.clone(), ..Run::clone(run) }
    };
    RECORDING.all().iter().cycle().take(5000).enumerate().map(varied).for_each(|run| state.runs.add(run));
    let layers = state.runs.all().iter().take(500).enumerate();
    let layers =
        layers.map(|(index, run)| Layer { name: format!("block{index}"), count: 1, problem: run.problem });
    let model = Suite { name: "model".into(), layers: layers.collect(), skipped: Vec::new() };
    state.other_session =
        Some(Arc::new(OtherSession { name: "old".into(), runs: state.runs.all().to_vec() }));
    frames.time_ms(Some(Command::AddSuite(model)));
    let sweep = crate::compute::problem::Sweep {
        problem: "wtconv 1x16x56x56 levels=3".parse().unwrap(),
        across: crate::compute::problem::Range::parse("batch", "1..32").unwrap(),
        down: None,
    };
    for view in crate::show::ui::views::all().iter().map(|view| view.about()) {
        frames.time_ms(Some(Command::RunSweep(sweep.clone())));
        let mut times = Vec::from_iter([frames.time_ms(Some(view.show_command()))]);
        for frame in 0..240 {
            std::thread::sleep(Duration::from_millis(12));
            // In the second half a field is dragged.
            let problem = sweep.problem.with("channels", &(frame / 2).max(1).to_string()).unwrap();
            times.push(frames.time_ms((frame >= 120).then_some(Command::SetProblem(problem))));
        }
        print_times(view.title, &times);
    }
    let folder = tempfile::tempdir().unwrap();
    let commands = [
        Command::Stop,
        Command::Use(FileAction::Save, folder.path().join("large.ron")),
        Command::ViewSource(Source::H100),
        Command::UseDevice(DeviceChoice::Cpu),
    ];
    frames.time_ms(Some(crate::show::ui::views::all()[0].about().show_command()));
    for (name, command) in ["Stopping", "Saving", "Recording", "Device"].into_iter().zip(commands) {
        let mut times = vec![frames.time_ms(Some(command))];
        while times.len() < 60 || frames.app.controller.files.is_busy() || frames.app.state.machine.is_none()
        {
            std::thread::sleep(Duration::from_millis(12));
            times.push(frames.time_ms(None));
        }
        print_times(name, &times);
    }
}

#[test]
#[ignore = "a benchmark"]
fn frames_while_playing_each_example() {
    let mut frames = Frames::new();
    for preset in &crate::compute::algorithms::teaching::PRESETS {
        frames.time_ms(Some(Command::Teach(preset)));
        while frames.time_ms(None)[0] > 0.0 && frames.app.is_busy() {
            std::thread::sleep(Duration::from_millis(16));
        }
        // Every frame shows a new step, which is the most that playing asks for.
        let (problem, count) =
            (preset.problem(), frames.app.state.examples().unwrap().slides().unwrap().step_count());
        let times = (0..240).map(|frame| {
            frames.time_ms(Some(Command::adjust(move |view_state| {
                view_state.tiles = view_state.tiles.on(&problem);
                view_state.tiles.step = frame % count;
            })))
        });
        print_times(preset.name, &Vec::from_iter(times));
    }
}

fn print_times(name: &str, times: &[[f64; 2]]) {
    for (index, what) in ["clock", "work"].into_iter().enumerate() {
        let times = Vec::from_iter(times.iter().map(|time| time[index]));
        let [median, high, most] = [0.5, 0.95, 1.0].map(|share| quantile(&times, share).unwrap());
        println!("{name:9} {what:5}: median {median:.2} ms, 95% {high:.2} ms, most {most:.2} ms");
    }
}

#[test]
#[ignore = "a benchmark"]
fn a_photograph_of_12_megapixels() {
    let (mut frames, folder) = (Frames::new(), tempfile::tempdir().unwrap());
    let sample = image::load_from_memory(crate::measure::import::samples::SAMPLES[0].file).unwrap().to_rgb8();
    let photograph =
        image::RgbImage::from_fn(4000, 3000, |x, y| sample[(x % sample.width(), y % sample.height())]);
    photograph.save(folder.path().join("large.jpg")).unwrap();
    let edit = |change: Box<dyn FnOnce(&mut Recipe)>| Command::edit(|it| change(&mut it.picture.recipe));
    let wavelet = Wavelet::named("bior4.4").unwrap();
    frames.until_drawn(edit(Box::new(move |recipe| (recipe.wavelet, recipe.levels) = (wavelet, 4))));
    let opening_s = frames.until_drawn(Command::Use(FileAction::Open, folder.path().join("large.jpg")));
    println!("from the drop to the panes: {opening_s:.2} s");

    let zooms = [("fitted", None), ("at 1:1", Some(Zoom { centre: [2000.0, 1500.0], scale: 1.0 }))];
    for (name, zoom) in zooms {
        frames.until_drawn(Command::adjust(move |view_state| view_state.picture_view.zoom = zoom));
        let rules: [Named<f32, Threshold>; 2] = [
            ("threshold", |step| Threshold::Values(vec![0.002 * step])),
            ("percentage", |step| Threshold::Keep(step.into())),
        ];
        for (what, rule) in rules {
            let step = |step: u8| {
                frames.until_drawn(edit(Box::new(move |recipe| recipe.threshold = rule(step.into()))))
            };
            let times = Vec::from_iter((1..=30).map(step));
            let [median, most] = [0.5, 1.0].map(|share| quantile(&times, share).unwrap());
            println!("{name}, from a new {what} to the panes: median {median:.3} s, most {most:.3} s");
        }
    }
    let moves: [Named<f64, Zoom>; 2] = [
        ("Panning", |frame| Zoom { centre: [400.0 + 12.0 * frame, 1500.0], scale: 1.0 }),
        ("Zooming", |frame| Zoom { centre: [2000.0, 1500.0], scale: 0.15 * 1.027_f64.powf(frame) }),
    ];
    for (name, zoom) in moves {
        let frame = |frame: u8| {
            std::thread::sleep(Duration::from_millis(12));
            frames.time_ms(Some(Command::adjust(move |it| it.picture_view.zoom = Some(zoom(frame.into())))))
        };
        print_times(name, &Vec::from_iter((0..240).map(frame)));
    }
}

#[test]
#[ignore = "a benchmark, for an NVIDIA GPU"]
fn first_points_on_a_gpu() {
    let mut window = open(Target::default(), ConfigFolder::default(), SMALL, 1.0);
    settle(&mut window);
    for text in [
        "wtconv 48x80x52x52 levels=4",
        "conv 32x96x52x52 out=128 k=3 pad=1 dtype=f16 layout=nhwc",
        "convt 32x128x20x20 out=64 k=4 stride=2 pad=1",
    ] {
        for state in ["new", "compiled before"] {
            let (context, problem) = (window.ctx.clone(), text.parse().unwrap());
            window.state_mut().state.runs = Default::default();
            let start = Instant::now();
            window.state_mut().execute(&context, [Command::SetProblem(problem)]);
            window.step();
            wait_until(&mut window, |window| {
                window.query_all_by_label_contains(", measured").next().is_some()
            });
            let first_s = start.elapsed().as_secs_f64();
            settle(&mut window);
            println!(
                "{text}, {state}: first point {first_s:.2} s, all settled {:.2} s",
                start.elapsed().as_secs_f64()
            );
            set_problem(&mut window, "wtconv 1x1x8x8");
        }
    }
}
