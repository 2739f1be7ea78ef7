#include "tests/cpp/core/op_cases.h"

namespace plc {
namespace {

using enum CaseInput::Kind;
using List = std::vector<int32_t>;
using Text = std::string;

void AddElementwise(std::vector<OpCase>& cases) {
  for (const char* type : {"abs", "erf", "exp", "floor", "gelu", "leaky_relu", "relu", "sigmoid",
                           "sign", "square", "tanh", "assign", "increment"}) {
    cases.push_back({type, {{"X", {-1, 7}}}});
  }
  for (const char* type : {"log", "log1p", "sqrt", "rsqrt", "reciprocal"}) {
    cases.push_back({type, {{"X", {-1, 7}, kUnit}}});
  }
  for (const Text name : {"add", "sub", "mul", "div", "max", "min", "pow", "mod", "floordiv"}) {
    cases.push_back({"elementwise_" + name, {{"X", {-1, 7}, kUnit}, {"Y", {-1, 7}, kUnit}}});
    cases.push_back({"elementwise_" + name, {{"X", {-1, 1, 3}, kUnit}, {"Y", {2, 1}, kUnit}}});
  }
  for (const char* type :
       {"equal", "not_equal", "less_than", "less_equal", "greater_than", "greater_equal"}) {
    cases.push_back({type, {{"X", {-1, 7}}, {"Y", {7}}}});
  }
  for (const char* type : {"logical_and", "logical_or", "logical_xor"}) {
    cases.push_back({type, {{"X", {-1, 7}, kFlag}, {"Y", {7}, kFlag}}});
  }
  cases.insert(cases.end(),
               {
                   {"elementwise_add", {{"X", {-1, 3, 2, 2}}, {"Y", {3}}}, {{"axis", 1}}},
                   {"elementwise_mul", {{"X", {-1, 3}}, {"Y", {}}}},
                   {"gelu", {{"X", {-1, 7}}}, {{"approximate", true}}},
                   {"scale",
                    {{"X", {-1, 7}}},
                    {{"scale", 1.5F}, {"bias", 2.0F}, {"bias_after_scale", false}}},
                   {"clip", {{"X", {-1, 7}}}, {{"min", -0.5F}, {"max", 1.0F}}},
                   {"pow", {{"X", {-1, 7}}}, {{"factor", 3.0F}}},
                   {"sum", {{"X", {-1, 7}}, {"X", {-1, 7}}, {"X", {-1, 7}}}},
                   {"where", {{"Condition", {-1, 1}, kFlag}, {"X", {-1, 7}}, {"Y", {7}}}},
                   {"dropout", {{"X", {-1, 7}}}, {{"dropout_prob", 0.3F}, {"fix_seed", true}}},
                   {"fill_any_like", {{"X", {-1, 7}}}, {{"value", 2.0F}}},
               });
}

void AddMatmuls(std::vector<OpCase>& cases) {
  cases.insert(
      cases.end(),
      {
          {"matmul_v2", {{"X", {-1, 19}}, {"Y", {19, 21}}}},
          {"matmul_v2", {{"X", {5, -1}}, {"Y", {5, 3}}}, {{"trans_x", true}}},
          {"matmul_v2", {{"X", {-1, 2, 5}}, {"Y", {3, 5}}}, {{"trans_y", true}}},
          {"matmul_v2", {{"X", {-1, 5, 2}}, {"Y", {3, 5}}}, {{"trans_x", true}, {"trans_y", true}}},
          {"matmul_v2", {{"X", {-1, 1, 2, 4}}, {"Y", {3, 4, 5}}}},
          {"matmul_v2", {{"X", {2, 4}}, {"Y", {-1, 4, 5}}}},
          {"matmul_v2", {{"X", {4}}, {"Y", {-1, 4, 5}}}},
          {"matmul_v2", {{"X", {-1, 4}}, {"Y", {4}}}},
          {"matmul",
           {{"X", {-1, 2, 4}}, {"Y", {-1, 3, 4}}},
           {{"transpose_Y", true}, {"alpha", 0.5F}}},
          {"mul", {{"X", {-1, 2, 3}}, {"Y", {6, 4}}}},
      });
}

void AddMovements(std::vector<OpCase>& cases) {
  cases.insert(
      cases.end(),
      {
          {"reshape2", {{"X", {-1, 2, 3}}}, {{"shape", List{0, -1}}}},
          {"transpose2", {{"X", {-1, 2, 3, 4}}}, {{"axis", List{2, 0, 3, 1}}}},
          {"flatten_contiguous_range", {{"X", {-1, 2, 3}}}, {{"start_axis", 0}, {"stop_axis", 1}}},
          {"squeeze2", {{"X", {-1, 1, 3}}}, {{"axes", List{1}}}},
          {"unsqueeze2", {{"X", {-1, 3}}}, {{"axes", List{0, -1}}}},
          {"concat", {{"X", {-1, 2, 3}}, {"X", {-1, 1, 3}}}, {{"axis", 1}}},
          {"concat", {{"X", {-1, 3}}, {"X", {2, 3}}}},
          {"stack", {{"X", {-1, 3}}, {"X", {-1, 3}}}, {{"axis", -1}}, "Y"},
          {"split", {{"X", {-1, 6}}}, {{"axis", 1}, {"sections", List{1, -1, 2}}}, "Out", 3},
          {"split", {{"X", {-1, 6}}}, {{"axis", 1}, {"num", 2}}, "Out", 2},
          {"slice",
           {{"Input", {-1, 4, 5}}},
           {{"axes", List{0, 2}}, {"starts", List{1, -4}}, {"ends", List{99, -1}}}},
          {"expand_v2", {{"X", {-1, 1}}}, {{"shape", List{2, -1, 3}}}},
          {"shape", {{"Input", {-1, 3}}}},
      });
}

void AddTrigonometry(std::vector<OpCase>& cases) {
  for (const char* type : {"sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "asinh",
                           "atanh", "expm1", "logit"}) {
    cases.push_back({type, {{"X", {-1, 3}, kUnit}}});
  }
  cases.push_back({"atan2", {{"X1", {-1, 3}}, {"X2", {-1, 3}, kUnit}}});
  cases.push_back({"bitwise_xor", {{"X", {-1, 3}, kIndex}, {"Y", {3}, kIndex}}});
}

void AddGathers(std::vector<OpCase>& cases) {
  cases.insert(cases.end(),
               {
                   {"gather", {{"X", {-1, 3, 2}}, {"Index", {5}, kIndex}}, {{"axis", 1}}},
                   {"gather_nd", {{"X", {3, 3, 2}}, {"Index", {-1, 2}, kIndex}}},
                   {"index_sample", {{"X", {-1, 3}}, {"Index", {-1, 4}, kIndex}}},
                   {"scatter",
                    {{"X", {4, 2}}, {"Ids", {-1}, kIndex}, {"Updates", {-1, 2}}},
                    {{"overwrite", false}}},
                   {"masked_select", {{"X", {-1, 3}}, {"Mask", {-1, 3}, kFlag}}, {}, "Y"},
                   {"top_k_v2", {{"X", {-1, 5}}}, {{"k", 2}}},
                   {"cumsum", {{"X", {-1, 5}}}, {{"exclusive", true}, {"reverse", true}}},
                   {"cumprod", {{"X", {-1, 3, 2}, kUnit}}, {{"dim", 1}}},
                   {"tile", {{"X", {-1, 2}}}, {{"repeat_times", List{2, 2}}}},
                   {"pad", {{"X", {-1, 2}}}, {{"paddings", List{1, 0, 2, 1}}, {"pad_value", 0.5F}}},
                   {"p_norm", {{"X", {-1, 3}}}, {{"axis", 1}, {"porder", 3.0F}}},
               });
}

void AddReductions(std::vector<OpCase>& cases) {
  for (const char* type : {"reduce_sum", "reduce_mean", "reduce_max", "reduce_min"}) {
    for (const List& axes : {List{}, List{0}, List{-1}, List{1}, List{0, 2}}) {
      cases.push_back({type, {{"X", {-1, 3, 9}}}, {{"dim", axes}}});
    }
  }
  cases.push_back({"squared_l2_norm", {{"X", {-1, 7}}}});
  cases.push_back({"arg_max", {{"X", {-1, 3, 4}}}, {{"axis", 1}}});
}

void AddSequences(std::vector<OpCase>& cases) {
  const std::vector<CaseInput> chain = {
      {"Emission", {-1, 3}, kSequences}, {"Transition", {5, 3}}, {"Label", {-1, 1}, kIndex}};
  cases.push_back({"linear_chain_crf", chain, {}, "LogLikelihood"});
  cases.push_back({"crf_decoding", chain, {}, "ViterbiPath"});
  for (const Text kind : {"SUM", "AVERAGE", "SQRT", "MAX", "MIN", "FIRST", "LAST"}) {
    cases.push_back({"sequence_pool", {{"X", {-1, 9}, kSequences}}, {{"pooltype", kind}}});
  }
  for (const Text kind : {"SUM", "MEAN", "MAX", "MIN"}) {
    cases.push_back({"segment_pool",
                     {{"X", {-1, 3, 3}}, {"SegmentIds", {-1}, kSegments}},
                     {{"pooltype", kind}}});
  }
  cases.push_back({"sequence_softmax", {{"X", {-1, 1}, kSequences}}});
  for (const CaseInput::Kind items : {kItems, kSequences}) {
    cases.push_back({"sequence_expand", {{"X", {-1, 2}, items}, {"Y", {-1, 1}, kSequences}}});
  }
}

void AddLosses(std::vector<OpCase>& cases) {
  const Text entropy = "softmax_with_cross_entropy";
  cases.insert(
      cases.end(),
      {
          {"softmax", {{"X", {-1, 21}}}},
          {"softmax", {{"X", {-1, 3, 2}}}, {{"axis", 1}}},
          {"log_softmax", {{"X", {-1, 21}}}},
          {entropy, {{"Logits", {-1, 21}}, {"Label", {-1, 1}, kIndex}}, {}, "Loss"},
          {entropy,
           {{"Logits", {-1, 3, 2}}, {"Label", {-1, 1, 2}, kIndex}},
           {{"axis", 1}, {"ignore_index", 1}},
           "Loss"},
          {entropy,
           {{"Logits", {-1, 4}}, {"Label", {-1, 4}, kUnit}},
           {{"soft_label", true}},
           "Loss"},
          {entropy,
           {{"Logits", {-1, 4}, kUnit}, {"Label", {-1, 1}, kIndex}},
           {{"use_softmax", false}, {"ignore_index", 1}},
           "Loss"},
          {"sigmoid_cross_entropy_with_logits",
           {{"X", {-1, 3}}, {"Label", {-1, 3}, kTarget}},
           {{"normalize", true}}},
          {"log_loss", {{"Predicted", {-1, 1}, kUnit}, {"Labels", {-1, 1}, kTarget}}, {}, "Loss"},
          {"bce_loss", {{"X", {-1, 3}, kUnit}, {"Label", {-1, 3}, kTarget}}},
          {"lookup_table_v2", {{"W", {4, 9}}, {"Ids", {-1, 2}, kIndex}}, {{"padding_idx", 1}}},
          {"lookup_table", {{"W", {4, 2}}, {"Ids", {-1, 1}, kIndex}}},
      });
}

void AddVision(std::vector<OpCase>& cases) {
  const CaseInput image = {"Input", {-1, 4, 6, 5}};
  const std::vector<CaseInput> norm = {{"X", {-1, 9, 2, 2}},
                                       {"Scale", {9}},
                                       {"Bias", {9}},
                                       {"Mean", {9}, kTarget},
                                       {"Variance", {9}, kTarget}};
  cases.insert(
      cases.end(),
      {
          {"conv2d", {image, {"Filter", {3, 4, 3, 3}}}, {{"paddings", List{1, 1}}}, "Output"},
          {"conv2d",
           {image, {"Filter", {6, 2, 2, 3}}},
           {{"groups", 2}, {"strides", List{2, 1}}, {"paddings", List{0, 1, 2, 1}}},
           "Output"},
          {"conv2d", {image, {"Filter", {2, 4, 2, 2}}}, {{"dilations", List{2, 3}}}, "Output"},
          {"conv2d", {image, {"Filter", {2, 4, 1, 1}}}, {{"strides", List{2, 2}}}, "Output"},
          {"conv2d",
           {image, {"Filter", {2, 5, 3, 3}}},
           {{"data_format", Text("NHWC")},
            {"padding_algorithm", Text("SAME")},
            {"strides", List{2, 2}}},
           "Output"},
          {"depthwise_conv2d", {image, {"Filter", {4, 1, 3, 3}}}, {{"groups", 4}}, "Output"},
          {"layer_norm",
           {{"X", {-1, 2, 11}}, {"Scale", {11}}, {"Bias", {11}}},
           {{"begin_norm_axis", 2}},
           "Y"},
          {"layer_norm", {{"X", {-1, 2, 3}}}, {}, "Y"},
          {"batch_norm", norm, {}, "Y"},
          {"batch_norm", norm, {{"is_test", true}}, "Y"},
      });
  for (const Text kind : {"max", "avg"}) {
    const std::vector<CaseInput> x = {{"X", {-1, 2, 6, 5}}};
    cases.insert(
        cases.end(),
        {
            {"pool2d",
             x,
             {{"pooling_type", kind},
              {"ksize", List{3, 3}},
              {"strides", List{2, 2}},
              {"paddings", List{1, 1}}}},
            {"pool2d",
             x,
             {{"pooling_type", kind},
              {"ksize", List{2, 2}},
              {"strides", List{2, 2}},
              {"ceil_mode", true},
              {"exclusive", false}}},
            {"pool2d", x, {{"pooling_type", kind}, {"ksize", List{4, 2}}, {"adaptive", true}}},
            {"pool2d", x, {{"pooling_type", kind}, {"global_pooling", true}}},
        });
  }
}

void AddFormulas(std::vector<OpCase>& cases) {
  for (const char* type : {"brelu",
                           "celu",
                           "elu",
                           "hard_shrink",
                           "hard_sigmoid",
                           "hard_swish",
                           "logsigmoid",
                           "mish",
                           "relu6",
                           "selu",
                           "silu",
                           "softplus",
                           "softshrink",
                           "softsign",
                           "stanh",
                           "swish",
                           "tanh_shrink",
                           "thresholded_relu",
                           "ceil",
                           "round",
                           "trunc",
                           "isnan_v2",
                           "isinf_v2",
                           "isfinite_v2",
                           "fill_zeros_like",
                           "mean"}) {
    cases.push_back({type, {{"X", {-1, 3}}}});
  }
  for (const char* type : {"log2", "log10"}) cases.push_back({type, {{"X", {-1, 3}, kUnit}}});
  for (const char* type : {"bitwise_and", "bitwise_or"})
    cases.push_back({type, {{"X", {-1, 3}, kIndex}, {"Y", {3}, kIndex}}});
  for (const char* type : {"logical_not", "bitwise_not"})
    cases.push_back({type, {{"X", {-1, 3}, kFlag}}});
  for (const char* type : {"reduce_all", "reduce_any"})
    cases.push_back({type, {{"X", {-1, 3}, kFlag}}, {{"dim", List{1}}}});
  for (const char* type : {"reduce_prod", "reduce_amax", "reduce_amin", "frobenius_norm"})
    cases.push_back({type, {{"X", {-1, 3}}}, {{"dim", List{1}}}});
  cases.insert(
      cases.end(),
      {
          {"acosh", {{"X", {-1, 3}, kAboveOne}}},
          {"cast", {{"X", {-1, 3}}}, {{"out_dtype", 3}}},
          {"logsumexp", {{"X", {-1, 3}}}, {{"axis", List{1}}}},
          {"arg_min", {{"X", {-1, 3}}}, {{"axis", 1}}},
          {"maxout", {{"X", {-1, 4, 1, 2}}}, {{"groups", 2}, {"axis", 1}}},
          {"prelu", {{"X", {-1, 3, 2}}, {"Alpha", {3}}}, {{"mode", Text("channel")}}},
          {"cvm", {{"X", {-1, 4}}, {"CVM", {-1, 2}, kTarget}}, {{"use_cvm", false}}, "Y"},
          {"dot", {{"X", {-1, 3}}, {"Y", {-1, 3}}}},
          {"bmm", {{"X", {-1, 2, 3}}, {"Y", {-1, 3, 2}}}},
          {"einsum",
           {{"Operands", {-1, 2, 3}}, {"Operands", {3, 2}}},
           {{"equation", Text("bij,jk->bki")}}},
          {"accuracy", {{"Indices", {-1, 2}, kIndex}, {"Label", {-1, 1}, kIndex}}, {}, "Correct"},
      });
}

void AddPlaces(std::vector<OpCase>& cases) {
  const CaseInput rows = {"X", {-1, 3}};
  const CaseInput ids = {"X", {-1, 2}, kIndex};
  for (const Text way : {"add", "mean", "mul", "amax"}) {
    cases.push_back({"put_along_axis",
                     {{"Input", {-1, 3}}, {"Index", {-1, 3}, kIndex}, {"Value", {-1, 3}}},
                     {{"Axis", 1}, {"Reduce", way}},
                     "Result"});
  }
  const decltype(OpSpec::attrs) every_other = {{"axes", List{1}},
                                               {"starts", List{2}},
                                               {"ends", List{-1}},
                                               {"strides", List{-2}},
                                               {"steps", List{-2}}};
  cases.insert(
      cases.end(),
      {
          {"index_select", {rows, {"Index", {4}, kIndex}}, {{"dim", 1}}},
          {"index_add", {rows, {"Index", {4}, kIndex}, {"AddValue", {-1, 4}}}, {{"axis", 1}}},
          {"scatter_nd_add", {{"X", {3, 3}}, {"Index", {-1, 2}, kIndex}, {"Updates", {-1}}}},
          {"take_along_axis",
           {{"Input", {-1, 3}}, {"Index", {-1, 2}, kIndex}},
           {{"Axis", 1}},
           "Result"},
          {"repeat_interleave", {rows}, {{"Repeats", 2}, {"dim", 1}}},
          {"where_index", {{"Condition", {-1, 3}, kFlag}}},
          {"one_hot", {{"X", {-1, 1}, kIndex}}, {{"depth", 3}}},
          {"one_hot_v2", {ids}, {{"depth", 3}}},
          {"sequence_mask", {ids}, {{"maxlen", 3}}, "Y"},
          {"argsort", {rows}},
          {"top_k", {rows}, {{"k", 2}}},
          {"searchsorted", {{"SortedSequence", {5}, kSegments}, {"Values", {-1, 2}, kIndex}}},
          {"unique", {ids}, {{"is_sorted", true}, {"axis", List{0}}}},
          {"unique_consecutive", {ids}},
          {"expand", {rows}, {{"expand_times", List{1, 2}}}},
          {"expand_as_v2", {{"X", {3}}, {"Y", {-1, 3}, kTarget}}},
          {"unstack", {rows}, {{"axis", 1}}, "Y", 3},
          {"unbind", {rows}, {{"axis", 1}}, "Out", 3},
          {"flip", {rows}, {{"axis", List{0, 1}}}},
          {"reverse", {rows}, {{"axis", List{1}}}},
          {"roll", {rows}, {{"shifts", List{2}}, {"axis", List{0}}}},
          {"strided_slice", {{"Input", {-1, 3}}}, every_other},
          {"set_value", {{"Input", {-1, 3}}, {"ValueTensor", {2}}}, every_other},
          {"tril_triu", {rows}, {{"diagonal", 1}}},
          {"meshgrid", {{"X", {-1}}, {"X", {2}}}, {}, "Out", 2},
      });
}

void AddSources(std::vector<OpCase>& cases) {
  for (const char* type :
       {"fill_constant", "uniform_random", "gaussian_random", "truncated_gaussian_random"}) {
    cases.push_back({type, {}, {{"shape", List{3, 2}}, {"value", 2.0F}, {"seed", 1}}});
  }
  cases.insert(
      cases.end(),
      {
          {"fill_constant_batch_size_like",
           {{"Input", {-1, 3}, kTarget}},
           {{"shape", List{-1, 2}}}},
          {"assign_value", {}, {{"shape", List{2}}, {"dtype", 2}, {"int32_values", List{4, 5}}}},
          {"eye", {}, {{"num_rows", 2}, {"num_columns", 3}}},
          {"range", {{"Start", {1}, kIndex}, {"End", {1}, kSegments}, {"Step", {1}, kSegments}}},
          {"linspace", {{"Start", {1}, kTarget}, {"Stop", {1}, kTarget}, {"Num", {1}, kSegments}}},
          {"size", {{"Input", {-1, 3}}}},
          {"randint", {}, {{"shape", List{5}}, {"high", 9}, {"seed", 1}}},
          {"randperm", {}, {{"n", 5}, {"seed", 1}}},
          {"bernoulli", {{"X", {-1, 3}, kTarget}}, {{"seed", 1}}},
          {"multinomial", {{"X", {-1, 3}, kTarget}}, {{"num_samples", 2}, {"seed", 1}}},
      });
}

void AddResampling(std::vector<OpCase>& cases) {
  const CaseInput image = {"X", {-1, 2, 3, 2}};
  const CaseInput volume = {"X", {-1, 1, 2, 3, 2}};
  const CaseInput channels = {"X", {-1, 4, 2, 2}};
  const decltype(OpSpec::attrs) sizes = {{"out_d", 3}, {"out_h", 2}, {"out_w", 3}};
  for (const Text version : {"_interp", "_interp_v2"}) {
    for (const Text mode : {"nearest", "bilinear", "bicubic"})
      cases.push_back({mode + version, {image}, sizes});
    cases.push_back({"linear" + version, {{"X", {-1, 2, 2}}}, sizes});
    cases.push_back({"trilinear" + version, {volume}, sizes});
  }
  for (const Text padding : {"zeros", "reflection"}) {
    cases.push_back({"grid_sampler",
                     {image, {"Grid", {-1, 1, 2, 2}}},
                     {{"padding_mode", padding}, {"align_corners", false}},
                     "Output"});
  }
  const auto window = [](size_t axes) -> decltype(OpSpec::attrs) {
    return {{"ksize", List(axes, 2)}, {"strides", List(axes, 2)}, {"paddings", List(axes, 1)}};
  };
  cases.insert(
      cases.end(),
      {
          {"pad2d", {image}, {{"paddings", List{1, 0, 1, 1}}, {"mode", Text("reflect")}}},
          {"pad3d", {volume}, {{"paddings", List{1, 0, 0, 2, 1, 0}}, {"mode", Text("circular")}}},
          {"pixel_shuffle", {channels}, {{"upscale_factor", 2}}},
          {"pixel_unshuffle", {channels}, {{"downscale_factor", 2}}},
          {"channel_shuffle", {channels}, {{"groups", 2}}},
          {"temporal_shift", {channels}, {{"seg_num", 1}}},
          {"unfold",
           {image},
           {{"kernel_sizes", List{2, 2}},
            {"strides", List{2, 1}},
            {"dilations", List{1, 1}},
            {"paddings", List{1, 0, 0, 1}}},
           "Y"},
          {"max_pool2d_with_index", {image}, window(2)},
          {"max_pool3d_with_index", {volume}, window(3)},
          // With one value for each channel, no two go to one place.
          {"unpool",
           {{"X", {-1, 2, 1, 1}}, {"Indices", {-1, 2, 1, 1}, kIndex}},
           {{"ksize", List{2, 2}}, {"strides", List{2, 2}}, {"paddings", List{0, 0}}}},
          {"unpool3d",
           {{"X", {-1, 2, 1, 1, 1}}, {"Indices", {-1, 2, 1, 1, 1}, kIndex}},
           {{"ksize", List{2, 1, 2}}, {"strides", List{2, 1, 2}}, {"paddings", List{0, 0, 0}}}},
          {"affine_grid", {{"Theta", {-1, 2, 3}}}, {{"output_shape", List{1, 1, 2, 3}}}, "Output"},
      });
}

void AddLayers(std::vector<OpCase>& cases) {
  const CaseInput image = {"X", {-1, 2, 2, 2}};
  const CaseInput input = {"Input", {-1, 2, 2, 2}};
  const auto gru = [](const Shape& steps, const Shape& state) -> OpCase {
    return {"rnn",
            {{"Input", steps},
             {"PreState", state},
             {"WeightList", {3, 2}},
             {"WeightList", {3, 1}, kUnit},
             {"WeightList", {3}},
             {"WeightList", {3}}},
            {{"mode", Text("GRU")}}};
  };
  cases.insert(cases.end(),
               {
                   {"conv2d_transpose",
                    {input, {"Filter", {2, 1, 2, 2}}},
                    {{"strides", List{2, 1}}},
                    "Output"},
                   {"depthwise_conv2d_transpose",
                    {input, {"Filter", {2, 1, 2, 2}}},
                    {{"groups", 2}},
                    "Output"},
                   {"group_norm", {image, {"Scale", {2}}, {"Bias", {2}}}, {{"groups", 2}}, "Y"},
                   {"instance_norm", {image}, {}, "Y"},
                   {"lrn", {image}, {{"n", 3}, {"alpha", 0.5F}}},
                   {"sync_batch_norm",
                    {image,
                     {"Scale", {2}},
                     {"Bias", {2}},
                     {"Mean", {2}, kTarget},
                     {"Variance", {2}, kTarget}},
                    {},
                    "Y"},
                   {"data_norm",
                    {{"X", {-1, 3}},
                     {"BatchSize", {3}, kTarget},
                     {"BatchSum", {3}, kTarget},
                     {"BatchSquareSum", {3}, kTarget}},
                    {},
                    "Y"},
                   {"conv3d",
                    {{"Input", {-1, 2, 3, 2, 2}}, {"Filter", {2, 1, 2, 1, 2}}},
                    {{"groups", 2}, {"paddings", List{1, 0, 0}}, {"strides", List{2, 1, 1}}},
                    "Output"},
                   {"conv3d_transpose",
                    {{"Input", {-1, 2, 2, 1, 2}}, {"Filter", {2, 1, 3, 2, 1}}},
                    {{"strides", List{2, 1, 1}}},
                    "Output"},
                   {"pool3d",
                    {{"X", {-1, 1, 3, 2, 2}}},
                    {{"pooling_type", Text("max")}, {"ksize", List{2, 2, 1}}}},
                   {"spectral_norm",
                    {{"Weight", {2, 3}}, {"U", {2}, kTarget}, {"V", {3}, kTarget}},
                    {{"power_iters", 0}}},
                   {"lerp", {{"X", {-1, 3}}, {"Y", {-1, 3}}, {"Weight", {3}}}},
                   {"addmm",
                    {{"Input", {2}}, {"X", {-1, 3}}, {"Y", {3, 2}}},
                    {{"Alpha", 2.0F}, {"Beta", 0.5F}}},
                   {"share_data", {{"X", {-1, 3}, kTarget}}},
                   {"empty", {}, {{"shape", List{0, 2}}}},
                   gru({2, -1, 2}, {1, -1, 1}),
                   gru({-1, 2, 2}, {1, 2, 1}),
               });
}

// These have no gradient.
void AddUpdates(std::vector<OpCase>& cases) {
  const auto add = [&](const Text& type, const std::vector<Text>& moments,
                       const std::vector<Text>& numbers = {}) {
    OpCase op{
        type,
        {{"Param", {-1, 3}, kTarget}, {"Grad", {-1, 3}, kTarget}, {"LearningRate", {1}, kTarget}},
        {{"mu", 0.9F}, {"rescale_grad", type == "momentum" ? 0.5F : 1.0F}},
        "ParamOut"};
    for (const Text& slot : moments) op.inputs.push_back({slot, {-1, 3}, kTarget});
    for (const Text& slot : numbers) op.inputs.push_back({slot, {1}, kTarget});
    cases.push_back(op);
  };
  add("sgd", {});
  add("momentum", {"Velocity"});
  add("adagrad", {"Moment"});
  add("rmsprop", {"MeanSquare", "Moment"});
  add("adadelta", {"AvgSquaredGrad", "AvgSquaredUpdate"});
  add("decayed_adagrad", {"Moment"});
  add("ftrl", {"SquaredAccumulator", "LinearAccumulator"});
  add("lars_momentum", {"Velocity"});
  add("adamax", {"Moment", "InfNorm"}, {"Beta1Pow"});
  for (const char* type : {"adam", "adamw"})
    add(type, {"Moment1", "Moment2"}, {"Beta1Pow", "Beta2Pow"});
  const CaseInput gradient = {"X", {-1, 3}, kTarget};
  cases.insert(
      cases.end(),
      {
          {"apply_average",
           {{"Param", {-1, 3}, kTarget}, {"Sums", {-1, 3}, kTarget}, {"Counts", {1}, kIndex}},
           {},
           "ParamOut"},
          {"clip_by_norm", {gradient}, {{"max_norm", 0.5F}}},
          {"clip_by_value", {gradient}, {{"min", 0.3F}, {"max", 0.6F}}},
      });
}

void AddFluids(std::vector<OpCase>& cases) {
  const CaseInput rows = {"X", {-1, 4}};
  const CaseInput other = {"Y", {-1, 4}};
  const CaseInput steps = {"X", {-1, 2}, kSequences};
  const CaseInput images = {"X", {-1, 4, 3, 3}};
  for (const char* type : {"flatten2", "soft_relu", "label_smooth", "is_empty", "isfinite"}) {
    cases.push_back({type, {rows}});
  }
  for (const char* type : {"flatten", "isinf", "isnan", "merge_selected_rows",
                           "get_tensor_from_selected_rows", "rnn_memory_helper"}) {
    cases.push_back({type, {rows}});
  }
  for (const Text kind : {"uniform", "gaussian"}) {
    cases.push_back({kind + "_random_batch_size_like",
                     {{"Input", {-1, 3}, kTarget}},
                     {{"shape", List{-1, 2}}, {"seed", 1}}});
  }
  cases.insert(cases.end(),
               {
                   {"reshape", {rows}, {{"shape", List{0, 2, 2}}}},
                   {"squeeze", {{"X", {-1, 1, 2}}}, {{"axes", List{1}}}},
                   {"unsqueeze", {rows}, {{"axes", List{1}}}},
                   {"transpose", {rows}, {{"axis", List{1, 0}}}},
                   {"crop_tensor", {rows}, {{"shape", List{-1, 2}}, {"offsets", List{0, 1}}}},
                   {"cross_entropy", {{"X", {-1, 3}, kUnit}, {"Label", {-1, 1}, kIndex}}, {}, "Y"},
                   {"sampling_id", {{"X", {-1, 3}, kTarget}}, {{"seed", 1}}},
                   {"lod_reset", {{"X", {-1, 2}}, {"Y", {-1, 1}, kSequences}}},
                   {"sequence_enumerate", {{"X", {-1, 1}, kSequences}}, {{"win_size", 2}}},
               });
  for (const char* type : {"cos_sim", "huber_loss", "smooth_l1_loss"}) {
    cases.push_back({type, {rows, other}});
  }
  cases.insert(
      cases.end(),
      {{"norm", {rows}, {{"axis", 1}}},
       {"cross_entropy2", {{"X", {-1, 3}, kUnit}, {"Label", {-1, 1}, kIndex}}, {}, "Y"},
       {"expand_as", {{"X", {-1, 2}}, {"target_tensor", {-1, 4}}}},
       {"crop", {rows}, {{"shape", List{-1, 2}}, {"offsets", List{0, 1}}}},
       {"affine_channel", {images, {"Scale", {4}}, {"Bias", {4}}}},
       {"shuffle_channel", {images}, {{"group", 2}}},
       {"im2sequence",
        {images},
        {{"kernels", List{2, 2}}, {"strides", List{1, 2}}, {"paddings", List{0, 1, 0, 0}}}},
       {"sequence_conv", {steps, {"Filter", {6, 3}}}, {{"contextStart", -1}, {"contextLength", 3}}},
       {"row_conv", {steps, {"Filter", {3, 2}}}},
       {"sequence_reverse", {steps}, {}, "Y"},
       {"sequence_reshape", {steps}, {{"new_dim", 1}}},
       {"sequence_concat", {steps, steps}},
       {"sequence_expand_as", {{"X", {-1, 2}, kItems}, {"Y", {-1, 1}, kSequences}}},
       {"sequence_pad", {steps, {"PadValue", {2}}}},
       {"lstm_unit", {rows, {"C_prev", {-1, 1}}}, {}, "H"},
       {"gru_unit",
        {{"Input", {-1, 6}}, {"HiddenPrev", {-1, 2}}, {"Weight", {2, 6}}},
        {},
        "Hidden"},
       {"gru",
        {{"Input", {-1, 6}, kSequences}, {"Weight", {2, 6}}},
        {{"is_reverse", true}},
        "Hidden"},
       {"lstm",
        {{"Input", {-1, 8}, kSequences}, {"Weight", {2, 8}}, {"Bias", {1, 14}}},
        {},
        "Hidden"}});
}

}  // namespace

const std::vector<OpCase>& OpCases() {
  static const std::vector<OpCase> kCases = [] {
    std::vector<OpCase> cases;
    for (const auto add : {AddElementwise, AddMatmuls, AddMovements, AddTrigonometry, AddGathers,
                           AddReductions, AddSequences, AddLosses, AddVision, AddFormulas,
                           AddPlaces, AddSources, AddResampling, AddLayers, AddUpdates, AddFluids})
      add(cases);
    return cases;
  }();
  return kCases;
}

}  // namespace plc
