// Saves and restores a model's encoding, which is one section of its file.
#pragma once

#include "file/bytes.hpp"
#include "file/saved_moments.hpp"
#include "model/state.hpp"

namespace fastbayes::detail {

struct SavedEncoding {
  EncoderParts encoder;
  // These are the raw columns' moments in each Gaussian.
  SavedMoments moments;
};

SavedEncoding encoding_to_save(const ModelState& model);
SharedModel with_saved_encoding(ModelParts parts, const SavedEncoding& saved);

void write_encoder(Writer& out, const EncoderParts& encoder);
EncoderParts read_encoder(Reader& in);
void write_encoding(Writer& out, const SavedEncoding& saved);
SavedEncoding read_encoding(Reader& in);

}  // namespace fastbayes::detail
