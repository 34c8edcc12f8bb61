#include "symbols/demangle.h"

#include <gmock/gmock.h>

namespace sonde::symbols {
namespace {

void expect_function_names(const std::vector<std::pair<std::string, std::string>>& rows) {
  for (const auto& [symbol, name] : rows) EXPECT_EQ(function_name(symbol), name) << symbol;
}

TEST(Demangle, DropsParametersReturnTypesAndTags) {
  expect_function_names({
      {"_ZN3geo4areaEdd", "geo::area"},
      {"_ZNK3geo5Shape4sizeEv", "geo::Shape::size"},
      {"_Z3maxIiET_S0_S0_", "max<int>"},
      {"_ZN3geo5ShapeD2Ev", "geo::Shape::~Shape"},
      {"_ZN3geo4nameB5cxx11Ev", "geo::name"},
      {"_ZN12_GLOBAL__N_14workEv", "(anonymous namespace)::work"},
      {"_ZN1AclEi", "A::operator()"},
      {"_Znwm", "operator new"},
      {"_ZNSt8functionIFviEE4swapERS1_", "std::function<void (int)>::swap"},
      {"_Z4callIM1AFviEEvT_", "call<void (A::*)(int)>"},
      {"_ZThn8_N1A3runEi", "non-virtual thunk to A::run"},
      {"_ZTW5state", "TLS wrapper function for state"},
  });
}

TEST(Demangle, DropsTheParametersOfEnclosingFunctions) {
  expect_function_names({
      {"_ZZ4workiENKUlcE_clEc", "work::{lambda(char)#1}::operator()"},
      {"_ZZNK1AclEiEN5Local2goEv", "A::operator()::Local::go"},
      {"_Z5applyIZ4workiEUlvE0_EvT_", "apply<work::{lambda()#2}>"},
  });
}

TEST(Demangle, FoldsClonesAndVersions) {
  expect_function_names({
      {"parse.cold", "parse"},
      {"parse.cold.12", "parse"},
      {"parse.part.0.isra.0.constprop.3.cold", "parse"},
      {"parse.lto_priv.0", "parse"},
      {"parse.llvm.1234567890", "parse"},
      {"_Z5parsei.isra.0", "parse"},
      {"memcpy@@GLIBC_2.14", "memcpy"},
      {"_Z5parsei@LIB_1.0", "parse"},
      {"__GI_strstr", "strstr"},
  });
}

TEST(Demangle, KeepsOtherNamesAsTheyAre) {
  expect_function_names({
      {"main", "main"},
      {"i", "i"},
      {"_Zfoo", "_Zfoo"},
      {".cold", ".cold"},
      {"main.(*Server).part", "main.(*Server).part"},
      {"main._omp_fn.0", "main._omp_fn.0"},
      {"_Z4workv._omp_fn.1", "work._omp_fn.1"},
  });
}

TEST(Demangle, ReadsRust) {
  expect_function_names({
      {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
      {"_ZN3app4main28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE.llvm.42",
       "app::main::{{closure}}"},
      {"_ZN35_$LT$app..Id$u20$as$u20$app..Eq$GT$2eq17h0123456789abcdefE",
       "<app::Id as app::Eq>::eq"},
      {"_RNvNtCs1234_3app3geo4area", "app::geo::area"},
      {"_RINvCs1234_3app3maxlEB2_", "app::max::<i32>"},
      {"_RNCNvCs1234_3app4main0B3_", "app::main::{closure#0}"},
  });
}

TEST(Demangle, ReadsLongSymbols) {
  std::string symbol = "_ZN";
  std::string name;
  for (int depth = 0; depth < 300; ++depth) {
    symbol += "9namespace";
    name += "namespace::";
  }
  EXPECT_EQ(function_name(symbol + "1fEv"), name + "f");
}

TEST(Demangle, LeavesSymbolsPastItsLimitsAlone) {
  for (const size_t depth : {kMaxMangledBytes - 10, kMaxMangledBytes * 100}) {
    const std::string deep = "_Z1fI" + std::string(depth, 'P') + "iEvv";
    EXPECT_EQ(function_name(deep), deep);
  }
  // Each argument is a pair of the one before.
  std::string doubling = "_Z1fI1PIiiE";
  for (const char previous : std::string_view("123456789ABCDEFGHIJKLMNOPQRSTUVWXY")) {
    doubling += std::string("S0_IS") + previous + "_S" + previous + "_E";
  }
  EXPECT_EQ(function_name("_Z1fI1PIiiES0_IS1_S1_EEvv"),
            "f<P<int, int>, P<P<int, int>, P<int, int> > >");
  EXPECT_EQ(function_name(doubling + "Evv"), doubling + "Evv");
}

}  // namespace
}  // namespace sonde::symbols
