#include "lightcone/table.hpp"

#include "support.hpp"

namespace lightcone {
namespace {

/// The cells of the columns src and start_s, row by row.
std::vector<double> cells_of(std::string_view text) {
  const ScratchFolder folder;
  const Table table(folder.write("flows.csv", text), {"src", "start_s"});
  std::vector<double> cells;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    cells.push_back(static_cast<double>(table.integer(row, 0, 0, 9)));
    cells.push_back(table.number(row, 1, 0, 1e6));
  }
  return cells;
}

TEST(Table, IsReadTheSameHoweverItWasSaved) {
  for (const char* text : {
           "src,start_s\n1,0.5\n2,1250.25\n",
           "src,start_s\r1,5e-1\r2,+1250.25",
           "\xEF\xBB\xBFsrc,start_s\r\n1,0.5\r\n2,\"1,250.25\"\r\n",
           "src;start_s\n1;0,5\n2;1.250,25\n",
           "Start (s)\tSRC\n0.5\t1\n1250.25\t2\n",
           "My flows\n\n src , start_s ,\n# a comment\n1 , 0.5,\n,,\n2,1250.25\n",
           "note,src,start_s\n\"two\nlines, \"\"quoted\"\"\",1,0.5\n,2,1250.25\n",
       }) {
    EXPECT_EQ(cells_of(text), (std::vector<double>{1, 0.5, 2, 1250.25})) << text;
  }
}

TEST(Table, IsRefusedWithFileLineAndCause) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"src,end_s\n1,2", "flows.csv:1: no column start_s"},
      {"src,start_s,src\n1,2,3", "flows.csv:1: more than one column src"},
      {"src,start_s\n1,2,5", "flows.csv:2: 3 cells under a header of 2"},
      {"src,start_s\n\n1,soon", "flows.csv:3: start_s = \"soon\": expected a number"},
      {"src,start_s\n1", "flows.csv:2: start_s = \"\": expected a number"},
      {"src,start_s\n1.5,2", "flows.csv:2: src = \"1.5\": expected a whole number"},
      {"src,start_s,note\n1,2,\"a\nb\"\n10,2", "flows.csv:4: src = \"10\": must be 0 to 9"},
      {"src;start_s\n1;1.250", "flows.csv:2: start_s = \"1.250\": the mark could be"}};
  for (const auto& one : cases) EXPECT_THAT(refusal_of([&] { cells_of(one.first); }), testing::HasSubstr(one.second));
}

}  // namespace
}  // namespace lightcone
