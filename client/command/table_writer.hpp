// The formats of `export`. docs/export.md describes them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "client/command/export_file.hpp"
#include "kernel/base/cell_page.hpp"
#include "kernel/base/model.hpp"

namespace rowmill::command {

// Writes the pages of one scan to a file, which must outlive it.
class TableWriter {
 public:
  virtual ~TableWriter() = default;

  virtual void write(const Batch& page) = 0;
  // After the last page. Returns notes for the summary.
  virtual std::vector<std::string> finish() = 0;
  virtual uint64_t rows() const = 0;
};

struct CsvOptions {
  std::vector<ColumnSelector> columns;  // those of the scan
  bool raw = false;
  bool verbatim = false;  // text that a spreadsheet would take for a formula is left as it is
  bool byte_order_mark = false;
};

std::unique_ptr<TableWriter> csv_writer(ExportFile& file, Schema schema, CsvOptions options);
std::unique_ptr<TableWriter> jsonl_writer(ExportFile& file, Schema schema, bool raw);
std::unique_ptr<TableWriter> seqfile_writer(ExportFile& file, const Schema& schema);

}  // namespace rowmill::command
