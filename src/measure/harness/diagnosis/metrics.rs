//! The deeper counters of one step: which hardware metrics are read, and the few figures that are kept of them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Figures by name. A chip that lacks a counter has no such name. Sessions store this type and its names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Metrics(pub BTreeMap<String, f32>);

/// Each is a share of its unit's peak.
const THROUGHPUTS: [(&str, &str); 9] = [
    ("sm", "sm__throughput"),
    ("l1", "l1tex__throughput"),
    ("l2", "lts__throughput"),
    ("dram", "gpu__dram_throughput"),
    ("pipe_fma", "sm__pipe_fma_cycles_active"),
    ("pipe_alu", "sm__pipe_alu_cycles_active"),
    ("pipe_tensor", "sm__pipe_tensor_cycles_active"),
    ("pipe_lsu", "sm__inst_executed_pipe_lsu"),
    ("pipe_xu", "sm__inst_executed_pipe_xu"),
];
/// Each is the sum over loads and stores.
const COUNTS: [(&str, &str); 5] = [
    ("shared_wavefronts", "l1tex__data_pipe_lsu_wavefronts_mem_shared"),
    ("bank_conflicts", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared"),
    ("global_requests", "l1tex__t_requests_pipe_lsu_mem_global"),
    ("global_sectors", "l1tex__t_sectors_pipe_lsu_mem_global"),
    ("local_sectors", "l1tex__t_sectors_pipe_lsu_mem_local"),
];
/// The reasons for which a warp cannot issue, by NVIDIA's names.
const STALLS: &str = "barrier branch_resolving dispatch_stall drain gmma imc_miss lg_throttle long_scoreboard \
                      math_pipe_throttle membar mio_throttle no_instruction short_scoreboard sleeping \
                      tex_throttle wait";
const ELAPSED_CYCLES: &str = "sm__cycles_elapsed.avg";
const MEAN_ACTIVE_CYCLES: &str = "sm__cycles_active.avg";
const MOST_ACTIVE_CYCLES: &str = "sm__cycles_active.max";
const WARP_LATENCY: &str = "smsp__average_warp_latency_per_inst_issued.ratio";
const ISSUE: &str = "smsp__issue_active.avg.per_cycle_active";
const OCCUPANCY: &str = "sm__warps_active.avg.pct_of_peak_sustained_active";

fn throughput(base: &str) -> String {
    format!("{base}.avg.pct_of_peak_sustained_elapsed")
}

fn loads_and_stores(base: &str) -> [String; 2] {
    ["ld", "st"].map(|operation| format!("{base}_op_{operation}.sum"))
}

fn stall(reason: &str) -> String {
    format!("smsp__average_warps_issue_stalled_{reason}_per_issue_active.ratio")
}

impl Metrics {
    /// The hardware metrics that they are made from.
    pub fn sources() -> Vec<String> {
        let single = [ELAPSED_CYCLES, MEAN_ACTIVE_CYCLES, MOST_ACTIVE_CYCLES, WARP_LATENCY, ISSUE, OCCUPANCY];
        let mut names = Vec::from(single.map(str::to_owned));
        names.extend(THROUGHPUTS.map(|(_, base)| throughput(base)));
        names.extend(COUNTS.iter().flat_map(|(_, base)| loads_and_stores(base)));
        names.extend(STALLS.split(' ').map(stall));
        names
    }

    /// `read` gives the value of each of [`Self::sources`] that the chip has.
    pub fn of(read: impl Fn(&str) -> Option<f64>) -> Self {
        let ratio = |part: &str, whole: &str| Some(read(part)? / read(whole)?);
        let mut figures = vec![
            ("cycles".to_owned(), read(MOST_ACTIVE_CYCLES)),
            ("balance".to_owned(), ratio(MEAN_ACTIVE_CYCLES, MOST_ACTIVE_CYCLES)),
            ("issue".to_owned(), read(ISSUE)),
            ("occupancy".to_owned(), read(OCCUPANCY).map(|percent| percent / 100.0)),
        ];
        // A counted range also holds the idle time around its step, which must not dilute a unit's share.
        let share =
            |base| Some(read(&throughput(base))? / 100.0 * ratio(ELAPSED_CYCLES, MOST_ACTIVE_CYCLES)?);
        figures.extend(THROUGHPUTS.map(|(name, base)| (name.to_owned(), share(base))));
        let count = |base| loads_and_stores(base).iter().map(|name| read(name)).sum();
        figures.extend(COUNTS.map(|(name, base)| (name.to_owned(), count(base))));
        // Reasons under 2% of a warp's time would only lengthen the session.
        let stalled = |reason| ratio(&stall(reason), WARP_LATENCY).filter(|&share| share >= 0.02);
        figures.extend(STALLS.split(' ').map(|reason| (format!("stall_{reason}"), stalled(reason))));
        let known = figures
            .into_iter()
            .filter_map(|(name, value)| Some((name, value.filter(|it| it.is_finite())? as f32)));
        Self(known.collect())
    }

    pub fn get(&self, name: &str) -> Option<f64> {
        self.0.get(name).map(|&value| value.into()).filter(|value: &f64| value.is_finite() && *value >= 0.0)
    }

    /// Of the names that begin so, the rest of the one with the greatest value.
    pub fn greatest(&self, prefix: &str) -> Option<(&str, f64)> {
        let candidates = self.0.keys().filter_map(|name| Some((name.strip_prefix(prefix)?, self.get(name)?)));
        candidates.max_by(|a, b| a.1.total_cmp(&b.1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn idle_time_is_left_out_and_a_missing_counter_leaves_no_figure() {
        let [loads, stores] = loads_and_stores("l1tex__t_sectors_pipe_lsu_mem_global");
        let counted = [
            (ELAPSED_CYCLES.to_owned(), 4000.0),
            (MOST_ACTIVE_CYCLES.to_owned(), 1000.0),
            (throughput("lts__throughput"), 12.5),
            (WARP_LATENCY.to_owned(), 8.0),
            (stall("barrier"), 2.0),
            (stall("wait"), 1.0),
            (loads, 30.0),
            (stores, 12.0),
        ];
        assert!(counted.iter().all(|(name, _)| Metrics::sources().contains(name)));
        let metrics = Metrics::of(|name| counted.iter().find(|it| it.0 == name).map(|it| it.1));
        assert_eq!(
            ["l2", "global_sectors", "dram"].map(|name| metrics.get(name)),
            [Some(0.5), Some(42.0), None]
        );
        assert_eq!(metrics.greatest("stall_"), Some(("barrier", 0.25)));
    }
}
