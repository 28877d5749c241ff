"""A program that uses the real mem0 as the manual says, and saves its replies and a recording.

python mem0_user.py BASE_URL FOLDER
"""

import json
import sys
from importlib.metadata import version
from pathlib import Path

from mem0 import Memory

from annotations.recorder import Recorder, Turn, mem0_hits, note_mem0_add

SAID = ["I adopted a greyhound.", "I live in Trondheim.", "I live in Marseille."]
ASKED = {"question": "What did Noor adopt?", "reference_answer": "A greyhound", "response": "A cat"}


def main(url, folder):
    client = {"provider": "openai", "config": {"api_key": "invented", "openai_base_url": url}}
    store = {"provider": "qdrant", "config": {"path": ":memory:", "embedding_model_dims": 256}}
    memory = Memory.from_config(
        {"llm": client, "embedder": client, "vector_store": store, "history_db_path": ":memory:"}
    )
    user = {"user_id": "noor"}
    whose = user if version("mem0ai").startswith("1.") else {"filters": user}
    dialogue, ids = Recorder(folder / "recorded.jsonl").dialogue(), []
    for number, text in enumerate(SAID):
        added = memory.add([{"role": "user", "content": f"Noor: {text}"}], **user)
        with dialogue.ingesting(Turn(id=f"t{number}", text=text)):
            note_mem0_add(dialogue, added)
        ids += [row["id"] for row in added["results"]]
    found = memory.search("Noor adopted a greyhound", **whose)
    dialogue.answered("q", **ASKED, evidence=["t0"], retrieved=mem0_hits(found))

    memory.update(ids[0], "Noor adopted a pet.")
    memory.delete(ids[-1])
    replies = {
        "memories": memory.get_all(**whose),
        "history": [memory.history(key) for key in ids],
        "search": memory.search("Noor adopted a greyhound", **whose),
    }
    (folder / "replies.json").write_text(json.dumps({"id": "q", **ASKED, "mem0": replies}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
