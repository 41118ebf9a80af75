// Copies a table's cells with their timestamps, as HBase's CopyTable does. It has no reduce.
#include <rowmill/job.hpp>

#include <set>
#include <sstream>
#include <string>

#include "table_input.hpp"

struct CopyTable {
  explicit CopyTable(rowmill::Setup& job) : cells(job.reads_cells(rowmill::all_versions)) {
    job.expects_inputs(1);
    const rowmill::Place table = input_table(job, 0);
    const std::string chosen = job.param(
        "families", "", "the families to copy, as OLD:NEW or NAME with commas between; all if empty");
    if (chosen.empty()) {
      for (const auto& [family, settings] : table.families) copy(job, table, family, family);
    }
    std::istringstream list(chosen);
    std::set<std::string> new_names;
    for (std::string entry; std::getline(list, entry, ',');) {
      const std::string family = entry.substr(0, entry.find(':'));
      const std::string new_name = family == entry ? family : entry.substr(family.size() + 1);
      if (!table.families.contains(family))
        job.refuse("-D families names " + rowmill::quote(family) + ", which is no family of " + table.name);
      if (!new_names.insert(new_name).second)
        job.refuse("-D families copies two families to " + rowmill::quote(new_name));
      job.selects(family);
      copy(job, table, family, new_name);
    }
  }

  void map(const rowmill::Row& row, rowmill::Output& out) const {
    for (const rowmill::Cell cell : row.get(cells)) families.put(out, row.key(), cell, cell.timestamp);
  }

  void copy(const rowmill::Setup& job, const rowmill::Place& table, const std::string& family,
            const std::string& new_name) {
    const rowmill::FamilySettings settings = table.families.at(family);
    families.add(job, table, family, new_name, settings);
    for (const rowmill::Place& output : job.outputs()) {
      const auto existing = output.families.find(new_name);
      if (existing == output.families.end() || existing->second.versions >= settings.versions) continue;
      job.note("the family " + new_name + " of " + output.name + " keeps only " +
               std::to_string(existing->second.versions) + " of up to " + std::to_string(settings.versions) +
               " versions");
    }
  }

  rowmill::Input<rowmill::Cells> cells;
  FamilyCopies families;
};

ROWMILL_JOB("copy-table", CopyTable)
