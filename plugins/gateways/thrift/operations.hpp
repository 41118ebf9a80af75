// What the calls of the two services have in common, with HBase's meaning.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "plugins/gateways/thrift/session.hpp"

namespace rowmill::thrift {

using Attributes = std::map<std::string, std::string>;

// Throws at one that would change what HBase stores or returns.
void check_attributes(const Attributes& attributes);

// A family that is named whole and by column is read as it was named last.
std::vector<ColumnSelector> columns_to_read(std::vector<ColumnSelector> named);
// A reversed scan starts at its greatest row. A range that stops at its start is that one row.
KeyRange range_to_scan(std::string start, std::string stop, bool reversed);
// A count below 1 stays one that the store refuses.
uint32_t versions_of(int32_t count);

// In order. Rows with no mutation are left out.
void write_rows(Session& session, const std::string& table, std::vector<RowMutations> rows);
// Its updates are of one kind. Returns a row of the new cells in column order, or if they are not wanted, an
// empty one.
Rows update_row(Session& session, const std::string& table, RowOperation operation, bool wants_result = true);

std::vector<std::string> table_names(Session& session);
// Whether it exists and is enabled.
bool is_available(Session& session, const std::string& table);
// Throws if the table is in that state already.
void switch_table(Session& session, const std::string& table, bool enabled);
// In any order; of two with one name, the later counts.
Schema schema_of(const std::vector<Family>& families);
// HBase's "for ever" is the greatest int.
std::optional<uint32_t> ttl_from_hbase(int32_t seconds);
int32_t to_hbase_int(std::optional<uint32_t> count_or_ttl);
const wire::RegionInfo& region_of(const wire::TableInfo& table, std::string_view row);

}  // namespace rowmill::thrift
