// Grouping changes only the membership and the priors, so the new model shares the old one's
// Gaussians.
#include "model/grouping.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "support/text.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

std::vector<std::uint32_t> group_of_each(const std::vector<Label>& classes,
                                         const std::vector<ClassGroup>& groups) {
  std::map<Label, size_t> index_of;
  for (const Label& label : classes) index_of.emplace(label, index_of.size());
  const auto none = static_cast<std::uint32_t>(groups.size());
  std::vector<std::uint32_t> group_of(classes.size(), none);
  for (std::uint32_t g = 0; g < groups.size(); ++g) {
    if (groups[g].members.empty())
      fail("the group ", groups[g].label, " is empty; give it a class");
    for (const Label& label : groups[g].members) {
      const auto found = index_of.find(label);
      if (found == index_of.end()) fail(label, " is not one of the classes ", listed(classes));
      if (std::exchange(group_of[found->second], g) != none) {
        fail("the grouping repeats class ", label, "; put each class in one group, once");
      }
    }
  }
  std::vector<Label> omitted;
  for (size_t k = 0; k < classes.size(); ++k) {
    if (group_of[k] == none) omitted.push_back(classes[k]);
  }
  if (!omitted.empty())
    fail("the grouping omits ", listed(omitted), "; put each class in one group");
  return group_of;
}

}  // namespace

SharedModel grouped(const ModelState& model, const std::vector<ClassGroup>& groups) {
  if (model.is_calibrated()) {
    fail(
        "a calibration is for the classes that it was fitted to; group the uncalibrated model, and "
        "calibrate the result");
  }
  const std::vector<std::uint32_t> group_of = group_of_each(model.classes(), groups);
  ModelParts parts = model;
  parts.priors.assign(groups.size(), 0.0);
  parts.biases.clear();
  Membership membership;
  membership.shrinkage.assign(model.shrinkage().empty() ? 0 : groups.size(), 0.0);
  for (const ClassGroup& group : groups) membership.classes.push_back(group.label);
  for (size_t k = 0; k < group_of.size(); ++k) parts.priors[group_of[k]] += model.priors[k];
  std::vector<double> class_shares;
  for (size_t k = 0; k < group_of.size(); ++k) {
    const std::uint32_t g = group_of[k];
    class_shares.push_back(parts.priors[g] > 0.0
                               ? model.priors[k] / parts.priors[g]
                               : 1.0 / static_cast<double>(groups[g].members.size()));
  }
  for (size_t m = 0; m < model.components->densities.count; ++m) {
    const size_t k = model.class_of(m);
    const std::uint32_t g = group_of[k];
    membership.class_of.push_back(g);
    membership.shares.push_back(class_shares[k] * model.share_of(m));
    if (!model.shrinkage().empty())
      membership.shrinkage[g] = std::max(membership.shrinkage[g], model.shrinkage()[k]);
  }
  set_membership(parts, std::move(membership));
  if (model.class_moments) {
    Membership of_classes = *parts.mixture;
    of_classes.class_of = group_of;
    of_classes.shares = std::move(class_shares);
    const Mixture pooled(std::move(of_classes), *model.class_moments,
                         {model.counts(), {}, 0.0, false, {}});
    parts.class_moments = std::make_shared<const ModelParameters>(pooled.moments);
  }
  return make_model(std::move(parts));
}

SharedModel ungrouped(const ModelState& model) {
  ModelParts parts = model;
  parts.priors.clear();
  for (size_t m = 0; m < model.components->densities.count; ++m) {
    parts.priors.push_back(model.priors[model.class_of(m)] * model.share_of(m));
  }
  parts.mixture = nullptr;
  parts.class_moments = nullptr;
  parts.temperature = 1.0;
  parts.biases.clear();
  return make_model(std::move(parts));
}

}  // namespace fastbayes::detail
