// The commands that make, deploy and list plugins.
#include <fmt/format.h>

#include <sstream>

#include "client/command/command.hpp"
#include "client/command/new_job.hpp"

namespace rowmill::command {
namespace {

constexpr Parameter deploy_parameters[] = {
    {"FILE", "", "The plugin, a .so", Occurs::once},
    {"--with", "LIBRARY", "A shared library that it needs, directly or not", Occurs::repeated},
};
constexpr Parameter new_job_parameters[] = {
    {"FOLDER", "", "A new or empty folder, whose name the job gets", Occurs::once}};

Value or_null(const std::string& text) { return text.empty() ? Value() : Value(text); }

// As it stands on a command line, with its default.
std::string usage_of(const wire::PluginParameter& parameter) {
  return escape(fmt::format("{} {}{}", parameter.is_side_file ? "--file" : "-D", parameter.name,
                            parameter.fallback ? '=' + *parameter.fallback : " (required)"));
}

Value parameters_of(const wire::PluginInfo& plugin) {
  std::vector<Value> objects;
  std::vector<std::string> phrases;
  for (const wire::PluginParameter& parameter : plugin.parameters) {
    objects.push_back(Value::object({{"name", parameter.name},
                                     {"default", parameter.fallback ? Value(*parameter.fallback) : Value()},
                                     {"required", !parameter.fallback},
                                     {"side_file", parameter.is_side_file},
                                     {"help", parameter.help}}));
    phrases.push_back(usage_of(parameter) + (parameter.help.empty() ? "" : ": " + escape(parameter.help)));
  }
  Value list = Value::list(objects);
  list.text = fmt::to_string(fmt::join(phrases, "; "));
  return list;
}

void print_items(Output& output, const std::vector<wire::PluginInfo>& plugins) {
  std::vector<Item> items;
  items.reserve(plugins.size());
  for (const wire::PluginInfo& plugin : plugins)
    items.push_back({plugin.name, plugin.kind, plugin.path, or_null(plugin.problem), parameters_of(plugin)});
  output.items({"name", "kind", "path", "problem", "parameters"}, items);
}

// A plugin's problem and parameters stand indented below its line.
void print_for_people(Buffer& out, const std::vector<wire::PluginInfo>& plugins) {
  Columns columns;
  columns.add({"NAME", "KIND", "PATH"});
  for (const wire::PluginInfo& plugin : plugins) {
    const bool is_known = !plugin.kind.empty();
    columns.add({is_known ? escape(plugin.name) : "-", is_known ? plugin.kind : "-", escape(plugin.path)});
  }
  Buffer aligned;
  columns.render(aligned);
  std::istringstream lines{std::string(aligned.view())};
  const auto print_line = [&] {
    std::string line;
    std::getline(lines, line);
    out.append(line + '\n');
  };

  print_line();
  for (const wire::PluginInfo& plugin : plugins) {
    print_line();
    if (!plugin.problem.empty()) out.append("    problem: " + escape(plugin.problem) + '\n');
    Columns parameters;
    for (const wire::PluginParameter& parameter : plugin.parameters) {
      std::vector<std::string> line{"    " + usage_of(parameter)};
      if (!parameter.help.empty()) line.push_back(escape(parameter.help));
      parameters.add(std::move(line));
    }
    parameters.render(out);
  }
}

void plugins(Invocation& call) {
  const std::vector<wire::PluginInfo> all = call.store.client().plugins();
  if (call.output.style().format == Format::table) return print_for_people(call.output.buffer(), all);
  print_items(call.output, all);
}

void deploy(Invocation& call) {
  const std::vector<std::string>& libraries = call.arguments.all("--with");
  const wire::Deployed deployed =
      call.store.client().deploy(call.arguments.text("FILE"), {libraries.begin(), libraries.end()});
  for (const std::string& note : deployed.notes) tell(note);
  if (call.output.style().format == Format::jsonl) return print_items(call.output, deployed.plugins);
  for (const wire::PluginInfo& plugin : deployed.plugins)
    tell(fmt::format("deployed the {} {} in {}", plugin.kind, escape(plugin.name), escape(plugin.path)));
}

void new_job(Invocation& call) {
  const std::string folder = call.arguments.text("FOLDER");
  const std::string job = write_job_project(folder);
  call.output.confirm({"job", "folder"}, {job, folder},
                      fmt::format("wrote the job {} in {}; its README.md tells how to build and run it", job,
                                  escape(folder)));
}

}  // namespace

std::vector<Command> plugin_commands() {
  return {
      {"plugins", "List the jobs with their parameters, and the file formats", "", plugins},
      {"deploy",
       "Upload a plugin, with the libraries that it needs",
       "build/geo.so --with libgeo.so",
       deploy,
       {deploy_parameters}},
      {"new-job",
       "Write a CMake project with a job and its test",
       "line-count",
       new_job,
       {new_job_parameters}},
  };
}

}  // namespace rowmill::command
