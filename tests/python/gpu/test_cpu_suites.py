"""The CPU's tests of whole steps, again with each replica on a GPU and the reference on the CPU."""

import importlib

import pytest

from running import Run
from test_nan_check import checking  # noqa: F401 (a fixture)

SUITES = [
    "alignment",
    "control_flow",
    "errors",
    "evaluation",
    "fluid_sequences",
    "host_calls",
    "lookup_kernels",
    "nan_check",
    "passes",
    "profiler",
    "replicas",
    "sparse",
    "static_extras",
    "training",
    "translator",
]
LEFT_OUT = {
    "test_a_forked_child_goes_on_training",  # CUDA does not survive a fork.
    # These name the CPU.
    "test_it_learns_and_the_saved_model_translates",
    "test_two_ranks_learn_and_resume_together",
    "test_it_resumes_bit_for_bit_in_the_middle_of_an_epoch",
}


@pytest.fixture(autouse=True)
def on_gpus(monkeypatch, gpus):
    monkeypatch.setattr(Run, "default_gpus", staticmethod(gpus))


for suite in SUITES:
    for name, test in vars(importlib.import_module(f"test_{suite}")).items():
        if name.startswith("test_") and name not in LEFT_OUT:
            globals()[name.replace("test_", f"test_{suite}_", 1)] = test
