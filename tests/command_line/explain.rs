//! Times at the roof, against values worked by hand.

use serde_json::{Value, json};

use crate::common::Place;

/// It moves 4 × (64,000 + 64,000 + 4,096) = 528,384 bytes in f32, and has 2 × 1,000 × 64 × 64 = 8,192,000 FLOPs.
const POINTWISE: &str = "conv 10x64x10x10 out=64 k=1";
/// It has 2 × 1,024 × 256 × 256 × 9 = 1,207,959,552 FLOPs, which bind it on every card.
const DEEP: &str = "conv 4x256x16x16 out=256 k=3 pad=1";

fn assert_close(row: &Value, field: &str, expected: f64) {
    assert!((row[field].as_f64().unwrap() / expected - 1.0).abs() < 1e-3, "{field} is not {expected}: {row}");
}

fn words(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

#[test]
fn each_card_bounds_a_layer_by_its_own_rates() {
    let place = Place::new();
    // Bytes a microsecond, then FLOPs a microsecond in f32, tf32, f16 and bf16, all in millions.
    let cards = [
        ("h100", 3.35, [67.0, 494.7, 989.4, 989.4]),
        ("h200", 4.8, [67.0, 494.7, 989.4, 989.4]),
        ("A100", 2.039, [19.5, 156.0, 312.0, 312.0]),
        ("t4", 0.32, [8.1, 8.1, 65.0, 8.1]),
        ("l4", 0.3, [30.3, 60.5, 121.0, 121.0]),
        ("rtx3060", 0.36, [12.74, 12.74, 25.48, 25.48]),
        ("RTX4090", 1.008, [82.6, 82.6, 165.2, 165.2]),
        ("rtx5090", 1.792, [104.8, 104.8, 209.5, 209.5]),
        ("h100-recorded", 3.054, [66.65, 459.5, 919.0, 919.0]),
    ];
    for (card, dram, rates) in cards {
        let flags = ["--dtype", "f32,tf32,f16,bf16", "--algo", "cudnn", "--device", card];
        let rows = place.json(&[&["explain", DEEP, POINTWISE], &flags[..]].concat());
        for (row, rate) in rows.iter().zip(rates) {
            assert_close(row, "layer_time_at_roof_us", 1_207.959_552 / rate);
        }
        assert_close(&rows[6], "layer_time_at_roof_us", 0.264_192 / dram);
        assert_eq!(rows[0]["roofs_from"], if card == "h100-recorded" { "recorded" } else { "data sheet" });
    }
}

#[test]
fn the_recorded_h100_is_near_its_data_sheet() {
    let [recorded, sheet] = ["h100-recorded", "h100"].map(|card| {
        Place::new()
            .json(&["explain", DEEP, POINTWISE, "--dtype", "f32,f16", "--algo", "cudnn", "--device", card])
    });
    assert_eq!((recorded.len(), &recorded[0]["roofs_from"]), (4, &json!("recorded")));
    for rows in recorded.iter().zip(&sheet) {
        let [ours, theirs] = [rows.0, rows.1].map(|row| row["layer_time_at_roof_us"].as_f64().unwrap());
        assert!((0.95..1.25).contains(&(ours / theirs)), "{ours} against {theirs}");
    }
}

#[test]
fn a_plan_is_bound_by_its_own_traffic_and_flops() {
    let algorithms = ["--algo", "im2col", "--algo", "winograd-f2", "--device", "a100"];
    let rows = Place::new().json(&[&["explain", POINTWISE, DEEP], &algorithms[..]].concat());
    // The columns are written and read again: 528,384 + 2 × 256,000 bytes, at 2,039,000 a microsecond.
    assert_close(&rows[0], "time_at_roof_us", 0.5102);
    assert_close(&rows[0], "layer_time_at_roof_us", 8.192 / 19.5);
    assert_eq!(
        [&rows[1]["time_at_roof_us"], &rows[1]["layers"], &rows[1]["count"]],
        [&Value::Null, &json!([]), &json!(1)]
    );
    assert_close(&rows[2], "time_at_roof_us", 61.95);
    assert!(rows[3]["time_at_roof_us"].as_f64().unwrap() < 40.0, "Winograd executes fewer FLOPs");
}

#[test]
fn a_suite_has_a_line_for_each_layer_and_a_total_by_counts() {
    let place = Place::new();
    place.write("net.txt", format!("a *2: {POINTWISE}\nb *3: {DEEP}\nc: {POINTWISE}\n"));
    place.write("unnamed.txt", DEEP);
    assert!(
        words(&place.run(&["explain", "--suite", "unnamed.txt", "--device", "t4"]).output)
            .contains("– 1 149 µs")
    );
    let explain = ["explain", "--suite", "net.txt", "--dtype", "f16", "--device", "t4"];
    let text = words(&place.run(&explain).output);
    // 264,192 / 320,000 and 1,207.96 / 65, each three times.
    let expected = [
        "net.txt, f16: bounds for T4",
        "a and 1 more 3 0.826 µs DRAM 4.3%",
        "b 3 18.6 µs tensor cores 95.7%",
        "total, by counts 6 58.2 µs A time at the roof is a bound, not a measurement.",
        "data-sheet rates of the T4 (NVIDIA Turing GPU Architecture whitepaper)",
    ];
    assert!(expected.iter().all(|part| text.contains(part)), "{text}");

    // im2col moves 520,192 bytes for the pointwise layer, to which Winograd does not apply.
    let explain = [&explain[..], &["--algo", "im2col", "--algo", "winograd-f2"]].concat();
    let text = words(&place.run(&explain).output);
    assert!(text.contains("4.3% 1.63 µs n/a conv") && text.contains("µs n/a A time"), "{text}");
    let rows = place.json(&explain);
    assert_eq!(rows.len(), 4);
    assert_eq!(
        ["layers", "count", "suite"].map(|field| &rows[0][field]),
        [&json!(["a", "c"]), &json!(3), &json!("net.txt, f16")]
    );
    let csv = place.run(&[&explain[..], &["--format", "csv"]].concat()).output;
    let columns = "zero_share,time_at_roof_us,layer_time_at_roof_us,layers,count,suite,roofs_from\n";
    assert!(
        csv.starts_with("problem,algorithm,") && csv.contains(columns) && csv.contains(",\"a, c\",3,"),
        "{csv}"
    );
}

#[test]
fn a_built_in_suite_takes_another_batch_size() {
    // At batch 1, the stem has 2 × 64 × 112 × 112 × 147 = 236,027,904 FLOPs.
    let text = words(
        &Place::new().run(&["explain", "--suite", "resnet50", "--batch", "1", "--device", "a100"]).output,
    );
    assert!(text.contains("conv1 1 12.1 µs f32 arithmetic") && text.contains("by counts 53 "), "{text}");
}

#[test]
fn a_real_device_has_its_measured_ceilings_unless_others_are_typed() {
    let place = Place::new();
    let explain = ["explain", POINTWISE, "--dtype", "f32,f16", "--algo", "direct", "--device", "cpu"];
    let measured = place.json(&explain);
    assert!(measured[0]["roofs_from"] == "measured" && measured[0]["time_at_roof_us"].as_f64() > Some(1.0));
    assert!(place.run(&explain).output.contains("is from the ceilings measured on"));

    let typed = [&explain[..], &["--ceilings", "dram=100GB/s, F32=1TFLOPS tensor=8e12FLOP/s"]].concat();
    let rows = place.json(&typed);
    assert_close(&rows[0], "layer_time_at_roof_us", 8.192);
    assert_close(&rows[1], "layer_time_at_roof_us", 2.642);
    assert!(rows[0]["roofs_from"] == "typed" && place.run(&typed).output.contains("rates that you typed"));
}

#[test]
fn a_bad_device_or_rate_is_named() {
    let cases = [
        (
            "explain",
            "--device",
            "rtx409",
            "did you mean 'rtx4090'? Choose from auto, cpu, cuda, cuda:N, h100,",
        ),
        ("run", "--device", "A100", "can only be explained, not run"),
        ("run", "--device", "h100-recorded", "can only be explained, not run"),
        ("run", "--device", "tpu", "choose from auto, cpu, cuda or cuda:N"),
        ("explain", "--ceilings", "dram=2TB/s", "give both dram and f32"),
        ("explain", "--ceilings", "dram=2000 f32=1TFLOP/s", "such as dram=1.5TB/s"),
        ("explain", "--ceilings", "dram=2TB/s f32=0TFLOP/s", "'f32=0TFLOP/s' needs a rate that"),
        ("explain", "--ceilings", "dram=nanTB/s", "needs a rate"),
        ("explain", "--ceilings", "dram=1TB/s dram=2TB/s", "given twice"),
        ("explain", "--ceilings", "tensors=1TFLOP/s", "did you mean 'tensor'?"),
    ];
    for (command, flag, value, expected) in cases {
        let outcome = Place::new().run(&[command, POINTWISE, flag, value]);
        assert!(
            outcome.code == Some(2) && outcome.messages.contains(expected),
            "{value}: {}",
            outcome.messages
        );
    }
}
