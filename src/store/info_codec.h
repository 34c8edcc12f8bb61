// TraceInfo as the payload of an info chunk. Its start and end are in the chunk's header instead,
// so that a recording which only grows longer repeats no more than a header.
#pragma once

#include "model/trace.h"
#include "store/catalog_sizes.h"
#include "store/payload.h"

namespace sonde::store {

// Both throw Error if the info breaks a rule.
PayloadWriter encode_info(TraceInfo info, const CatalogSizes& sizes);
TraceInfo decode_info(PayloadReader& payload, const CatalogSizes& sizes);

}  // namespace sonde::store
