import base64
import html
import re
from xml.etree import ElementTree

import pytest

from lightcone import read_results
from lightcone.report import render
from synthetic import DAY, NAN, write_results

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


class Page:
    def __init__(self, folder, **changes):
        self.html = render(read_results(write_results(folder, **changes)))
        self.text = " ".join(html.unescape(re.sub(r"<[^>]*>", " ", self.html.partition("<body>")[2])).split())
        self.figures = [
            [text.strip() for text in ElementTree.fromstring(base64.b64decode(svg)).itertext()]
            for svg in re.findall(r'svg\+xml;base64,([^"]*)', self.html)
        ]
        assert not re.search(r"\b(nan|inf)\b", self.text + str(self.figures))


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    return Page(tmp_path_factory.mktemp("run"))


def test_the_answer_comes_first(page):
    # The interval is 80% ± 4.303 * 2% / √3.
    assert (
        "small run Goodput is 80.0% (95% interval 75.0% to 85.0%, from 3 replicas). "
        "The job keeps 4 million tokens a second. The run takes 2.5 days. It has 12 interruptions on average. "
        "The largest loss is work rolled back after faults, at 10.0% of GPU time."
    ) in page.text
    assert "Unfinished" not in page.text


@pytest.mark.parametrize(
    "row",
    [
        "GPUs in the job 1,024 Sites 1 Healthy step 2 s Checkpoint interval 10 min Replicas 3",
        "Goodput 80.0% 75.0% to 85.0% 78.2% 80.0% 81.8%",
        "Interruptions 12.0 9.52 to 14.5 11.1 12.0 12.9",  # 12 ± 4.303 / √3
        "checkpoint pauses to write checkpoints 5% —",
        "gpu 12.0 9.52 to 14.5 75% laser 4 — 25% Metrics",  # commonest first; no switch failed
        "1 2.2000 s 2.2500 s 10.00% 12.50%",
        "seed = 1",
        "lightcone run small.toml -o out",
    ],
)
def test_tables_hold_the_files_numbers(page, row):
    assert row in page.text


def test_the_page_needs_no_other_file(page):
    assert len(page.figures) == 4
    assert set(re.findall(r'(?:src|href)="(\w*)', page.html)) == {"data"}
    assert not re.search(r"<script|@import|url\(", page.html)


def test_the_same_results_give_the_same_page(page, tmp_path):
    assert Page(tmp_path).html == page.html


def test_one_replica_has_no_interval(tmp_path):
    page = Page(tmp_path, rows=[[0]])
    assert "Goodput is 78% (one replica, so no interval)." in page.text
    assert "Goodput 78% — 78% 78% 78%" in page.text


def test_identical_replicas_have_no_spread(tmp_path):
    assert "Goodput is 80% (the same in all 3 replicas)." in Page(tmp_path, rows=[[1, 1, 1]]).text


def test_each_point_counts_only_the_replicas_that_it_reached(tmp_path):
    text = Page(tmp_path, rows=[[0, None, 1, 2], [None, 2, None, None], [None] * 4]).text
    assert "Design point 0 Goodput is 80.0% (95% interval 75.0% to 85.0%, from 3 replicas)." in text
    assert "Design point 1 Goodput is 82% (one replica" in text
    assert "Design point 2 No replica of this design has results." in text


def test_a_run_in_which_nothing_happens(tmp_path):
    losses = dict.fromkeys(["slowed", "checkpoint", "lost", "detect", "restart"], (0, 0, 0))
    text = Page(
        tmp_path,
        causes=[],
        audits=[],
        events=[],
        failures={"count": [[], [], []]},
        points={"checkpoint_interval_s": NAN, "sync_time_s": NAN},
        replicas={"goodput": [1] * 3, "interruptions": [0] * 3},
        time_budget={"productive": [1] * 3, **losses},
    ).text
    assert "It is never interrupted. No GPU time is lost." in text
    assert "Checkpoint interval none" in text
    assert "No faults occurred." in text
    assert "This run made no audits." in text


@pytest.mark.parametrize("tokens", [None, [NAN] * 3])
def test_a_measured_job_is_told_in_steps(tmp_path, tokens):
    text = Page(tmp_path, replicas={"tokens_per_second": tokens}).text
    assert "The job keeps 0.4 steps a second." in text
    assert "token" not in text.lower()


@pytest.mark.parametrize(
    ("finished", "sentence", "warning"),
    [
        ([1, 1, 1], "It finishes in 2.50 days on average, and within 2.77 days at the 95th percentile.", []),
        ([1, 1, 0], "It needs more than 2.50 days on average to finish.", ["1 of 3 replicas"]),
        ([0, 0, 0], "It has not reached its target after 2.50 days.", ["3 of 3 replicas"]),
    ],
)
def test_a_run_to_a_target_says_whether_it_got_there(tmp_path, finished, sentence, warning):
    text = Page(tmp_path, replicas={"duration_s": [2.2 * DAY, 2.5 * DAY, 2.8 * DAY], "finished": finished}).text
    assert sentence in text
    assert re.findall(r"Unfinished: (.*?) hit", text) == warning


def test_users_text_stays_text(tmp_path):
    name, scenario = "<script>alert(1)</script>", 'name = "</pre><b>{{ 1 + 1 }} &amp;"'
    causes = [r"$\nonsense^$ <b>", "光模块", "bell\a" + "x" * 100]
    page = Page(tmp_path, name=name, scenario=scenario, causes=causes, failures={"count": [[3, 2, 1]] * 3})
    assert not re.search("<script|<b>", page.html)
    for text in (name, scenario, *causes):
        assert text in page.text
    assert {causes[0], causes[1], "bell " + "x" * 30 + "…"} <= set(page.figures[-1])
