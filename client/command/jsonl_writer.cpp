#include "client/command/cell_printer.hpp"
#include "client/command/table_writer.hpp"

namespace rowmill::command {
namespace {

class JsonlWriter final : public TableWriter {
 public:
  JsonlWriter(ExportFile& file, Schema schema, bool raw)
      : file_(file),
        printer_({.format = Format::jsonl, .raw = raw, .timestamps = true, .exact = true},
                 std::move(schema)) {}

  void write(const Batch& page) override {
    printer_.print(page, out_);
    flush();
  }

  std::vector<std::string> finish() override {
    printer_.finish(out_);
    flush();
    return {};
  }

  uint64_t rows() const override { return printer_.rows(); }

 private:
  void flush() {
    file_.write(out_.view());
    out_.clear();
  }

  ExportFile& file_;
  CellPrinter printer_;
  Buffer out_;
};

}  // namespace

std::unique_ptr<TableWriter> jsonl_writer(ExportFile& file, Schema schema, bool raw) {
  return std::make_unique<JsonlWriter>(file, std::move(schema), raw);
}

}  // namespace rowmill::command
