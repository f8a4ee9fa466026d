// Reads the JSON report of Jest or Vitest.
const { readFileSync } = require("fs");
const { relative } = require("path");

const outcomes = { passed: "pass", failed: "fail" };
for (const file of JSON.parse(readFileSync(process.argv[2], "utf8")).testResults) {
  const name = relative(".", file.name);
  if (file.status === "failed" && file.assertionResults.length === 0) console.log(`stop ${name}`);
  for (const test of file.assertionResults) {
    if (outcomes[test.status]) console.log(`${outcomes[test.status]} ${name} ${test.fullName.trim().replace(/[\r\n]/g, " ")}`);
  }
}
