#include <gtest/gtest.h>

#include <rowmill/combiners.hpp>

#include <algorithm>
#include <array>
#include <random>
#include <vector>

namespace rowmill {
namespace {

template <class T>
std::string encoded(const T& key) {
  Buffer bytes;
  detail::append_key(bytes, key, true);
  return std::string(bytes.view());
}

// `rising` must sort as its bytes do, and read back from them.
template <class T>
void expect_order(const std::vector<T>& rising) {
  for (size_t index = 0; index < rising.size(); ++index) {
    const std::string bytes = encoded(rising[index]);
    EXPECT_TRUE(index == 0 || encoded(rising[index - 1]) < bytes) << index;
    T read{};
    detail::KeyReader reader(bytes);
    reader.read(read, true);
    EXPECT_EQ(encoded(read), bytes) << index;
  }
}

TEST(Keys, NumbersSortAsNumbers) {
  enum class Level : int8_t { low = -1, high = 1 };
  expect_order<int64_t>({INT64_MIN, -256, -1, 0, 1, 255, 256, INT64_MAX});
  expect_order<uint16_t>({0, 1, 255, 256, UINT16_MAX});
  expect_order<double>({-HUGE_VAL, -1e300, -1, -5e-324, 0, 5e-324, 0.5, 2, HUGE_VAL, std::nan("")});
  expect_order<float>({-2, -0.5, 0, 3});
  expect_order<Level>({Level::low, Level::high});
  expect_order<Descending<int8_t>>({{127}, {0}, {-128}});
  EXPECT_LT(encoded(false), encoded(true));
  EXPECT_EQ(encoded(-0.0), encoded(0.0));
  EXPECT_EQ(encoded(-NAN), encoded(NAN));
}

TEST(Keys, CompoundKeysSortByTheirMembersWhateverBytesTheyHold) {
  using Parts = std::tuple<std::string, std::string, int16_t, std::string>;
  using Key = std::tuple<std::string_view, Descending<std::string_view>, std::pair<int16_t, std::string>>;
  std::mt19937 random(1);
  const auto text = [&] {
    std::string bytes(random() % 3, '\0');
    for (char& byte : bytes) byte = "\0\1\xFE\xFF"[random() % 4];
    return bytes;
  };
  std::vector<Parts> all(3000);
  for (Parts& parts : all) parts = {text(), text(), static_cast<int>(random() % 3) - 1, text()};
  std::ranges::sort(all, [](const Parts& left, const Parts& right) {
    return std::tie(get<0>(left), get<1>(right), get<2>(left), get<3>(left)) <
           std::tie(get<0>(right), get<1>(left), get<2>(right), get<3>(right));
  });
  all.erase(std::unique(all.begin(), all.end()), all.end());
  std::vector<Key> keys;
  keys.reserve(all.size());
  for (const auto& [first, second, number, last] : all) keys.push_back({first, {second}, {number, last}});
  expect_order(keys);
}

struct Numbers {
  int count;
  double parts[3];
};
struct Borrowed {
  int count;
  std::string_view name;
};

struct Nested {
  double many[100];
  Borrowed inner;
};
struct Constructed {
  Constructed() = default;
  explicit Constructed(std::string_view text) : name(text) {}
  std::string_view name;
};
struct Spanning {
  Nothing nothing;
  Statistics statistics;
  std::span<const int> numbers;
};
struct Summary {
  Statistics statistics;
  std::array<Numbers, 2> pair;
  std::optional<int> maybe;
};

// A value is copied as it lies in memory only if that copies all of it.
static_assert(value_width<Numbers> == sizeof(Numbers) && value_width<std::array<int, 4>> != 0);
static_assert(value_width<Borrowed> == 0 && value_width<std::optional<std::string_view>> == 0);
static_assert(value_width<std::array<std::string_view, 2>> == 0 && value_width<Cells> == 0);
static_assert(value_width<Nested> == 0 && value_width<Constructed> == 0 && value_width<Spanning> == 0);
static_assert(value_width<Summary> != 0 && value_width<Nothing> != 0 && value_width<PreciseTotal> != 0);

}  // namespace
}  // namespace rowmill
