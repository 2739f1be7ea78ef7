// Our float32 matrix product: how it is cut into blocks that stay in the caches.
//
// A block of b is packed into panels that stay in the second-level cache. Strips of a few rows of
// a, which stay in the first, then sweep across them.
#include "operators/cpu/gemm.h"

#include <algorithm>
#include <array>

#include "operators/cpu/tiles.h"

namespace plc {
namespace {

constexpr int64_t kStrips = Tiles::kStrips;
constexpr int64_t kMostWords = 384;  // Of the terms of a block.
static_assert(Tiles::kBlock + kStrips * kMostWords <= kGemmScratch);
// The hardware prefetches only so many rows at once.
constexpr int64_t kStreams = 16;
constexpr int64_t kFewRows = 8;

// Whether b is read where it lies: if it has the form of a panel, or few strips would reuse a copy.
bool ReadsB(const Tiles& tiles, const Gemm<float>& g) {
  if (g.k == 0 || g.b_transposed || g.narrows || g.n % tiles.lanes != 0) return false;
  return g.m <= kFewRows || (g.m <= 2 * kStrips && g.b_stride <= 1024) ||
         g.b_stride <= tiles.widest;
}

void PackB(const Tiles& tiles, const Gemm<float>& g, TileProduct& p, float* packed) {
  const int64_t width = tiles.PanelWidth(g.n);
  p.b = packed;
  p.b_step = width;
  p.b_panel = width * p.run_length;
  // A few rows at a time go to all panels, so that memory is read in order.
  const int64_t together = g.b_transposed || g.n == width ? g.k : kStreams;
  for (int64_t first = 0; first < g.k; first += together) {
    float* to = packed + first / tiles.per_word * width;
    for (int64_t column = 0; column < g.n; column += width, to += p.b_panel) {
      const int64_t columns = std::min(width, g.n - column);
      if (g.b_transposed) {
        tiles.pack_across({g.b + column * g.b_stride, g.b_stride, columns, g.k}, to, width);
      } else {
        const int64_t rows = std::min(together, g.k - first);
        tiles.PackTerms({g.b + first * g.b_stride + column, g.b_stride, rows, columns}, to, width);
      }
    }
  }
}

void MultiplyBlock(const Tiles& tiles, const Gemm<float>& g, float* scratch) {
  const int64_t words = tiles.WordsFor(g.k);
  // A transposed a is read where it lies if it fits in the first-level cache.
  const bool packs_a = g.narrows || (g.a_transposed && g.k * g.a_stride > 4096);
  const int64_t a_stride = !packs_a ? g.a_stride : g.a_transposed ? kStrips : words;
  std::array<int64_t, kStrips> a_rows;
  std::array<int64_t, kStrips> c_rows;
  for (int64_t i = 0; i < std::min(kStrips, g.m); ++i) {
    a_rows[i] = g.a_transposed ? i : i * a_stride;
    c_rows[i] = i * g.c_stride;
  }
  constexpr TileRun kOneRun = {0, 0};
  TileProduct p{.n = g.n,
                .a_rows = a_rows.data(),
                .runs = {&kOneRun, 1},
                .run_length = words,
                .a_step = g.a_transposed ? a_stride : 1,
                .b = g.b,
                .b_panel = tiles.widest,
                .b_step = g.b_stride,
                .c_rows = c_rows.data()};
  if (!ReadsB(tiles, g)) PackB(tiles, g, p, scratch);
  float* packed = scratch + Tiles::kBlock;
  for (int64_t row = 0; row < g.m; row += kStrips) {
    const Gemm<float> strips = g.Block(row, std::min(kStrips, g.m - row), 0, g.n);
    if (packs_a && g.a_transposed) {
      tiles.PackTerms({strips.a, g.a_stride, g.k, strips.m}, packed, a_stride);
    } else if (packs_a) {
      tiles.pack_along({strips.a, g.a_stride, strips.m, g.k}, packed, a_stride);
    }
    p.m = strips.m;
    p.a = packs_a || g.k == 0 ? packed : strips.a;  // An empty a may be null.
    p.c = strips.c;
    p.epilogue = strips.epilogue;
    tiles.multiply(p);
  }
}

int64_t DepthOfBlocks(const Tiles& tiles, const Gemm<float>& g) {
  // The gradient behind a two-class softmax is d * w0 - d * w1, which is 0 for equal weights only
  // if both products are rounded. Adam would scale a fused multiply-add's residue up to a whole
  // step.
  if (g.k == 2 && g.b_transposed && !g.narrows) return 1;
  // Rows that are far apart compete for the same sets of the cache.
  if (ReadsB(tiles, g) && g.n > tiles.widest) {
    return g.m <= kFewRows ? kStreams
                           : BlockSize(g.k, std::min(2 * Tiles::kBlock / g.b_stride, kMostWords));
  }
  return BlockSize(g.k, kMostWords * tiles.per_word, tiles.lanes * tiles.per_word);
}

}  // namespace

void TiledGemm(const Gemm<float>& g, float* scratch) {
  const Tiles& tiles = TilesFor(g.narrows);
  // A single row uses each element of b once, so b is best read in order.
  if (g.m == 1 && g.k > kStreams && !g.a_transposed && !g.b_transposed && !g.narrows) {
    if (!g.epilogue.accumulate) std::fill_n(g.c, g.n, 0.0F);
    tiles.add_weighted(g.a, {g.b, g.b_stride, g.k, g.n}, g.c);
    if (!g.epilogue.is_empty()) TiledGemm(Gemm<float>::Over(g.c, 1, g.n, g.epilogue), scratch);
    return;
  }
  const int64_t ragged = g.n % tiles.lanes;
  if (ragged > 0 && g.n > tiles.widest && ReadsB(tiles, g.Block(0, g.m, 0, g.n - ragged))) {
    TiledGemm(g.Block(0, g.m, 0, g.n - ragged), scratch);
    return TiledGemm(g.Block(0, g.m, g.n - ragged, ragged), scratch);
  }
  const int64_t depth = DepthOfBlocks(tiles, g);
  const int64_t width = BlockSize(g.n, Tiles::kBlock / tiles.WordsFor(depth), tiles.widest);
  for (int64_t column = 0; column < g.n; column += width) {
    const Gemm<float> columns = g.Block(0, g.m, column, std::min(width, g.n - column));
    for (int64_t first = 0; first == 0 || first < g.k; first += depth) {
      Gemm<float> block = columns.Terms(first, std::min(depth, g.k - first));
      block.epilogue = block.epilogue.ForPass(first == 0, first + depth >= g.k);
      MultiplyBlock(tiles, block, scratch);
    }
  }
}

}  // namespace plc
