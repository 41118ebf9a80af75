#include "client/command/shell_words.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace rowmill::command {
namespace {

using Texts = std::vector<std::string>;

Texts choices(std::string_view line) {
  return complete(line, [] { return Texts{"ns:pets", "people"}; }).choices;
}

TEST(ShellWords, CutsALineAsShDoes) {
  EXPECT_EQ(split_words(R"(put  t 'a b' f:q="it's \"x\""  c\ d '' a#b # note)").words,
            (Texts{"put", "t", "a b", R"(f:q=it's "x")", "c d", "", "a#b"}));
  EXPECT_EQ(split_words(R"(\x00 "\x01" '\\' \\ $HOME*)").words,
            (Texts{R"(\x00)", R"(\x01)", R"(\\)", R"(\)", "$HOME*"}));
  EXPECT_EQ(split_words("get t 'open").open_quote, '\'');
}

TEST(ShellWords, CompletesCommandsOptionsAndTables) {
  EXPECT_EQ(choices("s"), (Texts{"scan", "snapshot", "split", "status"}));
  EXPECT_EQ(choices("snapshot c"), (Texts{"clone", "create"}));
  EXPECT_EQ(choices("help tr"), Texts{"truncate"});
  EXPECT_EQ(choices("scan "), (Texts{"ns:pets", "people"}));
  EXPECT_EQ(choices("scan --limit 3 --raw p"), Texts{"people"});
  EXPECT_EQ(choices("snapshot create n"), Texts{"ns:pets"});
  EXPECT_EQ(choices("put people r --if"), (Texts{"--if", "--if-absent"}));
  for (const char* line : {"scan people ", "scan --prefix ", "list --da", "nothing ", "scan 'p"})
    EXPECT_EQ(choices(line), Texts{}) << line;
}

}  // namespace
}  // namespace rowmill::command
