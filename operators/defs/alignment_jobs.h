// What the primitives of alignment.h do for one sequence. Every device's kernels share this.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "framework/base/any_device.h"
#include "framework/runtime/kernel.h"

namespace plc {

inline constexpr double kImpossible = -std::numeric_limits<double>::infinity();

PLC_ANY_DEVICE constexpr int64_t Within(int64_t number, int64_t most) {
  return number < 0 ? 0 : number > most ? most : number;
}

// The slices of a tensor along its first axis.
template <typename T>
struct Slices {
  explicit Slices(const TensorRef& tensor)
      : data(tensor.as<T>()), size(tensor.shape.elements(1, tensor.shape.rank())) {}

  PLC_ANY_DEVICE T* operator[](int64_t index) const { return data + index * size; }
  PLC_ANY_DEVICE T* Cleared(int64_t index) const {
    for (int64_t i = 0; i < size; ++i) (*this)[index][i] = 0;
    return (*this)[index];
  }

  T* data;
  int64_t size;
};

// Inputs `index` and `index + 1`: padded sequences, and their lengths.
template <typename T>
struct PaddedBatch : Slices<const T> {
  PaddedBatch(const KernelContext& c, size_t index)
      : Slices<const T>(c.in(index)),
        lengths(c.in(index + 1).as<int64_t>()),
        steps(c.in(index).shape[1]),
        width(c.in(index).shape.back()) {}

  PLC_ANY_DEVICE int64_t length(int64_t index) const { return Within(lengths[index], steps); }

  const int64_t* lengths;
  int64_t steps;
  int64_t width;
};

// The states are the labels, with a blank before and after each. Sums are kept as logarithms.
template <typename T>
struct CtcJob {
  explicit CtcJob(const KernelContext& c)
      : x(c, 0),
        labels(c, 2),
        blank(c.node.attrs.Int("blank")),
        losses(c.out(0).as<T>()),
        gradients(c.out(1)),
        work(c.out(2)) {}

  PLC_ANY_DEVICE static double LogSum(double a, double b, double c) {
    const double most = std::fmax(a, std::fmax(b, c));
    if (most == kImpossible) return a + b + c;  // Which keeps a NaN.
    return most + std::log(std::exp(a - most) + std::exp(b - most) + std::exp(c - most));
  }

  PLC_ANY_DEVICE void operator()(int64_t i) const {
    const int64_t steps = x.length(i);
    const int64_t states = 2 * labels.length(i) + 1;
    const auto class_of = [&](int64_t s) {
      return s % 2 == 0 ? blank : Within(labels[i][s / 2], x.width - 1);
    };
    const auto skips_to = [&](int64_t s) {
      return s >= 2 && s < states && class_of(s) != class_of(s - 2);
    };
    const auto at = [&](const double* row, int64_t s, bool counts = true) {
      return counts && s >= 0 && s < states ? row[s] : kImpossible;
    };
    // Row t + 1: the probability of being in each state after step t.
    double* forward = work[i];
    for (int64_t s = 0; s < states; ++s) forward[s] = s == 0 ? 0 : kImpossible;
    for (int64_t t = 0; t < steps; ++t) {
      const double* row = forward + t * states;
      for (int64_t s = 0; s < states; ++s) {
        forward[(t + 1) * states + s] = x[i][t * x.width + class_of(s)] +
                                        LogSum(row[s], at(row, s - 1), at(row, s - 2, skips_to(s)));
      }
    }
    const double* last = forward + steps * states;
    const double total = LogSum(last[states - 1], at(last, states - 2), kImpossible);
    T* gradient = gradients.Cleared(i);
    losses[i] = total == kImpossible ? 0 : static_cast<T>(-total);
    if (total == kImpossible) return;

    // The probability of the steps after t, from each state.
    double* rest = work[i];
    for (int64_t s = 0; s < states; ++s) rest[s] = s >= states - 2 ? 0 : kImpossible;
    for (int64_t t = steps - 1; t >= 0; --t) {
      for (int64_t s = 0; s < states; ++s) {
        const int64_t place = t * x.width + class_of(s);
        gradient[place] -=
            static_cast<T>(std::exp(forward[(t + 1) * states + s] + rest[s] - total));
        rest[s] += x[i][place];
      }
      for (int64_t s = 0; s < states; ++s)
        rest[s] = LogSum(rest[s], at(rest, s + 1), at(rest, s + 2, skips_to(s + 2)));
    }
  }

  PaddedBatch<T> x;
  PaddedBatch<int64_t> labels;
  int64_t blank;
  T* losses;
  Slices<T> gradients;
  Slices<double> work;
};

// Works with exponentials that are scaled at each step, so a step takes none for a pair of tags.
template <typename T>
struct CrfJob {
  explicit CrfJob(const KernelContext& c)
      : x(c, 0),
        transitions(c.in(2).as<T>()),
        log_sums(c.out(0).as<T>()),
        tag_shares(c.out(1)),
        pair_shares(c.out(2)),
        work(c.out(3)) {}

  // Returns the largest score, which it has taken from all.
  PLC_ANY_DEVICE static double Exponentiate(const T* scores, int64_t count, double* to) {
    double most = scores[0];
    for (int64_t i = 1; i < count; ++i) most = std::fmax(most, static_cast<double>(scores[i]));
    for (int64_t i = 0; i < count; ++i) to[i] = std::exp(scores[i] - most);
    return most;
  }

  PLC_ANY_DEVICE void operator()(int64_t i) const {
    const int64_t steps = x.length(i);
    const int64_t n = x.width;
    double* moves = work[i];
    double* emitted = moves + n * n;
    double* forward = emitted + steps * n;
    const double largest_move = Exponentiate(transitions, n * n, moves);
    double log_sum = 0;
    for (int64_t t = 0; t < steps; ++t) {
      double* row = forward + t * n;
      log_sum += Exponentiate(x[i] + t * n, n, emitted + t * n) + (t > 0 ? largest_move : 0);
      for (int64_t to = 0; to < n; ++to) row[to] = t > 0 ? 0 : 1;
      for (int64_t from = 0; t > 0 && from < n; ++from) {
        for (int64_t to = 0; to < n; ++to) row[to] += row[from - n] * moves[from * n + to];
      }
      double sum = 0;
      for (int64_t to = 0; to < n; ++to) sum += row[to] *= emitted[t * n + to];
      for (int64_t to = 0; to < n; ++to) row[to] /= sum;
      log_sum += std::log(sum);
    }
    log_sums[i] = static_cast<T>(log_sum);
    FindShares(i, moves, emitted, forward);
  }

  PLC_ANY_DEVICE void FindShares(int64_t i, const double* moves, const double* emitted,
                                 double* forward) const {
    const int64_t n = x.width;
    T* tags = tag_shares.Cleared(i);
    T* pairs = pair_shares.Cleared(i);
    double* rest = forward + x.length(i) * n;
    double* ahead = rest + n;
    for (int64_t tag = 0; tag < n; ++tag) rest[tag] = 1;
    for (int64_t t = x.length(i) - 1; t >= 0; --t) {
      for (int64_t tag = 0; tag < n; ++tag) {
        tags[t * n + tag] = static_cast<T>(forward[t * n + tag] * rest[tag]);
        ahead[tag] = emitted[t * n + tag] * rest[tag];
      }
      if (t == 0) break;
      const double* before = forward + (t - 1) * n;
      double sum = 0;
      for (int64_t from = 0; from < n; ++from) {
        rest[from] = 0;
        for (int64_t to = 0; to < n; ++to) rest[from] += moves[from * n + to] * ahead[to];
        sum += before[from] * rest[from];
      }
      for (int64_t from = 0; from < n; ++from) {
        rest[from] /= sum;
        const double weight = before[from] / sum;
        for (int64_t to = 0; to < n; ++to)
          pairs[from * n + to] += static_cast<T>(weight * moves[from * n + to] * ahead[to]);
      }
    }
  }

  PaddedBatch<T> x;
  const T* transitions;
  T* log_sums;
  Slices<T> tag_shares;
  Slices<T> pair_shares;
  Slices<double> work;
};

// Of paths with equal scores, it takes the lower tag, from the last step backwards.
template <typename T>
struct ViterbiJob {
  explicit ViterbiJob(const KernelContext& c)
      : x(c, 0),
        transitions(c.in(2).as<T>()),
        scores(c.out(0).as<T>()),
        paths(c.out(1)),
        work(c.out(2)) {}

  PLC_ANY_DEVICE void operator()(int64_t i) const {
    const int64_t steps = x.length(i);
    const int64_t n = x.width;
    T* best = work[i];
    for (int64_t t = 0; t < steps; ++t) {
      T* row = best + t * n;
      for (int64_t to = 0; to < n; ++to) row[to] = t > 0 ? row[-n] + transitions[to] : 0;
      for (int64_t from = 1; t > 0 && from < n; ++from) {
        for (int64_t to = 0; to < n; ++to) {
          const T score = row[from - n] + transitions[from * n + to];
          row[to] = score > row[to] ? score : row[to];
        }
      }
      for (int64_t to = 0; to < n; ++to) row[to] += x[i][t * n + to];
    }
    int64_t* path = paths.Cleared(i);
    for (int64_t t = steps - 1; t >= 0; --t) {
      const auto score = [&](int64_t tag) {
        return best[t * n + tag] + (t + 1 < steps ? transitions[tag * n + path[t + 1]] : 0);
      };
      for (int64_t tag = 1; tag < n; ++tag) {
        if (score(tag) > score(path[t])) path[t] = tag;
      }
    }
    scores[i] = steps > 0 ? best[(steps - 1) * n + path[steps - 1]] : 0;
  }

  PaddedBatch<T> x;
  const T* transitions;
  T* scores;
  Slices<int64_t> paths;
  Slices<T> work;
};

struct EditDistanceJob {
  explicit EditDistanceJob(const KernelContext& c)
      : x(c, 0), y(c, 2), distances(c.out(0).as<int64_t>()), work(c.out(1)) {}

  PLC_ANY_DEVICE void operator()(int64_t i) const {
    const int64_t columns = y.length(i);
    int64_t* row = work[i];
    for (int64_t column = 0; column <= columns; ++column) row[column] = column;
    for (int64_t t = 0; t < x.length(i); ++t) {
      int64_t diagonal = row[0]++;
      for (int64_t column = 0; column < columns; ++column) {
        const int64_t replaced = diagonal + (x[i][t] != y[i][column] ? 1 : 0);
        diagonal = row[column + 1];
        const int64_t skipped = (row[column] < diagonal ? row[column] : diagonal) + 1;
        row[column + 1] = replaced < skipped ? replaced : skipped;
      }
    }
    distances[i] = row[columns];
  }

  PaddedBatch<int64_t> x;
  PaddedBatch<int64_t> y;
  int64_t* distances;
  Slices<int64_t> work;
};

}  // namespace plc
