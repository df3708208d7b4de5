// Takes each direction from the two-loop recursion, and each step's length from a backtracking
// search.
#include "training/descent.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <utility>

namespace fastbayes::detail {
namespace {

using std::size_t;
using Point = std::vector<double>;

// So many of the latest steps shape the Hessian. Each one takes the memory of two points.
constexpr size_t remembered_steps = 10;
// A step is taken if it gains this share of what the slope promises, which is Armijo's rule.
constexpr double least_share_of_promise = 1e-4;
// A step that gains less is tried again, at this share of its length.
constexpr double backtracking_factor = 0.3;

double dot(const Point& a, const Point& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// Returns a + factor b.
Point plus(Point a, double factor, const Point& b) {
  for (size_t i = 0; i < a.size(); ++i) a[i] += factor * b[i];
  return a;
}

// How the point and the gradient changed in one step.
struct Change {
  Point move;
  Point of_gradient;
};

// Returns the estimated inverse Hessian times the gradient, by the two-loop recursion.
Point uphill(const Slope& here, const std::deque<Change>& changes) {
  Point direction = here.gradient;
  std::vector<double> factors(changes.size());
  for (size_t i = changes.size(); i-- > 0;) {
    factors[i] = dot(changes[i].move, direction) / dot(changes[i].move, changes[i].of_gradient);
    direction = plus(std::move(direction), -factors[i], changes[i].of_gradient);
  }
  for (size_t i = 0; i < direction.size(); ++i) direction[i] /= here.curvature[i];
  for (size_t i = 0; i < changes.size(); ++i) {
    const double back =
        dot(changes[i].of_gradient, direction) / dot(changes[i].move, changes[i].of_gradient);
    direction = plus(std::move(direction), factors[i] - back, changes[i].move);
  }
  return direction;
}

}  // namespace

Point descend(const std::function<Slope(const Point&)>& function, Point point, double tolerance,
              int most_steps) {
  Slope here = function(point);
  std::deque<Change> changes;
  for (int step = 0; step < most_steps; ++step) {
    const Point direction = uphill(here, changes);
    const double promise = dot(direction, here.gradient);
    double reach = 1.0;
    for (const double part : direction) reach = std::min(reach, 1.0 / std::abs(part));
    // The reach shrinks toward 0, where the first test ends the loop even if a value is NaN.
    for (;; reach *= backtracking_factor) {
      if (!(reach * promise > tolerance)) return point;
      Point next = plus(point, -reach, direction);
      Slope there = function(next);
      if (!(there.value <= here.value - least_share_of_promise * reach * promise)) continue;
      Change change{plus(next, -1.0, point), plus(there.gradient, -1.0, here.gradient)};
      // Only a step along which the function curves upward keeps the Hessian positive definite.
      if (dot(change.move, change.of_gradient) > 0.0) changes.push_back(std::move(change));
      if (changes.size() > remembered_steps) changes.pop_front();
      point = std::move(next);
      here = std::move(there);
      break;
    }
  }
  return point;
}

}  // namespace fastbayes::detail
