// Keeps models for rows with missing features. The marginal of a Gaussian over the features present
// is the same Gaussian with the others ignored, so each pattern of gaps has a model of its own.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "model/policy.hpp"
#include "model/state.hpp"

namespace fastbayes::detail {

struct Marginal {
  SharedModel model;
  Policy policy;
};

// This caches the marginals of one rule, within a budget of memory.
class Marginals {
 public:
  // `missing` is sorted. The result takes rows with any finite numbers in those features.
  Marginal get(const ModelState& model, const Policy& policy,
               const std::vector<std::size_t>& missing);

 private:
  std::mutex mutex_;
  std::map<std::vector<std::size_t>, Marginal> kept_;
};

}  // namespace fastbayes::detail
