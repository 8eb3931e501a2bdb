#include "formats/host_file.h"

#include "support/checks.h"

namespace isobar::test {
namespace {

using formats::Dialect;
using testing::HasSubstr;

std::string hosts_in(std::string_view text, Dialect dialect = Dialect::unknown) {
  std::string all;
  for (const formats::Login& login :
       formats::one_per_host(formats::parse_host_file(text, dialect))) {
    all += fmt::format("[{} {}@{}:{} {} {} {}]", login.name, login.user, login.host, login.port,
                       login.slots, fmt::join(login.program, "_"), fmt::join(login.groups, "+"));
  }
  return all;
}

TEST(HostFile, ReadsBothKindsOfMpi) {
  EXPECT_EQ(hosts_in("n1 slots=4 max_slots=8 # fast\nn2:2\nn3\nn3\nn4\n^n4"),
            "[n1 @n1:0 4  ][n2 @n2:0 2  ][n3 @n3:0 2  ]");
  EXPECT_EQ(hosts_in("\xEF\xBB\xBFn1\tslots = 4\r\n\r\n"), hosts_in("n1 slots=4"));
}

TEST(HostFile, ReadsParallelsLogins) {
  EXPECT_EQ(hosts_in("@a+b/4/ssh -p 2200 u@n1\n2/ v@n2:200\n6//opt/rsh n3\n8/:"),
            "[n1 u@n1:0 4 ssh_-p_2200 a+b][n2 v@n2:200 2  ][n3 @n3:0 6 /opt/rsh ][ @:0 8  ]");
  EXPECT_EQ(hosts_in("door:2201\ndoor:2202"), "[door @door:2201 0  ][door-2202 @door:2202 0  ]");
}

TEST(HostFile, NamesWhatIsUnclearOrUnsafe) {
  const auto fault = [](std::string_view text) { return error_of([&] { hosts_in(text); }); };
  EXPECT_THAT(fault("n1\nn2:22"),
              HasSubstr("line 2: 22 may be MPICH's slots or GNU parallel's port"));
  EXPECT_EQ(hosts_in("n2:22", Dialect::mpi), "[n2 @n2:0 22  ]");
  EXPECT_THAT(fault("n1 n2"), HasSubstr("may be several hosts"));
  EXPECT_THAT(fault("u:secret@n1"),
              testing::AllOf(HasSubstr("password"), testing::Not(HasSubstr("secret"))));
  EXPECT_THAT(fault("-oProxyCommand=x@n1"), HasSubstr("not an account"));
  EXPECT_THAT(fault("# nothing"), HasSubstr("names no host"));
}

}  // namespace
}  // namespace isobar::test
