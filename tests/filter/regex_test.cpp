#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <re2/re2.h>
#include <rowmill/text.hpp>

#include <random>

#include "storage/filter/filter.hpp"
#include "storage/filter/pattern.hpp"

namespace rowmill::storage {
namespace {

using filtering::Pattern;
using Strings = std::vector<std::string>;

bool finds(std::string_view regex, std::string_view subject) {
  return Pattern::regex(regex).found_in(subject);
}

std::string random_text(std::mt19937& random, const Strings& pieces, size_t most) {
  std::string text;
  for (size_t count = random() % (most + 1); count > 0; --count) text += pieces[random() % pieces.size()];
  return text;
}

TEST(FilterRegex, MatchesCharactersInUtf8AndBytesElsewhere) {
  EXPECT_TRUE(finds("^...$", "连衣裙"));
  EXPECT_FALSE(finds("^.{9}$", "连衣裙"));
  EXPECT_TRUE(finds("^.{4}$", "连\xFF"));
  EXPECT_TRUE(finds("^.+:[0-9]$", "\xFF\n\xC3:7"));
  EXPECT_TRUE(finds("[0-9]\\x{8FDE}", "\xFF 7连"));
  EXPECT_FALSE(finds("a$", "a\n"));
}

TEST(FilterRegex, AnEscapeIsOneByteAndNeverAnOperator) {
  EXPECT_TRUE(finds(R"(^\xE8\xBF\x9E+.$)", "连连衣"));
  EXPECT_FALSE(finds(R"(\xE9+)", "é"));
  EXPECT_TRUE(finds(R"(^[\x80-\xFF]{2}$)", "é"));
  EXPECT_FALSE(finds(R"(a\x2E+)", "ab"));
  EXPECT_TRUE(finds(R"(^a\x5Cd+$)", R"(a\dd)"));
  EXPECT_TRUE(finds(R"(^\\x41+$)", R"(\x411)"));
}

TEST(FilterRegex, APrintedKeyPastesBack) {
  std::mt19937 random(1);
  const Strings pieces = {"a", "E", "x41", "\\", ".", "(", "é", "连", "\xE8", "\xFF", {'\0'}, "\n"};
  for (int round = 0; round < 500; ++round) {
    const std::string key = random_text(random, pieces, 6);
    const std::string printed = escape(key, round % 2 == 0 ? Escaping::utf8 : Escaping::ascii);
    const Pattern pattern = Pattern::regex("^\\Q" + printed + "\\E$");
    ASSERT_TRUE(pattern.found_in(key)) << printed;
    ASSERT_FALSE(pattern.found_in(key + "a")) << printed;
  }
}

TEST(FilterRegex, LiteralsNeedNoRegex) {
  for (const char* regex : {"", "lit", "^.*:2018.*$", ".*lit", "^lit", "^lit.*", "lit$", "^lit$", ".*?a.*?",
                            R"(a\.b\\\$)", "连衣裙", R"(\x00\xFF)"}) {
    EXPECT_EQ(Pattern::regex(regex).instructions(), 0) << regex;
  }
  EXPECT_GT(Pattern::regex("lit*").instructions(), 0);
}

TEST(FilterRegex, ShortcutsAgreeWithRe2) {
  std::mt19937 random(2);
  const Strings starts = {"", "^", ".*", "^.*", "^.*?"};
  const Strings middles = {"a", "a", "b", "b", "é", "\\.", "\\\\", "\\x0A", "\xFF", "\xC3",
                           ".", "*", "?", "|", "$", "^",   "\\b",  "{0}",   "\\$"};
  const Strings ends = {"", "$", ".*", ".*$", "\\$"};
  const Strings letters = {"a", "a", "b", "b", "é", ".", "\\", "\n", "$", "\xFF", "\xC3"};
  int literals = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string regex = starts[random() % starts.size()];
    regex += random_text(random, middles, 3);
    regex += ends[random() % ends.size()];
    RE2::Options options(RE2::Quiet);
    options.set_dot_nl(true);
    const RE2 over_characters(regex, options);
    options.set_encoding(RE2::Options::EncodingLatin1);
    const RE2 over_bytes(regex, options);
    if (!over_bytes.ok()) {
      EXPECT_THROW(Pattern::regex(regex), Error) << escape(regex);
      continue;
    }
    const Pattern pattern = Pattern::regex(regex);
    literals += pattern.instructions() == 0 ? 1 : 0;
    for (int trial = 0; trial < 30; ++trial) {
      const std::string subject = random_text(random, letters, 4);
      const RE2& reference = is_utf8(subject) && is_utf8(regex) ? over_characters : over_bytes;
      const bool expected = RE2::PartialMatch(subject, reference);
      ASSERT_EQ(pattern.found_in(subject), expected) << escape(regex) << " in " << escape(subject);
      ASSERT_TRUE(!expected || pattern.bounds().contains(subject)) << escape(regex) << " " << escape(subject);
    }
  }
  EXPECT_GT(literals, 1000);
}

// Random keys of two letters, so that many near hits straddle two keys, in each layout that a column has.
class RandomKeys {
 public:
  enum Layout { back_to_back, fixed_width, with_gaps, coded, layouts };

  RandomKeys(std::mt19937& random, Layout layout, uint32_t rows) {
    const size_t longest = std::array<size_t, 4>{3, 24, 70, 200}[random() % 4];
    const auto width = static_cast<uint32_t>(1 + random() % longest);
    for (uint32_t row = 0; row < rows; ++row) {
      if (layout == with_gaps) data_.push_back('a');
      begins_.push_back(static_cast<uint32_t>(data_.size()));
      const size_t size = layout == fixed_width ? width : random() % (longest + 1);
      for (size_t index = 0; index < size; ++index) data_.push_back(random() % 4 == 0 ? 'b' : 'a');
      ends_.push_back(static_cast<uint32_t>(data_.size()));
      codes_.push_back(static_cast<uint16_t>(random() % rows));
    }
    begins_.push_back(static_cast<uint32_t>(data_.size()));
    data_.shrink_to_fit();  // so that the sanitizer sees a read past the end
    const auto bytes = [](const auto* array) { return reinterpret_cast<const char*>(array); };
    view = {.data = data_.data(), .width = width, .values = rows};
    if (layout == fixed_width) return;
    view.begins = bytes(begins_.data());
    view.ends = bytes(layout == with_gaps ? ends_.data() : begins_.data() + 1);
    if (layout == coded) view.codes = bytes(codes_.data());
  }

  ColumnView view{};

 private:
  std::vector<char> data_;
  std::vector<uint32_t> begins_;
  std::vector<uint32_t> ends_;
  std::vector<uint16_t> codes_;
};

void check_select(std::mt19937& random, int round) {
  const auto rows = static_cast<uint32_t>(1 + random() % (round % 10 == 0 ? 2500 : 60));
  const RandomKeys keys(random, RandomKeys::Layout(random() % RandomKeys::layouts), rows);
  const std::string needle = random_text(random, {"a", "a", "b"}, 14);
  const bool containing = random() % 3 != 0;
  const std::string prefix = random() % 4 == 0 ? "a" : "";
  Strings expressions = {"RowFilter(" + std::string(containing ? "=" : "!=") + ", 'regexstring:" + needle +
                         "')"};
  if (!prefix.empty()) expressions.emplace_back("PrefixFilter('a')");
  const auto begin = static_cast<uint32_t>(random() % (rows / 4 + 1));
  const auto end = static_cast<uint32_t>(rows - random() % (rows / 4 + 1));

  std::vector<uint32_t> expected = {12345};
  std::vector<uint32_t> selected = expected;
  for (uint32_t row = begin; row < end; ++row) {
    const std::string_view key = value_at(keys.view, row);
    const bool contains = key.find(needle) != std::string_view::npos;
    if (contains == containing && key.starts_with(prefix)) expected.push_back(row);
  }
  Filter(expressions).select(keys.view, begin, end, selected);
  ASSERT_EQ(selected, expected) << "round " << round << ": " << expressions[0];
}

TEST(FilterRegex, SelectAgreesWithFindOnEveryInstructionSet) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    std::mt19937 random(3);
    for (int round = 0; round < 300 && !HasFailure(); ++round) check_select(random, round);
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace rowmill::storage
