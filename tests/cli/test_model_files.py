"""Models from Hugging Face's config.json."""

import json

import pytest

from scenarios import ideal_cluster

LLAMA_3_8B = {
    "model_type": "llama",
    "num_hidden_layers": 32,
    "hidden_size": 4096,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "intermediate_size": 14336,
    "vocab_size": 128256,
}
MIXTRAL = LLAMA_3_8B | {"model_type": "mixtral", "vocab_size": 32000, "num_local_experts": 8, "num_experts_per_tok": 2}
GPT_2_XL = {"model_type": "gpt2", "n_layer": 48, "n_embd": 1600, "n_head": 25, "n_inner": None, "vocab_size": 50257}
QWEN_7B = LLAMA_3_8B | {
    "model_type": "qwen",
    "num_key_value_heads": 32,
    "intermediate_size": 22016,
    "vocab_size": 151936,
}
ERNIE_300B = {
    "model_type": "ernie4_5_moe",
    "num_hidden_layers": 54,
    "hidden_size": 8192,
    "num_attention_heads": 64,
    "num_key_value_heads": 8,
    "intermediate_size": 28672,
    "hidden_act": "silu",
    "vocab_size": 103424,
    "tie_word_embeddings": False,
    "moe_num_experts": 64,
    "moe_k": 8,
    "moe_num_shared_experts": 0,
    "moe_intermediate_size": 3584,
    "moe_layer_start_index": 3,
}
DEEPSEEK_V2_LITE = {
    "model_type": "deepseek_v2",
    "num_hidden_layers": 27,
    "hidden_size": 2048,
    "num_attention_heads": 16,
    "intermediate_size": 10944,
    "vocab_size": 102400,
    "kv_lora_rank": 512,
    "q_lora_rank": None,
    "qk_rope_head_dim": 64,
    "qk_nope_head_dim": 128,
    "v_head_dim": 128,
    "n_routed_experts": 64,
    "n_shared_experts": 2,
    "num_experts_per_tok": 6,
    "moe_intermediate_size": 1408,
    "first_k_dense_replace": 1,
}


def with_config(lightcone, text):
    job = {"model": str(lightcone.save(text, ".json")), "sequence_length": 8, "global_batch": 1, "check_memory": False}
    return ideal_cluster(1) | {"job": job}


def parameters(lightcone, config):
    return lightcone.answer("check", with_config(lightcone, json.dumps(config)))["parameters"]


@pytest.mark.parametrize(
    ("config", "billions"),
    [
        (LLAMA_3_8B, 8.03),
        ({"text_config": MIXTRAL}, 46.7),
        (GPT_2_XL, 1.558),
        (DEEPSEEK_V2_LITE, 15.7),
        (QWEN_7B, 7.72),
        (ERNIE_300B, 300),
    ],
    ids=range(6),
)
def test_a_config_gives_the_size_that_its_makers_state(lightcone, config, billions):
    scenario = with_config(lightcone, "\ufeff" + json.dumps(config))
    assert lightcone.answer("check", scenario)["parameters"] == pytest.approx(billions * 1e9, rel=0.003)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (json.dumps(LLAMA_3_8B, indent=1)[:60], "not JSON: parse error at line 4"),
        (json.dumps(LLAMA_3_8B | {"hidden_size": None}), "hidden_size is missing"),
        (json.dumps(LLAMA_3_8B | {"num_key_value_heads": 5}), "num_key_value_heads must divide"),
        (json.dumps(LLAMA_3_8B | {"mamba_d_state": 16}), "layers that are not built"),
        (json.dumps(LLAMA_3_8B | {"linear_attn_config": {"num_heads": 32}}), "layers that are not built"),
        (json.dumps(LLAMA_3_8B | {"intermediate_size": None}), "intermediate_size is missing"),
    ],
    ids=range(6),
)
def test_a_bad_config_is_refused(lightcone, text, words):
    assert words in lightcone.refusal("check", with_config(lightcone, text))


SHAPE = {
    "num_hidden_layers": 8,
    "hidden_size": 1024,
    "num_attention_heads": 8,
    "num_key_value_heads": 2,
    "head_dim": 128,
    "intermediate_size": 3072,
    "vocab_size": 4096,
}
OWN = SHAPE | {"model_type": "own", "hidden_act": "silu", "tie_word_embeddings": False}
EXPERTS = {"num_experts": 16, "num_experts_per_tok": 2, "moe_intermediate_size": 512}
SOME_WINDOWS = {"sliding_window": 256, "layer_types": ["sliding_attention", "full_attention"] * 4}
GEMMA_4 = (
    SHAPE | SOME_WINDOWS | {"model_type": "gemma4_text", "hidden_size_per_layer_input": 0, "attention_k_eq_v": True}
)
DBRX = {"model_type": "dbrx", "d_model": 1024, "n_heads": 8, "n_layers": 8, "vocab_size": 4096}
DBRX |= {
    "attn_config": {"kv_n_heads": 2},
    "ffn_config": {"ffn_hidden_size": 512, "moe_num_experts": 16, "moe_top_k": 4},
}
# These count the rows of 1,024 weights in a layer's attention, its dense network, and its experts with their router.
ATTENTION, DENSE, SPARSE = 2 * 1024 + 2 * 256, 3 * 3072, 16 * (3 * 512 + 1)


@pytest.mark.parametrize(
    ("config", "rows"),
    [
        (SHAPE | {"model_type": "cohere"}, 8 * (ATTENTION + DENSE) + 4096),
        (SHAPE | {"model_type": "starcoder2"}, 8 * (ATTENTION + 2 * 3072) + 4096),
        (OWN | {"rope_theta": float("inf"), "eos_token_id": 2}, 8 * (ATTENTION + DENSE) + 2 * 4096),
        (
            {"model_type": "gemma3", "text_config": {key: SHAPE[key] for key in SHAPE if key != "vocab_size"}},
            8 * (ATTENTION + DENSE) + 262_208,
        ),
        (
            SHAPE | {"model_type": "deepseek_v2", "use_mla": False, "kv_lora_rank": None, "v_head_dim": 0},
            8 * (ATTENTION + DENSE) + 2 * 4096,
        ),
        (
            OWN | EXPERTS | {"moe_layer_freq": [0, 0, 1, 1, 1, 1, 1, 1]},
            8 * ATTENTION + 2 * DENSE + 6 * SPARSE + 2 * 4096,
        ),
        (OWN | EXPERTS | {"moe_layers": [0, 3, 4]}, 8 * ATTENTION + 5 * DENSE + 3 * SPARSE + 2 * 4096),
        (
            SHAPE | EXPERTS | {"model_type": "hy_v3", "mlp_layer_types": ["dense"] * 2 + ["sparse"] * 6},
            8 * ATTENTION + 2 * DENSE + 6 * (SPARSE + 3 * 512) + 2 * 4096,
        ),
        (OWN | EXPERTS | {"shared_expert_intermediate_size": 700}, 8 * (ATTENTION + SPARSE + 3 * 700) + 2 * 4096),
        (DBRX, 8 * (ATTENTION + SPARSE) + 2 * 4096),
        (
            GEMMA_4 | {"global_head_dim": 512, "num_global_key_value_heads": 1},
            4 * ATTENTION + 4 * (2 * 8 * 512 + 512) + 8 * DENSE + 4096,
        ),
        (
            OWN | SOME_WINDOWS | {"head_dim": 192, "v_head_dim": 128, "swa_num_key_value_heads": 4},
            (4 * (8 + 2) + 4 * (8 + 4)) * (192 + 128) + 8 * DENSE + 2 * 4096,
        ),
    ],
    ids=range(12),
)
def test_a_config_has_the_matrices_of_its_family(lightcone, config, rows):
    answer = lightcone.answer("check", with_config(lightcone, json.dumps(config)))
    assert answer["parameters"] == pytest.approx(1024 * (rows + 2 * 8 + 1), rel=1e-9)  # with the norms


def test_a_multimodal_config_may_leave_its_whole_text_model_to_the_defaults(lightcone):
    config = {"model_type": "llava", "text_config": {"model_type": "llama"}, "vision_config": {"hidden_size": 1024}}
    assert (
        lightcone.answer("check", with_config(lightcone, json.dumps(config)))["parameters"] == 6_738_415_616
    )  # Llama 2 7B


@pytest.mark.parametrize(
    ("config", "keys"),
    [
        (SOME_WINDOWS | {"model_type": "gemma2"}, (32768 + 256) / 2),
        ({"model_type": "gemma3_text", "sliding_window": 256}, (32768 + 7 * 256) / 8),
        ({"model_type": "mistral", "sliding_window": 256}, 256),
        ({"model_type": "qwen2", "sliding_window": 256, "max_window_layers": 2}, 32768),
        ({"model_type": "qwen2", "sliding_window": 256, "max_window_layers": 2, "use_sliding_window": True}, 8384),
        (OWN | {"attention_chunk_size": 32768, "no_rope_layer_interval": 4}, (32768 + 3 * 16384) / 4),
    ],
    ids=range(6),
)
def test_a_token_attends_to_the_keys_that_its_layers_see(lightcone, config, keys):
    job = {"job.sequence_length": 65536, "job.compute_efficiency": 0.5, "job.recompute": "none"}
    scenario = with_config(lightcone, json.dumps(SHAPE | config))
    scenario |= {f"job.{key}": value for key, value in scenario.pop("job").items()} | job
    flops = 65536 * 1024 * (6 * (8 * (ATTENTION + DENSE) + 4096) + 12 * 8 * keys)
    assert lightcone.answer("step", scenario)["breakdown_s"]["compute"] == pytest.approx(flops / 494.5e12, rel=0.005)


def test_a_config_gives_the_same_step_as_its_table(lightcone):
    config = OWN | EXPERTS | {"decoder_sparse_step": 2, "n_group": 8, "topk_group": 1, "num_nextn_predict_layers": 1}
    table = {"layers": 8, "hidden": 1024, "heads": 8, "kv_heads": 2, "ffn": 3072, "gated": True, "vocab": 4096}
    table |= {"experts": 16, "top_k": 2, "expert_ffn": 512, "expert_every": 2, "route_domains": 1, "mtp_layers": 1}
    job = {"sequence_length": 512, "pp": 2, "dp": 4, "ep": 4, "global_batch": 8, "dispatcher": "deepep"}
    by_file, by_table = (
        lightcone.answer("step", ideal_cluster(8) | {"job": job | {"model": model}})["step_time_s"]
        for model in (str(lightcone.save(json.dumps(config), ".json")), table)
    )
    assert by_file == by_table


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (OWN | {"ffn_multiplier": 2}, '"ffn_multiplier" may change the model\'s shape'),
        (OWN | {"n_layer": 9}, '"n_layer" may change'),
        (OWN | {"hidden_act": "gelu"}, "hidden_act does not show whether"),
        (OWN | {"tie_word_embeddings": None}, "tie_word_embeddings is missing"),
        (OWN | {"layer_types": ["linear_attention"] * 8}, 'layer_types has "linear_attention" layers'),
        (OWN | {"layer_types": ["full_attention"] * 7}, "an entry for each of the 8 layers"),
        (OWN | {"model_type": "recurrent_gemma"}, "describes recurrent layers"),
        (OWN | {"hybrid_override_pattern": "M-M*", "time_step_limit": [0, float("inf")]}, "state-space layers"),
        (OWN | {"intermediate_size": [3072] * 7 + [4096]}, "intermediate_size differs from layer to layer"),
        (GEMMA_4 | {"hidden_size_per_layer_input": 512}, "hidden_size_per_layer_input describes"),
    ],
    ids=range(10),
)
def test_what_is_not_understood_is_refused_by_its_key(lightcone, config, words):
    assert words in lightcone.refusal("check", with_config(lightcone, json.dumps(config)))


def test_a_model_with_code_of_its_own_is_not_trusted_to_be_its_family(lightcone):
    own = LLAMA_3_8B | {"auto_map": {"AutoModel": "modeling.Looped"}}
    assert parameters(lightcone, own) == parameters(lightcone, LLAMA_3_8B | {"loops": 4})
    assert '"loops" may change' in lightcone.refusal("check", with_config(lightcone, json.dumps(own | {"loops": 4})))


def test_experts_in_the_file_of_a_dense_family_are_refused(lightcone):
    stray = LLAMA_3_8B | {"num_local_experts": 8, "num_experts_per_tok": 2}
    assert "num_local_experts gives experts" in lightcone.refusal("check", with_config(lightcone, json.dumps(stray)))


@pytest.mark.parametrize(
    ("config", "kv_width"),
    [
        ({"model_type": "mpt", "ffn_config": {"ffn_type": "mptglu"}}, 1024),
        ({"model_type": "chatglm", "multi_query_attention": False}, 4096),
        ({"model_type": "mimo"}, 1024),
    ],
    ids=range(3),
)
def test_a_familys_own_switches_count(lightcone, config, kv_width):
    by_hand = 4096 * (32 * (2 * 4096 + 2 * kv_width + 3 * 14336) + 2 * 128256)
    config = LLAMA_3_8B | config | {"tie_word_embeddings": False}
    assert parameters(lightcone, config) == pytest.approx(by_hand, rel=1e-3)


def test_a_gated_mpt_takes_its_width_from_its_ratio(lightcone):
    config = {"model_type": "mpt", "d_model": 1024, "n_layers": 8, "vocab_size": 4096, "expansion_ratio": 3}
    by_hand = 1024 * (8 * (4 + 3 * 3) * 1024 + 4096)
    assert parameters(lightcone, config | {"ffn_config": {"ffn_type": "mptglu"}}) == pytest.approx(by_hand, rel=1e-3)
