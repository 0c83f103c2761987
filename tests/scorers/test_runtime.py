import numpy as np
import pytest

from selfcheck import Checker, ModelError
from selfcheck.models.adapters import adapters
from selfcheck.models.embedding import Embedding, embedding
from selfcheck.models.entailment import Entailment, entailment

MINI = "sentence-transformers/all-MiniLM-L6-v2"
SMALL = "cross-encoder/nli-deberta-v3-xsmall"
BASE = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
PAIRS = [
    ("A man plays the guitar on a stage.", "A man makes music."),
    ("The shop opens at nine and shuts on Sundays.", "The shop is open on Sundays."),
    ("The river is long. " * 40 + "Its bridge opened in 2004.", "The bridge is red."),
]


def shares(model):
    return [relation[:3] for relation in model.run(PAIRS)]


def load(name):
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    return AutoTokenizer.from_pretrained(name), AutoModelForSequenceClassification.from_pretrained(
        name, dtype=torch.float32
    )


@pytest.mark.parametrize("name", [SMALL, BASE])
def test_the_int8_graph_agrees_with_the_model_in_float32(name):
    tokenizer, model = load(name)
    adapters(name).apply_in_torch(model)
    order = [model.config.label2id[label] for label in ("entailment", "neutral", "contradiction")]
    expected = [
        model(**tokenizer(*pair, return_tensors="pt")).logits.softmax(1)[0, order].tolist()
        for pair in PAIRS
    ]
    assert np.allclose(shares(entailment(name)), expected, atol=0.08)


@pytest.mark.parametrize(
    "name", [MINI, "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"]
)
def test_the_embedding_graph_agrees_with_sentence_transformers(monkeypatch, name):
    texts = ["It cost $3.5 million [SEP] <mask>.", "收入增长了12%。", "", "word " * 700]
    found = embedding(name).run(texts)
    monkeypatch.setattr("selfcheck.models.embedding.REVISIONS", {})
    monkeypatch.setattr("selfcheck.models.embedding.placement", lambda: ("cpu", "float32"))
    for ours, theirs in zip(found, Embedding(name).run(texts), strict=True):
        np.testing.assert_allclose(np.vstack(ours), np.vstack(theirs), atol=1e-5)


def test_the_graph_reads_a_text_as_transformers_does():
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(SMALL, split_special_tokens=True)
    pairs = [(" It is  shut.\u200b", text) for text in ("  Ｓhut [SEP]\n\tnow. \u200b", "关了。")]
    for pair, seen in zip(pairs, entailment(SMALL).activations(pairs), strict=True):
        tokens = tokenizer(*pair)[0]
        parts = zip(tokens.offsets, tokens.sequence_ids, strict=True)
        assert seen.spans == [span for span, part in parts if part == 1]


def test_a_pair_scores_the_same_alone_and_in_a_batch():
    assert entailment(SMALL).run(PAIRS)[1] == entailment(SMALL).run(PAIRS[1:2])[0]


def test_other_architectures_run_in_padded_batches(monkeypatch, tmp_path):
    expected = shares(entailment(SMALL))
    monkeypatch.setenv("SELFCHECK_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("selfcheck.models.deberta.fits", lambda _: False)
    assert np.allclose(shares(Entailment(SMALL)), expected, atol=0.1)
    assert not list(tmp_path.iterdir())


def test_the_adapters_reach_the_graph_and_torch_alike(monkeypatch, tmp_path):
    def states(model):
        return np.vstack([seen.states for seen in model.activations(PAIRS[:2])])

    graph = states(entailment(BASE))
    monkeypatch.setenv("SELFCHECK_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("selfcheck.models.deberta.fits", lambda _: False)
    tuned = states(Entailment(BASE))
    monkeypatch.setattr("selfcheck.models.entailment.adapters", lambda _: adapters("none"))
    untuned = states(Entailment(BASE))
    assert 2 * np.linalg.norm(graph - tuned) < np.linalg.norm(graph - untuned)


def test_a_premise_past_the_models_length_is_not_cut():
    premise = "1 2 3 4 5 6 7 8 9, " * 60 + "The shop is shut on Sundays."
    assert entailment(SMALL).run([(premise, "The shop is closed on Sundays.")])[0].entails > 0.5


@pytest.mark.parametrize(
    "labels",
    [
        ["neutral", "ENTAILMENT", "contradiction"],
        ["entailment", "contradiction"],
        ["LABEL_0", "LABEL_1"],
    ],
)
async def test_labels_are_read_from_the_config(monkeypatch, tmp_path, tmp_path_factory, labels):
    import torch

    monkeypatch.setenv("SELFCHECK_CACHE_DIR", str(tmp_path_factory.mktemp("own")))
    tokenizer, model = load(SMALL)
    rows = [model.config.label2id.get(label.lower(), 0) for label in labels]
    head = torch.nn.Linear(model.classifier.in_features, len(rows))
    head.load_state_dict({key: value[rows] for key, value in model.classifier.state_dict().items()})
    model.classifier, model.config.id2label = head, dict(enumerate(labels))
    model.config.label2id = {label: n for n, label in enumerate(labels)}
    model.half().save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    checker = Checker(nli_model=str(tmp_path))
    if "LABEL_0" in labels:
        with pytest.raises(ModelError, match="id2label"):
            await checker.check(response="It is open.", context="It is open.")
    else:
        found = [
            await checker.check(response=f"The shop is {state}.", context="The shop is shut.")
            for state in ("closed", "open")
        ]
        assert [result.claims[0].verdict for result in found] == ["supported", "contradicted"]
