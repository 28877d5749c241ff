from hashlib import sha256

from tests.api import STUDY, refusal, rows, send
from tests.builders import decide
from tests.settled import settle_some

RELEASES = f"{STUDY}releases/"


def test_a_release_has_a_card_and_the_hash_of_its_bytes(api_of, study, ann, bob, judy, rhea):
    cases = settle_some(study, ann, bob, judy)
    api = api_of(rhea)
    made = send(api, "POST", RELEASES, {"name": "v1.0", "pseudonymise": True}).json()
    decide(judy, cases[0], "1.1")
    frozen = api.get(f"{STUDY}gold.csv", {"release": "v1.0"}).getvalue()
    assert (made["cases"], made["sha256"]) == (4, sha256(frozen).hexdigest())
    assert b"judy" not in frozen
    assert "v1.0" in made["card"]["title"]
    assert api.get(f"{RELEASES}v1.0/").json() == made
    assert [row["name"] for row in rows(api, RELEASES)] == ["v1.0"]
    assert refusal(send(api, "POST", RELEASES, {"name": "v1.0"})) == (409,)


def test_a_release_needs_a_sound_name_and_gold(api_of, rhea):
    api = api_of(rhea)
    assert refusal(send(api, "POST", RELEASES, {"name": "a/b"})) == (400, "name")
    assert "no gold" in send(api, "POST", RELEASES, {"name": "v1"}).json()["detail"]
