rowmill_library(rowmill_storage ".;filter;log;replication;scan;segment"
  rowmill_base PkgConfig::re2 PkgConfig::libhwy PkgConfig::liblz4 absl::btree absl::flat_hash_map)
