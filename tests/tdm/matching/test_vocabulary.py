from collections import Counter

from tdm.matching.lexicon import VOCABULARY, files_in, lexicon, lines_of
from tdm.matching.relations import relations
from tdm.matching.spelling import words_of


def test_each_concept_is_defined_once():
    lines = (line for file in files_in("concepts") for _, line in lines_of(file))
    counts = Counter(line.partition(":")[0] for line in lines)
    assert [concept for concept, count in counts.items() if count > 1] == []


def test_relations_and_paraphrases_use_only_defined_concepts():
    lines = (line for file in (*files_in("relations"), VOCABULARY / "paraphrases.txt") for _, line in lines_of(file))
    used = {word for line in lines for word in words_of(line)}
    used.update(*(paraphrase.subjects for paraphrase in relations().paraphrases))
    assert used - lexicon().kinds.keys() == set()


def test_every_term_is_spelt_as_a_header_would_be_read():
    assert [term for term in lexicon().senses if "".join(words_of(term)) != term] == []
