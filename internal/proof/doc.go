// Package proof has only tests. They hold the rule pages to their word: each
// example is linted, and those whose fault can be seen on one machine are built,
// started, and stopped with a request in flight, before and after their fix.
package proof
