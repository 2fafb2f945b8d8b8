import numpy as np
import pytest

import tonewire
from tests.support.data import needs_data, read_rows
from tonewire.errors import TonewireError
from tonewire.explanation import explain
from tonewire.reader.descent import random_network
from tonewire.reader.gradients import Targets, gradients
from tonewire.reader.kernel import run_network
from tonewire.reader.network import MEMORY, WIDTH, Network
from tonewire.training import TrainingOptions, train

READER = TrainingOptions(algorithm="reader")


@pytest.fixture(scope="module")
def model():
    return tonewire.load()


@pytest.mark.parametrize(
    ("language", "praise", "complaint"),
    [
        ("ar", "الخدمة ممتازة والتوصيل سريع جدا", "الخدمة سيئة جدا والطلب لم يصل"),
        ("de", "Das Zimmer war wunderschön und sehr sauber.", "Das Zimmer war schmutzig und viel zu laut."),
        (
            "es",
            "La comida estaba deliciosa y el trato fue excelente.",
            "El pedido llegó roto y nadie responde.",
        ),
        (
            "fr",
            "Un accueil chaleureux et un repas délicieux.",
            "Le serveur était désagréable et le plat froid.",
        ),
        ("hi", "यह फोन बहुत अच्छा है", "यह फोन बहुत खराब है"),
        ("hi", "bahut accha app hai, maza aa gaya", "bahut bekar app hai, kuch kaam nahi karta"),
        ("id", "Aplikasinya sangat bagus dan mudah digunakan", "Aplikasinya jelek sekali, tidak bisa dibuka"),
        (
            "it",
            "Personale gentilissimo e camera molto pulita.",
            "Il pacco è arrivato rotto e nessuno risponde.",
        ),
        ("ja", "とても美味しくて、また来たいです", "店員の態度が悪くて最悪でした"),
        ("ko", "정말 편리하고 좋아요", "자꾸 오류가 나서 너무 불편해요"),
        (
            "nl",
            "Het eten was heerlijk en de bediening vriendelijk.",
            "Het eten was vreselijk en de bediening slecht.",
        ),
        ("pl", "Świetny hotel, bardzo miła obsługa, polecam.", "Okropny hotel, brudne pokoje, nie polecam."),
        (
            "pt",
            "Produto excelente, chegou muito rápido.",
            "Produto péssimo, não funciona e ninguém responde.",
        ),
        ("ru", "Отличный сервис, всё очень понравилось.", "Ужасный сервис, больше сюда не приду."),
        ("tr", "Ürün harika, çok memnun kaldım.", "Ürün bozuk geldi, hiç memnun kalmadım."),
        ("vi", "Sản phẩm rất đẹp, giao hàng nhanh.", "Sản phẩm quá tệ, rất thất vọng."),
        ("zh", "东西很好，非常满意", "这家餐厅的服务太差了"),
    ],
)
def test_it_names_the_language_and_tells_praise_from_a_complaint(model, language, praise, complaint):
    verdicts = model.predict([praise, complaint])
    assert [(each.language, each.label) for each in verdicts] == [
        (language, "positive"),
        (language, "negative"),
    ]
    assert verdicts[0].evidence[0].weight > 0 > verdicts[1].evidence[0].weight


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (" ... <br> ?", "no_text"),
        ("qzxqjv", "no_known_words"),
        ("Det här är den sämsta restaurangen jag någonsin har besökt", "unsupported_language"),
        ("Το φαγητό ήταν κρύο και ο σερβιτόρος αγενής", "unsupported_language"),
    ],
)
def test_it_abstains_where_it_has_no_ground(model, text, reason):
    assert model.predict([text])[0] == tonewire.Verdict(None, None, False, {}, (), reason)


def test_it_cites_the_clauses_on_both_sides_of_a_mixed_review(model):
    verdict = model.predict(
        ["We came on Monday. The seats were not comfortable, but the staff was very polite."]
    )[0]
    cited = {phrase.text: phrase.weight > 0 for phrase in verdict.evidence}
    assert verdict.mixed
    assert cited == {"The seats were not comfortable": False, "the staff was very polite": True}


@pytest.mark.parametrize("text", ["The parcel came on Tuesday", "I ordered the blue one in March."])
def test_a_plain_statement_is_neutral_and_cites_nothing(model, text):
    verdict = model.predict([text])[0]
    assert (verdict.label, verdict.evidence, verdict.mixed) == ("neutral", (), False)


def test_explain_shows_what_the_network_attended_to(model):
    read = explain(model, "Das Zimmer war schmutzig").read
    assert max(read, key=lambda word: word.attention).token == "schmutzig"
    assert sum(word.attention for word in read) < 1


@needs_data
def test_it_is_right_on_most_reviews_in_other_languages(model):
    rows = read_rows("unseen-languages/*")
    labels = model.predict([row["text"] for row in rows]).to_dict()["label"]
    assert np.mean([label == row["label"] for label, row in zip(labels, rows, strict=True)]) > 0.72


def plain_network(network, tokens):
    """The same network in float64, on one passage."""
    tokens, half = tokens.astype(np.float64), MEMORY // 2
    for gates, mixers in zip(network.gates, network.mixers, strict=True):
        gate, candidate = np.hsplit(tokens @ gates[:-1] + gates[-1], 2)
        opened, memory = 0.5 + 0.5 * gate / np.sqrt(1 + gate**2), np.empty_like(gate)
        for columns, way in ((slice(half), 1), (slice(half, None), -1)):
            held = 0
            for at in range(len(tokens))[::way]:
                memory[at, columns] = held = held + opened[at, columns] * (candidate[at, columns] - held)
        tokens = tokens + np.maximum(np.hstack([tokens, memory]) @ mixers[:-1] + mixers[-1], 0)
    return tokens @ network.head[:-1] + network.head[-1]


def run_one_passage(network, vectors, scale, entries):
    count = len(entries)
    passage = (
        entries.astype(np.int32),
        np.ones(count, np.float32),
        np.arange(count + 1),
        np.arange(count) == 0,
    )
    return run_network(*passage, vectors, scale, *network.rounded())[:count]


@pytest.mark.parametrize("count", [1, 7, 9, 200])
def test_whole_numbers_give_the_scores_of_floats(model, count):
    reader = model.classifier
    entries = np.random.default_rng(count).integers(len(reader.vectors), size=count)
    found = run_one_passage(reader.network, reader.vectors, reader.header.scale, entries)
    expected = plain_network(reader.network, reader.vectors[entries] * reader.header.scale)
    assert found[:, 1:4] == pytest.approx(expected[:, 1:4], abs=0.05)
    assert np.log(found[:, 0]) == pytest.approx(expected[:, 0], abs=0.05)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_greatest_weights_and_vectors_keep_their_sign(sign):
    network = Network(*(np.full(shape, 99, np.float32) for shape in Network.shapes(3)))
    network.head[:, 1:] *= sign
    found = run_one_passage(network, np.full((1, WIDTH), 127, np.int8), 1.0, np.zeros(5))
    assert (found[:, 1:4] * sign > 1e6).all()


def ordered_reviews(count, seed):
    """Whoever comes first is the one who helped. No bag of words can learn that across the filler."""
    rng, fillers = np.random.default_rng(seed), ["the", "old", "shop", "on", "that", "road", "near", "town"]
    pairs = [("driver", "waiter")[:: 1 if row % 2 else -1] for row in range(count)]
    gaps = [[" ".join(rng.choice(fillers, 4)) for _ in range(3)] for _ in pairs]
    texts = [
        f"{gap[0]} {first} {gap[1]} {last} {gap[2]}" for gap, (first, last) in zip(gaps, pairs, strict=True)
    ]
    return texts, [first for first, _ in pairs]


def test_a_new_reader_learns_word_order_and_its_own_labels(tmp_path):
    train(*ordered_reviews(600, 0), READER.model_copy(update={"opening_weight": 1})).save(tmp_path / "m")
    texts, labels = ordered_reviews(200, 1)
    loaded = tonewire.load(tmp_path / "m")
    assert loaded.id.startswith("reader-")
    assert np.mean(np.array(loaded.predict(texts).to_dict()["label"]) == labels) > 0.9


def test_continuing_it_in_one_language_keeps_the_others(model):
    things = ["Zug", "Bus", "Laden", "Kaffee", "Tisch", "Raum", "Film", "Kurs", "Weg", "Park"]
    texts = [
        f"Der {thing} war {how} {word}"
        for thing in things
        for how in ("sehr", "echt", "total")
        for word in ("blau", "rund")
    ]
    tuned = train(texts * 5, ["negative", "positive"] * 150, TrainingOptions(epochs=6), base=model)
    verdicts = tuned.predict(
        ["Der Wagen war sehr blau", "Der Wagen war sehr rund", "Awful service.", "Un repas délicieux."]
    )
    assert [verdict.label for verdict in verdicts] == ["negative", "positive", "negative", "positive"]
    assert tuned.classifier.linear.id == model.classifier.linear.id


def test_options_that_a_reader_cannot_take_are_named(model):
    with pytest.raises(TonewireError, match="drop_stop_words"):
        train(["good", "bad"], ["a", "b"], READER.model_copy(update={"drop_stop_words": True}))
    with pytest.raises(TonewireError, match="is a reader, and not nbsvm"):
        train(["good", "bad"], ["a", "b"], TrainingOptions(algorithm="nbsvm"), base=model)


@pytest.mark.parametrize("labels", [3, 17])
def test_the_gradients_are_the_slopes_of_the_loss(labels):
    rng = np.random.default_rng(0)
    network = random_network(labels)
    network.head[:] *= 5
    vectors = rng.normal(0, 0.5, (9, WIDTH)).astype(np.float32)
    ends = np.array([0, 1, 3, 3, 4, 6, 7, 8, 9, 11, 12, 13])
    opens = np.isin(np.arange(11), [0, 4])
    part = rng.integers(9, size=13, dtype=np.int32), rng.random(13, np.float32), ends, opens
    spans = np.array([[0, 4], [4, 11], [6, 8]])
    scores, shifts = rng.dirichlet(np.ones(labels), 3), rng.normal(size=(3, labels))
    targets = Targets(
        None, None, scores.astype(np.float32), np.float32([1, 2, 0.5]), shifts.astype(np.float32)
    )

    def total_loss():
        return gradients(network, vectors, part, targets, np.arange(3), spans)[0] * targets.weights.sum()

    _, of_network, of_vectors = gradients(network, vectors, part, targets, np.arange(3), spans)
    for weights, slope in zip([*network, vectors], [*of_network, of_vectors], strict=True):
        # Every weight moves uphill, so that the change stands out from the rounding in the products.
        step = rng.random(weights.shape, np.float32) * np.sign(slope) * 0.15 / np.abs(slope).sum()
        weights += step
        above = total_loss()
        weights -= 2 * step
        assert (above - total_loss()) / 2 == pytest.approx(np.vdot(slope, step), rel=0.03)
        weights += step
