#include "unwind/local.h"

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <csetjmp>
#include <csignal>
#include <random>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "frames.h"

namespace sonde::unwind {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;

// Trivial, since the first walk is made before this program's constructors run.
struct LastWalk {
  WalkResult result;
  std::array<uint64_t, 4096> addresses;
  StackBounds bounds;
  RuleCache cache;
} last;
WalkResult walk_on_load;

void walk_from(const ucontext_t& context) {
  last.result = walk_local(context, last.bounds, last.cache, last.addresses);
}

void walk_here() {
  ucontext_t context;
  getcontext(&context);
  walk_from(context);
}

StackBounds own_stack() {
  pthread_attr_t attributes;
  pthread_getattr_np(pthread_self(), &attributes);
  void* low = nullptr;
  size_t size_bytes = 0;
  pthread_attr_getstack(&attributes, &low, &size_bytes);
  pthread_attr_destroy(&attributes);
  return {reinterpret_cast<uintptr_t>(low), reinterpret_cast<uintptr_t>(low) + size_bytes};
}

Dl_info describe_address(uint64_t address) {
  Dl_info info{};
  dladdr(reinterpret_cast<void*>(address), &info);
  return info;
}

// The functions of frames.h in the last walk, leaf first, as the loader names them.
std::vector<std::string> known_frames() {
  std::vector<std::string> names;
  for (const uint64_t address : std::span(last.addresses).first(last.result.depth)) {
    const char* name = describe_address(address).dli_sname;
    if (name != nullptr && std::string_view(name).starts_with("frame_")) names.emplace_back(name);
  }
  return names;
}

bool walked_whole() { return last.result.reached_root && !last.result.guessed; }

class ScopedHandler {
 public:
  ScopedHandler(int signal, void (*handler)(int, siginfo_t*, void*), int flags = 0)
      : signal_(signal) {
    struct sigaction action{};
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | flags;
    sigaction(signal, &action, &previous_);
  }
  ~ScopedHandler() { sigaction(signal_, &previous_, nullptr); }

 private:
  int signal_;
  struct sigaction previous_{};
};

// The parameter says whether the stack's bounds are known.
class LocalWalk : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override { last.bounds = GetParam() ? own_stack() : StackBounds{}; }
};
INSTANTIATE_TEST_SUITE_P(, LocalWalk, testing::Bool());

TEST_P(LocalWalk, FindsEveryFrameOfADeepRecursion) {
  frame_recursive(3000, walk_here);
  EXPECT_TRUE(walked_whole());
  EXPECT_EQ(known_frames(), std::vector<std::string>(3000, "frame_recursive"));
}

TEST_P(LocalWalk, StopsShortOfTheRootWhenItHasNoMoreRoom) {
  frame_recursive(5000, walk_here);
  EXPECT_EQ(last.result.depth, last.addresses.size());
  EXPECT_FALSE(last.result.reached_root);
}

TEST_P(LocalWalk, GivesTheLastByteOfACall) {
  static uint64_t return_address;
  frame_large([] {
    return_address = reinterpret_cast<uint64_t>(__builtin_return_address(0));
    walk_here();
  });
  EXPECT_THAT(std::span(last.addresses).first(last.result.depth), Contains(return_address - 1));
}

TEST_P(LocalWalk, PassesEveryShapeOfFrameWithAColdCacheAndAWarmOne) {
  last.cache.clear();
  for (int round = 0; round < 2; ++round) {
    frame_large([] {
      frame_realigned(100, [] { frame_on_rbx([] { frame_with_stored_cfa(walk_here); }); });
    });
    EXPECT_TRUE(walked_whole());
    EXPECT_THAT(known_frames(), ElementsAre("frame_with_stored_cfa", "frame_on_rbx", "frame_on_rbx",
                                            "frame_realigned", "frame_large"));
  }
}

uint64_t trampoline;
uint64_t interrupted_pc;

void walk_from_inside_handler(int /*signal*/, siginfo_t* /*info*/, void* context) {
  trampoline = reinterpret_cast<uint64_t>(__builtin_return_address(0));
  interrupted_pc = registers_of(*static_cast<ucontext_t*>(context))[kPc];
  frame_recursive(1, walk_here);
}

TEST_P(LocalWalk, PassesASignalFrameOnEitherStack) {
  // One alternate stack lies below the interrupted frames, and one above.
  std::vector<char> below(1 << 17);
  std::array<char, 1 << 17> above;
  for (char* memory : {static_cast<char*>(nullptr), below.data(), above.data()}) {
    const stack_t alternate{memory, memory != nullptr ? 0 : SS_DISABLE, above.size()};
    stack_t previous;
    sigaltstack(&alternate, &previous);
    const ScopedHandler scope(SIGUSR1, walk_from_inside_handler, SA_ONSTACK);
    frame_large([] { raise(SIGUSR1); });
    sigaltstack(&previous, nullptr);

    EXPECT_TRUE(walked_whole());
    EXPECT_THAT(known_frames(), ElementsAre("frame_recursive", "frame_large"));
    EXPECT_FALSE(std::ranges::search(std::span(last.addresses).first(last.result.depth),
                                     std::array{trampoline, interrupted_pc})
                     .empty());
  }
}

TEST_P(LocalWalk, ReachesTheRootOfAFiber) {
  std::vector<char> stack(1 << 18);
  ucontext_t fiber;
  ucontext_t origin;
  getcontext(&fiber);
  fiber.uc_stack = {stack.data(), 0, stack.size()};
  fiber.uc_link = &origin;
  makecontext(&fiber, [] { frame_large(walk_here); }, 0);
  swapcontext(&origin, &fiber);
  EXPECT_TRUE(walked_whole());
  EXPECT_THAT(known_frames(), ElementsAre("frame_large"));
}

TEST_P(LocalWalk, ReachesTheRootOfAThread) {
  std::thread([] {
    if (GetParam()) last.bounds = own_stack();
    frame_large(walk_here);
  }).join();
  EXPECT_TRUE(walked_whole());
  EXPECT_THAT(known_frames(), ElementsAre("frame_large"));
}

TEST_P(LocalWalk, GuessesItsWayThroughCodeWithoutTables) {
  frame_large([] { frame_with_only_frame_pointer(walk_here); });
  EXPECT_TRUE(last.result.reached_root && last.result.guessed);
  EXPECT_THAT(known_frames(), ElementsAre("frame_with_only_frame_pointer", "frame_large"));
}

TEST_P(LocalWalk, DoesNotTakeAZeroFramePointerForARoot) {
  frame_large([] { frame_with_nothing(walk_here); });
  EXPECT_FALSE(last.result.reached_root);
  EXPECT_THAT(known_frames(), ElementsAre("frame_with_nothing"));
}

TEST_P(LocalWalk, FindsWhoCalledANullPointer) {
  static sigjmp_buf escape;
  const ScopedHandler scope(SIGSEGV, [](int, siginfo_t*, void* context) {
    walk_from(*static_cast<ucontext_t*>(context));
    siglongjmp(escape, 1);
  });
  if (sigsetjmp(escape, 1) == 0) frame_recursive(2, nullptr);
  EXPECT_TRUE(last.result.reached_root && last.result.guessed);
  EXPECT_EQ(last.addresses[0], 0);
  EXPECT_THAT(known_frames(), ElementsAre("frame_recursive", "frame_recursive"));
}

TEST_P(LocalWalk, SurvivesAnyRegistersAndStackAndKeepsErrno) {
  constexpr size_t kPage = 4096;
  auto* pages =
      static_cast<char*>(mmap(nullptr, 3 * kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(pages + kPage, kPage, PROT_READ | PROT_WRITE);
  const std::span stack(reinterpret_cast<uint64_t*>(pages + kPage), kPage / 8);
  const auto low = reinterpret_cast<uint64_t>(stack.data());
  if (GetParam()) last.bounds = {low, low + kPage};

  std::mt19937_64 random(1);
  const auto word = [&]() -> uint64_t {
    const std::array<uint64_t, 5> choices = {
        random(), low - 64 + random() % (kPage + 128), low + random() % kPage / 8 * 8,
        reinterpret_cast<uint64_t>(&frame_recursive) + random() % 1024,
        reinterpret_cast<uint64_t>(&getcontext) + random() % (1 << 20)};
    return choices[random() % choices.size()];
  };
  uint32_t deepest = 0;
  for (int round = 0; round < 20'000; ++round) {
    if (round % 100 == 0) std::ranges::generate(stack, word);
    ucontext_t context{};
    std::ranges::generate(context.uc_mcontext.gregs, word);
    errno = EDOM;
    walk_from(context);
    ASSERT_EQ(errno, EDOM);
    deepest = std::max(deepest, last.result.depth);
  }
  EXPECT_GT(deepest, 3);  // The garbage was believable enough to be followed.
  munmap(pages, 3 * kPage);
}

TEST(LocalWalkOnLoad, ReachesTheLoadersEntry) {
  EXPECT_TRUE(walk_on_load.reached_root);
  EXPECT_FALSE(walk_on_load.guessed);
}

// A walk from every instruction of `code`.
struct SteppedWalks {
  std::vector<uint64_t> pcs;
  std::vector<uint64_t> broken_pcs;  // The walk missed the stepping function or the root.
  size_t guessed_count = 0;
};

SteppedWalks walk_from_every_instruction(Next code) {
  static SteppedWalks walks;
  walks = {};
  // The handler must not allocate.
  walks.pcs.reserve(1 << 20);
  walks.broken_pcs.reserve(1 << 20);
  last.bounds = own_stack();
  const ScopedHandler scope(SIGTRAP, [](int, siginfo_t*, void* context) {
    walk_from(*static_cast<ucontext_t*>(context));
    const auto in_stepper = [](uint64_t address) {
      return address - reinterpret_cast<uint64_t>(&frame_single_stepping) < 13;
    };
    walks.pcs.push_back(last.addresses[0]);
    // glibc 2.41 runs from __memcpy_chk into memcpy through padding that no table covers.
    const std::string_view instruction(reinterpret_cast<const char*>(last.addresses[0]), 2);
    const bool is_padding =
        instruction == "\x66\x66" || instruction == "\x66\x2e" || instruction == "\x0f\x1f";
    walks.guessed_count += last.result.guessed && !is_padding ? 1 : 0;
    if (!last.result.reached_root ||
        std::ranges::count_if(std::span(last.addresses).first(last.result.depth), in_stepper) !=
            1) {
      walks.broken_pcs.push_back(last.addresses[0]);
    }
  });
  frame_single_stepping(code);
  return walks;
}

TEST(SteppedWalk, IsWholeInProloguesAndEpilogues) {
  const auto walks = walk_from_every_instruction([] {
    frame_realigned(100, [] {
      frame_on_rbx([] { frame_with_stored_cfa([] { frame_realigned(8, [] {}); }); });
    });
  });
  EXPECT_GT(walks.pcs.size(), 50);
  EXPECT_THAT(walks.broken_pcs, IsEmpty());
  EXPECT_EQ(walks.guessed_count, 0);
}

TEST(SteppedWalk, IsWholeInThePltTheLoaderAndTheVdso) {
  const auto walks = walk_from_every_instruction(frame_calling_libraries);
  EXPECT_THAT(walks.broken_pcs, IsEmpty());
  EXPECT_EQ(walks.guessed_count, 0);
  std::set<uint64_t> modules;
  for (const uint64_t pc : std::set(walks.pcs.begin(), walks.pcs.end())) {
    modules.insert(reinterpret_cast<uint64_t>(describe_address(pc).dli_fbase));
  }
  EXPECT_THAT(modules, testing::IsSupersetOf({getauxval(AT_BASE), getauxval(AT_SYSINFO_EHDR)}));
}

TEST(SteppedWalk, GuessesRightAtEveryInstructionOfAFunctionWithoutTables) {
  const auto walks = walk_from_every_instruction([] { frame_with_only_frame_pointer([] {}); });
  EXPECT_THAT(walks.broken_pcs, IsEmpty());
  EXPECT_GE(walks.guessed_count, 7);
}

}  // namespace

extern "C" void frames_on_load() {
  walk_here();
  walk_on_load = last.result;
}

}  // namespace sonde::unwind
