#pragma once

#include <charconv>
#include <chrono>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

inline constexpr std::string_view usage = R"(usage: durable_jobs [OPTION VALUE]... [COMMAND]

  run            run two jobs until interrupted; the default. Start several, and kill some
  status         show every job
  run-now JOB    also pause JOB, resume JOB and forget JOB
  schema         print the SQL that creates the tables in PostgreSQL

  --store        an SQLite file, or a postgresql:// URL (default jobs.db)
  --name         this replica's name (default host:pid)
  --every        seconds between occurrences (default 5)
  --work         seconds that a run takes (default 2)
  --lease        seconds that a dead replica's claim lasts (default 6))";

struct command_line {
  using seconds = std::chrono::duration<double>;

  explicit command_line(std::span<char*> arguments) {
    std::vector<std::string> words;
    for (auto next = arguments.begin(); next != arguments.end(); ++next) {
      const std::string word = *next;
      if (word == "--help" || word == "-h")
        words = {"help"};
      else if (!word.starts_with("--"))
        words.push_back(word);
      else if (const auto equals = word.find('='); equals != word.npos)
        set(word.substr(0, equals), word.substr(equals + 1));
      else
        set(word, next + 1 == arguments.end() ? "" : *++next);
    }
    command = words.empty() ? "run" : words.front();
    const bool takes_job =
        command == "run-now" || command == "pause" || command == "resume" || command == "forget";
    // The word is not repeated, as it may be a URL with a password.
    if (!takes_job && command != "run" && command != "status" && command != "schema" &&
        command != "help")
      throw std::invalid_argument("there is no such command; a file or URL goes after --store");
    if (takes_job ? words.size() != 2 : words.size() > 1)
      throw std::invalid_argument(command + (takes_job ? " takes one job" : " takes no argument"));
    job = takes_job ? words.back() : "";
  }

  std::string command;
  std::string job;
  std::string store = "jobs.db";
  std::string name;
  seconds every{5};
  seconds work{2};
  seconds lease{6};

private:
  void set(const std::string& option, const std::string& value) {
    std::string* const text = option == "--store" ? &store : option == "--name" ? &name : nullptr;
    seconds* const time = option == "--every"   ? &every
                          : option == "--work"  ? &work
                          : option == "--lease" ? &lease
                                                : nullptr;
    if (!text && !time)
      throw std::invalid_argument("there is no option " + option);
    if (value.empty())
      throw std::invalid_argument(option + " needs a value");
    if (text) {
      *text = value;
      return;
    }
    double count = 0;
    const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), count);
    if (error != std::errc{} || (*end != '\0' && std::string_view{end} != "s"))
      throw std::invalid_argument(option + " needs a number of seconds");
    *time = seconds{count};
  }
};
