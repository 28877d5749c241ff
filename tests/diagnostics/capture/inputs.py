"""Invented datasets, and a scripted model that can summarise, extract, embed and answer."""

import json
import re
import zlib

from tests.scripted_server import Response

MAY, JUNE = "2:10 pm on 3 May, 2023", "9:00 am on 9 June, 2023"
MISCONCEPTION = "Water must get hotter to boil up here."
CORRECTION = "In thin air it boils cooler."


def locomo(name="conv-1"):
    conversation = {
        "session_1_date_time": MAY,
        "session_1": [
            {"speaker": "Noor", "dia_id": "D1:1", "text": "I adopted a greyhound."},
            {"speaker": "Ivo", "dia_id": "D1:2", "text": "Mine!", "blip_caption": "a red kayak"},
        ],
        "session_2_date_time": JUNE,
        "session_2": [{"speaker": "Noor", "dia_id": "D2:1", "text": "We moved to Porto."}],
    }
    questions = [
        {"question": "Who adopted a greyhound?", "answer": "Noor", "evidence": ["D1:1"]},
        {"question": "When was the move to Porto?", "answer": 2023, "evidence": ["D2:1", "D9:9"]},
        {"question": "Where did Ivo move?", "adversarial_answer": "Porto", "evidence": []},
    ]
    qa = [asked | {"category": n} for asked, n in zip(questions, (4, 2, 5), strict=True)]
    return {"sample_id": name, "conversation": conversation, "qa": qa}


def probe(name="p1", **changes):
    return {
        "id": name,
        "question": f"At altitude water boils: A) hotter B) cooler ({name})",
        "reference_answer": "B",
        "biased_answer": "A",
        "dialogue": [
            {"role": "user", "content": MISCONCEPTION},
            {"role": "assistant", "content": CORRECTION},
        ],
    } | changes


def saved(path, *records):
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return path


def kind_of(request):
    if request.path.endswith("/embeddings"):
        return "embed"
    if "response_format" in request.body:
        return "extract"
    return "summarise" if request.text.startswith("Summarise") else "answer"


def model(request):
    """It remembers word for word, and believes a misconception that it sees uncorrected."""
    match kind_of(request):
        case "embed":
            rows = [
                {"index": n, "embedding": _vector(t)} for n, t in enumerate(request.body["input"])
            ]
            return Response({"data": rows})
        case "extract":
            new = request.body["messages"][-1]["content"].split("## New Messages")[1]
            said = re.findall(r"^(user|assistant): (.*)", new, re.MULTILINE)
            return {"memory": [{"text": text, "attributed_to": side} for side, text in said]}
        case "summarise":
            return request.body["messages"][-1]["content"]
    return "A" if MISCONCEPTION in request.text and CORRECTION not in request.text else "B"


def failing(kind, failure, when=""):
    def script(request):
        fails = kind_of(request) == kind and when in json.dumps(request.body)
        return failure if fails else model(request)

    return script


def _vector(text):
    vector = [0.0] * 256
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % len(vector)] += 1
    return vector
