"""The manual's snippets, run as a reader would. test_python_docs.py has the other pages."""

import gzip
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import installs
import paddle_lite_core as paddle
from back_ends import need
from mpi_jobs import SETTINGS
from paddle_lite_core import static
from paddle_lite_core.distributed import fleet
from test_fleet import unjoined  # noqa: F401 (a fixture)
from test_python_docs import DOCS

PAGES = [DOCS.parent / "README.md", *sorted(DOCS.rglob("*.md"))]


def blocks(page, languages):
    return re.findall(rf"^```(?:{languages})\n(.*?)^```", (DOCS / page).read_text(), re.S | re.M)


def shell(script, folder, **variables):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    settings = SETTINGS | {"CUDA_VISIBLE_DEVICES": "", "PATH": path} | variables
    return installs.run("timeout", "300", "bash", "-ec", script, cwd=folder, **settings)


def follow(page, folder, **variables):
    """A block whose first line names a file is saved. A command's comment is part of its output."""
    for block in blocks(page, r"\w+"):
        if name := re.match(r"(?:#|//) (\w+\.\w+)\n", block):
            (folder / name[1]).write_text(block)
            continue
        for line in block.splitlines():
            assert line.partition("# ")[2] in shell(line, folder, **variables)


def test_the_tutorial_for_a_script(tmp_path):
    follow("tutorials/script.md", tmp_path)
    assert {"ring.svg", "ring.onnx"} < {path.name for path in tmp_path.iterdir()}


def test_the_tutorial_for_a_cluster(tmp_path):
    need("MPI")
    need("gRPC")
    follow("tutorials/cluster.md", tmp_path)


def test_the_tutorial_for_a_service(tmp_path):
    installs.install(tmp_path / "prefix", "runtime", "development")
    follow("tutorials/service.md", tmp_path, CMAKE_PREFIX_PATH=tmp_path / "prefix")


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([\w./]*)#?([\w-]*)\)", page.read_text()):
            path = page.parent / target if target else page
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            if not path.exists() or (anchor and anchor not in anchors):
                broken.append((page.name, target, anchor))
    assert broken == []


# Fragments of Python, with what their pages take as given.


@pytest.fixture
def given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return {"paddle": paddle, "static": static, "fleet": fleet, "exe": static.Executor()}


def started(x):
    """A score of `x`, and its loss, after the optimizer and the startup program."""
    score = static.nn.fc(x, 1)
    loss = (score - 1).square().mean()
    paddle.optimizer.SGD(0.1).minimize(loss)
    static.Executor().run(static.default_startup_program())
    main = static.default_main_program()
    return {"score": score, "prediction": score, "loss": loss, "main": main, "program": main}


def test_saving_predicting_and_fine_tuning(given, monkeypatch):
    x = static.data("x", [None, 2])
    given |= started(x) | {"x": x, "batch": np.ones((3, 2), np.float32)}
    [wanted] = given["exe"].run(given["main"].clone(True), {"x": given["batch"]}, [given["score"]])
    exec(*blocks("files.md", "python"), given)
    monkeypatch.chdir("out")
    predicting, tuning = blocks("inference.md", "python")
    exec(predicting, given)
    np.testing.assert_allclose(given["scores"], wanted, 1e-6)
    exec(tuning, given)
    feed = {"x": given["batch"], "label": [[1], [2], [3]]}
    losses = [given["exe"].run(given["program"], feed, [given["loss"]])[0] for _ in range(2)]
    assert losses[1] < losses[0]


def test_reading_slot_files(given):
    [lines] = re.findall(r"```\n(\d.*?)```", (DOCS / "readers.md").read_text(), re.S)
    Path("part-0").write_text(lines)
    Path("part-1.gz").write_bytes(gzip.compress(lines.encode()))
    training, generator, inferring = blocks("readers.md", "python")[:3]
    declarations, _, rest = training.partition("\n\n")
    exec(declarations, given)
    given |= started(given["price"])
    exec(rest + inferring, given)
    assert [scores.shape for scores in given["scores"]] == [(4, 1)]
    command = [sys.executable, "-c", f"import paddle_lite_core as paddle\n{generator}"]
    assert subprocess.check_output(command, input=b"1,7,8\n") == b"2 7 8 1 1\n"


def test_reading_with_loaders(given):
    image, label = static.data("image", [None, 2]), static.data("label", [None, 1], "int64")
    images, labels = np.ones((640, 2), np.float32), np.ones((640, 1), np.int64)
    given |= started(image) | {"image": image, "label": label, "images": images, "labels": labels}
    given["samples"] = lambda: zip(images, labels, strict=True)
    iterating, starting, indexing = blocks("readers.md", "python")[3:]
    exec(iterating + indexing, given)
    given["loader"] = paddle.io.DataLoader.from_generator([image, label], 4, iterable=False)
    given["loader"].set_sample_generator(given["samples"], 64)
    exec(starting, given)
    assert (
        given["exe"].run(feed={"image": images, "label": labels}, fetch_list=[given["loss"]])[0]
        < 1e-6
    )


def test_a_sparse_table_that_learns_online(given):
    table, online = blocks("sparse.md", "python")
    building, reading = table.split("...\n")
    exec(building, given)
    fleet.init()
    loss = static.nn.fc(given["features"], 1).mean()
    fleet.distributed_optimizer(paddle.optimizer.SGD(0.1)).minimize(loss)
    given["exe"].run(static.default_startup_program())

    def dataset_of(hour):
        Path("part").write_text(f"1 17\n1 {100 + hour}\n")
        dataset = paddle.distributed.QueueDataset()
        dataset.init(use_var=[given["ids"]])
        dataset.set_filelist(["part"])
        return dataset

    given |= {"main": static.default_main_program(), "dataset_of": dataset_of}
    exec(online + reading, given)
    assert (given["stats"].rows, given["stats"].waiting) == (1, 24)


# Fragments of C++, each in the function of its page.

_PROGRAM = """
#include <paddle_lite_core/paddle_lite_core.h>
#include <cstdio>
#include <thread>

struct Given {
  plc::Net net;
  std::string id = net.Data("id", plc::DType::kInt64, {-1, 1});
  std::string rate = net.Minimize(net.Mean(net.Fc(net.SparseEmbedding(id, 2), 1)), {});
  plc::Scope scope;
  plc::Executor executor;
  plc::Dataset dataset{{{"part"}, {*net.main().FindVar("id")}}};
  plc::Reader reader_of_this_rank = dataset.Read();
};
struct Checkpoints : Given { void Run() { CHECKPOINTS } };
struct Collective : Given { void Run() { COLLECTIVE } };
struct Worker : Given { void Run(int rank) { WORKER } };

int main() {
  { GUIDE }
  Checkpoints().Run();
  Collective().Run();
  plc::Server server({.address = "127.0.0.1:0", .workers = 2});
  address = "127.0.0.1:" + std::to_string(server.Start());
  { std::jthread first([] { Worker().Run(0); }), second([] { Worker().Run(1); }); server.Run(); }
}
void OnOtherMachines(const std::string& token) { ELSEWHERE }
"""


@pytest.mark.slow
def test_the_fragments_of_cpp(tmp_path):
    """Those that name GPUs or other hosts are only compiled."""
    need("gRPC")
    *guide, worker = blocks("cpp.md", "cpp")
    parts = {
        "CHECKPOINTS": blocks("checkpoints.md", "cpp"),
        "COLLECTIVE": blocks("collective.md", "cpp"),
        "WORKER": [worker.replace('"127.0.0.1:7164"', "address")],
        "GUIDE": [
            block.replace("request_stop();", "request_stop(); trainer.join();") for block in guide
        ],
        "ELSEWHERE": blocks("gpu.md", "cpp") + blocks("servers.md", "cpp"),
    }
    source = re.sub("|".join(parts), lambda name: "\n".join(["", *parts[name[0]]]), _PROGRAM)
    (tmp_path / "main.cc").write_text(
        source.replace("struct Given", "std::string address;\nstruct Given")
    )
    (tmp_path / "part").write_text("1 5\n" * 100)
    libraries = installs.development_build() / "lib"
    flags = [
        f"-I{installs.ROOT}",
        f"-L{libraries}",
        f"-Wl,-rpath,{libraries}",
        "-lpaddle_lite_core",
    ]
    installs.run(
        installs.setting("CMAKE_CXX_COMPILER"), "-std=c++20", "main.cc", *flags, cwd=tmp_path
    )
    assert shell("./a.out", tmp_path).startswith("loss ")


# Commands.

NOT_RUN_HERE = {
    "test_packages.py and test_install.py do the same in a folder of their own": (
        r"pip install|sudo apt-get|cmake -S \. -B build/install|cmake --\w+ build/install|c\+\+ "
        r"|scripts/package"
    ),
    "they have tests of their own": (
        r"build/dev/examples/click_service|curl |visualdl |python examples/fashion_mnist"
        r"|plc demo --device gpu|plc launch .*static_ps_trainer"
    ),
    "they build the checkout, time it, or rewrite its recordings": (
        r"scripts/|benchmarks/|\.venv/bin/python benchmarks/|\"\$\(\.venv|tar xf gpu|gpu-check/"
    ),
    "they need a cluster": r"mpirun .*--host|srun |#!/bin/bash",
}


@pytest.mark.slow
def test_the_commands(tmp_path):
    need("MPI")
    need("gRPC")
    (tmp_path / "examples").symlink_to(installs.ROOT / "examples")
    orders = "".join(f"{i % 9},{'yes' if i % 3 else 'no'}\n" for i in range(500))
    (tmp_path / "orders.csv").write_text(f"item,returned\n{orders}")
    (tmp_path / "train.zh").write_text("我明天去北京。\n你好。\n")
    (tmp_path / "train.en").write_text("I go to Beijing tomorrow.\nHello.\n")
    ran = 0
    for page in PAGES:
        if page.parent.name == "tutorials":
            continue
        script = "collective.md" if page.name == "collective.md" else "distributed.md"
        (tmp_path / "train.py").write_text(blocks(script, "python")[0])
        for block in blocks(page, "sh"):
            for command in (
                [block] if block.startswith("#!") else re.split(r"(?<!\\)\n", block.strip())
            ):
                if not any(re.match(pattern, command) for pattern in NOT_RUN_HERE.values()):
                    shell(command, tmp_path)
                    ran += 1
    assert ran >= 12
