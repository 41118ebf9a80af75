#pragma once

#include <cstdint>
#include <filesystem>
#include <shared_mutex>
#include <string>
#include <vector>

#include "actors/catalog/catalog.hpp"
#include "storage/scan/shipping.hpp"
#include "storage/store.hpp"

namespace rowmill::catalog {

// What a snapshot's folder says of itself. docs/formats/snapshot.md has the layout.
struct SnapshotRecord {
  std::string name;
  std::string table;
  storage::ShippedSnapshot content;  // its paths are names within the folder; `now` is when it was taken
  ROWMILL_FIELDS(name, table, content)
};

// Named copies of tables as they were at one instant. Each is a folder that stands by itself: it links to the
// table's segments, so taking one copies only unflushed rows. Any thread may call. Each call waits for the
// disk, happens wholly or not at all, and is durable on return.
class Snapshots {
 public:
  struct Summary {
    std::string name;
    std::string table;
    int64_t taken_at = 0;
    uint64_t bytes = 0;
    std::string problem;  // why it cannot be read
  };

  Snapshots(std::filesystem::path folder, Catalog& catalog, storage::Store& store);
  virtual ~Snapshots() = default;

  virtual void take(const std::string& name, const std::string& table);
  virtual std::vector<Summary> list() const;
  virtual void drop(const std::string& name);

  // Gives the snapshot's table its content and schema again, and makes the table if it is gone.
  void restore(const std::string& name);
  // Makes a new table from it.
  void clone(const std::string& name, const std::string& table);

  // Both copy only what can be read, and check it on the way. `target` is a new folder.
  void export_to(const std::string& name, const std::filesystem::path& target) const;
  // Returns the snapshot's name, which is the exported one if `name` is empty.
  std::string import_from(const std::filesystem::path& source, std::string name);

  // Verifies every checksum in the folder. Returns a line for each bad file.
  std::vector<std::string> check() const;
  // Called every second or so.
  virtual void settle() {}

 protected:
  struct Content {
    std::string name;
    std::string table;
    storage::TableSnapshot rows;        // `now` is when it was taken
    std::shared_ptr<const void> owner;  // of the rows' files
  };

  virtual Content open(const std::string& name) const;
  // Makes a snapshot of a copy.
  virtual void keep(const Content& content);

  // Of the snapshots in the folder.
  std::vector<std::string> names() const;
  // Gives the commit's one table a copy of the rows in place of its own.
  void commit_copy(const storage::TableSnapshot& rows, Commit commit);
  static Error name_taken(const std::string& name);

 private:
  static Content open_folder(const std::filesystem::path& folder);
  static void write_folder(const Content& content, const std::filesystem::path& target);
  std::filesystem::path existing(const std::string& name) const;
  std::filesystem::path vacant(const std::string& name) const;
  void attach(const std::string& name, const std::optional<std::string>& new_table);

  std::filesystem::path folder_;
  Catalog& catalog_;
  storage::Store& store_;
  mutable std::shared_mutex dropping_;
};

}  // namespace rowmill::catalog
