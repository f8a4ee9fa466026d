// Starts Jest as its own command does, but out of sight of the tests: they may run
// in this process, and one that reads process.argv would trip over our options.
const options = process.argv.splice(2);
process.env.NODE_ENV ??= "test";
require(require.resolve("jest", { paths: [process.cwd()] })).run(options);
