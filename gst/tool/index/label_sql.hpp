// The query for the distinct labels of a table of an index.
#pragma once

#include "tool/index/index_file.hpp"

namespace earmark::tool {

/// The tables of sound events have an index on `label`. The recursive query seeks in it once for
/// each label, where SELECT DISTINCT would read every row.
inline std::string format_labels_sql(std::string_view table_name, ResultTier tier) {
  if (tier != ResultTier::events)
    return fmt::format("SELECT DISTINCT label FROM {} ORDER BY 1", table_name);
  return fmt::format(R"(WITH RECURSIVE labels (name) AS (
  SELECT min(label) FROM {0} UNION ALL
  SELECT (SELECT min(label) FROM {0} WHERE label > name) FROM labels WHERE name IS NOT NULL)
SELECT name FROM labels WHERE name IS NOT NULL)",
                     table_name);
}

}  // namespace earmark::tool
