// A library that says where it is. Each call of the probe gives a label and the lines of the frames
// that stand at that call, and the probe's return address is the address to look up.

#ifndef SUBJECT_INLINING
#define SUBJECT_INLINING always_inline
#endif
#define INLINED __attribute__((SUBJECT_INLINING))
#define NOT_INLINED __attribute__((noinline))

using Probe = void (*)(const char* label, int line, int caller_line, int outer_line);

// The empty assembly keeps the call from becoming a jump.
#define PROBE(label, caller_line, outer_line)      \
  probe(label, __LINE__, caller_line, outer_line); \
  asm volatile("")

// NOLINTNEXTLINE(modernize-use-using): as C headers declare types.
typedef struct {
  int x;
} Point;

namespace geo {

INLINED inline void leaf(Probe probe, int caller, int outer) { PROBE("nested", caller, outer); }
INLINED static inline void middle(Probe probe, int outer) { leaf(probe, __LINE__, outer); }

NOT_INLINED void outer(Probe probe) {
  PROBE("own", 0, 0);
  middle(probe, __LINE__);
}

namespace {

enum class Mode { kSlow, kFast };

template <typename Item>
struct Box {
  INLINED explicit Box(Probe probe) { PROBE("constructor", 0, 0); }
  INLINED void operator<<(Probe probe) const { PROBE("operator", 0, 0); }
};

template <typename Item, unsigned Count, int Step, Mode Speed, typename... Rest>
INLINED inline void fill(Probe probe) {
  PROBE("template", 0, 0);
}

template <typename Function>
INLINED inline void apply(Probe probe, Function function) {
  PROBE("lambda argument", 0, 0);
  function(1);
}

}  // namespace

NOT_INLINED void privates(Probe probe) {
  const Box<const char*> box(probe);
  box << probe;
  fill<unsigned long, 3, -1, Mode::kFast, Point, Box<short>>(probe);

  const auto first = [probe](int) INLINED { PROBE("first lambda", 0, 0); };
  const auto second = [probe](int) INLINED { PROBE("second lambda", 0, 0); };
  const auto generic = [probe](const auto&, char) INLINED { PROBE("generic lambda", 0, 0); };
  apply(probe, second);
  first(1);
  generic(1L, 'x');

  struct Local {
    INLINED static void method(Probe probe) { PROBE("local class", 0, 0); }
  };
  Local::method(probe);
}

}  // namespace geo

extern "C" {

NOT_INLINED void exported(Probe probe) { PROBE("exported", 0, 0); }
// NOLINTNEXTLINE(readability-identifier-naming): an alias of the kind that glibc has.
void __exported(Probe probe) __attribute__((alias("exported")));

NOT_INLINED static void hidden(Probe probe) {
  PROBE("hidden", 0, 0);
  PROBE("hidden again", 0, 0);
}

void run_subject(Probe probe) {
  geo::outer(probe);
  geo::privates(probe);
  exported(probe);
  hidden(probe);
}
}
