#include "tests/dropin/fixtures.hpp"

namespace rowmill::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

using PluginListing = DropInTest;

TEST_F(PluginListing, ShowsParametersInEachFormat) {
  write(plugins / "a.so", moody());
  EXPECT_EQ(listed(),
            "moody\tjob\ta.so\t\t-D year=2018: a \"year\"\\x09or so; -D key (required): the key; "
            "--file stop (required): stop words\n");
  EXPECT_EQ(
      listed("jsonl"),
      R"({"name":"moody","kind":"job","path":"a.so","problem":null,"parameters":[)"
      R"({"name":"year","default":"2018","required":false,"side_file":false,"help":"a \"year\"\\x09or so"},)"
      R"({"name":"key","default":null,"required":true,"side_file":false,"help":"the key"},)"
      R"({"name":"stop","default":null,"required":true,"side_file":true,"help":"stop words"}]})"
      "\n");
  EXPECT_THAT(ok({"plugins", "--format", "table"}),
              AllOf(ContainsRegex("\nmoody +job +/[^\n]*a.so\n    -D year=2018 +a "),
                    ContainsRegex("\n    --file stop \\(required\\) +stop words\n"),
                    ContainsRegex("\n    -D year=2018 +the year to total\n")));
}

TEST_F(PluginListing, SaysWhyEachFileWasRefused) {
  write(plugins / "text.so", "hello");
  write(plugins / "half.so", moody().substr(0, moody().size() / 2));
  write(plugins / "library.so", fixture("libinner.so"));
  write(plugins / "old.so", patched(moody("older"), label("older"), label("older", 77)));
  write(plugins / "foreign.so", moody().replace(18, 2, "\x02\x00", 2));  // e_machine: SPARC
  write(plugins / "borrower.so", fixture("borrower.so"));
  write(plugins / "notes.txt", "hello");
  std::filesystem::copy(ROWMILL_BUILD_DIR "/test-plugins/unlinked.so", plugins);
  EXPECT_EQ(
      listed(),
      "borrower\tjob\tborrower.so\tcannot load it: the library libouter.so is missing; deploy the plugin "
      "with --with and that library\t\n"
      "\t\tforeign.so\tit was built for another kind of processor\t\n"
      "\t\thalf.so\tthe library is cut off or damaged\t\n"
      "\t\tlibrary.so\tit is not a plugin: it has no ROWMILL_JOB or ROWMILL_FORMAT\t\n"
      "older\tjob\told.so\tit was built for plugin ABI version 77 and this rowmill has version " +
          std::to_string(ROWMILL_ABI_VERSION) +
          "; build it again\t\n"
          "\t\ttext.so\tit is not a 64-bit shared library\t\n"
          "unlinked\tjob\tunlinked.so\tcannot load it: undefined symbol: function_that_is_nowhere\t\n");
}

TEST_F(PluginListing, APluginThatCrashesOrHangsCostsOnlyItsOwnRow) {
  serve();
  for (const std::string mood : {"calm", "dies", "hang", "late"})
    write(plugins / (mood + ".so"), moody(mood + "-", mood));
  const std::string first = listed();
  EXPECT_THAT(first,
              AllOf(HasSubstr("calm.so\t\t-D year"), HasSubstr("dies.so\tloading it ended with signal 9"),
                    HasSubstr("hang.so\tloading it took more than 5 seconds"),
                    ContainsRegex("late.so\tit may run, but its parameters are unknown.*signal 9")));
  EXPECT_EQ(listed(), first);
}

TEST_F(PluginListing, LoadsAFileAgainOnlyOnceItHasChanged) {
  const std::string loads = std::filesystem::absolute("loads");
  const auto list = [&] { return shell("MOODY_LOADS=" + loads + " rowmill plugins").out; };
  write(plugins / "a.so", moody());
  EXPECT_EQ(list(), list());
  EXPECT_EQ(read_file(loads), "x");
  write(plugins / "a.so", patched(moody(), "stop words", "STOP"));
  EXPECT_THAT(list(), HasSubstr("STOP words"));
  write(store_folder / "run/inspections", "damaged");
  EXPECT_THAT(list(), HasSubstr("STOP words"));
  EXPECT_EQ(read_file(loads), "xxx");
}

}  // namespace
}  // namespace rowmill::test
