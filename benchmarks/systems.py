"""Each real memory system over a whole LoCoMo dialogue, with a scripted writer.

    MEMEVAL_TEST_DATA=path/to/data python -m benchmarks.systems FOLDER [NAME ...]

Run `make systems` first. The embeddings are real, and need:

    pip install onnxruntime 'tokenizers<1' huggingface-hub
"""

import json
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import numpy
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from benchmarks.workload import real_file
from diagnostics.capture.plan import Dataset
from tests.real_data import LOCOMO
from tests.scripted_server import ScriptedServer
from tests.systems.environments import PACKAGES, environment, system_of
from tests.systems.writer import Writer

MODEL = "Xenova/all-MiniLM-L6-v2"
DIALOGUE = "conv-30"
SLOW_SEARCHES = {"openclaw": 5}
"""Each of its searches starts a process, which takes several seconds."""


@cache
def encoder() -> tuple[Tokenizer, onnxruntime.InferenceSession]:
    onnxruntime.disable_telemetry_events()
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(256)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return tokenizer, onnxruntime.InferenceSession(
        hf_hub_download(MODEL, "onnx/model.onnx"), options
    )


@cache
def vector(text: str) -> list[float]:
    tokenizer, model = encoder()
    ids = numpy.array([tokenizer.encode(text).ids])
    [states] = model.run(
        None, {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    )
    mean = states[0].mean(axis=0)
    return (mean / numpy.linalg.norm(mean)).tolist()


def capture(name: str, folder: Path) -> None:
    [sample] = [s for s in json.loads(real_file(LOCOMO).read_bytes()) if s["sample_id"] == DIALOGUE]
    (file := folder / f"{name}.json").write_text(
        json.dumps([sample | {"qa": sample["qa"][: SLOW_SEARCHES.get(name)]}])
    )
    [dialogue] = Dataset(file).dialogues()
    writer = Writer(system_of(name), dialogue.turns, lambda texts: list(map(vector, texts)))
    with ScriptedServer(writer) as server:
        models = ["--model", "scripted", "--embedding-model", MODEL, "--base-url", server.url]
        command = [
            "memeval",
            "capture",
            file,
            "-o",
            folder / name,
            "--system",
            system_of(name),
            *models,
        ]
        started = time.monotonic()
        subprocess.run(command, env=environment(name), check=True)
    calls = [each for each in server.requests if "messages" in each.body]
    tokens = sum(len(json.dumps(each.body)) for each in calls) // 4
    print(
        f"# {name}: {len(calls):,} calls, {tokens:,} tokens, {time.monotonic() - started:.0f} s",
        flush=True,
    )


if __name__ == "__main__":
    (target := Path(sys.argv[1])).mkdir(exist_ok=True)
    for chosen in sys.argv[2:] or [each for each in PACKAGES if system_of(each) != "zep"]:
        capture(chosen, target)
