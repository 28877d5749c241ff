"""Whether a text is in English, the only language that the word rules know."""

import re
import unicodedata

from annotations.core.facts.caching import cached_by_text
from annotations.core.facts.words import LONGEST_SOUGHT, STOP_WORDS

_PARTICLES = (
    "da das de dei del della dem der des di die du el en het il la las le les los un una von"
)
ARTICLES = re.compile(rf"\A(?:(?:in|{'|'.join(_PARTICLES.split())}) )+", re.IGNORECASE)
"""Foreign articles and prepositions that open a phrase. Names in English texts have them too."""

# The commonest words of other languages in Latin script, unless they are also words of English.
_FOREIGN = """
    wo wer wie wann warum welche welcher welches wohin woher ist sind ein eine einen einem einer
    kein keine keinen nicht nein ja und oder sondern ich sie hatte habe haben ihr ihre auf für zum
    qué que quién cuál cuándo cuando dónde donde cómo cuántos cuántas es está tiene sí por pero
    qui quoi quel quelle quels quelles où quand combien pourquoi est sont pas ne oui avec dans
    cosa quale quando quanti perché è sono não onde quem qual quantos uma tem
    waar wanneer welke hoeveel heeft een niet geen zij hij
    vad vem när hvad hva hvem hvor är inte ikke och og ett mikä mitä missä kuka milloin ei
    gdzie kto kiedy czy jaki jaka jakie nie się kde kdo kdy jak není unde când nem egy
    nerede kaç hangi değil bir apa siapa kapan berapa tidak bukan ano saan mga
"""
_FOREIGN_WORDS = frozenset(_FOREIGN.split())
_FOREIGN_IN_QUESTIONS = _FOREIGN_WORDS.union(_PARTICLES.split(), ("chi", "dove", "mag", "wat"))
_SHARED = "a all also am an as at be by can do for had he her i in is me my no of on so to was we"
_ENGLISH_WORDS = STOP_WORDS - {*_SHARED.split(), "will"}
_WORD = re.compile(r"[^\W\d_]+")
_SMALL_WORD = re.compile(r"\b[a-z]{2,3}(?= \w)")
_ENGLISH_ENDINGS = ("ing", "ed", "est", "tion", "ly")
_FEWEST_WITHOUT_ENGLISH = 6


@cached_by_text
def is_latin(text: str) -> bool:
    if text.isascii():
        return True
    letters = [each for each in text[:LONGEST_SOUGHT] if each.isalpha()]
    foreign = sum(not unicodedata.name(each, "").startswith("LATIN") for each in letters)
    return 4 * foreign <= len(letters)


@cached_by_text
def is_readable(text: str) -> bool:
    """False for another script, and for a text with more foreign small words than English ones."""
    words = _common_words(text)
    if text.isascii() and _FOREIGN_WORDS.isdisjoint(words):
        return True
    foreign = sum(
        word in _FOREIGN_WORDS or (len(word) > 1 and not is_latin(word)) for word in words
    )
    return is_latin(text) and foreign <= sum(word in STOP_WORDS for word in words if word != "in")


def is_asked_in_english(question: str, *answers: str) -> bool:
    """A question is a sentence, so its lack of English words says more than an answer's does."""
    asked = _common_words(question)
    if not _ENGLISH_WORDS.isdisjoint(asked):
        return is_readable(question)
    # A small word that stands before another in both answers is likely an article.
    small = [set(_SMALL_WORD.findall(each.lower())) - STOP_WORDS for each in answers or [""]]
    odd = not "".join(asked).isascii() or set.intersection(*small)
    if (odd and len(STOP_WORDS.intersection(asked)) < 2) or _FOREIGN_IN_QUESTIONS & set(asked):
        return False
    words = {*asked, *(word for answer in answers for word in _common_words(answer))}
    english = (word in STOP_WORDS or word.endswith(_ENGLISH_ENDINGS) for word in words)
    return len(words) < _FEWEST_WITHOUT_ENGLISH or any(english)


def _common_words(text: str) -> list[str]:
    """Without names, which may come from any language."""
    text = text[:LONGEST_SOUGHT]
    words = _WORD.findall(text)
    if words and words[0].istitle():
        words[0] = words[0].lower()
    return [word for word in words if not word[0].isupper()]
