#include <gmock/gmock.h>
#include <sys/stat.h>

#include <random>

#include "tests/formats/host/host.hpp"
#include "tests/formats/writers/writers.hpp"
#include "tests/support/scratch.hpp"

namespace rowmill::test {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;
using testing::StartsWith;
using Counters = std::map<std::string, int64_t>;

const Request as_text{.format = "text", .fields = {"0"}};
const Settings with_header{{"header", "true"}};

// Reads `content` at every split size, which must all agree.
Outcome read_all_ways(std::string_view content, Request request = {}) {
  const ScratchFolder folder;
  const std::string path = folder.write("input", content);
  Outcome whole = read_path(path, request);
  for (request.split_bytes = 1; request.split_bytes <= content.size(); ++request.split_bytes) {
    const Outcome split = read_path(path, request);
    const bool same =
        split.error == whole.error &&
        (!whole.error.empty() || (split.lines == whole.lines && split.positions == whole.positions &&
                                  split.counters == whole.counters));
    EXPECT_TRUE(same) << testing::PrintToString(content) << " in splits of " << request.split_bytes;
  }
  return whole;
}

Lines lines_of(std::string_view content, const Request& request = {}) {
  const Outcome outcome = read_all_ways(content, request);
  EXPECT_EQ(outcome.error, "");
  return outcome.lines;
}

std::string error_in(std::string_view content, const Request& request = {}) {
  return read_all_ways(content, request).error;
}

TEST(Text, ReadsEveryKindOfLineEnd) {
  EXPECT_EQ(lines_of("a\r\nbb\r\n\r\nc", as_text), (Lines{"a", "bb", "", "c"}));
  EXPECT_EQ(lines_of("a\rb\n\r\r\n \t\"c\"\r", as_text), (Lines{"a", "b", "", "", " \t\"c\""}));
  EXPECT_EQ(lines_of("\n", as_text), Lines{""});
  EXPECT_EQ(lines_of("", as_text), Lines{});
  EXPECT_EQ(lines_of("\xEF\xBB\xBF", as_text), Lines{});
  EXPECT_EQ(lines_of("\xEF\xBB\xBFone\n\xFFtw\0o"s, as_text), (Lines{"one", "\xFFtw\0o"s}));
  EXPECT_EQ(lines_of("sep=;\na,b\n", {.format = "text"}), (Lines{"sep=;|~", "a,b|~"}));
}

TEST(Text, PositionsAreOffsetsThatLocateAsLines) {
  const ScratchFolder folder;
  const std::string content = "a\r\nbb\r\rc\nd";
  for (const std::string& bytes : {content, gzip(content)}) {
    const std::string path = folder.write("input", bytes);
    const Outcome outcome = read_path(path, as_text);
    ASSERT_EQ(outcome.positions, (std::vector<uint64_t>{0, 3, 6, 7, 9}));
    for (size_t line = 0; line < 5; ++line) {
      EXPECT_EQ(locate(path, "text", outcome.positions[line]), "line " + std::to_string(line + 1));
    }
  }
}

TEST(Text, IsCutIntoSplitsOfAboutTheSizeAskedFor) {
  EXPECT_EQ(read_bytes("aaa\nbbb\nccc\nddd\n", {.format = "text", .split_bytes = 8}).splits, 2);
  EXPECT_EQ(read_bytes("\"a\na\"\n\"b\nb\"\n\"c\nc\"\n", {.split_bytes = 2}).splits, 3);
}

TEST(Text, ReadsALongLineAndRefusesOneOverTheLimit) {
  const std::string line(3'000'000, 'x');
  EXPECT_TRUE(
      read_bytes("a\n" + line + "\nb", {.format = "text", .fields = {"0"}, .split_bytes = 1000}).lines ==
      (Lines{"a", line, "b"}));
  const ScratchFolder folder;
  const auto path = folder.write("input", "first line\n");
  std::filesystem::resize_file(path, 257 << 20);
  EXPECT_EQ(read_path(path, {.format = "text", .split_bytes = 1 << 30}).error,
            "line 2: the line is over the limit of 256 MiB");
}

TEST(Text, RefusesWhatIsNoTextFile) {
  const ScratchFolder folder;
  EXPECT_THAT(read_path(folder.path() / "missing", as_text).error, HasSubstr("No such file"));
  ASSERT_EQ(mkfifo((folder.path() / "pipe").c_str(), 0600), 0);
  EXPECT_THAT(read_path(folder.path() / "pipe", as_text).error, HasSubstr("not a regular file"));
  EXPECT_THAT(error_in("PK\x03\x04 and so on"), HasSubstr("zip archive"));
  EXPECT_THAT(read_path(ROWMILL_TEST_DATA "/rcfile/plain.rc", as_text).error, HasSubstr("rcfile:PATH"));
  for (const std::string& magic : {"ustar\00000"s, "ustar  \0"s}) {
    const std::string archive = "a.csv" + std::string(252, '\0') + magic + std::string(247, '\0') + "a,1\n";
    EXPECT_THAT(read_bytes(archive).error, HasSubstr("a tar archive"));
    EXPECT_THAT(read_bytes(gzip(archive), as_text).error, HasSubstr("a tar archive"));
  }
  EXPECT_EQ(read_bytes(std::string(256, ' ') + "mustard\n", as_text).error, "");
  EXPECT_THAT(read_bytes(gzip(zstd("a,1\n"))).error, HasSubstr("compressed twice"));
}

TEST(Fields, AreAbsentWhereARecordLacksThem) {
  EXPECT_EQ(lines_of("a\tb\tc\nd\t\ne\n\tf", {.format = "tsv", .fields = {"2", "0", "1", "0", "4000000000"}}),
            (Lines{"c|a|b|a|~", "~|d||d|~", "~|e|~|e|~", "~||f||~"}));
  EXPECT_EQ(lines_of("a,b\nc,d\n", {.fields = {}}), (Lines{"", ""}));
}

TEST(Fields, EmptyRowsAreCounted) {
  const Outcome outcome = read_all_ways("a,1\n\n,\n\"\",,,\r\n  \n ,\nb,2\n\n", {.expected_fields = 2});
  EXPECT_EQ(outcome.lines, (Lines{"a|1", " |", "b|2"}));
  EXPECT_EQ(outcome.counters, (Counters{{"EMPTY_LINES", 5}}));
}

TEST(Fields, OneTooManyMakesABadLine) {
  const std::string content = "a,1\nb,2,3\nc,3,,\nd,,4\n";
  EXPECT_THAT(error_in(content, {.expected_fields = 2}), StartsWith("line 2: 3 fields, but 2 are expected"));
  const Outcome outcome =
      read_all_ways(content, {.expected_fields = 2, .options = {{"skip-bad-lines", "true"}}});
  EXPECT_EQ(outcome.lines, (Lines{"a|1", "c|3"}));
  EXPECT_EQ(outcome.counters, (Counters{{"BAD_LINES", 2}}));
}

TEST(Fields, NoSeparatorMakesABadLineWhereSeveralAreExpected) {
  const std::string content = "a\t1\nb\t\n  \nc,3\nd\t4\t5\n";
  EXPECT_THAT(error_in(content, {.format = "tsv", .expected_fields = 3}),
              StartsWith("line 4: no tab and so 1 field, but 3 are expected"));
  const Outcome outcome = read_all_ways(
      content, {.format = "tsv", .expected_fields = 3, .options = {{"skip-bad-lines", "true"}}});
  EXPECT_EQ(outcome.lines, (Lines{"a|1", "b|", "d|4"}));
  EXPECT_EQ(outcome.counters, (Counters{{"BAD_LINES", 1}, {"EMPTY_LINES", 1}}));
  EXPECT_THAT(
      error_in("k,v\na,1\nTotal\n", {.fields = {"k", "v"}, .expected_fields = 2, .options = with_header}),
      StartsWith("line 3: no ','"));
}

TEST(Quotes, AreReadInCsvAndAreDataInTsv) {
  EXPECT_EQ(lines_of("k1,\"a,b\"\nk2,\"c\r\nk3,d\"\n\"k\"\"4\"\"\",\"\"\"\""),
            (Lines{"k1|a,b", "k2|c\r\nk3,d", "k\"4\"|\""}));
  EXPECT_EQ(lines_of("k1,5\" disk\nk2,\"b\nc\" \nk3, \"\n"), (Lines{"k1|5\" disk", "k2|b\nc", "k3| \""}));
  EXPECT_EQ(lines_of("k1\t\"a\nk2\t\"b\"", {.format = "tsv"}), (Lines{"k1|\"a", "k2|\"b\""}));
  EXPECT_THAT(read_bytes("\"k\"\t\"a\"", {.format = "tsv"}).notes, HasSubstr("kept the quotes"));
}

TEST(Quotes, FaultsAreGivenWithTheirLine) {
  EXPECT_EQ(error_in("a,1\n\"b\nb\",\"2\nc,3\n", {.options = {{"skip-bad-lines", "true"}}}),
            "line 3: a quote opens here and is not closed");
  EXPECT_THAT(error_in("a,1\nb,\"x\"y\"\nc,3\n"),
              StartsWith("line 2: a field goes on after its closing quote"));
}

TEST(Quotes, AnyBytesReadTheSameAtEverySplitSize) {
  std::mt19937 random(1);
  for (int round = 0; round < 150; ++round) {
    std::string content(1 + random() % 24, ' ');
    for (char& byte : content) byte = "\"\"\",,\n\r a"[random() % 9];
    const std::string error = error_in(content, {.options = {{"skip-bad-lines", "true"}}});
    EXPECT_TRUE(error.empty() || error.ends_with("is not closed")) << error;
  }
}

TEST(Quotes, WrittenFieldsReadBackAcrossChunks) {
  std::mt19937 random(2);
  std::string content;
  Lines expected;
  while (content.size() < 700'000) {
    std::string value(random() % (random() % 500 == 0 ? 20'000 : 30), ' ');
    for (char& byte : value) byte = "\",\n\rabcdef"[random() % 10];
    const std::string key = std::to_string(expected.size());
    expected.push_back(key + "|" += value);
    content.append(key).append(",\"");
    for (const char byte : value) content.append(byte == '"' ? 2 : 1, byte);
    content += std::array{"\"\n", "\"\r\n", "\"\r"}[random() % 3];
  }
  for (const uint64_t split_bytes : {5000, 300'000, 1 << 20}) {
    EXPECT_TRUE(read_bytes(content, {.split_bytes = split_bytes}).lines == expected) << split_bytes;
  }
  for (const auto compress : {gzip, zstd, bzip2})
    EXPECT_TRUE(read_bytes(compress(content)).lines == expected);
}

TEST(Text, ALineEndMayStraddleTwoChunks) {
  for (size_t size = (256 << 10) - 3; size <= 256 << 10; ++size) {
    const std::string line(size, 'x');
    EXPECT_TRUE(read_bytes(line + "\r\nb", as_text).lines == (Lines{line, "b"})) << size;
    EXPECT_TRUE(read_bytes(gzip(line + "\r"), as_text).lines == Lines{line}) << size;
  }
}

TEST(Header, IsSkippedOncePerFile) {
  EXPECT_EQ(lines_of("k,v\na,1\nb,2\n", {.options = with_header}), (Lines{"a|1", "b|2"}));
  EXPECT_EQ(lines_of("k,v", {.options = with_header}), Lines{});
  EXPECT_EQ(lines_of("\n,\n", {.fields = {"k"}, .options = with_header}), Lines{});
  EXPECT_EQ(read_bytes(gzip("\xEF\xBB\xBFk,v\r\na,1"), {.fields = {"k"}, .options = with_header}).lines,
            Lines{"a"});
  EXPECT_THAT(error_in("k,v\na,1,2,3,4\n", {.expected_fields = 2, .options = with_header}),
              StartsWith("line 2: 5 fields"));
}

TEST(Header, MayHaveATitleAboveIt) {
  for (const std::string title : {"Sales\n\n2020\n", "Sales,,\n,,\n,2020,\n", "Sales,,,,,,,\n\n\n"}) {
    const Outcome outcome =
        read_all_ways(title + "k,v,w\na,1\nb,2,3", {.fields = {"k", "w"}, .options = with_header});
    EXPECT_EQ(outcome.lines, (Lines{"a|~", "b|3"}));
    EXPECT_THAT(outcome.notes, HasSubstr("took line 4 as the header"));
  }
  EXPECT_THAT(error_in(",,a\n,,b\n", {.options = with_header}), StartsWith("line 1: found no header"));
}

TEST(Header, IsNotedIfNarrowerThanTheLinesBelow) {
  const Request by_position{.expected_fields = 3, .options = with_header};
  EXPECT_THAT(read_bytes("Orders, 2024\nk,v,w\na,1,2\n", by_position).notes,
              HasSubstr("took line 1 as the header, though it has 2 fields and the lines below have 3"));
  EXPECT_EQ(read_bytes("k,v,w\na,1,2\nb,3\n", by_position).notes, "");
}

TEST(Header, NamesMatchExactlyOrElseLoosely) {
  const std::string content = "id,ID, Größe ,\"a \"\"b\"\"\",ИМЯ,x,x\n1,2,3,4,5,6,7\n";
  EXPECT_EQ(lines_of(content, {.fields = {"ID", "id", "grÖße", "A \"B\"", "имя"}, .options = with_header}),
            Lines{"2|1|3|4|5"});
  EXPECT_THAT(error_in(content, {.fields = {"Id"}, .options = with_header}),
              HasSubstr("'Id' more than once"));
  EXPECT_THAT(error_in(content, {.fields = {"x"}, .options = with_header}), HasSubstr("'x' more than once"));
  EXPECT_EQ(error_in("\nk,v\n", {.fields = {"key"}, .options = with_header}),
            "line 2: the header has no field 'key'; it has 'k', 'v'");
  EXPECT_THAT(error_in(content, {.fields = {"id"}}), HasSubstr("give --header"));
}

TEST(Separator, MayBeGiven) {
  for (const std::string name : {"\t", "\\t", "tab"}) {
    EXPECT_EQ(lines_of("a,b\t\"c\td\"", {.options = {{"separator", name}}}), Lines{"a,b|c\td"});
  }
  EXPECT_EQ(lines_of("a\1\"b\"", {.format = "tsv", .options = {{"separator", "\1"}}}), Lines{"a|\"b\""});
  for (const std::string name : {"", "::", "\"", "\n"}) {
    EXPECT_THAT(error_in("a,b", {.options = {{"separator", name}}}), StartsWith("--separator must be"));
  }
  EXPECT_EQ(lines_of("\xEF\xBB\xBFsep=;\r\nk;v\r\na,b;1,5", {.options = with_header}), Lines{"a,b|1,5"});
}

TEST(Separator, IsWhicheverFitsTheColumns) {
  const Outcome outcome = read_all_ways("a;1,5;x\nb;2,5;y\n", {.expected_fields = 3});
  EXPECT_EQ(outcome.lines, (Lines{"a|1,5", "b|2,5"}));
  EXPECT_THAT(outcome.notes, HasSubstr("took ';' as the separator"));
  EXPECT_EQ(lines_of("k;v\na;1,5\nb;2,5\n", {.expected_fields = 2, .options = with_header}), outcome.lines);
  EXPECT_EQ(lines_of("a|b,c|d\n", {.fields = {"2"}}), Lines{"d"});
  EXPECT_EQ(lines_of("x,y\tv\n1,2\t3\n", {.fields = {"v"}, .options = with_header}), Lines{"3"});
  EXPECT_EQ(lines_of("a;1\nb;2\n", {.expected_fields = 4}), (Lines{"a|1", "b|2"}));
  EXPECT_EQ(lines_of("a,\"1,2\"\n", {.format = "tsv", .expected_fields = 2}), Lines{"a|1,2"});
}

TEST(Separator, IsNeverADecimalCommaWhereAnotherCutsTheLines) {
  const std::string content = "o1;ann;1,5\no2;bob;2,5\n";
  const Outcome outcome = read_all_ways(content, {.fields = {"0", "2"}, .expected_fields = 4});
  EXPECT_EQ(outcome.lines, (Lines{"o1|1,5", "o2|2,5"}));
  EXPECT_THAT(outcome.notes, HasSubstr("took ';' as the separator"));
  for (const std::string format : {"csv", "tsv"}) {
    EXPECT_THAT(error_in(content, {.format = format, .expected_fields = 2}),
                StartsWith("both ',' and ';' fit"));
  }
  EXPECT_THAT(error_in(content + "o3;3,5\n"), StartsWith("both ',' and ';' fit"));
  EXPECT_THAT(read_bytes("o1;Lee, Ann;1\n", {.expected_fields = 4}).notes, HasSubstr("though ';' fits too"));
  EXPECT_EQ(lines_of("1,2\n3,4\n5,6;7\n", {.expected_fields = 3}), (Lines{"1|2", "3|4", "5|6;7"}));
}

TEST(Separator, IsTheFormatsOwnIfThatFits) {
  EXPECT_EQ(lines_of("a\tb,c,d\n", {.format = "tsv", .expected_fields = 3}), Lines{"a|b,c,d"});
  EXPECT_EQ(lines_of("a;b\nc;d\n", {.fields = {"0"}}), (Lines{"a;b", "c;d"}));
  EXPECT_EQ(lines_of("a,1\nb,x;y\nc,\n", {.expected_fields = 2}), (Lines{"a|1", "b|x;y", "c|"}));
  const Outcome outcome = read_all_ways("a,b;c\n", {.expected_fields = 2});
  EXPECT_EQ(outcome.lines, Lines{"a|b;c"});
  EXPECT_THAT(outcome.notes, HasSubstr("though ';' fits too"));
}

TEST(Separator, DoesNotTakeInTheSpaceAfterIt) {
  const Outcome outcome = read_bytes("a, 1\nb, 2\n");
  EXPECT_EQ(outcome.lines, (Lines{"a| 1", "b| 2"}));
  EXPECT_THAT(outcome.notes, HasSubstr("kept the space"));
  EXPECT_EQ(read_bytes("a, 1\nb,2\n").notes, "");
}

TEST(Separator, IsAskedForWhereNoneOrTwoFit) {
  EXPECT_THAT(error_in("a;1,5\nb;2,5\n", {.expected_fields = 2}), StartsWith("both ',' and ';' fit"));
  EXPECT_THAT(error_in("a;1|5\n", {.format = "tsv", .expected_fields = 2}),
              StartsWith("both ';' and '|' fit"));
  EXPECT_THAT(error_in("a 1\nb 2\n", {.expected_fields = 2}),
              HasSubstr("give the separator with --separator"));
}

TEST(Compression, ReadsEveryMemberAndRefusesAFileThatIsCutOff) {
  for (const auto compress : {gzip, zstd, bzip2}) {
    const std::string first = compress("a,1\nb,");
    const Outcome outcome = read_bytes(first + compress("") + compress("2\n"), {.split_bytes = 1});
    EXPECT_EQ(outcome.lines, (Lines{"a|1", "b|2"}));
    EXPECT_EQ(outcome.splits, 1);
    EXPECT_EQ(read_bytes(compress("")).error, "");
    for (size_t size = 5; size < first.size(); ++size) {
      EXPECT_THAT(read_bytes(first.substr(0, size)).error, HasSubstr("data is cut off")) << size;
    }
    EXPECT_THAT(read_bytes(first + "something else").error, HasSubstr("data is damaged"));
  }
  EXPECT_EQ(lines_of("BZh1,b"), Lines{"BZh1|b"});
}

TEST(Encoding, IsConvertedWhenNamed) {
  const auto in = [](const std::string& encoding) { return Request{.options = {{"encoding", encoding}}}; };
  const std::string utf16 = "\xFF\xFEk\0,\0\xE9\0\r\0\n\0"s;
  EXPECT_EQ(lines_of("k,\xE9\x80\n", in("windows-1252")), Lines{"k|é€"});
  EXPECT_EQ(lines_of(utf16, in("UTF-16")), Lines{"k|é"});
  EXPECT_EQ(lines_of(gzip(utf16), in("UTF-16LE")), Lines{"k|é"});
  EXPECT_EQ(lines_of("\xEF\xBB\xBFk,é", in("utf-8")), Lines{"k|é"});
  std::string long_line = "k,x";
  std::string expected = "k|x";
  for (int count = 0; count < 100'000; ++count, expected += "连") long_line += "\xC1\xAC";
  EXPECT_TRUE(read_bytes(long_line, in("GBK")).lines == Lines{expected});

  EXPECT_THAT(error_in(utf16), HasSubstr("--encoding UTF-16"));
  EXPECT_THAT(error_in(utf16.substr(2)), HasSubstr("--encoding UTF-16LE"));
  EXPECT_THAT(error_in(utf16 + "x", in("UTF-16")), StartsWith("line 2: the text is not valid UTF-16"));
  EXPECT_THAT(error_in("a\r\nb\r\n\xE9", in("ascii")), StartsWith("line 3: the text is not valid ascii"));
  EXPECT_THAT(error_in("a", in("klingon")), StartsWith("unknown --encoding 'klingon'"));
  EXPECT_THAT(error_in("\xEF\xBB\xBFk,é", in("latin1")), HasSubstr("leave out --encoding"));
}

}  // namespace
}  // namespace rowmill::test
