import pytest

from check_layers import violations


def check(root, file, header):
    (root / file).parent.mkdir(parents=True)
    (root / file).write_text(f"// A file.\n#include {header}\n")
    return list(violations(root))


@pytest.mark.parametrize(
    ("file", "header"),
    [
        ("framework/ir/graph.cc", '"framework/ir/graph.h"'),
        ("framework/ir/graph.cc", '"framework/base/shape.h"'),
        ("operators/cpu/gemm.cc", "<hwy/highway.h>"),
        ("paddle_lite_core/scope.h", "<vector>"),
        ("paddle_lite_core/src/scope.cc", '"framework/runtime/plan.h"'),
        ("examples/predict.cc", "<paddle_lite_core/io.h>"),
    ],
)
def test_a_folder_may_include_itself_and_lower_layers(tmp_path, file, header):
    assert check(tmp_path, file, header) == []


@pytest.mark.parametrize(
    ("file", "header", "reason"),
    [
        ("framework/ir/graph.cc", '"operators/defs/map.h"', "not in a layer below"),
        ("framework/ir/graph.h", '"framework/program/file.h"', "not in a layer below"),
        ("framework/base/error.h", '"paddle_lite_core/src/compile.h"', "not in a layer below"),
        ("framework/base/error.h", '"../ir/graph.h"', "from the repository's root"),
        ("paddle_lite_core/scope.h", "<zlib.h>", "only the C++ library"),
        ("python/bindings/scope.cc", '"framework/base/shape.h"', "only public headers"),
    ],
)
def test_any_other_include_is_reported_with_its_line(tmp_path, file, header, reason):
    [report] = check(tmp_path, file, header)
    assert report.startswith(f"{file}:2: ")
    assert reason in report


def test_a_new_folder_must_be_given_a_layer(tmp_path):
    [report] = check(tmp_path, "framework/new/part.cc", "<vector>")
    assert "give framework/new a layer" in report
