//! Timelines in the Trace Event Format, which Perfetto opens.

use std::collections::BTreeSet;
use std::ops::Range;

use serde_json::{Value, json};

use crate::measure::profile::Run;
use crate::show::chart::timeline::{TimelineChart, microseconds};

/// Each run is a process. Its first thread has the steps, and each lane of an SM is a further thread.
pub fn json(charts: &[(&Run, TimelineChart)]) -> Vec<u8> {
    let events = charts.iter().zip(1..).flat_map(|((run, chart), process)| events(run, chart, process));
    json!({ "traceEvents": Vec::from_iter(events) }).to_string().into_bytes()
}

fn events(run: &Run, chart: &TimelineChart, process: usize) -> Vec<Value> {
    let naming = |kind: &str, thread: usize, name: String| json!({ "ph": "M", "name": kind, "pid": process, "tid": thread, "args": { "name": name } });
    let slice = |thread: usize, name: &str, category: &str, time_ns: &Range<u64>| {
        let [start, length] = [time_ns.start, time_ns.end - time_ns.start].map(microseconds);
        json!({ "ph": "X", "name": name, "cat": category, "pid": process, "tid": thread, "ts": start, "dur": length })
    };
    let (timeline, most_lanes) = (&chart.timeline, chart.lanes.iter().max().map_or(1, |lane| lane + 1));
    let thread_of = |sm: usize, lane: usize| 2 + sm * most_lanes + lane;
    let spans = || timeline.spans.iter().zip(chart.lanes.iter().copied());

    let title = format!("{} on {}", run.selection, run.problem);
    let mut events = vec![naming("process_name", 1, title), naming("thread_name", 1, "All steps".into())];
    let lanes = BTreeSet::from_iter(spans().map(|(span, lane)| (span.sm, lane)));
    events.extend(
        lanes.into_iter().map(|(sm, lane)| naming("thread_name", thread_of(sm, lane), format!("SM {sm:03}"))),
    );
    events.extend(
        timeline.steps.iter().zip(&chart.names).map(|(step, name)| slice(1, name, "step", &step.time_ns)),
    );
    events.extend(spans().map(|(span, lane)| {
        slice(thread_of(span.sm, lane), &chart.name_of(span), &chart.names[span.step], &span.time_ns)
    }));
    events
}
