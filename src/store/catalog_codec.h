// The catalog as definitions chunks. Each row is stored with its id, so an edit is the row again.
#pragma once

#include <array>
#include <cstdint>

#include "model/catalog.h"
#include "store/catalog_sizes.h"
#include "store/chunk_writer.h"
#include "store/payload.h"

namespace sonde::store {

class CatalogEncoder {
 public:
  CatalogEncoder(const Catalog& catalog, ChunkWriter& output);

  // Writes the rows that were added or edited since the last call.
  void write_changes();

  // The closing chunk holds the sizes of the tables, like a definitions chunk with no rows.
  void write_closing();

 private:
  template <typename WriteRow>
  void add_row(Tag table, uint32_t index, WriteRow write_row);
  void write_chunk(ChunkKind kind);

  const Catalog& catalog_;
  ChunkWriter& output_;
  PayloadWriter payload_;
  size_t payload_bytes_ = 0;
  CatalogSizes written_;  // Without the rows in `payload_`.
  CatalogSizes encoded_;  // With them.
  std::array<size_t, CatalogSizes::kTagCount> edits_seen_{};
};

// Where a chunk is lost, the next one tells by its table sizes how many rows it held. Stand-ins
// take their ids, so that all other rows and all events keep their meaning.
class CatalogDecoder {
 public:
  explicit CatalogDecoder(Catalog& catalog) : catalog_(catalog) {}

  // Throws Error on a bad row, and keeps the rows before it.
  void decode(PayloadReader& payload);

  // To call after the last chunk. Names the stand-ins, and returns how many rows were lost.
  uint64_t finish();

 private:
  void add_stand_ins(const CatalogSizes& stated);

  Catalog& catalog_;
  uint64_t lost_rows_ = 0;
};

}  // namespace sonde::store
