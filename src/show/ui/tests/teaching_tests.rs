use egui::{Event, PointerButton, Rect, Shape, vec2};
use image::GenericImageView;

use super::*;
use crate::compute::algorithms::teaching::{PRESETS, Preset};
use crate::compute::problem::Problem;
use crate::compute::reference::{self, Exact};
use crate::compute::tensor::Pair;
use crate::measure::session::view_state::{TilesState, TilesZoom, TypedValue};

fn open_on(preset: &str) -> Window {
    let mut window = open_small();
    click_all(&mut window, &["Live", "Presets", preset]);
    window
}

/// The shown step, counted from 1, and how many there are.
pub fn step(window: &Window) -> [usize; 2] {
    let text = text(window, "Step ");
    [1, 3].map(|word| text.split(' ').nth(word).unwrap().parse().unwrap())
}

fn tap(window: &mut Window, key: Key) {
    window.key_press(key);
    settle(window);
}

/// Where the matrices of this name are, from left to right.
fn matrices(window: &Window, name: &str) -> Vec<Rect> {
    let label = format!("Matrix {name}: ");
    window.query_all_by_label_contains(&label).map(|node| node.rect()).collect()
}

/// The numbers that are painted in a matrix, row by row, each with its middle.
fn numbers(window: &Window, matrix: Rect) -> Vec<(f64, Pos2)> {
    let texts = window.output().shapes.iter().filter_map(|clipped| match &clipped.shape {
        Shape::Text(text) => Some((text.galley.text(), text.pos + text.galley.size() / 2.0)),
        _ => None,
    });
    let inside = texts.filter(|(_, middle)| matrix.contains(*middle));
    inside.map(|(text, middle)| (text.replace('−', "-").parse().unwrap(), middle)).collect()
}

/// Steps from the start to the end, and holds the result on the screen against the reference of the numbers that
/// were on it. Returns that result.
fn work_through(window: &mut Window, preset: &Preset) -> Vec<f64> {
    let problem = preset.problem();
    let mut seen = Exact::from_iter(
        problem.parameters().iter().map(|it| (it.name.clone(), vec![f64::NAN; it.elements()])),
    );
    let result = problem.operands().into_iter().find(|operand| operand.is_result).unwrap();
    tap(window, Key::Home);
    assert!(numbers(window, matrices(window, &result.name)[0]).is_empty());
    for (number, key) in
        (1..=step(window)[1]).zip([Key::ArrowRight, Key::PageDown, Key::Space].iter().cycle())
    {
        assert_eq!(step(window)[0], number);
        read_given(window, &problem, &mut seen);
        tap(window, *key);
    }
    let wanted = reference::evaluate(&problem, &seen).remove(&result.name).unwrap();
    let shown = matrices(window, &result.name);
    assert_eq!(shown.len(), 1 + usize::from(preset.beside.is_some()), "{}", preset.name);
    for matrix in shown {
        let shown = Vec::from_iter(numbers(window, matrix).into_iter().map(|(value, _)| value));
        let is_close = shown.iter().zip(&wanted).all(|(shown, wanted)| (shown - wanted).abs() < 1e-9);
        assert!(is_close && shown.len() == wanted.len(), "{}: {shown:?}, {wanted:?}", preset.name);
    }
    wanted
}

/// Reads off the screen those of the problem's given operands that the step shows.
fn read_given(window: &Window, problem: &Problem, seen: &mut Exact) {
    let level = (0..2).find(|level| window.query_by_label(&format!("Level {} of 2", level + 1)).is_some());
    for operand in problem.operands().into_iter().filter(|operand| !operand.is_result) {
        let name = match (operand.name.split('.').collect::<Vec<_>>().as_slice(), level) {
            (["base_conv", _] | ["weight"], None) => "filter",
            (["base_scale", _], None) => "scale",
            ([kind, own, _], Some(level)) if *own == level.to_string() => {
                if *kind == "wavelet_convs" {
                    "filters"
                } else {
                    "scale"
                }
            }
            _ => &operand.name,
        };
        let Some(&matrix) = matrices(window, name).first() else { continue };
        let all = Vec::from_iter(numbers(window, matrix));
        let (shape, columns) = (operand.shape(), all.iter().filter(|it| it.1.y == all[0].1.y).count());
        // One plane may have padding around it, and four bands lie two by two.
        let margin = if shape.planes() == 1 { (columns - shape.w) / 2 } else { 0 };
        let values = (0..shape.planes()).flat_map(|band| {
            let corner = Pair { y: margin + band % 2 * shape.h, x: margin + band / 2 * shape.w };
            shape.plane().positions().map(move |at| (corner.y + at.y) * columns + corner.x + at.x)
        });
        seen.insert(operand.name.clone(), values.map(|index| all[index].0).collect());
    }
}

fn type_into(window: &mut Window, at: Pos2, text: &str) {
    window.hover_at(at);
    for pressed in [true, false] {
        window.event(Event::PointerButton {
            pos: at,
            button: PointerButton::Primary,
            pressed,
            modifiers: Modifiers::NONE,
        });
    }
    settle(window);
    window.event(Event::Text(text.into()));
    tap(window, Key::Enter);
    window.remove_cursor();
    settle(window);
}

fn middle_input(window: &Window) -> (f64, Pos2) {
    let all = numbers(window, matrices(window, "input")[0]);
    all[all.len() / 2 + 1]
}

#[test]
fn every_preset_is_stepped_to_the_reference_follows_an_edit_and_is_exported() {
    let (mut window, folder) = (open_on("Direct"), tempfile::tempdir().unwrap());
    for (number, preset) in PRESETS.iter().enumerate() {
        click_all(&mut window, &["Examples", preset.name]);
        let before = work_through(&mut window, preset);
        tap(&mut window, Key::Home);
        let (old, at) = middle_input(&window);
        type_into(&mut window, at, &(old + 4.0).to_string());
        assert_eq!(middle_input(&window).0, old + 4.0);
        let after = work_through(&mut window, preset);
        assert_ne!(after, before, "{}", preset.name);

        click_all(&mut window, &["Export", "A file for each step…"]);
        enter_path(&mut window, &folder.path().join(format!("{number}.svg")));
        let [_, count] = step(&window);
        let read = |step: usize| {
            std::fs::read_to_string(folder.path().join(format!("{number}-{step:02}.svg"))).unwrap()
        };
        assert!((1..=count).all(|step| read(step).contains(&format!(">Step {step} of {count}<"))));
        let is_written =
            |value: &f64| read(count).contains(&format!(">{}<", crate::show::chart::worked::number(*value)));
        assert!(after.iter().all(is_written) && read(1).contains(&preset.selection().algorithm));
    }
}

#[test]
fn a_step_is_exported_as_a_picture_and_all_as_an_animation_and_no_file_is_lost() {
    let (mut window, folder) = (open_small(), tempfile::tempdir().unwrap());
    set_problem(&mut window, "conv 1x1x3x3 out=1 k=3");
    click_all(&mut window, &["Tiles", "Select direct", "Export", "This step…"]);
    enter_path(&mut window, &folder.path().join("step.png"));
    assert_eq!(image::open(folder.path().join("step.png")).unwrap().dimensions(), (1920, 1080));

    click_all(&mut window, &["Export", "An animation…"]);
    enter_path(&mut window, &folder.path().join("steps"));
    let file = std::fs::File::open(folder.path().join("steps.gif")).unwrap();
    let frames =
        Vec::from_iter(gif::DecodeOptions::new().read_info(file).unwrap().into_iter().map(Result::unwrap));
    assert_eq!((frames.len(), frames[0].width, frames[0].height), (3, 1280, 720));
    assert_ne!(frames[0].buffer, frames[2].buffer);

    std::fs::write(folder.path().join("each-2.svg"), "<svg>mine</svg>").unwrap();
    click_all(&mut window, &["Export", "A file for each step…"]);
    enter_path(&mut window, &folder.path().join("each.svg"));
    assert!(text(&window, "a file of this name exists").contains("each-2.svg"));
    assert_eq!(std::fs::read_to_string(folder.path().join("each-2.svg")).unwrap(), "<svg>mine</svg>");
}

#[test]
fn steps_go_by_stage_by_unit_and_by_themselves() {
    let mut window = open_on("Winograd F(2×2, 3×3)");
    assert_eq!(step(&window), [1, 18]);
    click_all(&mut window, &["»", "»", "»"]);
    assert_eq!((step(&window)[0], text(&window, "Tile 2")), (7, "Tile 2 of 4".into()));
    [Key::ArrowLeft, Key::PageUp].into_iter().for_each(|key| tap(&mut window, key));
    assert_eq!(step(&window)[0], 5);
    click_all(&mut window, &["«", "Next", "Next", "Previous"]);
    assert_eq!(step(&window)[0], 4);
    click(&mut window, "Play");
    wait_until(&mut window, |window| step(window)[0] == 7);
    click(&mut window, "Pause");
    window.run_steps(40);
    assert_eq!(step(&window)[0], 7);

    // One thread computes all of so small a plane, whose tiles are then the steps.
    click_all(&mut window, &["Whole", "Previous"]);
    window.get_by_label_contains("Tile 3 of 4");
    window.get_by_label_contains("depends on 9 pixels of input, and its tile reads 16 pixels.");
}

#[test]
fn pointing_says_what_a_value_depends_on_and_what_it_feeds() {
    let mut window = open_on("Winograd F(2×2, 3×3)");
    tap(&mut window, Key::End);
    window.hover_at(matrices(&window, "output")[0].min + vec2(4.0, 4.0));
    settle(&mut window);
    assert!(
        text(&window, "output[0, 0] = ").ends_with("It depends on 9 values of input, and its tile reads 16.")
    );

    click_all(&mut window, &["Examples", "im2col and im2win"]);
    window.hover_at(matrices(&window, "input")[0].center());
    settle(&mut window);
    for copies in [9, 3] {
        window.get_by_label_contains(&format!(
            "It is stored {copies} more times and feeds 9 values of output."
        ));
    }
}

#[test]
fn a_typed_number_is_checked_undone_and_saved_with_the_step_and_the_zoom() {
    let (mut window, folder) = (open_on("Direct"), tempfile::tempdir().unwrap());
    let (old, at) = middle_input(&window);
    for bad in ["seven", "1/0", "1e9", "nan"] {
        type_into(&mut window, at, bad);
        assert!(text(&window, "is not a number").contains(bad) && middle_input(&window).0 == old);
    }
    type_into(&mut window, at, " −7/2 ");
    press(&mut window, Key::Z);
    settle(&mut window);
    assert_eq!(middle_input(&window).0, old);
    press(&mut window, Key::Y);
    click_all(&mut window, &["Next", "Next", "Numbers"]);
    press(&mut window, Key::S);
    enter_path(&mut window, &folder.path().join("lecture.ron"));

    let mut window = open(on_cpu(), ConfigFolder::default(), SMALL, 1.0);
    drop_file(&mut window, &folder.path().join("lecture.ron"));
    window.get_by_label("Plane input");
    click_all(&mut window, &["By hand"]);
    assert_eq!((step(&window)[0], middle_input(&window).0), (3, -3.5));
    click_all(&mut window, &["Reset"]);
    assert_eq!(middle_input(&window).0, old);
}

#[test]
fn a_state_that_only_a_file_could_give_is_shown_and_leaves_the_window_idle() {
    let mut window = open_on("Direct");
    let state = &mut window.state_mut().state;
    let typed = |(index, value)| TypedValue { problem: state.problem, operand: "input".into(), index, value };
    state.view_state.typed_values = [(0, f64::NAN), (1, f64::INFINITY), (usize::MAX, 1.0)].map(typed).into();
    for (zoom, shown) in [(f32::NAN, "Step "), (-1.0, "Plane input"), (f32::INFINITY, "Plane input")] {
        let state = &mut window.state_mut().state;
        let mut tiles = TilesState::default().on(&state.problem);
        (tiles.zoom, tiles.step, tiles.pixel) =
            (Some(TilesZoom::Planes(zoom)), usize::MAX, Some([usize::MAX; 2]));
        state.view_state.tiles = tiles;
        settle(&mut window);
        // This fails if the window keeps asking for frames.
        window.run();
        window.get_by_label_contains(shown);
    }
}

#[test]
fn presenting_leaves_only_the_view_and_its_switches() {
    let mut window = open_on("WTConv");
    tap(&mut window, Key::F11);
    assert!(window.query_by_label("File").is_none() && window.query_by_label("Problem text").is_none());
    assert!((window.ctx.zoom_factor() - 4.0 / 3.0).abs() < 1e-3);
    let stored =
        |window: &Window| text(window, "values go through DRAM").split(' ').next().unwrap().to_owned();
    assert_eq!(stored(&window), "160");
    click_all(&mut window, &["analysis"]);
    assert_eq!(stored(&window), "224");
    // The first Escape only ends the typing.
    window.hover_at(middle_input(&window).1);
    let at = middle_input(&window).1;
    for pressed in [true, false] {
        window.event(Event::PointerButton {
            pos: at,
            button: PointerButton::Primary,
            pressed,
            modifiers: Modifiers::NONE,
        });
    }
    settle(&mut window);
    for is_back in [false, true] {
        tap(&mut window, Key::Escape);
        assert_eq!(window.query_by_label("File").is_some(), is_back);
    }
    assert_eq!(window.ctx.zoom_factor(), 1.0);
}

#[test]
fn zoomed_planes_are_cut_at_whole_pixels_and_have_no_negative_zero() {
    let mut window = open_small();
    set_problem(&mut window, "conv 1x4x40x40 out=4 k=3 pad=1");
    click_all(&mut window, &["Tiles", "Select winograd-f2", "Numbers"]);
    for name in ["input", "transform domain", "output"] {
        let plane = window.get_by_label(&format!("Plane {name}")).rect();
        let (all, pixels) = (numbers(&window, plane), plane.size() / 32.0);
        assert!(
            (pixels - pixels.round()).length() < 1e-3 && all.len() as f32 == (pixels.x * pixels.y).round()
        );
        assert!(pixels.x < 40.0 && all.iter().all(|(value, _)| *value != 0.0 || value.is_sign_positive()));
    }
}

#[test]
fn the_traffic_of_a_preset_is_exported_in_bytes_and_only_for_the_lanes_that_are_shown() {
    let (mut window, folder) = (open_on("Direct"), tempfile::tempdir().unwrap());
    click_all(&mut window, &["Traffic", "Run im2col", "File", "Export the chart…"]);
    enter_path(&mut window, &folder.path().join("traffic.svg"));
    let chart = std::fs::read_to_string(folder.path().join("traffic.svg")).unwrap();
    // `direct` reads 25 pixels and 9 taps, and writes 9 outputs.
    assert!(chart.contains("172 B") && chart.contains(">im2win<") && !chart.contains(">im2col<"));
}
