// Whole tables out to files, and back in.
#include <filesystem>
#include <limits>
#include <random>

#include "client/library/client.hpp"
#include "tests/e2e/harness.hpp"
#include "tests/formats/writers/writers.hpp"

namespace rowmill::test {
namespace {

namespace fs = std::filesystem;
using namespace std::literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

template <class T>
std::string stored(T number) {
  Buffer bytes;
  append_stored(bytes, number);
  return std::string(bytes.view());
}

class Export : public ServedTest {
 protected:
  static void fill(const std::string& table, Schema schema, std::vector<RowMutations> rows) {
    client::Client client(store_folder);
    client.table(table).create(std::move(schema));
    client.table(table).write(std::move(rows)).wait();
  }

  static Schema schema_of(const std::string& table) {
    return client::Client(store_folder).table(table).describe().schema;
  }

  static std::string content_of(const std::string& table) {
    return ok({"scan", table, "--raw", "--timestamps", "--versions", "100"});
  }

  static std::string bash(const std::string& script) {
    const Outcome outcome = shell(script);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }

  static Mutation put(std::string family, std::string qualifier, int64_t timestamp, std::string value) {
    return {CellKind::put, std::move(family), std::move(qualifier), timestamp, std::move(value)};
  }

  // Any bytes anywhere, several versions, and the awkward values of every type.
  static void make_awkward_table() {
    using Limits = std::numeric_limits<double>;
    std::mt19937_64 random(5);
    const auto bytes = [&](size_t size) {
      constexpr std::string_view likely = "\\x5C\"\n\r:=,é\0"sv;
      std::string made(size, '\0');
      for (char& byte : made)
        byte = random() % 2 == 0 ? static_cast<char>(random()) : likely[random() % likely.size()];
      return made;
    };
    std::vector<RowMutations> rows;
    for (int number = 0; number < 200; ++number) {
      RowMutations& row = rows.emplace_back(RowMutations{bytes(1 + random() % 20)});
      const std::string qualifier = bytes(random() % 6);
      for (const int64_t timestamp : {int64_t{0}, int64_t{7}, timestamp_now - 1})
        row.mutations.push_back(put("f", qualifier, timestamp, bytes(random() % 40)));
      for (const auto& [name, width] : {std::pair{"b", 1}, {"s", 2}, {"i", 4}, {"l", 8}, {"f", 4}, {"d", 8}})
        row.mutations.push_back(put("n", name, 1, bytes(random() % 10 == 0 ? 3 : width)));
    }
    for (const double number :
         {-0.0, 0.1, 1e300, Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN(),
          -Limits::quiet_NaN(), Limits::signaling_NaN(), Limits::denorm_min()})
      rows.push_back({"d" + stored(number), {put("n", "d", 2, stored(number))}});
    rows.push_back({"l", {put("n", "l", 2, stored((int64_t{1} << 53) + 1)), put("n", "i", 2, "")}});
    const std::map<std::string, Type> types{{"b", Type::boolean}, {"s", Type::int16},   {"i", Type::int32},
                                            {"l", Type::int64},   {"f", Type::float32}, {"d", Type::float64},
                                            {"=\n", Type::string}};
    fill("t",
         {{{.name = "empty", .versions = 4, .min_versions = 2, .ttl_seconds = 60},
           {.name = "f", .versions = 5},
           {.name = "n", .types = types}}},
         std::move(rows));
  }
};

TEST_F(Export, JsonlAndSeqfileImportBackToTheSameTable) {
  make_awkward_table();
  const std::string content = content_of("t");
  ok({"export", "t", "t.jsonl", "--as", "jsonl"});
  ok({"export", "t", "no-extension", "--as", "seqfile"});
  ok({"import", "a", "t.jsonl"});
  ok({"import", "b", "no-extension"});
  bash(
      "rowmill export t --as seqfile | rowmill import c -; rowmill export t - --as jsonl | gzip | rowmill "
      "import d -");
  bash("rowmill export t --as jsonl --raw | gzip >e.JSONL.gz; rowmill import e e.JSONL.gz");
  ok({"import", "f", "t.jsonl", "seqfile:no-extension"});
  for (const char* table : {"a", "b", "c", "d", "e", "f"}) {
    EXPECT_TRUE(content_of(table) == content) << table;
    EXPECT_TRUE(schema_of(table) == schema_of("t")) << table;
  }
}

TEST_F(Export, JsonlSurvivesJq) {
  make_awkward_table();
  bash("rowmill export t --as jsonl | jq -cS . | tac | rowmill import copy -");
  EXPECT_TRUE(content_of("copy") == content_of("t"));
  EXPECT_EQ(bash("rowmill export t --as jsonl | wc -l"), ok({"count", "t"}));
}

TEST_F(Export, TakesScanOptions) {
  fill("t", {{{.name = "f", .versions = 3, .types = {{"n", Type::int32}}}, {.name = "g"}}},
       {{"a", {put("f", "n", 1, stored(1)), put("f", "n", 2, stored(2)), put("g", "", 1, "x")}},
        {"b", {put("f", "q", 1, "\t")}}});
  EXPECT_EQ(ok({"export", "t", "--as", "jsonl", "--columns", "f", "--versions", "1"}),
            R"({"row":"a","cells":[{"column":"f:n","value":2,"type":"int","timestamp":2}],)"
            R"("schema":["f/versions=3","f:n=int"]})"
            "\n"
            R"({"row":"b","cells":[{"column":"f:q","value":"\\x09","timestamp":1}]})"
            "\n");
  EXPECT_EQ(ok({"export", "t", "--as", "csv", "--stop", "b", "--time-range", "0,2"}),
            "row,f:n,g:\r\na,1,x\r\n");
  EXPECT_EQ(ok({"export", "t", "--as", "csv", "--prefix", "z", "--columns", "f:n"}), "row,f:n\r\n");
  EXPECT_THAT(fails(2, {"export", "t", "--as", "csv", "--versions", "2"}), HasSubstr("one version"));
  EXPECT_THAT(fails(2, {"export", "t"}), HasSubstr("--as"));
  EXPECT_THAT(fails(2, {"export", "t", "t.csv.gz", "--as", "csv"}), HasSubstr("pipe"));

  for (const std::string name : {"none.seq", "none.jsonl"}) {
    ok({"export", "t", name, "--prefix", "z"});
    EXPECT_THAT(summary_of({"import", name, name}), AllOf(HasSubstr("0 rows"), Not(HasSubstr("no cell"))));
    EXPECT_TRUE(schema_of(name) == schema_of("t")) << name;
  }
}

TEST_F(Export, ACompressedSeqfileSaysHowToUnpackIt) {
  fill("t", {{{.name = "f"}}}, {{"r", {put("f", "q", 300, "v")}}});
  bash("rowmill export t --as seqfile | gzip >t.seq.gz");
  EXPECT_THAT(fails(1, {"import", "copy", "t.seq.gz"}), HasSubstr("`gzip -dc` and give seqfile:-"));
  EXPECT_THAT(fails(1, {"import", "copy", "rcfile:t.seq.gz", "--columns", "ROW,f:q"}), HasSubstr("rcfile:-"));
  EXPECT_THAT(shell("rowmill import copy - <t.seq.gz").err, HasSubstr("unpack it"));
  bash("gzip -dc t.seq.gz | rowmill import copy seqfile:-");
  EXPECT_EQ(content_of("copy"), content_of("t"));
}

TEST_F(Export, SeqfileHasHBasesLayout) {
  fill("t", {{{.name = "f"}}}, {{"r", {put("f", "q", 300, "v")}}});
  const std::string file = ok({"export", "t", "--as", "seqfile"});
  const std::string header = "SEQ\x06" + text("org.apache.hadoop.hbase.io.ImmutableBytesWritable") +
                             text("org.apache.hadoop.hbase.client.Result") + "\0\0"s + big_endian(1) +
                             text("rowmill.schema") + text("f/versions=1\n");
  EXPECT_EQ(file.substr(0, header.size()), header);
  EXPECT_EQ(file.substr(header.size() + 16), big_endian(25) + big_endian(5) + big_endian(1) +
                                                 "r\x13\x0A\x11\x0A\x01r\x12\x01"
                                                 "f\x1A\x01q\x20\xAC\x02\x28\x04\x32\x01v");
}

TEST_F(Export, AVeryWideRowGoesOnInMoreRecords) {
  RowMutations row{"wide"};
  for (const char* name : {"a", "b", "c", "d", "e"})
    row.mutations.push_back(put("f", name, 1, std::string(9 << 20, *name)));
  fill("t", {{{.name = "f"}}}, {row});
  bash("rowmill export t t.jsonl; rowmill import a t.jsonl; rowmill export a t.seq; rowmill import b t.seq");
  EXPECT_EQ(bash("wc -l <t.jsonl"), "2\n");
  EXPECT_TRUE(client::Client(store_folder).table("b").get("wide").at(4).value == row.mutations[4].value);
  EXPECT_EQ(bash("rowmill export b --as jsonl | cmp - t.jsonl"), "");
}

TEST_F(Export, CsvKeepsTextAsTextAndNumbersAsNumbers) {
  std::vector<RowMutations> rows{{"=key", {put("=f", "q", 1, "-"), put("f", "n", 1, stored(-1.5))}},
                                 {"inf", {put("f", "n", 1, stored(-HUGE_VAL))}},
                                 {"narrow", {put("f", "n", 1, "=1")}}};
  std::string expected =
      "row,\"'=f:q\",f:n,f:s\r\n\"'=key\",\"'-\",-1.5,\r\ninf,,\"'-Infinity\",\r\nnarrow,,\"'=1\",\r\n";
  const std::pair<std::string, std::string> fields[] = {{"=1+1", "\"'=1+1\""},
                                                        {"+1", "\"'+1\""},
                                                        {"-1", "\"'-1\""},
                                                        {"@A1", "\"'@A1\""},
                                                        {"\tx", "\"'\tx\""},
                                                        {"\rx", "\"'\rx\""},
                                                        {" =x", "\"' =x\""},
                                                        {"＝x", "\"'＝x\""},
                                                        {"a=b\\", "a=b\\"},
                                                        {"a,\"b\"\r\nc", "\"a,\"\"b\"\"\r\nc\""},
                                                        {"a;=b", "\"a;=b\""},
                                                        {"", "\"\""},
                                                        {"é", "é"},
                                                        {"\xFF\\", R"(\xFF\x5C)"},
                                                        {"=\0"s, R"("'=\x00")"}};
  for (std::string key = "sa"; const auto& [value, field] : fields) {
    rows.push_back({key, {put("f", "s", 1, value)}});
    expected.append(key).append(",,,").append(field).append("\r\n");
    ++key[1];
  }
  fill("t", {{{.name = "=f"}, {.name = "f", .types = {{"n", Type::float64}}}}}, rows);
  const Outcome outcome = rowmill({"export", "t", "--as", "csv"});
  EXPECT_EQ(outcome.out, expected);
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("apostrophe before 14 fields"), HasSubstr("2 fields of binary data"),
                    HasSubstr("--bom"), HasSubstr("exported 18 rows")));
  EXPECT_THAT(ok({"export", "t", "--as", "csv", "--verbatim", "--bom"}),
              AllOf(testing::StartsWith("\uFEFFrow,=f:q,"), Not(HasSubstr("'"))));
}

TEST_F(Export, CsvQuotesTextThatASpreadsheetWouldConvert) {
  std::vector<RowMutations> rows;
  std::string expected = "row,f:s\r\n";
  std::string key = "ka";
  const auto add = [&](const std::string& value, std::string_view quote) {
    rows.push_back({key, {put("f", "s", 1, value)}});
    expected.append(key).append(",").append(quote).append(value).append(quote).append("\r\n");
    ++key[1];
  };
  for (const char* value : {"007", "1E5", "2024-01-02", "TRUE", "false", "12345678901234567890", ".5", " 1",
                            "1/2", "3:04 PM", "50%", "€5", "(1)", "SEPT2", "1-Mar", "-1"})
    add(value, "\"");
  for (const char* value : {"a1", "e5", "3 apples", "March", "Mark 2", "truest", "...", "1x"}) add(value, "");
  fill("t", {{{.name = "f"}}}, rows);
  const Outcome outcome = rowmill({"export", "t", "--as", "csv", "--verbatim"});
  EXPECT_EQ(outcome.out, expected);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("quoted 16 fields"), HasSubstr("LibreOffice")));
}

TEST_F(Export, CsvImportsBackWithItsKey) {
  fill("t", {{{.name = "f", .types = {{"n", Type::float64}}}, {.name = "g"}}},
       {{" a,", {put("f", "n", 1, stored(-1.234)), put("g", "a;b", 1, "=\"x\"\r\n\\x41")}},
        {"连衣裙", {put("f", "n", 1, stored(-HUGE_VAL))}}});
  ok({"export", "t", "t.csv", "--verbatim", "--bom"});
  ok({"import", "copy", "t.csv", "--key", "row", "--type", "f:n=double"});
  EXPECT_EQ(ok({"scan", "copy"}), ok({"scan", "t"}));
}

TEST_F(Export, CsvHasColumnsThatTurnUpLate) {
  const std::string long_value = "\"" + std::string(300'000, ',') + "\r\n";
  const std::string long_field = "\"\"" + long_value + "\"";
  std::vector<RowMutations> rows;
  std::string expected = "row,f:a,f:b,f:c,f:d,f:e\r\n";
  for (char key = 'a'; key < 'z'; ++key) {
    RowMutations& row = rows.emplace_back(RowMutations{{key}, {put("f", "b", 1, long_value)}});
    const auto field = [&](const std::string& name, bool is_present) {
      if (is_present) row.mutations.push_back(put("f", name, 1, name));
      return is_present ? "," + name : ",";
    };
    expected.append(1, key).append(field("a", key == 'k')).append(",").append(long_field);
    expected.append(field("c", key == 't'))
        .append(field("d", key < 'c'))
        .append(field("e", key >= 'p'))
        .append("\r\n");
  }
  fill("t", {{{.name = "f"}}}, rows);
  EXPECT_TRUE(ok({"export", "t", "--as", "csv"}) == expected);
  ok({"export", "t", "t.csv"});
  EXPECT_TRUE(read_file("t.csv") == expected);
}

TEST_F(Export, AFailureLeavesTheOldFile) {
  RowMutations wide{"r"};
  for (int number = 0; number < 17'000; ++number)
    wide.mutations.push_back(put("f", std::to_string(number), 1, "v"));
  fill("t", {{{.name = "f"}}}, {wide});
  write("out/old.csv", "old");
  fs::permissions("out/old.csv", fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_THAT(fails(1, {"export", "t", "out/old.csv"}), AllOf(HasSubstr("16383"), HasSubstr("--columns")));
  EXPECT_THAT(fails(1, {"export", "missing", "out/old.csv"}), HasSubstr("missing"));
  EXPECT_THAT(shell("trap '' XFSZ; ulimit -f 20; rowmill export t out/old.csv --as jsonl").err,
              HasSubstr("cannot write to out/old.csv"));
  EXPECT_NE(shell("ulimit -c 0 -f 20; rowmill export t out/old.csv --as jsonl").status, 0);
  EXPECT_EQ(read_file("out/old.csv"), "old");
  EXPECT_THAT(fails(1, {"export", "t", "out", "--as", "jsonl"}), HasSubstr("folder"));
  EXPECT_THAT(fails(1, {"export", "t", "nowhere/t.jsonl"}), HasSubstr("nowhere/t.jsonl"));
  EXPECT_THAT(shell("rowmill export t --as jsonl >/dev/full").err, HasSubstr("No space left"));

  fs::create_symlink("out/old.csv", "link.csv");
  ok({"export", "t", "link.csv", "--columns", "f:7"});
  EXPECT_EQ(bash("ls -A out; stat -c %a out/old.csv; cat out/old.csv"), "old.csv\n600\nrow,f:7\r\nr,v\r\n");
  EXPECT_EQ(bash("rowmill export t >(cat) --as csv --columns f:7 | cat"), "row,f:7\r\nr,v\r\n");
}

TEST_F(Export, ReadsOneSnapshot) {
  std::vector<RowMutations> rows;
  for (const char* key : {"a", "b", "c", "d", "e", "f"})
    rows.push_back({key, {put("f", "", 1, std::string(1 << 20, 'v'))}});
  fill("t", {{{.name = "f"}}}, rows);
  EXPECT_EQ(bash("rowmill export t --as jsonl | { head -c 1 >/dev/null; rowmill truncate t; wc -l; }"),
            "6\n");
}

using ImportRows = Export;

TEST_F(ImportRows, ReadsHBasesFolderAndReplaysItsMarkers) {
  fill("t", {{{.name = "f", .versions = 2}}},
       {{"a", {put("f", "old", 1, "hidden"), put("f", "new", 9, "kept")}}});
  const SequenceLayout blocks{.codec = hadoop_codecs()[2], .has_blocks = true};
  write("export/_SUCCESS", "");
  write("export/.part-m-00000.crc", "crc");
  write("export/part-m-00000", hbase_export({hbase_row("a", {{"f", "", "", 2, CellKind::delete_family},
                                                             {"f", "q", "", 6, CellKind::delete_version},
                                                             {"f", "q", "6", 6},
                                                             {"f", "q", "5", 5},
                                                             {"f", "q", "3", 3},
                                                             {"f", "r", "2", 2}}),
                                             hbase_row("b", {{"g", "", "", 4, CellKind::delete_column},
                                                             {"g", "", "5", 5},
                                                             {"g", "q", "7", 7},
                                                             {"g", "q", "4", 4},
                                                             {"g", "q", "3", 3}})}));
  write("export/part-m-00001",
        hbase_export({hbase_row("b", {{"g", "", "", 7, CellKind::delete_family_version}, {"g", "", "4", 4}})},
                     blocks));
  EXPECT_THAT(summary_of({"import", "t", "export"}),
              HasSubstr("4 delete markers, which hid 4 of the imported cells"));
  EXPECT_EQ(content_of("t"),
            "a\tf:new\tkept\t9\na\tf:q\t5\t5\na\tf:q\t3\t3\nb\tg:\t5\t5\nb\tg:q\t4\t4\nb\tg:q\t3\t3\n");
}

TEST_F(ImportRows, IsAllOrNothing) {
  const std::string sound = hbase_export({hbase_row("a", {{"f", "n", "text", 1}})});
  write("export/part-m-00000", sound);
  write("export/part-m-00001", sound.substr(0, sound.size() - 1));
  EXPECT_THAT(fails(1, {"import", "t", "export"}), AllOf(HasSubstr("part-m-00001"), HasSubstr("byte 114")));
  EXPECT_THAT(fails(1, {"import", "t", "export/part-m-00000", "--type", "f:n=long"}),
              HasSubstr("not of type long"));
  write("bad.jsonl", R"({"row":"a","cells":[{"column":"f:n","value":1,"type":"long"}]})"
                     "\n"
                     R"({"row":"","cells":[]})");
  EXPECT_THAT(fails(1, {"import", "t", "bad.jsonl"}), AllOf(HasSubstr("bad.jsonl"), HasSubstr("line 2")));
  EXPECT_EQ(ok({"list"}), "");

  ok({"import", "t", "export/part-m-00000", "--type", "f:n=int"});
  EXPECT_THAT(fails(1, {"import", "t", "bad.jsonl", "--skip-bad-lines"}),
              HasSubstr("line 1: the column 'f:n' is of type int, and cannot also be of type long"));
  EXPECT_EQ(ok({"scan", "t"}), "a\tf:n\t1952807028\n");
}

TEST_F(ImportRows, SaysWhichFilesNeedColumns) {
  write("pairs.seq", sequence_file({{text("to be"), text("1")}, {text("be"), text("2")}}));
  EXPECT_THAT(fails(1, {"import", "t", "pairs.seq"}), HasSubstr("--columns"));
  ok({"import", "t", "pairs.seq", "--columns", "ROW,f:n=int"});
  EXPECT_EQ(ok({"scan", "t"}), "be\tf:n\t2\nto be\tf:n\t1\n");
  ok({"run", "wordcount", "--input", "seqfile:pairs.seq", "--output", "table:words"});
  EXPECT_EQ(ok({"scan", "words"}), "be\tcf:count\t2\nto\tcf:count\t1\n");

  EXPECT_THAT(shell("rowmill export t --as jsonl | rowmill import u jsonl:- --columns ROW,f:q").err,
              HasSubstr("without --columns"));
  EXPECT_THAT(shell("rowmill scan t | rowmill import u -").err, HasSubstr("--columns"));
}

}  // namespace
}  // namespace rowmill::test
