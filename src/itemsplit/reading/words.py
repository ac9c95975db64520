"""The order that answers in words have by themselves."""

import re
from collections.abc import Collection, Mapping, Sequence

from itemsplit.data.cells import Code, fold

_PAIRS = (
    "no/yes n/y false/true f/t incorrect/correct wrong/right wrong/correct fail/pass absent/present "
    "unchecked/checked nein/ja nej/ja nee/ja non/oui no/si no/sí falsch/wahr falsch/richtig faux/vrai"
)
# A questionnaire uses some of the steps of a ladder. Words that share a step have no order among themselves.
_LADDERS = (
    "strongly disagree/disagree/somewhat disagree/slightly disagree/"
    "neither agree nor disagree|neither disagree nor agree|neutral|undecided/"
    "slightly agree/somewhat agree/agree/strongly agree",
    "never|none of the time/almost never|hardly ever/rarely|seldom|a little of the time/"
    "sometimes|occasionally|some of the time/often|fairly often|frequently/"
    "very often|most of the time|usually/almost always/always|all of the time",
    "very dissatisfied/dissatisfied/somewhat dissatisfied/neither satisfied nor dissatisfied|neutral/"
    "somewhat satisfied/satisfied/very satisfied",
    "none/mild/moderate/severe/very severe",
    "not at all/several days/more than half the days/nearly every day",
    "not at all/a little|slightly/a little bit/somewhat/moderately/quite a bit/"
    "very much|a lot|very/extremely",
)
_SCALES = [
    {word: rank for rank, step in enumerate(scale.split("/")) for word in step.split("|")}
    for scale in (*_PAIRS.split(), *_LADDERS)
]
_NO_ANSWER = re.compile(
    r"(i )?((don.?t|do not|can.?t|cannot|can not) (know|say|tell|remember|recall|choose|"
    r"want to (answer|say))|"
    r"(would )?(prefer|rather|choose) not to (answer|say|respond|disclose)|(would )?rather not say)|"
    r"refus(ed|al|e)( to answer)?|declined?( to (answer|say|state))?|unknown|not sure|unsure|missing|skipped|"
    r"dk|not (applicable|answered|asked|known|stated|assessed|done|relevant)|(does|did) ?n.t apply|"
    r"no (answer|response|opinion)|inapplicable|n/?a|"
    r"weiss (ich )?nicht|keine (angabe|antwort)|k\. ?a|nicht beantwortet|verweigert|ne sai[st] pas|"
    r"sans réponse|no (sabe|contesta|aplica)|ns/nc|weet (ik )?niet|ved ikke|vet (inte|ikke|ej)|"
    r"non so|não sabe"
)
_WITHIN = re.compile(rf"\b(?:{_NO_ANSWER.pattern})\b")
_DENIAL = re.compile(r"(i )?(no|not|none|never|other|(do|did|have|can|could) ?n.t)\b")
_NUMBERED = re.compile(r"([^\W\d]\D*)(\d+)(\D*)")


def means_no_answer(text: str) -> bool:
    """Also where several such phrases are joined, as in "Don't know / Not applicable"."""
    text = fold(text).strip(" .[]()-")
    parts = (text, *re.split(r"(?<!\bn)/|[;()]| or | - ", text))
    return any(_NO_ANSWER.fullmatch(part.strip()) for part in parts)


def mentions_no_answer(text: str) -> bool:
    """As "Not applicable to me" does. One word, such as `missing`, says too little within a longer label."""
    return any(" " in found[0] for found in _WITHIN.finditer(fold(text)))


def echoes(text: str, others: Collection[str]) -> bool:
    """Whether its main word returns in other labels, as that of "Not sure" does in "Very sure"."""
    phrase = found[0] if (found := _WITHIN.search(fold(text))) else fold(text)
    stem = phrase.rpartition(" ")[2][:4]
    return len(stem) == 4 and any(re.search(rf"\b{re.escape(stem)}", fold(other)) for other in others)


def may_follow(text: str, known: Sequence[str]) -> bool:
    """Whether a label can be the step after the last of these, which rise or fall on a known scale."""
    scale = max(_SCALES, key=lambda each: len(each.keys() & map(fold, known)))
    first, last = scale[fold(known[0])], scale[fold(known[-1])]
    if last > first and _DENIAL.match(fold(text)):
        return False
    return 0 < last < max(scale.values()) or fold(known[-1]) in fold(text)


def ranks[Key](words: Mapping[Key, str], beside: Collection[Code] = ()) -> dict[Key, int]:
    """On the known scale that has most of these words, if it has more than half.

    Of two such scales, the one counts that has more of the words `beside`.
    """
    if not (folded := {key: fold(word) for key, word in words.items()}):
        return {}
    scale = max(_SCALES, key=lambda s: (sum(word in s for word in folded.values()), len(s.keys() & beside)))
    known = {key: scale[word] for key, word in folded.items() if word in scale}
    return known if 2 * len(known) > len(words) else {}


def steps(own: Collection[Code], everywhere: Collection[Code]) -> list[Code]:
    """The scale that has most of an item's words, with the steps that any item shows."""
    scale = max(_SCALES, key=lambda s: (len(s.keys() & own), len(s.keys() & everywhere)))
    if 2 * len(scale.keys() & own) <= len(own):
        return []
    words = [word for word in scale if word in everywhere or len(scale) == 2]
    by_step = {scale[word]: word for word in sorted(words, key=lambda word: word in own)}
    return [by_step[step] for step in sorted(by_step)] if len(by_step) > 1 else []


def numbered(own: Collection[Code], everywhere: Collection[Code]) -> list[Code]:
    """Codes that differ only in a number, such as AO01 to AO05, as far as the numbers run without a gap."""
    parts = {code: found for code in everywhere if (found := _NUMBERED.fullmatch(str(code)))}
    shapes = {(parts[code][1], parts[code][3]) for code in own if code in parts}
    if len(shapes) != 1:
        return []
    by_number = {int(found[2]): code for code, found in parts.items() if (found[1], found[3]) in shapes}
    number, run = min(by_number), []
    while number in by_number:
        run.append(by_number[number])
        number += 1
    return run if len(run) > 1 and 2 * len(set(run) & set(own)) > len(own) else []
