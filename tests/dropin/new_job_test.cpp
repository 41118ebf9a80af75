// `new-job`, and the installed package that its projects build against.
#include "tests/dropin/fixtures.hpp"

namespace rowmill::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class NewJob : public CommandTest {
 protected:
  // Returns standard output.
  static std::string succeeds(const std::string& script) {
    const Outcome outcome = shell(script);
    EXPECT_EQ(outcome.status, 0) << script << '\n' << outcome.out << outcome.err;
    return outcome.out;
  }

  // Into the folder "moved here".
  static void install() {
    succeeds(ROWMILL_CMAKE " --install '" ROWMILL_BUILD_DIR
                           "' --prefix installed && mv installed 'moved here'");
  }

  static void build(const std::string& project, const std::string& options) {
    succeeds(ROWMILL_CMAKE " -G Ninja -S " + project + " -B build \"-DCMAKE_PREFIX_PATH=$PWD/moved here\" " +
             options);
    succeeds("ninja -C build");
  }
};

TEST_F(NewJob, IsNamedAfterItsFolderAndNeedsNoStore) {
  fs::create_directory("empty");
  for (const auto& [folder, name] : std::map<std::string, std::string>{
           {"a/b/my-job/", "my-job"}, {"empty/.", "empty"}, {std::string(55, 'x'), std::string(55, 'x')}}) {
    ok({"new-job", folder});
    EXPECT_THAT(read_file(fs::path(folder) / "plugin.cpp"), HasSubstr("ROWMILL_JOB(\"" + name + '"'));
  }
  EXPECT_FALSE(fs::exists(store_folder));
}

TEST_F(NewJob, RefusesAnAwkwardNameAndNeverOverwrites) {
  for (const std::string& name :
       Words{"my job", "it's", "a\"b", "a;b", "$x", "zählen", ".hidden", "./-x", "/", std::string(56, 'x')}) {
    EXPECT_THAT(fails(1, {"new-job", name}), HasSubstr("cannot be its name; use 1 to 55")) << name;
  }
  EXPECT_EQ(shell("ls -A").out, "");
  write("taken/job.hpp", "mine");
  EXPECT_THAT(fails(1, {"new-job", "taken"}), HasSubstr("taken exists"));
  EXPECT_THAT(fails(1, {"new-job", "taken/job.hpp"}), HasSubstr("job.hpp exists"));
  EXPECT_THAT(fails(1, {"new-job", "taken/job.hpp/below"}), HasSubstr("cannot create"));
  EXPECT_EQ(read_file("taken/job.hpp"), "mine");
  EXPECT_EQ(shell("ls -A taken").out, "job.hpp\n");
}

// An installed sanitizer build would need its flags in each project.
#ifndef ROWMILL_SANITIZED

TEST_F(NewJob, BuildsWithClangAgainstAMovedInstallationAndRuns) {
  install();
  const std::string installed = "PATH=\"$PWD/moved here/bin:$PATH\"\nrowmill ";
  succeeds(installed + "new-job 2nd-job.v1");
  build("2nd-job.v1",
        "-DCMAKE_CXX_COMPILER=clang++-19 '-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror' -DCMAKE_BUILD_TYPE=None "
        "-DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON -DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON");
  succeeds(ROWMILL_CTEST " --test-dir build --no-tests=error --output-on-failure");
  write("in.txt", "a\n\nb\nc");
  succeeds(installed + "create counts cf");
  succeeds(installed + "deploy build/2nd-job.v1.so");
  succeeds(installed + "run 2nd-job.v1 --input text:in.txt --output table:counts");
  EXPECT_EQ(succeeds(installed + "scan counts"), "lines\tcf:count\t4\n");
  EXPECT_THAT(succeeds(installed + "plugins"), HasSubstr("moved here/lib/rowmill/plugins/wordcount.so"));
}

TEST_F(NewJob, ThePackageHasTheClientLibrary) {
  install();
  write("user/CMakeLists.txt", R"(
    cmake_minimum_required(VERSION 3.25)
    project(user LANGUAGES CXX)
    find_package(rowmill 0.1 REQUIRED COMPONENTS client)
    add_executable(user main.cpp)
    target_link_libraries(user PRIVATE rowmill::client))");
  write("user/main.cpp", R"(
    #include <client/library/client.hpp>
    int main() {
      rowmill::wire::StoreFolder::create("rowmill-data");
      rowmill::client::Client("rowmill-data").table("made").create({.families = {{.name = "f"}}});
    })");
  build("user", "");
  succeeds("PATH=\"$PWD/moved here/bin\" build/user");
  EXPECT_EQ(ok({"list"}), "made\n");
}

#endif

}  // namespace
}  // namespace rowmill::test
