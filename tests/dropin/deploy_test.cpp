// Copying and deploying plugins, with and without libraries.
#include <csignal>
#include <random>

#include "client/library/client.hpp"
#include "kernel/loader/private_copy.hpp"
#include "tests/dropin/fixtures.hpp"

namespace rowmill::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;

class Deploying : public DropInTest {
 protected:
  void SetUp() override {
    build(".", '1');
    write("in.txt", "line\n");
  }

  // The plugin and its libraries, of one edition.
  void build(const fs::path& folder, char edition) const {
    write(folder / "borrower.so",
          patched(fixture("borrower.so"), "plugin-1", std::string("plugin-") + edition));
    write(folder / "libouter.so", fixture("libouter.so"));
    write(folder / "libinner.so.1",
          patched(fixture("libinner.so"), "inner-1", std::string("inner-") + edition));
  }

  static Words job(const std::string& input = "in.txt", const std::string& table = "out") {
    return {"run", "borrower", "--input", "text:" + input, "--output", "table:" + table, "--replace"};
  }

  static std::string editions() {
    ok(job());
    return shell("rowmill scan out | cut -f3").out;
  }

  static size_t private_copies() {
    return static_cast<size_t>(std::distance(fs::directory_iterator(store_folder / "run/plugins"), {}));
  }

  // While a job runs, `replace` brings edition 2. The job's worker then dies, so another loads the plugin
  // anew.
  void expect_a_running_job_to_outlast(const std::function<void()>& replace) {
    write("wait.txt", "wait\n");
    Process running = start(job("wait.txt", "slow"));
    ASSERT_TRUE(eventually([] { return fs::exists("waiting"); }));
    const size_t copies = private_copies();
    replace();
    EXPECT_EQ(editions(), "plugin-2 inner-2\n");
    EXPECT_EQ(private_copies(), copies + 3);
    write("crash", "");
    write("go", "");
    const Outcome outcome = running.wait();
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(ok({"scan", "slow"}), "wait\tcf:edition\tplugin-1 inner-1\n");
    EXPECT_TRUE(eventually([&] { return private_copies() == copies; }));
  }

  const Words deploy_all{"deploy", "borrower.so", "--with", "libouter.so", "--with", "libinner.so.1"};
};

TEST_F(Deploying, ACopiedPluginWorksAtOnceAndOverwritingItDisturbsNoJob) {
  serve();
  EXPECT_THAT(fails(1, job()), HasSubstr("no job 'borrower'"));
  fs::copy("borrower.so", plugins);
  EXPECT_THAT(fails(1, job()), HasSubstr("the library libouter.so is missing"));
  fs::copy("libouter.so", plugins);
  EXPECT_THAT(fails(1, job()), HasSubstr("the library libinner.so.1 is missing"));
  EXPECT_THAT(listed(), HasSubstr("the library libinner.so.1 is missing"));
  fs::copy("libinner.so.1", plugins);
  EXPECT_EQ(listed(), "borrower\tjob\tborrower.so\t\t\n");
  expect_a_running_job_to_outlast([&] { build(plugins, '2'); });
  fs::remove(plugins / "borrower.so");
  EXPECT_THAT(fails(1, job()), HasSubstr("no job 'borrower'"));
}

TEST_F(Deploying, DeployingAgainDisturbsNoJob) {
  serve();
  ok(deploy_all);
  expect_a_running_job_to_outlast([&] {
    build(".", '2');
    ok(deploy_all);
  });
}

TEST_F(Deploying, LibrariesComeInAnyOrderAndThroughLinks) {
  fs::rename("libinner.so.1", "anything");
  fs::create_symlink("anything", "libinner.so");
  ok({"deploy", "--with", "libinner.so", "--with", "anything", "borrower.so", "--with", "libouter.so"});
  for (const char* file : {"anything", "libouter.so", "borrower.so"}) fs::remove(file);
  EXPECT_EQ(editions(), "plugin-1 inner-1\n");
  EXPECT_EQ(listed(), "borrower\tjob\tborrower.so\t\t\n");
  EXPECT_EQ(files_in(plugins), "borrower.so\n");
}

TEST_F(Deploying, ARefusalNamesItsCauseAndChangesNothing) {
  serve();
  ok(deploy_all);
  build(".", '2');
  const auto refusal = [&](Words words) {
    words.insert(words.begin(), "deploy");
    return fails(1, words);
  };
  const auto refusal_of = [&](const std::string& name, const std::string& content) {
    write(name, content);
    return refusal({name});
  };
  EXPECT_THAT(refusal({"borrower.so"}), HasSubstr("the library libouter.so is missing"));
  EXPECT_THAT(refusal({"borrower.so", "--with", "libouter.so"}),
              HasSubstr("library libinner.so.1 is missing"));
  write("other/libouter.so", fixture("libinner.so"));
  EXPECT_THAT(refusal({"borrower.so", "--with", "other/libouter.so"}),
              HasSubstr("undefined symbol: _Z16borrowed_editionv (borrowed_edition())"));
  EXPECT_THAT(refusal({"borrower.so", "--with", "other/libouter.so", "--with", "libinner.so.1"}),
              HasSubstr("are both the library 'libinner.so.1'"));
  EXPECT_THAT(refusal({"borrower.so", "--with", "libouter.so", "--with", "other/libouter.so"}),
              HasSubstr("two of the files are named 'libouter.so'"));
  EXPECT_THAT(refusal({"borrower.so", "--with", "in.txt"}), HasSubstr("'in.txt': it is not a 64-bit shared"));
  EXPECT_THAT(refusal({"borrower.so", "--with", "absent.so"}), HasSubstr("absent.so: No such file"));
  EXPECT_THAT(refusal({"other"}), HasSubstr("other is not a file"));
  EXPECT_THAT(refusal({"libouter.so"}), HasSubstr("it is not a plugin"));
  EXPECT_THAT(refusal({"in.txt"}), HasSubstr("whose name ends in .so"));
  EXPECT_THAT(refusal({ROWMILL_BUILD_DIR "/test-plugins/unlinked.so"}),
              HasSubstr("function_that_is_nowhere"));
  EXPECT_THAT(refusal_of("empty.so", ""), HasSubstr("it is not a 64-bit shared library"));
  EXPECT_THAT(refusal_of("dies.so", moody("moody", "dies")), HasSubstr("loading it ended with signal 9"));
  EXPECT_THAT(refusal_of("a\nb.so", moody()), HasSubstr("'a\\x0Ab.so' cannot be the name"));
  EXPECT_THAT(
      refusal_of("old.so", patched(moody(), label("moody"), label("moody", 77))),
      HasSubstr("ABI version 77 and this rowmill has version " + std::to_string(ROWMILL_ABI_VERSION)));
  fs::resize_file("empty.so", wire::max_deployed_bytes + 1);
  EXPECT_THAT(refusal({"empty.so"}), HasSubstr("at most 256 files and 1024 MiB"));
  EXPECT_EQ(files_in(plugins), "borrower.so\n");
  EXPECT_EQ(editions(), "plugin-1 inner-1\n");
}

TEST_F(Deploying, ItMakesNoStore) {
  EXPECT_THAT(fails(1, {"deploy", "borrower.so", "--data", "absent"}), HasSubstr("no store in absent"));
  EXPECT_FALSE(fs::exists("absent"));
}

TEST_F(Deploying, AFileGivesWayToOneWithItsNameOrItsJobs) {
  write("v1.so", moody());
  write("v2.so", moody("moody", "late"));
  EXPECT_THAT(summary_of({"deploy", "v1.so"}), HasSubstr("deployed the job moody"));
  EXPECT_EQ(read_file(plugins / "v1.so"), moody());
  EXPECT_THAT(summary_of({"deploy", "v2.so"}),
              AllOf(HasSubstr("it replaces v1.so"), HasSubstr("its parameters are unknown")));
  write("v2.so", moody("other"));
  EXPECT_THAT(summary_of({"deploy", "v2.so"}), HasSubstr("the job 'moody' went with the file"));
  EXPECT_THAT(ok({"deploy", "v1.so", "--format", "jsonl"}), HasSubstr(R"({"name":"moody","kind":"job",)"));
  write("v2.so", moody());
  EXPECT_THAT(fails(1, {"deploy", "v2.so"}), HasSubstr("v1.so has a plugin of the same name"));
  EXPECT_THAT(summary_of({"deploy", ROWMILL_BUILD_DIR "/lib/rowmill/plugins/invert.so"}),
              HasSubstr("the job 'invert' hides the bundled one"));
  EXPECT_EQ(files_in(plugins), "invert.so\nv1.so\nv2.so\n");
}

TEST_F(Deploying, FilesMayBeLargerThanARequest) {
  fs::resize_file("libouter.so", wire::max_request_bytes + 12'345);
  ok(deploy_all);
  EXPECT_EQ(editions(), "plugin-1 inner-1\n");
}

TEST_F(Deploying, AnUnfinishedUploadIsNeverSeenAndGoesAtTheNextStart) {
  serve();
  const std::string bytes = moody();
  wire::DeployPlugin piece{1, {{"a.so", bytes.size()}}, 0, std::string_view(bytes).substr(0, 100)};
  {
    client::Client client(store_folder);
    const auto refusal = [&](const wire::DeployPlugin& sent) {
      return error_of([&] { client.connection().call(sent); });
    };
    EXPECT_EQ(refusal(piece), "no error");
    EXPECT_THAT(refusal({2, piece.files, 100, piece.bytes}), HasSubstr("the upload was interrupted"));
    EXPECT_THAT(refusal({2, {{"../a.so", bytes.size()}}, 0, bytes}), HasSubstr("cannot be the name"));
    EXPECT_THAT(refusal({2}), HasSubstr("no file to deploy"));
  }
  EXPECT_EQ(listed(), "");
  EXPECT_NE(files_in(plugins), "");
  stop_serving(SIGKILL);
  EXPECT_EQ(listed(), "");
  EXPECT_EQ(files_in(plugins), "");
}

TEST_F(Deploying, ADamagedFileIsCopiedOrRefusedAndLeavesNothing) {
  ok(deploy_all);
  const std::string whole = read_file(plugins / "borrower.so");
  const size_t plugin_size = fixture("borrower.so").size();
  std::mt19937 random(1);
  int refusals = 0;
  for (size_t round = 0; round < 300; ++round) {
    // The ELF header, the section headers and the list of libraries.
    const size_t places[] = {random() % 64, plugin_size - 1 - random() % 2048,
                             whole.size() - 1 - random() % 110};
    std::string damaged = whole;
    damaged[places[round % 3]] = static_cast<char>(random());
    write("damaged.so", damaged);
    refusals += error_of([] { loader::PrivateCopy(fs::absolute("damaged.so"), "copies"); }) != "no error";
  }
  EXPECT_GT(refusals, 30);
  EXPECT_EQ(files_in("copies"), "");
}

}  // namespace
}  // namespace rowmill::test
