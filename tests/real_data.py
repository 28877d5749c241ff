"""The published MemEval and LoCoMo files, which are not ours to ship."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
FOLDER = Path(os.environ.get("MEMEVAL_TEST_DATA", ROOT.parent / "shared" / "data"))

MEM0_4O = "mem0-gpt-4o-mini/mem0_dataset_part1.json"
MEM0_41 = "mem0-gpt-4.1-mini/merged_1_gpt4.1mini.json"
MEM0_41_PART3 = "mem0-gpt-4.1-mini/merged_3_gpt4.1mini.json"
A_MEM = "a-mem/agentic_dataset_part1.json"
TRACES = (MEM0_4O, MEM0_41, MEM0_41_PART3, A_MEM)
LABELS = tuple(f"expert-labels/human_dataset_part{part}.json" for part in (1, 2, 3, 4))
LOCOMO = "locomo/locomo10.json"
LOCOMO_AUDIT = "locomo/errors.json"


def real_file(name):
    path = FOLDER / name
    if not path.exists():
        pytest.skip(f"the published data is missing ({name}); point MEMEVAL_TEST_DATA at it")
    return path
