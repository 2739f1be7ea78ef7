"""The real VisualDL serves what the examples log."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.parse
import urllib.request

import pytest

import fashion_mnist
import peers
import translate
from test_translator import SMALL, corpus  # noqa: F401 (a fixture)

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def home():
    return peers.interpreter("visualdl").parents[1]


def run_example(home, example, *words):
    """VisualDL's packages come after ours, so that they replace none."""
    [packages] = home.glob("lib/*/site-packages")
    script = "import runpy, sys; sys.path.append(sys.argv.pop(1));"
    script += f"runpy.run_module('{example.__name__}', run_name='__main__')"
    environment = os.environ | {"PYTHONPATH": os.path.dirname(example.__file__)}
    command = [sys.executable, "-c", script, packages, *map(str, words)]
    subprocess.run(command, env=environment, check=True, timeout=600)


@contextlib.contextmanager
def serving(home, folder, *options):
    """Yields a function that asks its API."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(path, **query):
        url = f"http://127.0.0.1:{port}/app/api/{path}?{urllib.parse.urlencode(query)}"
        with direct.open(url, timeout=60) as answer:
            body = answer.read()
            return json.loads(body)["data"] if "json" in answer.headers["Content-Type"] else body

    script = (
        "import sys; from visualdl.server import app, args;"
        "app.create_app(args.ParseArgs(logdir=[sys.argv[1]], model=sys.argv[3], telemetry=False))"
        ".run('127.0.0.1', int(sys.argv[2]))"
    )
    command = [home / "bin/python", "-c", script, folder, str(port), *(options or [""])]
    with subprocess.Popen(command, env=os.environ | {"HOME": str(folder.parent)}) as server:
        try:
            for _ in range(150):
                with contextlib.suppress(urllib.error.URLError):
                    ask("runs")
                    break
                time.sleep(0.2)
            yield ask
        finally:
            server.kill()


def test_the_translators_curves_histograms_text_and_embeddings(home, corpus, tmp_path):  # noqa: F811
    log = tmp_path / "log"
    options = [*SMALL.split(), "--epochs", 2, "--show", "一二", "--logdir", log]
    run_example(home, translate, "train", corpus, "--out", tmp_path / "model", *options)
    with serving(home, log) as ask:
        [run] = ask("runs")
        assert sorted(ask("scalar/tags")["tags"][0]) == ["loss", "rate"]
        losses = [point[2] for point in ask("scalar/list", run=run, tag="loss")]
        assert losses[-1] < losses[0]
        assert len(ask("histogram/list", run=run, tag="embedding")) == 2
        assert (
            ask("text/text", run=run, tag="translations", index=1).decode().startswith("一二 -> ")
        )
        [subwords] = ask("embedding/list")
        assert subwords["shape"][1] == 32
        assert "<s>" in ask("embedding/metadata", name=subwords["name"]).decode()


def test_the_classifiers_curves_and_graph(home, tmp_path):
    log = tmp_path / "log"
    options = ["--epochs", 1, "--steps", 5, "--test-images", 20, "--device", "cpu"]
    run_example(home, fashion_mnist, *options, "--logdir", log)
    with serving(home, log, log / "model.pdmodel") as ask:
        assert len(ask("scalar/list", run=ask("runs")[0], tag="loss")) == 5
        assert ask("embedding/list")[0]["shape"] == [20, 64]
        assert ask("graph/static_graph") == (log / "model.pdmodel").read_bytes()
