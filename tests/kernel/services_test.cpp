#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "kernel/base/installation.hpp"
#include "kernel/base/size.hpp"
#include "kernel/config/config.hpp"
#include "kernel/coordinator/local_coordinator.hpp"
#include "kernel/loader/plugin_index.hpp"
#include "tests/support/scratch.hpp"

namespace rowmill {
namespace {

using loader::PluginKind;
using test::error_of;
using testing::HasSubstr;

TEST(LocalCoordinator, ChangesAllOrNothingAndRemembers) {
  const test::ScratchFolder scratch;
  const auto file = scratch.path() / "catalog";
  {
    LocalCoordinator coordinator(Environment::system(), file);
    EXPECT_TRUE(coordinator.swap({{"a/1", std::nullopt}}, {{"a/1", "x"}, {"a/2", "y"}, {"b", "z"}}));
    EXPECT_FALSE(coordinator.swap({{"a/1", "other"}}, {{"a/3", "no"}}));
    EXPECT_FALSE(coordinator.swap({{"a/1", std::nullopt}}, {{"a/3", "no"}}));
    EXPECT_TRUE(coordinator.swap({{"a/1", "x"}}, {{"a/2", std::nullopt}}));
  }
  EXPECT_EQ(LocalCoordinator(Environment::system(), file).read("a/"),
            (std::map<std::string, std::string>{{"a/1", "x"}}));
}

TEST(LocalCoordinator, NamesItsFileWhateverByteIsDamagedOrMissing) {
  const test::ScratchFolder scratch;
  const auto file = scratch.path() / "catalog";
  LocalCoordinator(Environment::system(), file).swap({}, {{"key", "value"}});
  const std::string whole = test::read_file(file);
  for (size_t place = 0; place < whole.size(); ++place) {
    std::string flipped = whole;
    flipped[place] ^= 4;
    for (const std::string& content : {flipped, whole.substr(0, place)}) {
      scratch.write("catalog", content);
      EXPECT_THAT(error_of([&] { LocalCoordinator(Environment::system(), file).read(""); }),
                  HasSubstr(file.string()));
    }
  }
}

TEST(Config, ReadsItsKeysAndNamesTheLineOfAFault) {
  const test::ScratchFolder scratch;
  const auto read = [&](std::string_view text) { return Config::read(scratch.write("a.toml", text)); };
  const Config config = read("\xEF\xBB\xBF# comment\r\ndata = 'd'\r\nmemtable-size = '2G'\r\ncores = 3");
  EXPECT_EQ(config.data, scratch.path() / "d");
  EXPECT_EQ(config.memtable_bytes, size_t{2} << 30);
  EXPECT_EQ(config.cores, 3U);
  EXPECT_EQ(read("").memtable_bytes, Config().memtable_bytes);
  EXPECT_THAT(error_of([&] { read("\ncors = 1"); }), HasSubstr("a.toml line 2: unknown key 'cors'"));
  EXPECT_THAT(error_of([&] { read("memtable-size = '99999999999T'"); }),
              HasSubstr("line 1: memtable-size must be"));
  EXPECT_THAT(error_of([&] { read("\n\ncores = "); }), HasSubstr("a.toml line 3"));
}

Config completed(const std::map<std::string, std::string>& flags) {
  Config config;
  for (const auto& [key, text] : flags) config.set(key, text);
  config.complete();
  return config;
}

TEST(Config, ChecksTheNetworksSettings) {
  const NetworkConfig network = completed({{"listen", "tcp://*:7000"},
                                           {"keys", "k"},
                                           {"etcd", "http://a:1,https://b:2"},
                                           {"worker-ports", "7100-7199"}})
                                    .network;
  EXPECT_EQ(network.keys, std::filesystem::current_path() / "k");
  EXPECT_EQ(network.etcd.endpoints.size(), 2U);
  EXPECT_EQ(network.last_worker_port - network.first_worker_port, 99);
  EXPECT_EQ(network.bound_host(), "*");
  EXPECT_THAT(network.address(), testing::MatchesRegex("tcp://[^*]+:7000"));

  for (const char* address :
       {"a:1", "tcp://", "tcp://a", "tcp://:1", "tcp://a:0", "tcp://a:65536", "ipc://a:1"})
    EXPECT_THAT(error_of([&] { completed({{"listen", address}}); }), HasSubstr("listen must be")) << address;
  EXPECT_THAT(error_of([] { completed({{"etcd", "http://a:1"}}); }), HasSubstr("must listen"));
  EXPECT_THAT(error_of([] { completed({{"etcd", "a:1"}}); }), HasSubstr("etcd must be"));
  EXPECT_THAT(error_of([] { completed({{"etcd-user", "u"}}); }), HasSubstr("go together"));
  EXPECT_THAT(error_of([] { completed({{"advertise", "a:1"}}); }), HasSubstr("advertise must be"));
  EXPECT_THAT(error_of([] { completed({{"worker-ports", "9-8"}}); }), HasSubstr("worker-ports must be"));
}

TEST(Config, TheExamplesLoadWithAndWithoutTheirCommentedKeys) {
  const test::ScratchFolder scratch;
  for (const char* name : {"rowmill.toml", "one-node.toml", "three-nodes.toml"}) {
    SCOPED_TRACE(name);
    const auto file = std::filesystem::path(ROWMILL_TEST_DATA) / "../../config" / name;
    Config::read(file).complete();
    std::istringstream lines(test::read_file(file));
    std::string uncommented;
    for (std::string line; std::getline(lines, line);)
      uncommented +=
          line.substr(line.starts_with("# ") && line.find(" = ") != std::string::npos ? 2 : 0) + '\n';
    Config config = Config::read(scratch.write(name, uncommented));
    config.complete();
    EXPECT_THAT(config.network.listen, HasSubstr(":7000"));
  }
}

class Plugins : public testing::Test {
 protected:
  static std::string bundled(const std::string& name) {
    return test::read_file(bundled_plugin_folder() / (name + ".so"));
  }
  std::string refusal(std::string_view job) {
    return error_of([&] { index.pin(PluginKind::job, job); });
  }

  test::ScratchFolder scratch;
  loader::PluginIndex index{{scratch.path() / "own", scratch.path() / "later"}, scratch.path() / "copies"};
};

TEST_F(Plugins, APinnedCopyOutlastsChangesToItsOriginal) {
  scratch.write("own/any-name.so", bundled("invert"));
  const loader::PluginFile pinned = index.pin(PluginKind::job, "invert");
  scratch.write("own/any-name.so", bundled("wordcount"));
  EXPECT_THAT(refusal("invert"), HasSubstr("no job 'invert'; the jobs are wordcount"));
  EXPECT_EQ(loader::load_job(pinned).fold, nullptr);
  EXPECT_NE(loader::load_job(index.pin(PluginKind::job, "wordcount")).fold, nullptr);
}

TEST_F(Plugins, AnEarlierFolderWinsAndTwinsInOneAreRefused) {
  scratch.write("later/a.so", bundled("invert"));
  const auto own = scratch.write("own/b.so", bundled("invert"));
  EXPECT_EQ(index.pin(PluginKind::job, "invert").origin, own);
  scratch.write("own/c.so", bundled("invert"));
  EXPECT_THAT(refusal("invert"), HasSubstr("c.so has a plugin of the same name"));
}

TEST_F(Plugins, AnotherAbiVersionIsRefusedWithBothVersions) {
  std::string library = bundled("invert");
  library[library.find(std::string("\1\0\0\0\1\0\0\0invert", 14))] = 77;
  scratch.write("own/a.so", library);
  EXPECT_THAT(refusal("invert"), HasSubstr("ABI version 77 and this rowmill has version 1"));
}

TEST_F(Plugins, AHalfCopiedFileOrAStrangerIsRefusedWithTheReason) {
  const std::string library = bundled("invert");
  scratch.write("own/half.so", library.substr(0, library.size() / 2));
  scratch.write("own/text.so", "hello");
  EXPECT_THAT(refusal("invert"), HasSubstr("half.so was refused: the library is cut off"));
  EXPECT_THAT(refusal("invert"), HasSubstr("text.so was refused: it is not a 64-bit shared library"));
}

}  // namespace
}  // namespace rowmill
