#pragma once

#include <takt/detail/support/intrusive_list.hpp>
#include <takt/detail/support/job_figures.hpp>

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace takt::detail {

/// The named series of an engine, by name, and its sources of durable jobs. So the metrics need not
/// visit any other task. Guarded by the engine's lock.
class job_registry {
  struct group;

public:
  /// An unfinished series.
  class member : public list_hook<member> {
  public:
    /// Empty while it runs or is paused.
    [[nodiscard]] virtual std::optional<wall_time_point> next_run() const noexcept = 0;
    /// Those of its name, or null if it has not been added.
    [[nodiscard]] job_figures* figures() const noexcept {
      return group_ ? &group_->figures : nullptr;
    }

  protected:
    ~member() = default;

  private:
    friend job_registry;
    group* group_ = nullptr;
  };

  void add(member& series, std::string_view name) {
    auto found = groups_.find(name);
    if (found == groups_.end())
      found = groups_.try_emplace(std::string{name}).first;
    group& joined = found->second;
    joined.name = found->first;
    if (joined.is_linked())
      failed_.erase(failed_.iterator_to(joined));
    joined.members.push_back(series);
    joined.has_failed = false;
    series.group_ = &joined;
  }

  /// A name goes with its last series, unless one has failed: an alert must still find it then.
  /// Names may be made up per connection, so only the latest of those are kept.
  void remove(member& series, bool has_failed) noexcept {
    group* const left = std::exchange(series.group_, nullptr);
    series.unlink();
    if (!left)
      return;
    left->has_failed |= has_failed;
    if (!left->members.empty())
      return;
    if (!left->has_failed)
      return erase(*left);
    failed_.push_back(*left);
    if (failed_.size() > max_failed_names)
      failed_.pop_front_and_dispose([this](const group* oldest) { erase(*oldest); });
  }

  void add_source(std::weak_ptr<job_source> source) {
    std::erase_if(sources_, [](const auto& known) { return known.expired(); });
    sources_.push_back(std::move(source));
  }

  /// The caller asks these itself, without the lock.
  [[nodiscard]] const std::vector<std::weak_ptr<job_source>>& sources() const noexcept {
    return sources_;
  }

  void collect(job_list& jobs) const {
    for (const auto& [name, each] : groups_) {
      job_figures& figures = jobs.emplace_back(name, each.figures).second;
      for (const member& series : each.members)
        figures.merge({.next_run = series.next_run()});
    }
  }

private:
  static constexpr std::size_t max_failed_names = 100;

  struct group : boost::intrusive::list_base_hook<> {
    std::string_view name;
    job_figures figures;
    list_of<member> members;
    bool has_failed = false; // Whether a series has ended so since the newest began.
  };

  void erase(const group& unused) noexcept { groups_.erase(groups_.find(unused.name)); }

  std::map<std::string, group, std::less<>> groups_;
  boost::intrusive::list<group> failed_; // Those with no members, oldest first.
  std::vector<std::weak_ptr<job_source>> sources_;
};

} // namespace takt::detail
