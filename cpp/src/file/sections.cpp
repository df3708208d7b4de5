// Gives each section its tag and layout. A new section takes the next tag, and a case in both
// read_section and write_sections.
#include "file/sections.hpp"

#include <algorithm>
#include <utility>

#include "file/labels.hpp"
#include "support/checks.hpp"
#include "training/refinement.hpp"

namespace fastbayes::detail {
namespace {

using Doubles = std::vector<double>;

// Sections are written in the order of their tags.
enum class Tag : std::uint32_t {
  estimation = 1,
  mixture,
  calibration,
  outlier_distance,
  warnings,
  purpose,
  encoding,
  refinement,
  per_unit,
  budgets
};

// Returns the first format version that has the section.
std::uint32_t version_of(Tag tag) { return tag >= Tag::warnings ? 3 : 2; }

template <class WriteBody>
void write_section(Writer& out, Tag tag, WriteBody write_body) {
  Writer body;
  write_body(body);
  out.value(tag);
  out.list(body.bytes);
  out.version = std::max(out.version, version_of(tag));
}

void read_section(Tag tag, Reader& in, Sections& sections) {
  switch (tag) {
    case Tag::estimation:
      sections.identity_target = in.flag();
      sections.prior_rows = in.value<double>();
      if (!(sections.prior_rows >= 0.0 && sections.prior_rows <= max_magnitude))
        fail("the component prior is impossible");
      return;
    case Tag::mixture:
      sections.membership = {read_labels(in), in.list<std::vector<std::uint32_t>>(),
                             in.list<Doubles>(), in.list<Doubles>()};
      sections.priors = in.list<Doubles>();
      return;
    case Tag::calibration:
      sections.temperature = in.value<double>();
      sections.biases = in.list<Doubles>();
      return;
    case Tag::outlier_distance: sections.outlier_distance = in.value<double>(); return;
    case Tag::warnings:
      sections.warnings = read_texts(in);
      sections.hides_correlations = in.flag();
      return;
    case Tag::purpose: sections.purpose = in.list<std::string>(); return;
    case Tag::encoding: sections.encoding = read_encoding(in); return;
    case Tag::refinement:
      sections.refinement = in.value<double>();
      check_strength(sections.refinement);
      sections.class_moments = read_saved_moments(in);
      return;
    case Tag::per_unit:
      sections.per_unit = read_each(in, sizeof(std::uint64_t) + count_bytes, [](Reader& from) {
        return SavedPerUnit{from.value<std::uint64_t>(), from.list<Doubles>()};
      });
      return;
    case Tag::budgets:
      sections.budgets = in.list<Doubles>();
      sections.surcharges = in.list<Doubles>();
      return;
  }
  fail("a section is of an unknown kind");
}

}  // namespace

Sections::Sections(const ModelState& model)
    : identity_target(model.components->provenance.identity_target),
      prior_rows(model.components->provenance.prior_rows),
      temperature(model.temperature),
      warnings(model.components->provenance.warnings),
      hides_correlations(model.components->provenance.hides_correlations),
      refinement(model.components->provenance.refinement) {
  if (model.mixture) {
    membership = *model.mixture;
    priors = model.priors;
  }
  if (model.is_calibrated()) biases = model.biases;
  if (model.encoder) encoding = encoding_to_save(model);
  if (model.class_moments) class_moments = moments_to_save(*model.class_moments);
}

void write_sections(Writer& out, const Sections& sections) {
  if (sections.identity_target || sections.prior_rows != 0.0) {
    write_section(out, Tag::estimation, [&](Writer& body) {
      body.flag(sections.identity_target);
      body.value(sections.prior_rows);
    });
  }
  if (sections.membership) {
    write_section(out, Tag::mixture, [&](Writer& body) {
      write_labels(body, sections.membership->classes);
      body.list(sections.membership->class_of);
      body.list(sections.membership->shares);
      body.list(sections.membership->shrinkage);
      body.list(sections.priors);
    });
  }
  if (!sections.biases.empty()) {
    write_section(out, Tag::calibration, [&](Writer& body) {
      body.value(sections.temperature);
      body.list(sections.biases);
    });
  }
  if (sections.outlier_distance) {
    write_section(out, Tag::outlier_distance,
                  [&](Writer& body) { body.value(*sections.outlier_distance); });
  }
  if (!sections.warnings.empty() || sections.hides_correlations) {
    write_section(out, Tag::warnings, [&](Writer& body) {
      write_texts(body, sections.warnings);
      body.flag(sections.hides_correlations);
    });
  }
  if (!sections.purpose.empty())
    write_section(out, Tag::purpose, [&](Writer& body) { body.list(sections.purpose); });
  if (sections.encoding) {
    write_section(out, Tag::encoding,
                  [&](Writer& body) { write_encoding(body, *sections.encoding); });
  }
  if (sections.refinement != 0.0) {
    write_section(out, Tag::refinement, [&](Writer& body) {
      body.value(sections.refinement);
      write_saved_moments(body, sections.class_moments);
    });
  }
  if (!sections.per_unit.empty()) {
    write_section(out, Tag::per_unit, [&](Writer& body) {
      write_each(body, sections.per_unit, [](Writer& to, const SavedPerUnit& each) {
        to.value(each.feature);
        to.list(each.costs);
      });
    });
  }
  if (!sections.budgets.empty()) {
    write_section(out, Tag::budgets, [&](Writer& body) {
      body.list(sections.budgets);
      body.list(sections.surcharges);
    });
  }
}

Sections read_sections(Reader& in) {
  Sections sections;
  if (in.version() < 2) return sections;
  for (Tag last = {}; !in.at_end();) {
    const auto tag = in.value<Tag>();
    if (std::exchange(last, tag) >= tag) fail("the sections are out of order");
    const auto bytes = in.list<Bytes>();
    Reader body(bytes, in.version());
    read_section(tag, body, sections);
    if (version_of(tag) > in.version()) fail("a section is newer than the file's version");
    if (!body.at_end()) fail("bytes follow a section's last value");
  }
  return sections;
}

}  // namespace fastbayes::detail
