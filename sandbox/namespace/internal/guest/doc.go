// Package guest is the part of the namespace sandbox that runs inside it, as
// process 1, and the janitor that tidies up after a host process that died.
//
// Both are the host's own executable, started again under another name. This
// package's init function sees the name and takes over before main runs. It
// imports little, so that it is initialised before any large library is.
package guest
