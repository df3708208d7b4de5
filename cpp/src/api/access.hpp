// Lets the library reach the private parts of its public types, which all name Access as a friend.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "fastbayes/label.hpp"
#include "fastbayes/model.hpp"
#include "fastbayes/moments.hpp"
#include "fastbayes/rule.hpp"
#include "fastbayes/view.hpp"
#include "support/sinks.hpp"

namespace fastbayes::detail {

struct Access {
  static RealSink sink(const RealOutput& out) { return {out.data_, out.size_, out.single_}; }
  static IndexSink sink(const IndexOutput& out) {
    return {out.data_, out.size_, out.item_bytes_, out.largest_, out.table_};
  }
  static IndexOutput output(const IndexSink& sink) {
    IndexOutput out(static_cast<char*>(sink.data), sink.size);
    out.item_bytes_ = sink.item_bytes;
    out.largest_ = sink.largest;
    out.table_ = sink.table;
    return out;
  }

  static unsigned char storage(const Label& label) { return label.storage_; }
  static Label stored_as(Label label, Label::Kind kind, unsigned char storage) {
    label.kind_ = kind;
    label.storage_ = storage;
    return label;
  }

  static const ModelState& state(const Model& model) { return *model.state_; }
  static const RuleState& state(const Rule& rule) { return *rule.state_; }
  static Rule rule(std::shared_ptr<const RuleState> state) { return Rule(std::move(state)); }
  static std::shared_ptr<const Costs> costs(const Loss& loss) { return loss.packed(); }
  static MomentsState& state(const Moments& moments) { return *moments.state_; }
  static Model model(std::shared_ptr<const ModelState> state) { return Model(std::move(state)); }
};

}  // namespace fastbayes::detail
