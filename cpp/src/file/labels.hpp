// Writes and reads the labels of classes, actions and levels.
#pragma once

#include <cstddef>
#include <vector>

#include "fastbayes/label.hpp"
#include "file/bytes.hpp"

namespace fastbayes::detail {

// A label has a byte for its kind, one for its storage, and then a number or the length of a text.
constexpr std::size_t least_label_bytes = 2 + count_bytes;

void write_label(Writer& out, const Label& label);
void write_labels(Writer& out, const std::vector<Label>& labels);
Label read_label(Reader& in);
std::vector<Label> read_labels(Reader& in);

}  // namespace fastbayes::detail
