import gzip
import itertools
import random
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import paddle_lite_core as paddle
from paddle_lite_core import cli, static
from paddle_lite_core.corpus import CorpusDataset, Vocabulary, prepare, preparing, records

NAMES = ["source", "target", "label"]
WORDS = dict(
    zip(
        "零一二三四五六七八九",
        ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"],
        strict=True,
    )
)


def numbers(count, longest=12, seed=0):
    """Unspaced Chinese digits, and the same in English."""
    draw = random.Random(seed)
    sources = ["".join(draw.choices([*WORDS], k=draw.randint(1, longest))) for _ in range(count)]
    return [(source, " ".join(map(WORDS.get, source))) for source in sources]


def write_tsv(path, pairs):
    path.write_text("".join(f"{source}\t{target}\n" for source, target in pairs))
    return path


PAIRS = numbers(3000)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """In several files of several blocks."""
    root = tmp_path_factory.mktemp("corpus")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(preparing, "_MEMORY_FOR_EACH_SHUFFLED", 20_000)
        patch.setattr(records, "_BLOCK_IDS", 500)
        made = prepare(write_tsv(root / "pairs", PAIRS), out=root / "corpus", vocabulary_size=320)
    assert (made.pairs, made.files) == (3000, 4)
    return root / "corpus"


def batches(folder, *arguments, **options):
    dataset = CorpusDataset(folder, NAMES, *arguments, **options)
    return [[np.array(feed[name]) for name in NAMES] for feed in dataset]


def pairs_in(folder, found=None):
    decode = Vocabulary.load(folder).decode
    found = batches(folder) if found is None else found
    return [pair for s, _, label in found for pair in zip(decode(s), decode(label), strict=True)]


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("window", [1, 700, 65536])
def test_every_pair_comes_once_in_either_direction(folder, reverse, window):
    found = batches(folder, 200, reverse=reverse, window=window)
    assert Counter(pairs_in(folder, found)) == Counter(p[::-1] if reverse else p for p in PAIRS)
    for source, target, label in found:
        assert 0 < max(source.size, target.size) <= 200
        assert ((source == 2).sum(1) == 1).all()
        assert (target[:, 0] == 1).all()
        assert np.array_equal(target[:, 1:], np.where(label == 2, 0, label)[:, :-1])


def test_batches_are_full_and_have_little_padding(folder):
    labels = [max(source, label, key=np.size) for source, _, label in batches(folder, 200)]
    assert sum(map(np.count_nonzero, labels)) > 0.85 * 200 * len(labels)


def test_the_order_depends_on_the_seed_and_the_epoch_alone(folder):
    def order(seed, epoch):
        dataset = CorpusDataset(folder, NAMES, 200, seed=seed)
        dataset.set_epoch(epoch)
        return str([np.array(feed["source"]).tolist() for feed in dataset])

    assert order(1, 2) == order(1, 2)
    assert len({order(1, 2), order(1, 3), order(2, 2)}) == 3


def test_the_files_are_shuffled(tmp_path):
    pairs = [(f"{number:04}", "a") for number in range(1000)]
    prepare(write_tsv(tmp_path / "pairs", pairs), out=tmp_path / "corpus", vocabulary_size=300)
    found = pairs_in(tmp_path / "corpus", batches(tmp_path / "corpus", shuffle=False))
    assert 400 < sum(a < b for a, b in itertools.pairwise(found)) < 600


def test_ranks_divide_each_batch(folder):
    parts = [batches(folder, 100, rank=rank, ranks=3) for rank in range(3)]
    assert Counter(pairs_in(folder, [b for part in parts for b in part])) == Counter(PAIRS)
    for step in zip(*parts, strict=True):
        rows, lengths = zip(*(source.shape for source, _, _ in step), strict=True)
        assert max(rows) - min(rows) <= 1 == len(set(lengths))
        assert max(rows) * lengths[0] <= 100


def test_long_pairs_are_left_out_only_on_request(folder):
    assert len(batches(folder, 1)) == len(PAIRS)
    encode = Vocabulary.load(folder).encode
    short = [pair for pair in PAIRS if max(map(len, encode(pair))) < 5]
    assert Counter(pairs_in(folder, batches(folder, max_length=5))) == Counter(short)


def test_a_pass_of_the_executor_resumes_where_it_was(folder):
    feeds = [static.data(name, [None, None], "int64") for name in NAMES]
    seen, states = [], []

    def run(dataset):
        def note(_, values):
            seen.append(values[0].tolist())
            states.append(dataset.state_dict())

        static.Executor().train_from_dataset(
            None, dataset, fetch_list=feeds[:1], print_period=1, on_fetch=note
        )

    first, second = (CorpusDataset(folder, feeds, 4000) for _ in range(2))
    first.set_epoch(3)
    run(first)
    count = len(seen)
    second.set_state_dict(states[1])
    run(second)
    assert seen[count:] == seen[2:count] != []


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text(st.characters(codec="utf-8") | st.sampled_from(" \0\t▁▅⁇<s>一e\ufeff\ufffd")))
def test_decoding_gives_back_any_text(folder, text):
    vocabulary = Vocabulary.load(folder)
    assert vocabulary.decode(vocabulary.encode([text])) == [text]


def test_ids_of_more_than_sixteen_bits(tmp_path):
    shuffler = records.Shuffler(tmp_path, 1, 70_000, np.random.default_rng(0))
    shuffler.add([[69_999, 5], []])
    list(shuffler.finish())
    assert [t.tolist() for t in batches(tmp_path)[0]] == [[[69_999, 5, 2]], [[1]], [[2]]]


SAVED = {
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "cr": lambda text: text.replace(b"\n", b"\r"),
    "bom": lambda text: b"\xef\xbb\xbf" + text,
    "gzip": gzip.compress,
    "no last newline": lambda text: text[:-1],
    "blank lines": lambda text: b"\n" + text.replace(b"\n", b"\n \n", 1) + b"\n" * (len(text) % 3),
}


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("files", [1, 2])
def test_files_as_people_save_them(folder, tmp_path, way, files):
    pairs = [(" 一  二 ", "one\u2028two"), ('"四"', "four\0"), ("三", "three")]
    texts = [[f"{s}\t{t}\ta credit" for s, t in pairs]] if files == 1 else zip(*pairs, strict=True)
    paths = [tmp_path / name for name in "ab"[:files]]
    for path, lines in zip(paths, texts, strict=True):
        path.write_bytes(SAVED[way]("".join(f"{line}\n" for line in lines).encode()))
    prepare(*paths, out=tmp_path / "corpus", vocabulary=folder)
    assert sorted(pairs_in(tmp_path / "corpus")) == sorted(pairs)


@pytest.mark.parametrize(
    ("contents", "messages"),
    [
        ([b"a\nb\nc\n", b"a\nb\n"], ["has 3 lines but", "has 2, so line 3 has no partner"]),
        ([b"a\n" * 2048, b"a\n" * 5000], ["has 2,048 lines but", "has 5,000, so line 2,049"]),
        ([b"a\nb\n", b"a\nb\xff\n"], ["b:2: byte 2 is not valid UTF-8"]),
        (
            [b"a\tb\n" * 3000 + b"x" * 3_000_000 + b"\nab\n"],
            ["a:3001: it has over 4,096", "a:3002: there is no tab"],
        ),
        ([b"a\n" * 25], ["25 bad line(s)", "a:10:", "and 15 more"]),
        (["a\tb\n".encode("utf-16")], ["is UTF-16"]),
        ([gzip.compress(b"a\tb\n" * 9)[:-9]], ["damaged gzip"]),
        ([b"\n\n"], ["has no pair"]),
        ([b"a\n\nc\n", b"a\nb\n \n"], ["a:2: one sentence of the pair is blank", "b:3: one"]),
    ],
    ids=range(9),
)
def test_bad_text_is_named_and_leaves_nothing(tmp_path, capsys, contents, messages):
    paths = [tmp_path / name for name in "ab"[: len(contents)]]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    assert cli.main(["corpus", *map(str, paths), "--out", str(tmp_path / "c"), "--quiet"]) == 1
    error = capsys.readouterr().err
    assert [message for message in messages if message not in error] == []
    assert sorted(tmp_path.iterdir()) == paths


def test_a_second_run_reuses_the_vocabulary_and_replaces_only_a_corpus(tmp_path, capsys):
    text, out = write_tsv(tmp_path / "pairs", PAIRS[:50]), tmp_path / "corpus"
    command = ["corpus", str(text), "--out", str(out)]
    assert cli.main(command) == 0
    model = (out / "vocabulary.model").read_bytes()
    text.write_bytes("好\tgood\n".encode() + b"\xff\tbad\n")
    assert cli.main(command) == 1
    assert Counter(pairs_in(out)) == Counter(PAIRS[:50])
    capsys.readouterr()
    assert cli.main([*command, "--skip-bad-lines"]) == 0
    printed = capsys.readouterr()
    assert "pairs:2: byte 1" in printed.out
    assert "Encoding: 100%" in printed.err
    assert pairs_in(out) == [("好", "good")]
    assert (out / "vocabulary.model").read_bytes() == model
    (out / "notes.txt").touch()
    assert cli.main([*command, "--skip-bad-lines"]) == 1
    assert "it has 'notes.txt'" in capsys.readouterr().err
    assert sorted(tmp_path.iterdir()) == [out, text]


def test_a_killed_run_leaves_the_old_corpus_and_the_next_clears_up(folder, tmp_path):
    text, out = write_tsv(tmp_path / "pairs", PAIRS[:5]), tmp_path / "corpus"
    prepare(text, out=out, vocabulary=folder)
    script = (
        "import os, sys; from paddle_lite_core.corpus import prepare, records\n"
        "records.Shuffler._write = lambda *_: os.kill(os.getpid(), 9)\n"
        "prepare(sys.argv[1], out=sys.argv[2])"
    )
    assert subprocess.run([sys.executable, "-c", script, text, out]).returncode == -9
    assert sorted(pairs_in(out)) == sorted(PAIRS[:5])
    prepare(text, out=out)
    assert sorted(tmp_path.iterdir()) == [out, text]


def test_any_damaged_or_missing_byte_is_an_error(folder, tmp_path):
    prepare(write_tsv(tmp_path / "pairs", PAIRS[:2]), out=tmp_path / "c", vocabulary=folder)
    path = tmp_path / "c/part-00000.plcpairs"
    whole = path.read_bytes()
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            path.unlink()
            path.write_bytes(damaged)
            with pytest.raises(paddle.errors.Error, match=r"part-00000\.plcpairs"):
                batches(tmp_path / "c")


def test_a_missing_or_foreign_file_is_named(folder, tmp_path):
    for path in sorted(folder.iterdir())[:3]:
        (tmp_path / path.name).write_bytes(path.read_bytes())
    with pytest.raises(ValueError, match=r"part-00003\.plcpairs.*no such file"):
        CorpusDataset(tmp_path, NAMES)
    (tmp_path / "part-00003.plcpairs").write_bytes(path.read_bytes())
    with pytest.raises(ValueError, match="of another corpus"):
        CorpusDataset(tmp_path, NAMES)
