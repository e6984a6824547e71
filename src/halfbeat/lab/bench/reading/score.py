"""`bench reading`: the share of sentences whose every word is one that a person would say."""

from halfbeat.lab.bench.measures import Report
from halfbeat.lab.bench.reading.sentences import labelled_sentences
from halfbeat.speech.reading import spoken


def bench_reading(split: str) -> Report:
    read = [(each, spoken(each.written)) for each in labelled_sentences(split)]
    rights: dict[str, list[bool]] = {}
    for sentence, said in read:
        rights.setdefault(sentence.kind, []).append(sentence.accepts(said))
    rights["all"] = [right for of_a_kind in rights.values() for right in of_a_kind]
    return {
        "reading": [{"kind": kind, "n": len(each), "right": sum(each)} for kind, each in rights.items()],
        "details": [{"written": each.written, "said": said} for each, said in read if not each.accepts(said)],
    }
