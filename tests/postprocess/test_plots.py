import pytest

from lightcone import plots, read_results
from synthetic import DAY, NAN, write_results


def axes_of(plot, folder, **changes):
    return plot(read_results(write_results(folder, **changes)).point(0)).axes[0]


def test_goodput_over_time_has_mean_and_spread_and_a_partial_last_bin(tmp_path):
    mean, spread = (patch.get_data() for patch in axes_of(plots.goodput_over_time, tmp_path).patches)
    assert mean.edges == pytest.approx([0, 1, 2, 2.5])
    assert mean.values == pytest.approx([0.8, 0.8, 0.8])
    # Of 0.7, 0.8 and 0.9, the 5th percentile is a tenth of the way from the first to the second.
    assert spread.baseline == pytest.approx([0.71, 0.8, 0.71])
    assert spread.values == pytest.approx([0.89, 0.8, 0.89])


def test_goodput_over_time_follows_the_replicas_still_running(tmp_path):
    axes = axes_of(
        plots.goodput_over_time,
        tmp_path,
        replicas={"duration_s": [DAY, DAY, 1.5 * DAY]},
        series={"goodput": [[0.7, NAN, NAN], [0.8, NAN, NAN], [0.9, 0.6, NAN]]},
    )
    mean = axes.patches[0].get_data()
    assert axes.get_xlabel() == "Time (h)"
    assert mean.edges == pytest.approx([0, 24, 36])
    assert mean.values == pytest.approx([0.8, 0.6])


@pytest.mark.parametrize("rows", [[0, 1, 2], [1, 1, 1], [0, None, 1, 2]])
def test_the_histogram_counts_each_replica_once(tmp_path, rows):
    axes = axes_of(plots.goodput_distribution, tmp_path, rows=[rows])
    assert sum(axes.containers[0].datavalues) == 3


def test_budget_bars_are_the_mean_shares(tmp_path):
    axes = axes_of(plots.time_budget, tmp_path)
    assert axes.containers[0].datavalues == pytest.approx([0.8, 0.01, 0, 0.05, 0, 0.1, 0.01, 0.03, 0])


def test_of_many_causes_the_commonest_are_drawn(tmp_path):
    causes, counts = [f"cause {i}" for i in range(1, 21)], [list(range(1, 21))] * 3
    axes = axes_of(plots.faults_by_cause, tmp_path, causes=causes, failures={"count": counts})
    assert list(axes.containers[0].datavalues) == list(range(20, 8, -1))
    assert axes.get_yticklabels()[0].get_text() == "cause 20"
    assert "12 commonest of 20" in axes.get_xlabel()
