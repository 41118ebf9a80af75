#include <gtest/gtest.h>

#include <rowmill/types.hpp>
#include <rowmill/words.hpp>

#include <iterator>
#include <random>
#include <sstream>

#include "kernel/base/model.hpp"

namespace rowmill {
namespace {

using namespace std::string_literals;

std::string stored(Type type, std::string_view text) {
  Buffer bytes;
  return append_parsed(bytes, type, text) ? std::string(bytes.view()) : "refused";
}

std::string printed(Type type, std::string_view bytes) {
  Buffer text;
  append_printed(text, type, bytes);
  return std::string(text.view());
}

TEST(Text, EscapesControlsBackslashesAndInvalidUtf8) {
  EXPECT_EQ(escape("a\tb\\ \x7F连\xE8\xBF"), R"(a\x09b\x5C \x7F连\xE8\xBF)");
  EXPECT_EQ(escape("\xC0\x80\xED\xA0\x80\xF4\x90\x80\x80"), R"(\xC0\x80\xED\xA0\x80\xF4\x90\x80\x80)");
  EXPECT_EQ(escape("é", Escaping::ascii), R"(\xC3\xA9)");
  EXPECT_EQ(unescape(R"(\xff\x4\n\x-1\x)"), "\xFF\\x4\\n\\x-1\\x");
}

TEST(Text, WhatIsPrintedReadsBack) {
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string bytes(random() % 20, 0);
    for (char& byte : bytes)
      byte = random() % 2 == 0 ? static_cast<char>(random()) : "\\x41\xC3\xA9"[random() % 6];
    ASSERT_EQ(unescape(escape(bytes)), bytes);
    ASSERT_TRUE(is_utf8(escape(bytes)));
  }
}

TEST(Types, StoreWhatHBaseStores) {
  EXPECT_EQ(stored(Type::int32, "-2"), "\xFF\xFF\xFF\xFE");
  EXPECT_EQ(stored(Type::int16, "+258"), "\1\2");
  EXPECT_EQ(stored(Type::float64, "2700"), "\x40\xA5\x18\0\0\0\0\0"s);
  EXPECT_EQ(stored(Type::boolean, "TRUE"), "\xFF");
  for (const char* text : {"", "32768", "1.5", "1 ", "+-1"})
    EXPECT_EQ(stored(Type::int16, text), "refused") << text;
}

TEST(Types, PrintTheShortestFormThatReadsBack) {
  for (const char* text :
       {"2700", "208.9", "100000", "0.30000000000000004", "-0", "1e+21", "5e-324", "inf"}) {
    EXPECT_EQ(printed(Type::float64, stored(Type::float64, text)), text);
  }
  EXPECT_EQ(printed(Type::float32, stored(Type::float32, "0.1")), "0.1");
  EXPECT_EQ(printed(Type::int64, "ab\n"), R"(ab\x0A)");
}

TEST(KeyRange, APrefixEndsAfterItsLastByteThatCanRise) {
  EXPECT_EQ(KeyRange::prefixed("\x12\x23\xFF\xFF").stop, "\x12\x24");
  EXPECT_EQ(KeyRange::prefixed("\xFF").stop, "");
}

TEST(Words, AgreeWithAStreamAtEveryLength) {
  std::mt19937 random(2);
  for (size_t size = 0; size < 1000; ++size) {
    const size_t word_length = 1 + random() % 90;
    std::string text(size % 260, 0);
    for (char& byte : text)
      byte = random() % word_length == 0 ? " \t\n\v\f\r"[random() % 6] : "a\b\x0E\x89\xA0!"[random() % 6];
    std::istringstream stream(text);
    const std::vector<std::string> expected(std::istream_iterator<std::string>{stream}, {});
    std::vector<std::string> words;
    for_each_word(text, [&](std::string_view word) { words.emplace_back(word); });
    ASSERT_EQ(words, expected) << escape(text);
  }
}

}  // namespace
}  // namespace rowmill
