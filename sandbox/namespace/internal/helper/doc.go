// Package helper is the resident first process of a namespace sandbox, and the
// messages that the host exchanges with it.
//
// A helper serves one sandbox after another. The process holds the user, PID and
// network namespaces, and sees no files. All else belongs to threads that end
// with their sandbox.
//
// The helper is the host program itself, run again under a special name. This
// package's init function notices the name and never returns, so main needs no
// cooperation.
//
// Go initialises packages in the order of their import paths, as far as their
// imports allow. This package therefore imports only the lowest layers of the
// standard library, and takes over before net, regexp, or any SDK built on them
// has spent time or memory. That is why it has its own small codec and leaves
// tar archives to the host. A test holds the list of imports.
package helper
