// Plans a study: which design points it has, which of them can run, and which share a healthy step.
#pragma once

#include <exception>
#include <map>
#include <string>
#include <vector>

#include "design/layout/layout_memory.hpp"
#include "lightcone/team.hpp"
#include "study/design_point.hpp"
#include "study/measured_designs.hpp"
#include "study/study_spec.hpp"
#include "study/sweep.hpp"
#include "study/uncertain_inputs.hpp"

namespace lightcone {

class LayoutResolver;
class StepAssumptions;
class UnusedKeys;

/// A study's design points, each with its layout, and checked as far as it can be without running it. It never changes,
/// so threads may share it.
class Plan {
 public:
  struct Point {
    PointName name;
    /// This is the resolved scenario, with uncertain inputs at their medians and no [study].
    std::string scenario;
    /// This says why the point is infeasible, and is empty if it is feasible.
    std::string reason;
    /// These are the digests of its imported files, by which a file that changes during a run is refused.
    std::vector<Change> digests;
    /// These replace its "auto" keys. They were chosen with the uncertain inputs at their medians.
    std::vector<Change> layout;
    std::uint64_t seed = 0;
    std::int64_t hash_draw = 0;
    /// This is set if the campaign runs to a number of steps or tokens, and so has a finish date.
    bool has_target = false;
    /// This is set if the point draws faults or inputs, but only in a study with a precision.
    bool is_random = false;
    /// This is set if its step time was measured on another design.
    bool is_scaled = false;
    MeasuredDesigns::References measured_on;
  };

  /// Refuses malformed input in any point, a study with no feasible one, a varied key that can change nothing, and a
  /// comparison that a measured step cannot make. The `team` searches for the layouts of "auto" keys that the `memory`
  /// lacks, and all its ranks must call this together.
  explicit Plan(Document source, const Team& team = Team(), const LayoutMemory& memory = {});

  /// Makes the plan of a stored study, from the points that its folder has recorded. It builds no design and reads no
  /// imported file, so it can be merged under any version of the models, but not simulated.
  Plan(Document source, StudyHeader header, std::vector<Point> points);

  const StudySpec& spec() const { return spec_; }
  const StudyHeader& header() const { return header_; }
  const std::vector<Point>& points() const { return points_; }
  /// Returns the notes for the user from all its designs.
  const std::vector<std::string>& notes() const { return notes_; }

  /// Returns the answer of each search for a layout, under the name that a `LayoutMemory` knows it by.
  const std::map<std::string, std::vector<Change>>& layouts() const { return layouts_; }

  /// Returns the feasible points in families. The points of a family share one healthy step.
  const std::vector<std::vector<std::uint32_t>>& families() const { return families_; }

  /// Returns true if replicas of one point differ in more than their faults and routing.
  bool has_uncertain_inputs() const { return !uncertain_.empty(); }
  std::vector<double> median_inputs() const { return uncertain_.at(0.5); }
  std::vector<double> inputs(std::uint32_t point, std::uint32_t replica) const;

  /// Returns the scenario of a point with these inputs and this routing draw. Nothing has read it yet.
  Document document(std::uint32_t point, const std::vector<double>& inputs, std::uint32_t routing = 0) const;

  /// Returns the designs on which the points' step times were measured.
  const std::vector<MeasuredDesigns::Entry>& measured_designs() const { return measured_.entries(); }
  Document measured_document(std::uint32_t number) const {
    return MeasuredDesigns::document(source_, measured_.entries()[number].changes);
  }

 private:
  /// Checks every point, and puts the feasible ones into families.
  void survey_points(const Team& team, const LayoutMemory& memory);
  /// Checks one point and fills in its record. Returns its `Baseline::key_of`.
  std::string survey(std::uint32_t number, UnusedKeys& unused, StepAssumptions& assumptions, LayoutResolver& layouts);
  void take_default_routings();
  void check_overrides();
  void check_replaced_values() const;

  /// With fewer draws, Student's t would make every interval wide.
  static constexpr std::uint32_t routings_under_ecmp = 8;

  Document source_;
  /// This is `source_` without its variants and sweeps, so that a point's scenario does not grow with their number.
  Document common_;
  StudySpec spec_;
  Sweep sweep_;
  UncertainInputs uncertain_;
  MeasuredDesigns measured_;
  StudyHeader header_;
  std::vector<Point> points_;
  std::vector<std::string> notes_;
  std::map<std::string, std::vector<Change>> layouts_;
  std::vector<std::vector<std::uint32_t>> families_;
  /// This is set if some point's step depends on the draw of the ECMP hash.
  bool is_hashed_ = false;
};

/// Refuses a study that separate jobs cannot share out.
void check_shardable(const Plan& plan);

/// Returns true if a scenario has a sweep, variants or uncertain inputs, and so may not be a whole design by itself.
bool varies(const Document& source);

/// Returns an error's message without its file and line, which two copies of one study need not share.
std::string reason_of(const std::exception& error);

/// Resolves a stored `Point::scenario` again, so that it gains the defaults of keys that are newer than it.
std::string resolve_again(const std::string& scenario, const std::string& file);

}  // namespace lightcone
