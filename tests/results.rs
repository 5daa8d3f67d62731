//! What is made of saved sessions: `diff`, `export` and `papers`.

mod common;

use common::{Place, outcome};

const NASTY: &str = "=1+1<script>&\"|";

/// A suite with a hostile name, at two batch sizes.
fn saved() -> Place {
    let place = Place::new();
    place.write("net", format!("{NASTY} *2: wtconv 1x2x16x16\nhead: conv 1x2x16x16 out=4 k=3"));
    let run = place.run(&[
        "run", "wtconv 1x2x8x8", "--suite", "net", "--batch", "1,2", "--cache", "warm", "--time-budget",
        "0.01", "--save", "old.ron",
    ]);
    assert!(
        run.code == Some(0) && run.output.contains("A total covers the convolutions only"),
        "{}",
        run.messages
    );
    place
}

#[test]
fn diff_calls_each_change_and_fails_past_a_threshold() {
    let place = saved();
    let old = place.text("old.ron");
    // The first four runs get these times, within a thousandth.
    let with_times = |times: [f64; 4]| {
        let pieces =
            old.splitn(5, "samples_us:[").enumerate().map(|(index, piece)| match index.checked_sub(1) {
                Some(run) => format!(
                    "{:?}{}",
                    Vec::from_iter((0..9).map(|step| times[run] * (1.0 + 1e-4 * f64::from(step)))),
                    piece.split_once(']').unwrap().1
                ),
                None => piece.to_owned(),
            });
        Vec::from_iter(pieces).join("samples_us:")
    };
    place.write("old.ron", with_times([100.0; 4]));
    place.write("new.ron", with_times([110.0, 80.0, 101.0, 100.0]));
    let rows = place.json(&["diff", "old.ron", "new.ron"]);
    assert_eq!(Vec::from_iter(rows[..3].iter().map(|row| &row["verdict"])), ["slower", "faster", "same"]);
    assert!((rows[0]["ratio"].as_f64().unwrap() - 1.1).abs() < 1e-9);
    let code =
        |new: &str, percent: &str| place.run(&["diff", "old.ron", new, "--fail-if-slower", percent]).code;
    assert_eq!(
        [code("new.ron", "5"), code("new.ron", "15"), code("new.ron", "much")],
        [Some(1), Some(0), Some(2)]
    );

    // Of an algorithm that was measured twice, the later run counts.
    let first_run = |text: &str| text.lines().find(|line| line.contains("samples_us")).unwrap().to_owned();
    let (new, earlier) = (place.text("new.ron"), first_run(&place.text("old.ron")));
    place.write("twice.ron", new.replacen(&first_run(&new), &(earlier + &first_run(&new)), 1));
    assert_eq!(code("twice.ron", "5"), Some(1));

    place.write("broken.ron", place.text("old.ron").replacen("status:Ok", "status:Wrong(\"by far\")", 1));
    place.write("other.ron", place.text("old.ron").replace("1x2x", "7x2x").replace("2x2x", "8x2x"));
    assert_eq!([code("broken.ron", "50"), code("other.ron", "50")], [Some(1), Some(1)]);
}

#[test]
fn each_chart_and_table_is_exported_and_names_stay_text() {
    let place = saved();
    let session = place.text("old.ron").replace("notes:\"\"", &format!("notes:{NASTY:?}"));
    place.write("old.ron", session.replace("algorithm:\"wt-fused\"", &format!("algorithm:{NASTY:?}")));
    let export =
        |more: &[&str]| outcome(&mut place.command(&[&["export", "old.ron", "--out"], more].concat()));
    for chart in ["roofline", "compare", "traffic", "sweep", "suite"] {
        assert_eq!(
            [export(&["chart.svg", "--chart", chart]).code, export(&["chart.png", "--chart", chart]).code],
            [Some(0); 2]
        );
        let (svg, png) =
            (place.text("chart.svg"), image::load_from_memory(&place.read("chart.png")).unwrap().to_rgb8());
        assert!(svg.contains("=1+1&lt;script&gt;&amp;&quot;|") && !svg.contains("<script"), "{chart}");
        let inked = |rows: std::ops::Range<u32>| {
            png.enumerate_pixels().filter(|(_, y, pixel)| rows.contains(y) && pixel[2] < 128).count()
        };
        assert!(inked(0..80) > 100 && inked(140..u32::MAX) > 1000, "{chart}");
    }
    assert!(
        ["report.html", "runs.csv", "runs.md", "runs.json"]
            .iter()
            .all(|name| export(&[name]).code == Some(0))
    );
    let report = place.text("report.html");
    assert!(
        report.contains("<p>=1+1&lt;script&gt;")
            && !report.contains("<script")
            && !report.contains("src=")
            && report.contains("net, batch 2")
    );
    assert!(
        place.text("runs.csv").contains("\"'=1+1<script>")
            && place.text("runs.md").contains(r#"| =1+1\<script\>\&"\| |"#)
    );
    assert_eq!(
        serde_json::from_slice::<Vec<serde_json::Value>>(&place.read("runs.json")).unwrap(),
        place.json(&["show", "old.ron"])
    );

    for (arguments, code, cause) in [
        (&["chart.pdf"][..], 2, "must end in .svg"),
        (&["chart.svg", "--problem", "wtconv 9x9x9x9"], 2, "has no run of"),
        (&["chart.svg", "--problem", "wtconv 1x2x8x8", "--chart", "sweep"], 1, "has no sweep"),
        (&["nowhere/chart.svg"], 1, "cannot save"),
    ] {
        let outcome = export(arguments);
        assert!(outcome.code == Some(code) && outcome.messages.contains(cause), "{}", outcome.messages);
    }
}

#[test]
fn papers_reads_the_recording_or_the_given_runs() {
    let place = saved();
    let claims = place.json(&["papers"]);
    let papers = std::collections::BTreeSet::from_iter(claims.iter().filter_map(|row| row["paper"].as_str()));
    assert_eq!(Vec::from_iter(papers), ["im2win", "split-knit", "winograd", "wtconv"]);
    let layers = place.json(&["papers", "winograd", "--layers"]);
    let errors = Vec::from_iter(layers.iter().filter(|row| row["claim"] == "Error of F(4×4) over direct's"));
    let logarithms: f64 = errors[1..].iter().map(|row| row["figure"].as_f64().unwrap().ln()).sum();
    assert_eq!((errors.len(), errors[9]["layer"].as_str()), (10, Some("conv5")));
    assert!((logarithms / 9.0 - errors[0]["figure"].as_f64().unwrap().ln()).abs() < 1e-9);

    let own = place.json(&["papers", "--from", "old.ron"]);
    assert!(
        own.len() == claims.len()
            && own.iter().all(|row| row["figure"].is_null() && row["reason"].is_string())
    );
    assert!(place.run(&["papers", "winogard"]).messages.contains("did you mean 'winograd'?"));
    assert_eq!(place.run(&["papers", "--device", "cpu"]).code, Some(2));
}
