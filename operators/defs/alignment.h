// Primitives that search all the ways to align or to tag each sequence of a padded batch.
//
// Sequences lie along axis 1, and their lengths are int64 vectors. The caller checks lengths and
// labels; a kernel only clamps them. The last output of each is its working memory.
#pragma once

#include "framework/ir/builder.h"

namespace plc {

// (log probabilities [B, T, C], lengths, labels [B, L], their lengths) -> (the negative log of the
// probability of the labels, with "blank" between them; its gradient). Both are 0 if the labels
// cannot fit.
extern const OpDef kCtc;
// (scores of tags [B, T, N], lengths, scores of transitions [N, N]) -> (the log of the sum over all
// paths of the exponential of their scores; its gradients, that of the transitions as [B, N, N]).
extern const OpDef kCrf;
// The same inputs -> (the best path's score, its int64 tags [B, T] and then zeros).
extern const OpDef kViterbi;
// (int64 [B, L], lengths, int64 [B, M], lengths) -> the int64 Levenshtein distances.
extern const OpDef kEditDistance;

}  // namespace plc
