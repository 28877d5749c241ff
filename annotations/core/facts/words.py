"""The content words of an English text, reduced so that their inflections compare equal.

The word rules know no other language, so this also tells whether a text is in English.
"""

import re
import unicodedata
from collections.abc import Iterator, Set
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

from Stemmer import Stemmer
from text_to_num import alpha2digit

from annotations.core.batches import by_key
from annotations.core.facts.caching import cached_by_text

_SMALL_NUMBERS = """zero one two three four five six seven eight nine ten eleven twelve thirteen
    fourteen fifteen sixteen seventeen eighteen nineteen twenty"""
_TENS = "thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
NUMBERS = {
    **{word: n for n, word in enumerate(_SMALL_NUMBERS.split())},
    **{word: n * 10 for n, word in enumerate(_TENS.split(), 3)},
}
COUNTS = {
    **NUMBERS,
    **{word: n for n, word in enumerate(_ORDINALS.split(), 1)},
    "twice": 2,
    "thrice": 3,
}

_FUNCTION_WORDS = """
    a about above across after again against all almost along also although always am among an
    and another any anyone anything are around as at away back be because been before being
    below besides between both but by can cannot could did do does doing done down during each
    either else etc even ever every few for from further get gets getting go goes going gone got
    gotten had has have having he her here hers herself him himself his how however i if in
    including into is it its itself just kind kinds let like likely lot lots many may maybe me
    might mine more most much must my myself neither no nor not now of off often on only onto or
    other others our ours ourselves out over own perhaps possibly presumably probably quite
    rather really same shall she should since so some someone something sort still such than
    that the their theirs them themselves then there these they thing things this those though
    through to too toward towards type types under until up upon us various very via was we well
    went were what whatever when where whether which while who whom whose why will with within
    without would yes yet you your yours yourself
"""
STOP_WORDS = frozenset(_FUNCTION_WORDS.split())

# Forms that a suffix stripper cannot relate, and a few everyday synonyms.
_FAMILIES = """
    become became, begin began begun, break broke broken, bring brought, build built,
    buy bought purchase purchased purchases, catch caught, choose chose chosen, come came,
    draw drew drawn, drink drank, drive drove, eat ate eaten, fall fell fallen, feed fed,
    feel felt, fight fought, find found, fly flew flown, forget forgot forgotten,
    give gave given, grow grew grown growth, hear heard, hide hid hidden, hold held, keep kept,
    know knew known, lead led, lose lost loss, make made, mean meant, meet met, pay paid,
    ride rode ridden, run ran, say said, see saw seen, sell sold, send sent, shoot shot,
    sing sang sung, sit sat, sleep slept, speak spoke spoken, spend spent, stand stood,
    swim swam, take took taken, teach taught, tell told, think thought, throw threw thrown,
    understand understood, wear wore worn, win won, write wrote written,
    child children kid kids kiddo kiddos, man men, woman women, person people, foot feet,
    tooth teeth, life lives, wife wives, mother mom mum moms, father dad dads,
    grandmother grandma granny, grandfather grandpa, aunt auntie,
    photo photos photograph photographs
    picture pictures pic pics, film films movie movies, bike bikes bicycle bicycles,
    television tv, favorite favourite fave fav, color colour colours, center centre,
    thankful grateful gratitude appreciative, strong strength, proud pride, die died death
"""
_HEADWORDS = {form: family.split()[0] for family in _FAMILIES.split(",") for form in family.split()}

_TOKEN = re.compile(
    r"\d+(?:[.,]\d+)*(?:st|nd|rd|th)?|\b[A-Za-z](?:\+\+|#)|[^\W\d_]+(?:['’][^\W\d_]+)?"
)
_LONGEST_WORD = 40
_NUMBER_WORDS = set(f"hundred thousand million billion dozen half twenty {_TENS}".split())
_LONG_NUMBER = re.compile(rf"\b(?:{'|'.join(_NUMBER_WORDS)})\b", re.IGNORECASE)
_AMOUNTS = {"half a": 0.5, "a": 1, **NUMBERS}
_MULTIPLES = {"dozen": 12, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_AMOUNT = re.compile(
    rf"\b(half a|a|\d{{1,9}}(?:\.\d{{1,9}})?|{'|'.join(list(NUMBERS)[:13])})( and a half)?"
    rf"( (?:{'|'.join(_MULTIPLES)}))?\b",
    re.IGNORECASE,
)
_SPOKEN_YEAR = re.compile(r"\b(19|20) ([1-9]\d)\b")
_PLAIN_ADJECTIVES = """
    black blue brown gold golden green grey gray orange pink purple red silver white yellow
    big huge large little long short small tall tiny old young used vintage antique modern
    cheap cold dark fast fresh heavy hot light slow soft spicy sweet warm wild
    leather steel wooden woollen french german greek thai homemade handmade
"""
_BY_ENDING = r"\w{3,}(?:ic|ical|ous|ful|less|ish|ian|ese)|\w{2,}(\w)\1y"
_ADJECTIVE = re.compile("|".join([*_PLAIN_ADJECTIVES.split(), _BY_ENDING]), re.IGNORECASE)
_TAG = re.compile(r"(?<!\w)[#@]\w+")
_INNER_CAPITAL = re.compile(r"(?<=[a-z])(?=[A-Z])")

LONGEST_SOUGHT = 10_000
"""The words to look for come from so many characters of a question, an answer or a turn."""

_DERIVING = frozenset({"e", "i", "er", "or", "ist", "ian", "ic", "al", "ship", "hood", "ment"})
_SHORTEST_DERIVED = 5
_SHORTEST_MISSPELT = 7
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


class Term(NamedTuple):
    stem: str
    start: int
    end: int


def terms(text: str) -> Iterator[Term]:
    """Each content word or number, with its place in the text."""
    for match in _TOKEN.finditer(text):
        if stem := _stem(match[0][:_LONGEST_WORD]):
            yield Term(stem, *match.span())


@cached_by_text
def all_terms(text: str) -> tuple[Term, ...]:
    """With the words that carry no content, each as its own stem."""
    return tuple(
        Term(_stem(match[0][:_LONGEST_WORD]) or _folded(match[0]), *match.span())
        for match in _TOKEN.finditer(text)
    )


@cached_by_text
def stems(text: str) -> frozenset[str]:
    # Texts repeat their words, and splitting is much faster than the pattern.
    found = frozenset(chain.from_iterable(map(_stems_of_word, text.split())))
    if "#" in text or "@" in text or not _NUMBER_STEMS.isdisjoint(found):
        return frozenset(chain.from_iterable(map(_stems_of_word, spelt_plainly(text).split())))
    return found


@cached_by_text
def _stems_of_word(word: str) -> tuple[str, ...]:
    return tuple(filter(None, (_stem(each[:_LONGEST_WORD]) for each in _TOKEN.findall(word))))


def words_with(wanted: Set[str], text: str) -> set[str]:
    """The different words of a text that have one of these stems, as they are written."""
    likely = (each for each in set(text.split()) if not wanted.isdisjoint(_stems_of_word(each)))
    return {each[start:end] for each in likely for start, end in places(wanted, each)}


def spelt_plainly(text: str) -> str:
    """With "two hundred and fifty" as 250, and a tag such as #CoastToCoast as its words."""
    text = _TAG.sub(lambda tag: _INNER_CAPITAL.sub(" ", tag[0][1:]), text)
    if len(text) <= LONGEST_SOUGHT and _LONG_NUMBER.search(text):
        in_digits = str(alpha2digit(_AMOUNT.sub(_multiplied, text), "en"))
        return text if in_digits == text else _SPOKEN_YEAR.sub(r"\1\2", in_digits)
    return text


def _multiplied(amount: re.Match[str]) -> str:
    """For "two dozen" and "2.5 million", which the library leaves, and "three and a half"."""
    count, half, multiple = (part.strip().casefold() for part in amount.groups(""))
    if not (half or multiple == "dozen" or (multiple and count[0].isdigit())):
        return amount[0]
    value = _AMOUNTS[count] if count in _AMOUNTS else float(count)
    return f"{(value + (0.5 if half else 0)) * _MULTIPLES.get(multiple, 1):.12g}"


def places(wanted: Set[str], text: str) -> list[tuple[int, int]]:
    """The character ranges in which a text has one of these stems."""
    tokens = _TOKEN.finditer(text)
    return [each.span() for each in tokens if _stem(each[0][:_LONGEST_WORD]) in wanted]


@cached_by_text
def name_pairs(text: str) -> frozenset[tuple[str, str]]:
    """The stems of every two capitalised words that stand side by side."""
    capitalised = (term for term in terms(text) if text[term.start].isupper())
    return frozenset(
        (first.stem, second.stem)
        for first, second in pairwise(capitalised)
        if text[first.end : second.start] == " "
    )


def described_words(text: str) -> Iterator[tuple[str, str]]:
    """The stems of each adjective and the word that follows it, and of each number and its unit."""
    for first, second in pairwise(terms(text[:LONGEST_SOUGHT])):
        measured = is_number(first.stem) and second.stem in _UNITS
        if text[first.end : second.start] == " " and (
            measured or _ADJECTIVE.fullmatch(text, first.start, first.end)
        ):
            yield first.stem, second.stem


def is_number(stem: str) -> bool:
    return stem[0].isdigit()


def _folded(token: str) -> str:
    return token.casefold().replace("’", "'")


@lru_cache(maxsize=32768)
def _stem(token: str) -> str:
    """Empty for a word that carries no content."""
    word = _folded(token)
    if word[0].isdigit():
        return word.rstrip("stndrh").replace(",", "")
    if word.endswith(("+", "#")):
        return word
    if word.endswith("n't"):
        return ""
    head, _, tail = word.partition("'")
    word = head if len(tail) <= 2 else head + tail
    if word in COUNTS:
        return str(COUNTS[word])
    if word in STOP_WORDS or (len(word) == 1 and word.isascii()):
        return ""
    plain = "".join(c for c in unicodedata.normalize("NFKD", word) if not unicodedata.combining(c))
    # A stemmer keeps state while it works, so threads cannot share one.
    return str(Stemmer("english").stemWord(_HEADWORDS.get(plain, plain)))


_NUMBER_STEMS = frozenset(map(_stem, _NUMBER_WORDS))
LIGHT = stems(
    """take make feel give want use try help say tell think find see come keep put start mention
    become show stuff way new good great super little big different similar certain specific
    multiple several recently currently potentially approximately especially definitely"""
)
"""Stems that mean little alone. They count only where there is nothing weightier."""
_UNITS = stems("minute hour day week month year mile kilometre kilometer km pound kg euro dollar")


@lru_cache(maxsize=256)
def pairings(wanted: frozenset[str], found: frozenset[str]) -> tuple[tuple[str, str], ...]:
    """Each wanted stem with the found stem that stands for it.

    Beside equal stems, that is a longer derivation ("counsel", "counselor"), a long word with
    one slip, and a compound that one side writes apart ("ice cream", "icecream").
    """
    pairs = []
    openings, variants = _index(wanted)
    for other in found:
        if not other.startswith(openings):
            continue
        if other in wanted:
            pairs.append((other, other))
        near = wanted.intersection(_shortenings(other))
        if other in variants:
            near = near.union(_by_variant(wanted)[other])
        for stem in near - found:
            if other.startswith(stem[:2]) and not is_number(stem):
                pairs += _near_pairings(stem, other, wanted, found)
    return tuple(pairs)


@lru_cache(maxsize=128)
def _index(wanted: frozenset[str]) -> tuple[tuple[str, ...], set[str]]:
    """How the stems open, and all their variants, so that no two lists are compared."""
    return tuple({stem[:2] for stem in wanted}), set().union(*map(_variants, wanted))


@lru_cache(maxsize=16)
def _by_variant(wanted: frozenset[str]) -> dict[str, list[str]]:
    return by_key((variant, stem) for stem in wanted for variant in _variants(stem))


@cached_by_text
def _variants(stem: str) -> tuple[str, ...]:
    swaps = (stem[:n] + stem[n : n + 2][::-1] + stem[n + 2 :] for n in range(len(stem) - 1))
    return tuple({*_shortenings(stem), *swaps} - {stem})


@cached_by_text
def _shortenings(stem: str) -> list[str]:
    """Each beginning of the stem and, if it is long, the stem without each of its letters."""
    beginnings = [stem[:n] for n in range(1, len(stem))]
    if len(stem) < _SHORTEST_MISSPELT:
        return beginnings
    return beginnings + [stem[:n] + stem[n + 1 :] for n in range(len(stem))]


def _near_pairings(
    stem: str, other: str, wanted: frozenset[str], found: frozenset[str]
) -> list[tuple[str, str]]:
    short, long = sorted((stem, other), key=len)
    if not long.startswith(short):
        # One letter added, or two swapped. A changed letter too often makes another word.
        return [(stem, other)] if len(long) >= _SHORTEST_MISSPELT else []
    rest = long[len(short) :]
    if len(short) >= _SHORTEST_DERIVED and rest in _DERIVING:
        return [(stem, other)]
    # Standing alone, a short second half keeps the final e that the compound's stem has lost.
    halves = {rest, f"{rest}e"} & (found if long is stem else wanted)
    pairs = [(stem, half) if long is stem else (half, other) for half in halves]
    return [(stem, other), *pairs] if pairs else []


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


@lru_cache(maxsize=8)
def _common_words(text: str) -> list[str]:
    """Without names, which may come from any language."""
    text = text[:LONGEST_SOUGHT]
    words = _WORD.findall(text)
    if words and words[0].istitle():
        words[0] = words[0].lower()
    return [word for word in words if not word[0].isupper()]
