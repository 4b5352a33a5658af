"""The language model's app on a tiny random model, against goldens from transformers."""

import functools
import json
import shutil

import numpy as np
import pytest
from conftest import BRIEF, BUILD, CFLAGS, ROOT, run_program
from safetensors.numpy import load_file, save_file

from tools.llm import tiny
from tools.llm.prompt import check_length, load_tokenizer

# The largest error of a logit. The logits' standard deviation is about 0.9. The last two formats
# round their activations to 8 bits.
TOLERANCES = {"bf16": 1e-4, "bf16-fast": 0.04, "int8": 0.2, "mxfp4": 0.15}
UP = "model.layers.1.mlp.up_proj.weight"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    out = tmp_path_factory.mktemp("llm")

    @functools.cache
    def build(format):
        flags = " ".join(["-Wall", "-Wextra", "-Werror", *CFLAGS])
        settings = [f"TILE={BUILD.resolve()}", f"OUT={out}", f"CFLAGS={flags}"]
        folder = ROOT / "dsl-examples/llm"
        run_program("make", "-C", folder, *settings, f"llm-{format}", env={"MAKEFLAGS": ""})
        return out / f"llm-{format}"

    return build


@pytest.fixture
def model(tmp_path):
    tiny.write(tmp_path)
    return tmp_path


@pytest.fixture
def refusal(app, model):
    def run(*options, prompt=(1, 2, 3)):
        error = run_program(app("bf16"), *options, model, *prompt, status=1).stderr
        assert error.startswith("llm: error: ")
        return error.removeprefix("llm: error: ").rstrip("\n")

    return run


@pytest.fixture
def goldens():
    return load_file(ROOT / "tests/cli/tiny_llm.safetensors")


@pytest.mark.parametrize("format", ["bf16"] if BRIEF else TOLERANCES)
def test_prefill_and_decode_match_transformers(app, model, goldens, format):
    file = model / "logits"
    context = len(tiny.PROMPT) + tiny.NEW_TOKENS - 1
    options = ["-n", tiny.NEW_TOKENS, "-c", context, "-l", file]
    output = run_program(app(format), *options, model, *tiny.PROMPT).stdout
    assert list(map(int, output.split())) == goldens["tokens"].tolist()
    logits = np.fromfile(file, np.float32).reshape(context, tiny.VOCABULARY)
    assert np.abs(logits[tiny.ROWS] - goldens["logits"]).max() <= TOLERANCES[format]


def test_it_ends_before_the_stop_token(app, model, goldens):
    tokens = goldens["tokens"].tolist()
    output = run_program(app("bf16"), "-s", tokens[-1], model, *tiny.PROMPT).stdout
    assert list(map(int, output.split())) == tokens[: tokens.index(tokens[-1])]


def test_it_names_a_bad_weight(model, refusal):
    weights = tiny.weights()
    up = weights.pop(UP)
    for replacement, message in [
        ({}, f"model.safetensors has no weight {UP}"),
        ({UP: up.T.copy()}, f"the weight {UP} is BF16 [96,160], but must be BF16 [160,96]"),
        ({UP: up.astype("f4")}, f"the weight {UP} is F32 [160,96], but must be BF16 [160,96]"),
    ]:
        save_file(weights | replacement, model / "model.safetensors")
        assert refusal() == message


@pytest.mark.parametrize(
    "length, message",
    [
        (-1, "ends before the weight model.norm.weight does"),
        (100, "is damaged: its JSON goes wrong at byte "),
        (0, "is damaged: it does not start with a JSON object"),
    ],
)
def test_it_refuses_a_truncated_file(model, refusal, length, message):
    file = model / "model.safetensors"
    file.write_bytes(file.read_bytes()[:length])
    assert refusal().startswith(f"model.safetensors {message}")


@pytest.mark.parametrize(
    "change, message",
    [
        ({"model_type": "gpt2"}, 'has model_type = "gpt2", but this app needs "llama"'),
        (
            {"tie_word_embeddings": False},
            "has tie_word_embeddings = false, but this app needs true",
        ),
        ({"rope_parameters": {"rope_type": "yarn"}}, 'has rope_type = "yarn", but this app needs'),
        ({"hidden_size": None}, "needs a positive number for hidden_size"),
        ({"rope_theta": "500"}, "needs a positive number for rope_theta"),
        ({"num_hidden_layers": 0}, "needs a positive number for num_hidden_layers"),
        ({"num_hidden_layers": 0.5}, "needs a whole number for num_hidden_layers, not 0.5"),
        ({"num_hidden_layers": 1}, "has num_hidden_layers = 1, but model.safetensors has more"),
        ({"num_attention_heads": 7}, "has hidden_size = 96, which is not a multiple of twice"),
        ({"num_key_value_heads": 4}, "has num_attention_heads = 6, which is not a multiple of"),
    ],
)
def test_it_names_a_bad_setting(model, refusal, change, message):
    (model / "config.json").write_text(json.dumps(tiny.CONFIG | change))
    assert refusal().startswith(f"config.json {message}")


def test_it_refuses_what_does_not_fit(refusal):
    assert refusal("-c", 2) == "the prompt has 3 tokens, but the cache holds 2; give a larger -c"
    assert refusal("-c", 4) == "the cache of 4 tokens is full; give a larger -c"
    assert refusal(prompt=[101]) == "the token 101 is not among the model's 101"
    assert refusal(prompt=["hi"]) == "a token must be a whole number from 0 up, not 'hi'"


@pytest.mark.parametrize("name", ["tokenizer.json", "tokenizer_config.json"])
@pytest.mark.parametrize("content", [b'{"version":', b"[]", b"\xff"])
def test_chat_names_a_damaged_tokenizer_file(tmp_path, name, content):
    (tmp_path / "tokenizer.json").write_text("{}")
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"/{name} is damaged: "):
        load_tokenizer(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_chat_refuses_a_prompt_longer_than_the_model_takes(tmp_path, encoding):
    (tmp_path / "config.json").write_text('{\r\n"max_position_embeddings": 8}\r\n', encoding)
    check_length(tmp_path, 8)
    with pytest.raises(ValueError, match="has 9 tokens, but .* max_position_embeddings = 8"):
        check_length(tmp_path, 9)


def test_make_lists_the_formats_for_an_unknown_one():
    folder = ROOT / "dsl-examples/llm"
    error = run_program("make", "-C", folder, "llm-int4", status=2, env={"MAKEFLAGS": ""}).stderr
    assert f"there is no format 'int4'; the formats are {' '.join(TOLERANCES)}" in error


def test_it_names_a_missing_folder(model, refusal):
    shutil.rmtree(model)
    assert refusal() == f"cannot read {model}/config.json: No such file or directory"
