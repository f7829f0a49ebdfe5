"""Writes each parser's first inputs to a folder of its own, under the one that is given."""

import json
import sys
from pathlib import Path

import own_files as made
from own_files import COMPUTE, RECEIVE, SEND, collective, node
from profiles import Recorder

EXAMPLES = Path(__file__).resolve().parents[2] / "inputs/own_files"
CABLES = [*made.two_tiers(2, 2, 2), made.Cable("node0", "leaf1", 200)]
TIMES = {8: 2e-5, 2**30: 0.01}
EXPERTS = {"n_routed_experts": 8, "num_experts_per_tok": 2, "first_k_dense_replace": 1, "mlp_only_layers": [2]}
WINDOWS = {
    "model_type": "gemma4",
    "num_hidden_layers": 2,
    "hidden_size_per_layer_input": 0,
    "layer_types": ["sliding_attention", "full_attention"],
    "per_layer_config": {"1": {"head_dim": 512}},
    "limit": float("inf"),
}
NESTED = {
    "model_type": "dbrx",
    "ffn_config": {"moe_top_k": 2},
    "moe_layers_enum": "1,3",
    "sliding_window_pattern": "LG",
}
NODE_EVENTS = [("n[1-3,5]", "2026-01-01T10:00:00", "Unknown", "DOWN*", "Not responding.")]
EVENT = {"node_id": "a", "event_time": 1.5, "event_type": "fault_start", "fault_type": {"Class": "GPU"}}
ROWS = 2 * ["5 ALLREDUCE 8 6 ALLTOALL_EP 8 7 ALLGATHER_DP_EP 8"]


def example(name):
    return (EXAMPLES / name).read_text()


def trace(rank):
    nodes = [node(1, COMPUTE, microseconds=5), collective(2, "all-gather", 64, [1], pg_name="dp")]
    nodes += [node(3, SEND, [2], comm_dst=1 - rank, comm_size=8, comm_tag=1)]
    nodes += [node(4, RECEIVE, control=[3], comm_src=1 - rank, comm_size=8, comm_tag=1, is_cpu_op=False)]
    return made.chakra_rank(nodes)


def from_pytorch():
    kernels = [node(2, COMPUTE, [1], 5, stream=7), collective(3, "all-reduce", 8, [1], stream=20, comm_group=1)]
    return made.chakra_rank([node(1, COMPUTE, is_cpu_op=True, rf_id=1), *kernels, node(4, COMPUTE, [1], 5, stream=7)])


def profile(rank, sends):
    """It is short, so that two fit the fuzzer's longest input."""
    gpu = Recorder(1e9, rank)
    with gpu.step(1):
        if sends:
            gpu.exchange(("send", "recv")[rank], 1 - rank, 8, gpu.host + 50)
        else:
            gpu.wait(gpu.collective(1e5, group="dp"))
        with gpu.span("Optimizer.step"):
            gpu.kernel(20)
        gpu.synchronize()
    return gpu.text().replace(": ", ":").replace(", ", ",")


SEEDS = {
    "quantity": ["400 Gb/s", "1,5 s", "1_000 KiB", "2e2 FIT"],
    "table": [
        'Title\r\nA (h);b\r\n1.250,5;"14.03.2026 14:30"\r\n5 €;1:02:03\r\n',
        'a_s,c\n"$1,250",3/14/26 2:30 PM\n5%,2026-03-14T14:30:00+02:00\n',
    ],
    "parts": [example("parts.csv"), "name,kind,reach,latency,mtbf,cost\nmine,lpo,2 km,5 ns,1e6 h,$5\n"],
    "ibnetdiscover": [
        made.ibnetdiscover(CABLES),
        made.port_report(CABLES),
        made.ibnetdiscover(CABLES[:2]).replace("NDR", "???"),
    ],
    "slurm": [made.SLURM_TREE + "SwitchName=empty\n", made.SLURM_BLOCKS, f"Include more.conf\n<file>{made.SLURM_TREE}"],
    "slurm-yaml": [made.SLURM_YAML],
    "edges": [made.edge_list(CABLES), made.SIMAI_TOPOLOGY],
    "cables": [example("cables.csv"), made.cable_schedule(CABLES), "a;b;a role;b role\nx:1;y:1;host;switch\n"],
    "config": [
        example("config.json"),
        json.dumps({"text_config": json.loads(example("config.json")) | EXPERTS}),
        json.dumps(WINDOWS),
        json.dumps(NESTED),
        '{"model_type": "llama4"}',
        '{"model_type": "llama", "auto_map": {"AutoModel": "own.Model"}}',
        '{"model_type": "deepseek_v3"}',
    ],
    "chakra": [trace(0) + b"<file>" + trace(1), from_pytorch()],
    "profile": [profile(0, False), *(f"{profile(0, sends)}<file>{profile(1, sends)}" for sends in (False, True))],
    "simai": [made.simai_workload(ROWS, tp=2, pp=2, ga=2, gpus=8, more="pp_comm 9")],
    "nccl": [made.nccl_log(TIMES, 2, 1, version, "0: ") for version in ("1", "2.0", "2.17")]
    + [made.nccl_log(TIMES, 2, 1, prefix="[1,0]<stdout>:").replace(" -1", " -1[1,0]<stdout>:")]
    + ["a:1:2 [0] NCCL INFO NCCL_ALGO set by environment to Ring\n" + made.nccl_log(TIMES, 2, 1)],
    "nccl-json": [made.nccl_json(TIMES).replace('"config"', '"env": ["NCCL_ALGO=Ring"], "config"')],
    "incidents": [
        example("incidents.csv"),
        "start_h,end,part\n1,2 d,node/3\n2,3 d,n1 n[2-3]\n",
        made.node_events(NODE_EVENTS),
        made.node_events(NODE_EVENTS, parsable=False),
    ],
    "events": [json.dumps([EVENT, EVENT | {"event_time": 2, "event_type": "fault_end"}])],
}

if __name__ == "__main__":
    for parser, seeds in SEEDS.items():
        folder = Path(sys.argv[1], parser)
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds):
            (folder / f"seed{number}").write_bytes(seed if isinstance(seed, bytes) else seed.encode())
